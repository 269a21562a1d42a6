import sys
from contextlib import closing

import pytest
from live_processes import wait_until
from ray_cluster import Cluster


@pytest.fixture(scope="session")
def two_nodes(tmp_path_factory):
    """The head has room for one run, and the node `far` for two."""
    unseen = tmp_path_factory.getbasetemp()
    with closing(Cluster(unseen.parent / "nodes", unseen)) as cluster:
        # With gRPC's fork handlers on, the server that Ray forks for each client can die as it starts.
        cluster.add("head", 1, "--ray-client-server-port=10001", gpus=1, GRPC_ENABLE_FORK_SUPPORT="0")
        cluster.add("far", 2, gpus=2)
        yield cluster
        if "ray" in sys.modules:
            sys.modules["ray"].shutdown()


@pytest.fixture
def cluster(two_nodes):
    """Every test must leave the nodes as it found them."""
    yield two_nodes
    wait_until(lambda: not two_nodes.leftovers())

import pytest
from model_server import ModelServer
from real_programs import NAMES, connect


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture(params=NAMES)
def name(request, server, monkeypatch):
    connect(request.param, server.url, monkeypatch)
    return request.param

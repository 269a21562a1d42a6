"""Files cross between machines whole, in small batches, and land only where they belong."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.runs.cluster.transfer import BATCH_BYTES, BadBatch, Chunk, Unpacker, listing, pack

FILE, LINK, FOLDER = stat.S_IFREG | 0o644, stat.S_IFLNK | 0o777, stat.S_IFDIR | 0o755


@pytest.fixture
def there(tmp_path):
    (tmp_path / "there").mkdir()
    return tmp_path / "there"


def test_a_folder_arrives_as_it_was_and_no_link_is_followed(tmp_path, there):
    here, data, weights = tmp_path / "here", tmp_path / "data", os.urandom(2 * BATCH_BYTES + 5)
    for folder in (here / "a b/empty", here / "cache", data):
        folder.mkdir(parents=True)
    (data / "rows").write_text("must stay")
    (here / "cache/built").touch()
    (here / "data").symlink_to(data)
    (here / "a b/weights").write_bytes(weights)
    (here / os.fsdecode(b"go\xff")).touch(0o755)
    os.utime(here / "a b/weights", ns=(10**18, 10**18))
    os.mkfifo(here / "pipe")

    batches, unpacker = list(pack(here, listing(here, lambda path: path == "cache"))), Unpacker(there)
    for batch in batches:
        unpacker.add(batch)

    assert max(sum(len(chunk.data) for chunk in batch) for batch in batches) < 2 * BATCH_BYTES
    assert "must stay" not in repr([chunk for batch in batches for chunk in batch if len(chunk.data) < 1000])
    assert listing(there).keys() == {"a b", "a b/empty", "a b/weights", "data", os.fsdecode(b"go\xff")}
    assert ((there / "a b/weights").read_bytes(), (there / "a b/weights").stat().st_mtime_ns) == (weights, 10**18)
    assert (there / "data").readlink() == data
    assert os.access(there / os.fsdecode(b"go\xff"), os.X_OK)


@pytest.mark.parametrize(
    "batch",
    [
        [Chunk("../mine", FILE, data=b"x")],
        [Chunk("{top}/mine", FILE, data=b"x")],
        [Chunk("up", LINK, data=b".."), Chunk("up/new", FILE, data=b"x")],
        [Chunk("to", LINK, data=b"../mine"), Chunk("to", FILE, data=b"x")],
        [Chunk("to", LINK, data=b"../mine"), Chunk("to", FILE, data=b"x", offset=4)],
        [Chunk("big", FILE, data=b"x" * 6), Chunk("big", FILE, data=b"x" * 6, offset=6)],
    ],
)
def test_a_batch_that_oversteps_is_refused(tmp_path, there, batch):
    (tmp_path / "mine").write_text("mine")
    chunks = [Chunk(p.path.format(top=tmp_path), p.mode, 0, p.data, p.offset) for p in batch]
    with pytest.raises(BadBatch):
        Unpacker(there, room=10).add(chunks)
    assert (sorted(os.listdir(tmp_path)), (tmp_path / "mine").read_text()) == (["mine", "there"], "mine")  # noqa: PTH208


def test_a_file_loses_its_setuid_bit(there):
    Unpacker(there).add([Chunk("program", stat.S_IFREG | 0o6777)])
    assert stat.S_IMODE((there / "program").stat().st_mode) == 0o755


_PATHS = st.lists(st.sampled_from(["a", "b", "..", "."]), min_size=1, max_size=3).map("/".join)
_PIECES = st.builds(
    Chunk, _PATHS, st.sampled_from([FILE, LINK, FOLDER]), st.just(0), _PATHS.map(str.encode), st.integers(0, 2)
)


@given(st.lists(_PIECES, max_size=12))
def test_no_batch_writes_outside_its_folder(chunks):
    with TemporaryDirectory() as top:
        inner = Path(top, "1/2/3/in")
        inner.mkdir(parents=True)
        unpacker = Unpacker(inner)
        for chunk in chunks:
            with suppress(BadBatch):
                unpacker.add([chunk])
        assert listing(Path(top), lambda path: path == "1/2/3/in").keys() == {"1", "1/2", "1/2/3"}

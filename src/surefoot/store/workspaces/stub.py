"""A workspace's own `.git`: enough for a script that logs its commit, with no route to the store."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import count
from pathlib import Path

from surefoot.store.git.formats import Loose
from surefoot.store.mirror import Mirror, Plan
from surefoot.store.objects import PLAIN, Blob
from surefoot.store.paths import parents


def restore_stub_repository(git_dir: Path, label: str) -> None:
    """Its one commit is empty, and has `label` as its message. Nothing stays of what the last job did to it.

    What is already right is left in place, since removing a folder can take a write to the disk.
    """
    blobs = {path: Blob(PLAIN, data) for path, data in _files(label).items()}
    plan = Plan(
        files={path: blob.entry for path, blob in blobs.items()},
        folders={folder for path in blobs for folder in parents(path)},
        read=lambda entries: ((path, blobs[path]) for path in entries),
        is_editable=lambda _: True,
        is_protected=lambda _: False,
        survives=lambda _: False,
    )
    Mirror(git_dir, len(blobs)).restore(plan)


@lru_cache(maxsize=64)
def _files(label: str) -> Mapping[str, bytes]:
    tree = Loose.tree({})
    # The commit's date is the first that puts it in the tree's folder, so no folder comes or goes between trials.
    dated = (Loose.commit(tree.oid, None, f"{label}\n", second) for second in count())
    commit = next(each for each in dated if each.oid[:2] == tree.oid[:2])
    return {
        "config": b"[core]\nrepositoryformatversion = 0\n[status]\nshowUntrackedFiles = no\n",
        "HEAD": b"ref: refs/heads/trial\n",
        "refs/heads/trial": f"{commit.oid}\n".encode(),
        **{each.path: each.file for each in (tree, commit)},
    }

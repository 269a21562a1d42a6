"""A workspace's own `.git`: enough for a script that logs its commit, with no route to the store."""

import hashlib
import zlib
from pathlib import Path

from surefoot.store.git import AUTHOR, EMAIL


def plant_decoy(git_dir: Path, label: str) -> None:
    """Writes a repository whose one commit is empty, and has `label` as its message."""
    files: dict[str, bytes] = {"config": b"[core]\nrepositoryformatversion = 0\n[status]\nshowUntrackedFiles = no\n"}

    def add(kind: str, body: str) -> str:
        data = f"{kind} {len(body)}\0{body}".encode()
        oid = hashlib.sha1(data).hexdigest()
        files[f"objects/{oid[:2]}/{oid[2:]}"] = zlib.compress(data)
        return oid

    who = f"{AUTHOR} <{EMAIL}> 0 +0000"
    commit = add("commit", f"tree {add('tree', '')}\nauthor {who}\ncommitter {who}\n\n{label}\n")
    files |= {"HEAD": b"ref: refs/heads/trial\n", "refs/heads/trial": f"{commit}\n".encode()}
    for path, data in files.items():
        (git_dir / path).parent.mkdir(parents=True, exist_ok=True)
        (git_dir / path).write_bytes(data)

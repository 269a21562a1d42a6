"""Making commits in the user's repository, without touching their index or their files."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from surefoot.core.text import printable
from surefoot.store.code import CodeStore
from surefoot.store.git import AUTHOR, EMAIL, Git, joined
from surefoot.store.git.formats import Entry
from surefoot.store.mirror import create_file
from surefoot.store.paths import within

_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", AUTHOR), ("EMAIL", EMAIL))
}


def users_git(store: CodeStore) -> Git:
    return Git.users(store.repository).using(None, **_IDENTITY)


def commit_files(store: CodeStore, parent: str | None, edits: Mapping[str, Entry | None], message: str) -> str:
    """Stages the files as `git add` would, with the user's line endings and filters, but in an index of our own."""
    git, nested = users_git(store), set(store.rules.origin.nested)
    edits = {path: entry for path, entry in edits.items() if not within(path, nested)}
    with tempfile.TemporaryDirectory(dir=store.git_dir) as scratch:
        files = Path(scratch, "files")
        files.mkdir()
        for path, blob in store.objects.read({path: entry for path, entry in edits.items() if entry}):
            (files / path).parent.mkdir(parents=True, exist_ok=True)
            create_file(files / path, blob)
        places = {"GIT_DIR": git.line("rev-parse", "--absolute-git-dir"), "GIT_INDEX_FILE": f"{scratch}/index"}
        staging = git.using(files, GIT_WORK_TREE=str(files), **places)
        settings = ("-c", "core.sparseCheckout=false", "-c", "core.safecrlf=false")
        staging.run(*settings, "read-tree", parent or "--empty")
        deletions_first = joined(sorted(edits, key=lambda path: edits[path] is not None))
        staging.run(*settings, "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=deletions_first)
        tree = staging.line(*settings, "write-tree", "--missing-ok")
    text = f"{printable(message).strip()}\n".encode()
    return git.line("commit-tree", "--no-gpg-sign", *(("-p", parent) if parent else ()), tree, stdin=text)

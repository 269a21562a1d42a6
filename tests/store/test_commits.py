"""A trial's commit is written without git, and is the very one that git would make."""

import os
import random

import pytest
from user_projects import sh

from surefoot.store.git import Git
from surefoot.store.objects import EXECUTABLE, PLAIN, SYMLINK, Blob, Objects, first_commit

# Git sorts a folder as if its name ended in a slash, which falls between "." and "0".
NAMES = ["a", "a.py", "a0", "a b", 'q"\\\n', "é", os.fsdecode(b"\xff")]


@pytest.fixture
def git(tmp_path):
    git = Git.sealed(tmp_path)
    git.using(GIT_DEFAULT_HASH="sha1", GIT_DEFAULT_REF_FORMAT="files").run("init", "--quiet", "--bare")
    return git


def edited(files, rng):
    """A file may take a folder's place, and the other way round."""
    after = {path: blob for path, blob in files.items() if rng.random() > 0.25}
    for _ in range(rng.randrange(5)):
        new = "/".join(rng.choices(NAMES, k=rng.randint(1, 3)))
        clashes = [path for path in after if path.startswith(f"{new}/") or new.startswith(f"{path}/")]
        after = {path: blob for path, blob in after.items() if path not in clashes}
        after[new] = Blob(rng.choice([PLAIN, EXECUTABLE, SYMLINK]), rng.randbytes(rng.randrange(1, 40)))
    return after


@pytest.mark.parametrize("seed", range(2))
def test_each_commit_has_the_tree_that_git_makes_of_the_same_files(git, seed):
    rng, files = random.Random(seed), {"a/a/a": Blob(PLAIN, b"")}
    commit = snapshot = first_commit(git, files.items(), "Snapshot")
    objects = Objects(git.cwd, snapshot)
    for step in range(14):
        after = {} if step == 10 else edited(files, rng)
        edits = {path: after.get(path) for path in {*files, *after} if files.get(path) != after.get(path)}
        parent, commit, files = commit, objects.commit(commit, edits, "Edit").commit, after
        tree, gits = git.line("rev-parse", f"{commit}:", f"{first_commit(git, files.items(), 'Same')}:").split()
        assert tree == gits
        assert git.line("rev-parse", f"{commit}^" if edits else commit) == parent
        if step % 5 == 0:
            objects = Objects(git.cwd, snapshot)  # as after a resume
    assert sh(git.cwd, "git fsck --strict --unreachable 2>&1 | grep -v ^notice; true") == ""


def test_a_job_done_twice_gives_one_commit_though_git_has_packed_the_first(git):
    snapshot = first_commit(git, [("train.py", Blob(PLAIN, b"LR = 1\n"))], "Snapshot")
    edits = {"train.py": Blob(PLAIN, b"LR = 2\n")}
    first = Objects(git.cwd, snapshot).commit(snapshot, edits, "job 3")
    git.run("gc", "--quiet", "--prune=now")
    assert git.run("show", f"{first.commit}:train.py") == b"LR = 2\n"
    assert Objects(git.cwd, snapshot).commit(snapshot, edits, "job 3") == first

"""Users' projects on real git, and a store for each."""

import hashlib
import os
import subprocess
from pathlib import Path

from surefoot.core.config.task import Task
from surefoot.store.code import CodeStore
from surefoot.store.project.snapshot import take_snapshot

FILES = {"train.py": "LR = 1\nDEPTH = 2\nWIDTH = 3\n", "evaluate.py": "print('loss: 1')\n"}


def sh(folder, command):
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return os.fsdecode(done.stdout).strip()


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def repository(folder, files=None, then=None):
    """Commits `files` beside the two that every project has, then writes `then`."""
    put(folder, FILES | (files or {}))
    sh(folder, "git init -q --template= && git add -f . && git commit -qm start")
    return put(folder, then or {})


def task(**settings):
    return Task(**{"run": "python train.py", "metric": "loss", "direction": "min", "edit": ["train.py"]} | settings)


def open_store(project, *, allow_empty=False, **settings):
    git_dir = put(project / ".surefoot", {".gitignore": "*\n"}) / "s/store.git"
    snapshot = take_snapshot(project, git_dir, task(**settings), allow_empty=allow_empty)
    return CodeStore(project, git_dir, Path.home() / "workspaces", snapshot, task(**settings))


def another_process(store):
    """The same study, with nothing remembered."""
    return CodeStore(store.project, store.git_dir, Path.home() / "workspaces", store.snapshot, store.rules.task)


def edit(store, how, on=None):
    """The change that a scripted agent makes: `how` is a shell command, or files to write."""
    with store.workspace(on or store.snapshot.commit) as workspace:
        sh(workspace.cwd, how) if isinstance(how, str) else put(workspace.cwd, how)
        return workspace.capture("edit")


def listing(folder):
    """Files and links, without git's own."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return sorted(str(path) for path in paths if ".git" not in path.parts)


def checkout_state(root):
    """Every file, with the index, stash and refs, apart from what Surefoot may add."""
    ours = (".surefoot/", ".git/objects/", "refs/heads/surefoot/")
    files = (path for path in root.rglob("*") if path.is_file() and not any(part in str(path) for part in ours))
    return {path: (hashlib.sha256(path.read_bytes()).hexdigest(), path.stat().st_mtime_ns) for path in files}

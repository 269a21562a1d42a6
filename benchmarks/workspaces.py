"""What the store costs for one trial: an edit job and a run job, on a tiny repository and on one of 5,000 files."""

import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from surefoot.core.config.task import Task
from surefoot.store.branch import sync_branch
from surefoot.store.code import CodeStore
from surefoot.store.snapshot import take_snapshot

TRIALS = 30
TASK = Task(run="python train.py", metric="loss", direction="min", edit=("train.py",))


def cpu_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


@contextmanager
def timed(label: str, count: int = 1) -> Iterator[None]:
    cpu, wall = cpu_seconds(), time.perf_counter()
    yield
    cpu, wall = cpu_seconds() - cpu, time.perf_counter() - wall
    print(f"  {label:<28}{cpu / count * 1000:8.1f} ms CPU {wall / count * 1000:8.1f} ms wall")


def make_repository(project: Path, files: int) -> None:
    for name in ["train.py", *(f"lib/{n // 50}/m{n}.py" for n in range(files))]:
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(f"# {name}\nLR = 0\n" * 20)
    commit = "git init -q && git add . && git -c user.name=b -c user.email=b@localhost commit -qm start"
    subprocess.run(commit, shell=True, cwd=project, check=True)


def trial(store: CodeStore, number: int) -> str:
    with store.workspace(store.snapshot.commit) as workspace:
        (workspace.cwd / "train.py").write_text(f"LR = {number}\n")
        change = workspace.capture("edit")
    with store.workspace(change.commit) as workspace:
        assert not workspace.footprint().forbidden
    return change.commit


def measure(folder: Path, files: int) -> None:
    project, git_dir = folder / "project", folder / "store.git"
    make_repository(project, files)
    print(f"{files:,} files")
    with timed("snapshot"):
        snapshot = take_snapshot(project, git_dir, TASK)
    for label in ("first trial", "first trial after a resume"):
        store = CodeStore(project, git_dir, folder / "workspaces", snapshot, TASK)
        with timed(label):
            trial(store, 0)
    with timed("each later trial", TRIALS):
        commits = [trial(store, number) for number in range(TRIALS)]
    with timed("keep"):
        sync_branch(store, "bench", [(commits[-1], "keep")])
    with timed("fingerprint", TRIALS):
        for _ in range(TRIALS):
            store.checkout_fingerprint()
    with timed("changed since the snapshot"):
        CodeStore(project, git_dir, folder / "workspaces", snapshot, TASK).changed_since_snapshot()


if __name__ == "__main__":
    for size in (3, 5000):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), size)

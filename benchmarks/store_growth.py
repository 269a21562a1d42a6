"""What a trial costs the git store, in time and disk space, early and late in a study of 5,000 made-up edits."""

import os
import resource
import tempfile
from pathlib import Path

from surefoot.core.config.task import Task
from surefoot.store.code import CodeStore
from surefoot.store.project.snapshot import take_snapshot

TASK = Task(run="python train.py", metric="loss", direction="min", edit=("train.py",))
SCRIPT = Path(tempfile.__file__).read_text()  # some 30 kB of real Python
TIMED = 50


def cpu_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def megabytes(folder: Path) -> float:
    return sum(os.lstat(path).st_blocks for path in folder.rglob("*")) * 512 / 10**6


def script(trial: int) -> str:
    return f"LR = {trial}\n{SCRIPT}"


def fast_forward(store: CodeStore, trials: range) -> None:
    """Leaves what these trials would have left, unpacked objects and a ref for each, with one git process."""
    stream = "".join(
        f"commit refs/code/{trial}\ncommitter A <a@localhost> 0 +0000\ndata 0\nfrom {store.snapshot.commit}\n"
        f"M 644 inline train.py\ndata {len(script(trial).encode())}\n{script(trial)}\n"
        for trial in trials
    )
    settings = ("-c", "fastimport.unpackLimit=1000000", "-c", "core.fsync=none")
    store.objects.git.run(*settings, "fast-import", "--quiet", stdin=stream.encode())


def milliseconds(store: CodeStore, trials: range) -> float:
    """An edit job and a run job."""
    before = cpu_seconds()
    for trial in trials:
        with store.workspace(store.snapshot.commit) as workspace:
            (workspace.cwd / "train.py").write_text(script(trial))
            commit = workspace.capture("edit").commit
        with store.workspace(commit) as workspace:
            workspace.side_effects()
    return (cpu_seconds() - before) / len(trials) * 1000


def main(folder: Path) -> None:
    project, git_dir = folder / "project", folder / "store.git"
    project.mkdir()
    (project / "train.py").write_text(script(0))
    store = CodeStore(project, git_dir, folder / "workspaces", take_snapshot(project, git_dir, TASK), TASK)
    for done, trials in ((0, 500), (500, 5000)):
        fast_forward(store, range(done + 1, trials - TIMED))
        cost = milliseconds(store, range(trials - TIMED, trials))
        print(f"{trials:,} trials: {cost:.1f} ms of CPU a trial, {megabytes(git_dir):.1f} MB")
    before = cpu_seconds()
    store.remove_workspaces()
    print(f"When the sitting ends: {cpu_seconds() - before:.1f} s of CPU to pack, {megabytes(git_dir):.1f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

"""sbatch, squeue and scancel. A study's jobs are known by their names, which exist before the jobs do."""

import math
import os
import re
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from surefoot.core.errors import SurefootError
from surefoot.core.text import one_line

GAP, LONGEST_GAP = 10.0, 60.0  # seconds between two looks at the queue, for all of a study's jobs together
REFUSED = "sbatch refused it for now"  # starts the reason of a run that is not yet in Slurm's own queue
_TIMEOUT_SECONDS = 60.0
_PASSING = re.compile(
    r"Submit\w*Limit|MaxSubmit|timed out|unable to contact|temporarily|try again|zero bytes|standby mode"
    r"|transport endpoint|connection (refused|reset)|communication|inactive or drain",
    re.IGNORECASE,
)
# Slurm accepts some jobs that it will never start. PartitionNodeLimit may only mean that nodes are drained.
_HOPELESS = re.compile(r"PartitionTimeLimit|BadConstraints|NeverSatisfied|Max\w+PerJob|QOSMin|NotAllowed")
_ENDED = "BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED TIMEOUT"
# A coordinator may be in a job itself, whose size, GPUs and scratch folders are not those of the next. A user's
# defaults for squeue and scancel would hide jobs.
_NOT_INHERITED = re.compile(
    r"(SLURM(?!_CONF|_JWT)|SRUN_|SQUEUE_|SCANCEL_|PMIX?_).*|SBATCH_(WAIT|ARRAY_INX|CLUSTERS)"
    r"|(CUDA|HIP|ROCR)_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|ZE_AFFINITY_MASK|TMPDIR|XDG_RUNTIME_DIR"
)


class NotNow(Exception):
    """Slurm is busy or away, or the user has as many jobs as are allowed."""


@dataclass(frozen=True, slots=True)
class SlurmJob:
    id: str
    state: str
    reason: str

    @property
    def ended(self) -> bool:
        return self.state in _ENDED.split()

    @property
    def lost(self) -> bool:
        """One that could not be launched is held until somebody releases it."""
        return self.ended or "requeued held" in self.reason

    @property
    def hopeless(self) -> bool:
        return self.state == "PENDING" and bool(_HOPELESS.search(self.reason))


def require_slurm() -> None:
    if missing := next((name for name in ("sbatch", "squeue", "scancel") if not shutil.which(name)), None):
        raise SurefootError(f"[slurm] needs {missing}, which is not on PATH. Run Surefoot on the cluster's login node.")


def job_starters() -> list[Path]:
    """No contained process may run these: a new job would be uncontained, and outlast `stop`. Runs need srun."""
    srun, *others = (shutil.which(name) for name in ("srun", "sbatch", "salloc", "scrontab"))
    return [Path(path) for path in others if path and not (srun and Path(path).samefile(srun))]


def submit(options: Sequence[str], script: str, env: Mapping[str, str], *, proven: bool = False) -> None:
    """Raises `NotNow`, after which the job may exist all the same, or `SurefootError` if it will never be taken.

    If the options are `proven` by an earlier job, any refusal is the cluster's own trouble, and may pass.
    """
    done = _call(("sbatch", *options), env, script)
    if done.returncode:
        said = one_line(re.sub(r"sbatch: (error: )?", "", done.stderr), 400)
        if proven or _PASSING.search(said):
            raise NotNow(said)
        raise SurefootError(f"Slurm refused the job: {said.rstrip('.')}. Correct [slurm] in surefoot.toml.")


def cancel(name: str) -> None:
    _call(("scancel", f"--user={os.getuid()}", f"--name={name}"), os.environ)


def list_jobs(prefix: str) -> dict[str, SlurmJob] | None:
    """By name, with those that ended in the last minutes, so that sacct is not needed. None if Slurm did not say."""
    options = ("--noheader", "--all", "--states=all", f"--user={os.getuid()}", "--format=%j|%i|%T|%r")
    done = _call(("squeue", *options), os.environ)
    rows = (line.split("|", 3) for line in done.stdout.splitlines() if line.startswith(prefix))
    return None if done.returncode else {name: SlurmJob(*rest) for name, *rest in rows}


class Queue:
    """One look serves every thread."""

    def __init__(self, prefix: str) -> None:
        self._prefix, self._lock, self._tried = prefix, Lock(), -math.inf
        self._latest: tuple[float, dict[str, SlurmJob]] = -math.inf, {}

    def after(self, moment: float) -> dict[str, SlurmJob] | None:
        """The jobs as they were at some time after `moment`, if known. The longer ago that is, the rarer the looks."""
        now = time.monotonic()
        if now - moment > GAP / 2 and self._lock.acquire(blocking=False):
            try:
                if now - self._tried >= min(max(GAP, (now - moment) / 2), LONGEST_GAP):
                    if (jobs := list_jobs(self._prefix)) is not None:
                        self._latest = now, jobs
                    self._tried = time.monotonic()
            finally:
                self._lock.release()
        taken, jobs = self._latest
        return jobs if taken > moment else None


def _call(command: Sequence[str], env: Mapping[str, str], text: str = "") -> subprocess.CompletedProcess[str]:
    env = {name: value for name, value in env.items() if not _NOT_INHERITED.fullmatch(name)}
    try:
        return subprocess.run(
            command,
            input=text,
            env=env,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=_TIMEOUT_SECONDS,
            start_new_session=True,  # out of the reach of Ctrl-C
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "", f"{command[0]} timed out")
    except OSError as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))

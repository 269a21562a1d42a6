"""A study whose jobs sbatch will not take just now. Shell scripts stand in for Slurm's commands."""

from scripted_programs import private_path
from toy import Toy, wait_for

from surefoot import Study
from surefoot.core.study_event import Warned

LIMIT = "QOSMaxSubmitJobPerUserLimit"


def test_status_and_a_log_both_say_why_the_run_waits(tmp_path, monkeypatch):
    toy = Toy(tmp_path, slurm={}, preset="vanilla")
    private_path(tmp_path / "bin", monkeypatch, "git", "sh")
    for name, line in {"sbatch": f"echo 'sbatch: error: {LIMIT}' >&2; exit 1", "squeue": "", "scancel": ""}.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    study = Study.open(toy.path, runs=1)
    with toy.start("run") as process:
        try:
            wait_for(
                lambda: any(LIMIT in each.message for each in study.history.all(Warned)) or process.poll() is not None
            )
            status = " ".join(toy.cli("status").split())
            toy.cli("stop")
            printed = process.communicate()[0]
        finally:
            process.kill()
    assert printed.partition("Asked to stop")[0].count(LIMIT) == 1, printed
    assert f"Run 1 is queued (sbatch refused it for now: {LIMIT})" in status
    assert (process.returncode, study.history.spent) == (0, 0)

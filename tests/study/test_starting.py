"""What stops a study at its start comes with its fix, and a lost race to start it is no error."""

import subprocess
import sys

import pytest
from scripted_programs import private_path
from toy import TRAIN, Toy

from surefoot import Study, SurefootError
from surefoot.runs.containment.sandbox import containment_problem
from surefoot.store.lock import coordinating
from surefoot.study import detach


def test_strict_mode_without_bubblewrap_makes_no_study_and_no_branch(tmp_path, monkeypatch):
    toy = Toy(tmp_path, sandbox={"mode": "strict"})
    private_path(tmp_path / "bin", monkeypatch, "git", "sh")
    with pytest.raises(SurefootError, match="Strict containment cannot start"):
        Study.open(toy.path)
    assert (toy.git("branch", "--list", "surefoot/*"), (toy.path / ".surefoot").exists()) == ("", False)


@pytest.mark.skipif(containment_problem() is not None, reason="bubblewrap cannot be used here")
def test_a_baseline_that_caches_into_an_input_is_told_how_to_allow_it(tmp_path):
    files = {"train.py": f"open('data/cache.npy', 'w')\n{TRAIN}", "data/a": "", "a/b": "", ".gitignore": "data\na\n"}
    toy = Toy(tmp_path, files=files, task={"inputs": ["a", "data"]})
    with pytest.raises(SurefootError, match=r'`\[sandbox\] writable = \["data"\]`'):
        toy.run(runs=1)
    toy.configure(sandbox={"writable": ["data"]})
    assert toy.run(runs=1).status().baseline == 10


def test_losing_the_race_to_a_coordinator_that_has_gone_again_is_no_error(tmp_path, monkeypatch):
    study, start = Study.open(Toy(tmp_path).path), detach._start_coordinator

    def lose(layout, *flags):
        with coordinating(layout):
            process = start(layout, *flags)
            assert process.wait() == 1
        return process

    monkeypatch.setattr(detach, "_start_coordinator", lose)
    study.detach("--measure-only")
    assert "already running" in study.context.layout.coordinator_log.read_text()


def test_a_coordinator_that_cannot_start_is_still_an_error(tmp_path, monkeypatch):
    def fail(layout, *_):
        layout.coordinator_log.write_text("Error: The disk is full.")
        return subprocess.Popen([sys.executable, "-S", "-c", "raise SystemExit(1)"])

    monkeypatch.setattr(detach, "_start_coordinator", fail)
    with pytest.raises(SurefootError, match=r"^The disk is full"):
        Study.open(Toy(tmp_path).path).detach("--measure-only")

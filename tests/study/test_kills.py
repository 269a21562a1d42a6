"""A recorded result survives a kill, and no run outlives its study."""

import itertools
import multiprocessing
import os
import signal
import sqlite3
import uuid
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest
from quick_toy import QuickToy
from toy import PYTHON, processes_with, wait_for

from surefoot import Study, SurefootError
from surefoot.core.event import RunRecorded
from surefoot.core.gate import Measure
from surefoot.core.job import Job
from surefoot.core.run import Run
from surefoot.core.study_event import JobClosed, JobLeased, SittingBegan, SittingEnded, Ticked
from surefoot.schedule.scheduler import Scheduler
from surefoot.store.journal import Journal
from surefoot.work import measuring
from surefoot.work.worker import Worker

# The agent depends on the code alone, so that an edit made twice is the same edit.
SEEDED = "import os\nLOSS = 10.0\nprint('loss:', LOSS + int(os.environ['SUREFOOT_SEED']) % 100 / 1000)\n"


def _toy(folder):
    return QuickToy(folder, files={"train.py": SEEDED}, preset="vanilla", budget={"target": 9.5})


def _outcome(toy):
    study = Study.load(toy.path)
    trials = [
        (t.parent, t.idea.description, t.verdict, t.kept, [(r.seed, r.score) for r in t.runs if r.status != "lost"])
        for t in study.history.trials.values()
    ]
    return (
        trials,
        toy.git("log", "--format=%s", study.status().branch),
        toy.git("show", f"{study.status().branch}:train.py"),
    )


def _die_at(toy, boundary):
    """Boundaries alternate: just before a write is committed, and just after."""
    boundaries, transaction = itertools.count(), Journal.transaction

    def cross():
        if next(boundaries) == boundary:
            os.kill(os.getpid(), signal.SIGKILL)

    @contextmanager
    def fatal(journal):
        with transaction(journal):
            before = journal._db.total_changes
            yield
            if wrote := journal._db.total_changes > before:
                cross()
        if wrote:
            cross()

    Journal.transaction = fatal
    toy.run()


@pytest.mark.parametrize("half", [0, 1], ids=["before the commit", "after the commit"])
def test_a_study_killed_at_any_write_resumes_to_the_same_end(tmp_path, half):
    whole = _toy(tmp_path / "whole")
    whole.run()
    for boundary in itertools.count(half, 2):
        toy = _toy(tmp_path / str(boundary))
        victim = multiprocessing.get_context("fork").Process(target=_die_at, args=(toy, boundary))
        victim.start()
        victim.join()
        if victim.exitcode == 0:
            break
        assert victim.exitcode == -signal.SIGKILL
        study = Study.open(toy.path)
        recorded = list(study.history.runs)
        assert study.run().state == "finished"
        assert study.history.runs[: len(recorded)] == recorded
        assert _outcome(toy) == _outcome(whole), f"killed at boundary {boundary}"
        assert not study.context.layout.workspaces.exists()
    assert boundary > 2 * len(Study.load(whole.path).history.jobs) > 0


@pytest.mark.parametrize(
    ("sent", "sandbox"),
    [(signal.SIGINT, "default"), (signal.SIGTERM, "off"), (signal.SIGKILL, "default"), (signal.SIGKILL, "off")],
)
def test_no_run_outlives_its_coordinator_and_the_lost_run_counts(tmp_path, sent, sandbox):
    word, hang = uuid.uuid4().hex, tmp_path / "hang"
    train = f"""
        import os, subprocess, sys, time
        LOSS = 10.0
        if LOSS < 10 and os.path.exists({str(hang)!r}):
            daemon = "import signal, time; signal.signal(15, signal.SIG_IGN); time.sleep(200)"
            subprocess.Popen([sys.executable, "-S", "-c", daemon, {word!r}], start_new_session=True)
            time.sleep(200)
        print("loss:", LOSS)
    """
    hang.touch()
    toy = QuickToy(tmp_path, files={"train.py": train}, preset="vanilla", sandbox={"mode": sandbox})
    coordinator = toy.start_interruptible("run", "--runs", "4")
    wait_for(lambda: processes_with(word))
    coordinator.send_signal(sent)
    assert coordinator.wait() == (-sent if sent == signal.SIGKILL else 130)
    if (sent, sandbox) != (signal.SIGKILL, "off"):
        wait_for(lambda: not processes_with(word))
    assert Study.load(toy.path).status().state == "interrupted"

    hang.unlink()
    history = toy.run().history
    assert not processes_with(word)
    assert [(run.trial, run.status) for run in history.runs] == [(0, "ok"), (1, "lost"), (1, "ok"), (2, "ok")]
    assert history.keeps == [1, 2]


@pytest.mark.parametrize("done", [1, 2], ids=["before an edit", "before a run"])
@pytest.mark.parametrize(("step", "leases"), [("decide", 0), ("next", 1)], ids=["recording", "leasing"])
def test_no_job_starts_after_a_signal_that_comes_between_two_jobs(tmp_path, monkeypatch, done, step, leases):
    usual, do, started, sent = getattr(Scheduler, step), Worker.do, [], []

    def signalled(scheduler, history, *more):
        if len(history.jobs) == done and not history.open_jobs and not sent:
            sent.append(signal.raise_signal(signal.SIGTERM))
        return usual(scheduler, history, *more)

    monkeypatch.setattr(Scheduler, step, signalled)
    monkeypatch.setattr(Worker, "do", lambda self, past, job: started.append(job.id) or do(self, past, job))
    toy = QuickToy(tmp_path, preset="vanilla")
    study = toy.run(runs=3)
    history, status = study.history, study.status()
    assert (status.state, history.open_jobs) == ("interrupted", {})
    assert (len(started), len(history.jobs)) == (done, done + leases)
    assert (status.runs, sum(cost.calls for cost in status.cost_by_role.values())) == (1, done - 1)
    assert toy.run(runs=3).history.keeps == [1, 2]


def test_a_journal_that_cannot_grow_gives_one_message_and_loses_nothing(tmp_path):
    toy = QuickToy(tmp_path, preset="vanilla")
    toy.run(runs=2)
    study = Study.open(toy.path, runs=40)
    # SQLite then answers exactly as it does on a full disk.
    study._board.journal._db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(SurefootError, match=r"disk is full.*Every recorded result is safe"):
        study.run()
    recorded = list(Study.load(toy.path).history.runs)
    history = toy.run(runs=len(recorded) + 3).history
    assert history.runs[: len(recorded)] == recorded
    assert len(history.keeps) > 1


def test_a_result_is_recorded_though_the_next_job_cannot_be_chosen(tmp_path, monkeypatch):
    usual = Scheduler.next
    monkeypatch.setattr(Scheduler, "next", lambda self, past, *more: 1 / 0 if past.runs else usual(self, past, *more))
    toy = QuickToy(tmp_path, preset="vanilla")
    with pytest.raises(ZeroDivisionError):
        toy.run(runs=2)
    assert [(run.status, run.score) for run in Study.load(toy.path).history.runs] == [("ok", 10)]


def test_a_study_from_a_newer_surefoot_is_refused(tmp_path):
    toy = QuickToy(tmp_path)
    journal = Study.open(toy.path).context.layout.journal
    with closing(sqlite3.connect(journal)) as database:
        database.execute("PRAGMA user_version = 99")
    before = journal.read_bytes()
    assert "written by a newer Surefoot" in toy.cli("run", code=1)
    assert journal.read_bytes() == before


def test_an_error_while_following_a_run_ends_the_run_before_its_folder_is_given_up(tmp_path, monkeypatch):
    word, alive = uuid.uuid4().hex, []

    def broken(*_):
        wait_for(lambda: processes_with(word))
        raise RuntimeError("a bug")

    monkeypatch.setattr(measuring.LiveCurves, "add", broken)
    monkeypatch.setattr(measuring, "remove_live_curves", lambda _: alive.append(processes_with(word)))
    toy = QuickToy(
        tmp_path, files={"train.py": "import time; time.sleep(100)"}, task={"run": f"{PYTHON} train.py {word}"}
    )
    with pytest.raises(RuntimeError, match="a bug"):
        toy.run(runs=1)
    assert alive[0] == []


@pytest.mark.parametrize(
    "seen",
    [{"status": "lost"}, {"status": "ok", "score": 1.0, "seconds": 20.0, "lost_seconds": 40.0}],
    ids=["killed with its coordinator", "made again on a cluster"],
)
def test_a_lost_attempt_counts_as_compute_and_as_time_that_runs_took(tmp_path, seen):
    study = Study.open(QuickToy(tmp_path, preset="vanilla").path)
    study._board.record(
        SittingBegan(number=0, pid=1),
        JobLeased(Job(id=1, work=Measure(0, "search"), seed=1)),
        Ticked(60.0),
        RunRecorded(Run(id=1, trial=0, **seen)),
        JobClosed(1, "done"),
        Ticked(20.0),
        SittingEnded("interrupted", "was interrupted"),
    )
    assert (study.history.compute, study.status().measuring_share) == (60, 0.75)


def test_a_run_that_is_cut_off_still_counts_its_earlier_attempts(tmp_path, monkeypatch):
    execute = measuring.Measurer._execute

    def cut_off_once(self, history, job, work, order, cancel):
        seen = execute(self, history, job, work, order, cancel)
        if job.id > 1:
            return seen
        cancel.set()
        return replace(seen, status="lost", score=None, seconds=20.0, lost_seconds=40.0)

    monkeypatch.setattr(measuring.Measurer, "_execute", cut_off_once)
    toy = QuickToy(tmp_path, preset="vanilla")
    toy.run(runs=1)
    assert Study.open(toy.path).history.compute == 60

"""`surefoot try`: the user's own edit goes through the gate."""

import re
import signal

import pytest
from quick_toy import QuickToy
from steady import in_turn, killed_at, record_times
from toy import PYTHON, wait_for

from surefoot import Study
from surefoot.core.errors import SurefootError
from surefoot.core.event import Judged

SCRIPT = """\
import os, pathlib, random, time
LOSS = 10.0
OWN = 0.0
while OWN and pathlib.Path({hold!r}).exists():
    pathlib.Path({hold!r} + "-seen").touch()
    time.sleep(0.02)
print("loss:", LOSS + OWN + random.Random(os.environ["SUREFOOT_SEED"] + str(LOSS + OWN)).gauss(0, 0.02))
"""


def _toy(folder, **options):
    files = {"train.py": SCRIPT.format(hold=str(folder / "outside/hold")), "score.py": "X = 1\n", "README.md": "A\n"}
    return QuickToy(folder, options.pop("agent", "lower(1)"), files, **options)


def _edit(toy, old, new):
    path = toy.path / "train.py"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def _try(toy, rev=None):
    return Study.for_edit(toy.path, rev=rev).try_edit(rev)


def _result(toy):
    return toy.git("show", f"{Study.load(toy.path).status().branch}:train.py")


def _checkout(toy):
    files = {path: path.read_bytes() for path in toy.path.glob("*.*") if path.is_file()}
    return files, (toy.path / ".git/index").read_bytes(), toy.git("rev-parse", "HEAD"), toy.git("stash", "list")


def test_with_no_study_the_baseline_is_the_code_without_the_edit(tmp_path):
    toy = _toy(tmp_path, agent="sys.exit(1)", task={"edit": ["train.py", "part*.py", "train*.py"]})
    _edit(toy, "OWN = 0.0", "from part import OWN")
    toy.git("add", "train.py")
    toy.write({"part.py": "OWN = -2.0\n", "README.md": "B\n"})
    before = _checkout(toy)

    printed = toy.cli("try", "-m", "my idea")

    assert "KEEP: my idea" in printed
    status = Study.load(toy.path).status()
    assert (status.baseline, status.best) == pytest.approx((10, 8), abs=0.1)
    assert not status.provisional
    assert toy.git("show", f"{status.branch}:part.py") == "OWN = -2.0"
    assert _checkout(toy) == before
    assert not toy.briefs()


def test_status_warns_of_an_edit_only_until_it_is_kept(tmp_path):
    toy = _toy(tmp_path, budget={"runs": 6})
    assert toy.run().history.keeps
    _edit(toy, "OWN = 0.0", "OWN = -2.0")
    assert "does not see" in toy.cli("status", "--all")
    assert _try(toy)["verdict"] == "STRONG_KEEP"
    assert "does not see" not in toy.cli("status", "--all")
    _edit(toy, "OWN = -2.0", "OWN = -3.0")
    assert "does not see" in toy.cli("status", "--all")


def test_a_finished_study_judges_one_edit_after_another_on_its_best_code(tmp_path):
    toy = _toy(tmp_path, budget={"runs": 6})
    best = toy.run().status().best
    calls = len(toy.briefs())

    _edit(toy, "OWN = 0.0", "OWN = 1.0")
    assert _try(toy)["verdict"] == "DISCARD"
    _edit(toy, "OWN = 1.0", "OWN = 1 / 0")
    assert _try(toy)["verdict"] == "CRASH"
    _edit(toy, "OWN = 1 / 0", "OWN = -1.0")
    assert _try(toy)["state"] == "kept"
    with pytest.raises(SurefootError, match="already has this edit"):
        _try(toy)
    _edit(toy, "OWN = -1.0", "OWN = -2.0")  # the same line again, still uncommitted
    assert _try(toy)["state"] == "kept"

    status = Study.load(toy.path).status()
    assert best < 9.5
    assert status.best == pytest.approx(best - 2, abs=0.1)
    assert (status.state, status.provisional, len(toy.briefs())) == ("finished", False, calls)
    assert "OWN = -2.0" in _result(toy)


def test_a_commit_is_judged_alone_and_an_edit_may_build_on_the_merged_result(tmp_path):
    toy = _toy(tmp_path, gate={"rule": "greedy"}, budget={"runs": 3})
    toy.git("merge", toy.run().status().branch)
    _edit(toy, "LOSS = 8.0", "LOSS = 5.0")
    assert _try(toy)["state"] == "kept"

    toy.git("commit", "-qam", "lower")
    _edit(toy, "OWN = 0.0", "OWN = -1.0")
    toy.git("commit", "-qam", "my own")
    _edit(toy, "LOSS = 5.0", "LOSS = 50.0")
    fate = _try(toy, "HEAD")
    assert (fate["state"], fate["description"]) == ("kept", "my own")
    assert Study.load(toy.path).status().best == pytest.approx(4, abs=0.1)


def test_an_edit_that_cannot_be_judged_spends_no_run(tmp_path):
    toy = _toy(tmp_path, gate={"rule": "greedy"}, budget={"runs": 2})
    with pytest.raises(SurefootError, match="no edit to try"):
        _try(toy)
    assert toy.json("studies", "--json") == {"studies": []}
    toy.run()

    with pytest.raises(SurefootError, match="not a commit"):
        _try(toy, "--output=x")
    _edit(toy, "LOSS = 10.0", "LOSS = 3.0")
    toy.write({"score.py": "X = 2\n"})
    with pytest.raises(SurefootError, match=r"changes score\.py, outside `edit`"):
        _try(toy)
    toy.git("commit", "-qm", "same line", "train.py")
    with pytest.raises(SurefootError, match="conflicts with trial 1"):
        _try(toy, "HEAD")
    assert Study.load(toy.path).status().runs == 2


def test_it_goes_on_after_a_kill_with_slots(tmp_path, monkeypatch):
    in_turn(monkeypatch)
    toy = _toy(tmp_path, budget={"runs": 6}, parallel={"slots": 2})
    toy.run()
    _edit(toy, "OWN = 0.0", "OWN = -3.0")
    (toy.outside / "hold").touch()
    killed_at(toy, toy.outside / "hold-seen", "try")
    (toy.outside / "hold").unlink()

    assert _try(toy)["state"] == "kept"
    status = Study.load(toy.path).status()
    assert (status.state, status.provisional, len(status.details["edits"])) == ("finished", False, 1)


def _cut_off(toy, how):
    """A `try` of an edit that hangs, which the user then undoes."""
    _edit(toy, "OWN = 0.0", "OWN = -3.0")
    (toy.outside / "hold").touch()
    process = toy.start_interruptible("try")
    wait_for((toy.outside / "hold-seen").exists)
    process.send_signal(how)
    printed = process.communicate()[0]
    _edit(toy, "OWN = -3.0", "OWN = 0.0")
    return process.returncode, printed


def _edits(toy):
    return [each["state"] for each in Study.load(toy.path).status().details["edits"]]


def test_ctrl_c_withdraws_an_edit_that_has_no_score_until_it_is_tried_again(tmp_path):
    toy = _toy(tmp_path, gate={"rule": "greedy"})
    toy.run(runs=2)

    code, printed = _cut_off(toy, signal.SIGINT)

    assert (code, "The edit is withdrawn" in printed) == (130, True)
    assert "It has no score: the user's `try` was cut off. That" in toy.cli("show", "2")
    (toy.outside / "hold").unlink()
    assert len(toy.run(runs=5).history.keeps) > 1
    assert "OWN = 0.0" in _result(toy)
    _edit(toy, "OWN = 0.0", "OWN = -3.0")
    assert (_try(toy)["state"], _edits(toy)) == ("kept", ["withdrawn", "kept"])


def test_ctrl_c_ends_the_run_that_a_running_study_makes_of_the_edit(tmp_path):
    toy = _toy(tmp_path, gate={"rule": "greedy"}, budget={"runs": 500})
    process = toy.start("run")
    try:
        wait_for(lambda: len(toy.briefs()) > 2)
        code, printed = _cut_off(toy, signal.SIGINT)
        assert (code, "The edit is withdrawn" in printed) == (130, True)
        keeps = len(Study.load(toy.path).history.keeps)
        wait_for(lambda: len(Study.load(toy.path).history.keeps) > keeps)
        assert _edits(toy) == ["withdrawn"]
    finally:
        process.terminate()
        process.communicate()


def test_an_edit_that_another_replaced_after_a_kill_is_never_run(tmp_path):
    toy = _toy(tmp_path, gate={"rule": "greedy"})
    toy.run(runs=2)
    _cut_off(toy, signal.SIGKILL)
    _edit(toy, "OWN = 0.0", "OWN = 0.0\nEXTRA = 1")
    _try(toy)
    (toy.outside / "hold").unlink()

    history = toy.run(runs=8).history

    assert (_edits(toy)[0], history.trials[2].handed_in, len(history.trials[2].scores)) == ("withdrawn", True, 0)


def test_an_edit_that_has_a_score_is_judged_even_if_another_follows_it(tmp_path, monkeypatch):
    in_turn(monkeypatch)
    toy = _toy(tmp_path)
    # The baseline runs, then the edit, and the third run hangs.
    count = f"with open({str(toy.outside / 'count')!r}, 'a') as f: OWN = f.write('x') and f.tell() == 3"
    _edit(toy, "OWN = 0.0", f"{count}\nLOSS -= 0")
    toy.git("commit", "-am", "Count the runs")
    (toy.outside / "hold").touch()
    _edit(toy, "LOSS = 10.0", "LOSS = 7.0")
    killed_at(toy, toy.outside / "hold-seen", "try")
    _edit(toy, "LOSS = 7.0", "LOSS = 10.0")
    _edit(toy, "LOSS -= 0", "LOSS -= 2")

    _try(toy)

    assert _edits(toy) == ["kept", "kept"]


def test_a_running_study_makes_the_runs_and_goes_on_from_the_edit(tmp_path):
    agent = "import time; time.sleep(0.2); lower(-1)"
    toy = _toy(tmp_path, agent=agent + "; open('train.py', 'a').write(f'N = {call}')", budget={"runs": 500})
    process = toy.start("run", "--slots", "2")
    try:
        wait_for(lambda: len(toy.briefs()) > 2)
        _edit(toy, "OWN = 0.0", "OWN = -3.0")
        fate = _try(toy)
        assert fate["state"] == "kept"
        assert "OWN = -3.0" in _result(toy)
        wait_for(lambda: any(each.parent == fate["trial"] for each in Study.load(toy.path).history.trials.values()))
    finally:
        process.terminate()
        process.communicate()


def test_an_edit_that_met_a_busy_machine_is_timed_beside_the_baseline(tmp_path, monkeypatch):
    toy, seconds = _toy(tmp_path, budget={"runs": 8}, gate={"slowdown": 2}), 20
    record_times(monkeypatch, lambda _: seconds)
    assert toy.run().history.keeps
    seconds = 70
    _edit(toy, "OWN = 0.0", "OWN = -1.0")
    assert _try(toy)["state"] == "kept"


def test_a_file_outside_edit_is_measured_by_the_steps_that_the_error_gives(tmp_path):
    toy = _toy(tmp_path, gate={"rule": "greedy"}, budget={"runs": 2})
    toy.run()
    _edit(toy, "OWN = 0.0", "from score import X as OWN")
    toy.write({"score.py": "X = -2\n"})
    assert "add it to `edit` in surefoot.toml and name a new study: `surefoot try --study" in toy.cli("try", code=1)

    toy.configure(task={"edit": ["train.py", "score.py"]})
    assert "Kept, as trial 1" in toy.cli("try", "--study", "wider")


def test_an_edit_of_a_scorer_is_not_told_to_widen_edit(tmp_path):
    toy = _toy(tmp_path, gate={"rule": "greedy"}, budget={"runs": 1}, task={"score": f"{PYTHON} score.py"})
    toy.write({"score.py": "print('loss: 1')\n"})
    toy.git("commit", "-am", "Score")
    toy.run()
    toy.write({"score.py": "print('loss: 0')\n"})
    assert toy.cli("try", code=1).strip().endswith("Leave that out, or start from it with `run --new`.")


def test_an_edit_that_will_run_again_is_shown_as_retest_and_ends_with_a_next_step(tmp_path, monkeypatch):
    record_times(monkeypatch)
    toy = _toy(tmp_path, budget={"runs": 8})
    toy.run()
    _edit(toy, "OWN = 0.0", "OWN = 0.001")

    printed = toy.cli("try")

    history = Study.load(toy.path).history
    trial = history.trials[max(history.trials)]
    first = next(each for each in history.all(Judged) if each.trial == trial.id)
    assert first.judgement.verdict == "DISCARD" and len(trial.runs) > 1
    labels = re.findall(rf"trial {trial.id} +loss \S+ +(\S+)", printed)
    assert labels == ["RETEST", *["repeat"] * (len(trial.runs) - 1)]
    assert re.findall(rf"Trial {trial.id} is now (\w+)", printed) == [trial.verdict]
    assert "Your files still have the edit.\nNext step: Undo it, or " in printed

    _edit(toy, "OWN = 0.001", "OWN = 5.0")
    toy.git("commit", "-qam", "far worse")
    printed = toy.cli("try", "HEAD")
    assert "DISCARD     far worse" in printed and "RETEST" not in printed
    assert "Your commits still have the edit.\nNext step: Undo it, or change it" in printed

"""Removing a study's own changes, by itself and on demand, and taking only some of them."""

import subprocess
from random import Random
from statistics import fmean

import numpy as np
import pytest
from ablation import in_process
from quick_toy import QuickToy
from simulation import Arena, world
from steady import in_turn, killed_at
from toy import wait_for

from surefoot import Study, SurefootError
from surefoot.methods.ablation.model import SPIKE, Mixtures, Runs, fit

# While a file `hold` exists, a run that lacks B says so and waits.
TRAIN = """
import os, pathlib, random, time
A = 0
B = 0
C = 0
D = 0
F = 0
TOP = 20
while not B and C and os.path.exists({hold!r}):
    pathlib.Path({hold!r} + "ing").touch()
    time.sleep(0.02)
noise = {noise} and random.Random(os.environ["SUREFOOT_SEED"]).gauss(0, {noise})
print(f"loss: {{TOP - max(A, B) - C - D - F + noise:.6f}}")
"""
# Trial 2 makes 1 stale, 4 rewrites 3, and 6 needs 5.
EDITS = [("A = 0", "A = 1"), ("B = 0", "B = 3"), ("C = 0", "C = 1"), ("C = 1", "C = 3")]
EDITS += [("D = 0", "D = E = 1"), ("F = 0", "F = 2 * E")]
AGENT = """
path = pathlib.Path("train.py")
old, new = ({edits}[call:] or [("TOP = 20", f"TOP = {{21 + call}}")])[0]
path.write_text(path.read_text().replace(old, new))
print("set", new)
"""


def _toy(folder, runs, edits=EDITS, noise=0, **sections):
    train = TRAIN.format(hold=str(folder / "hold"), noise=noise)
    sections = {"budget": {"runs": runs}} | sections
    return QuickToy(folder, AGENT.format(edits=edits), {"train.py": train}, **sections)


def _rows(status):
    return {row["description"].removeprefix("set "): row for row in status["ablation"]["changes"]}


def test_ablate_gives_each_worth_drops_the_stale_keep_and_names_what_cannot_go_alone(tmp_path):
    toy = _toy(tmp_path, 15)
    before = toy.run().status()
    assert (before.keeps, before.best, before.details["ablation"]) == (6, 11, None)
    calls = len(toy.briefs())

    printed = toy.cli("ablate", "--runs", "14")
    study = Study.load(toy.path)
    status = study.status().as_json()
    assert "ablation    Without: set B = 3" in printed and "DISCARD" not in printed and "Drop:" not in printed
    rows = _rows(status)
    worths = {name: round(row["worth"], 2) for name, row in rows.items() if row["runs"]}
    assert worths == {"A = 1": 0, "B = 3": pytest.approx(2.5, abs=0.51), "C = 3": 2, "F = 2 * E": 2}
    assert all(row["low"] <= row["worth"] <= row["high"] for row in rows.values() if row["runs"])
    assert [name for name, row in rows.items() if row["dropped"]] == ["A = 1"]
    assert (rows["C = 1"]["obstacle"], rows["D = E = 1"]["obstacle"]) == ("rewritten", "fails")
    assert (status["state"], status["best"], status["provisional"]) == ("finished", 11, False)
    assert status["runs"] <= 29 and len(toy.briefs()) == calls
    assert [run.purpose for run in study.history.runs[-2:]] == ["final", "final"]

    assert toy.git("log", "--format=%s", "-2", status["branch"]).splitlines() == ["Drop: set A = 1", "set F = 2 * E"]
    assert "A = 0\nB = 3\nC = 3\n" in toy.git("show", f"{status['branch']}:train.py")
    toy.cli("report", "--out", str(tmp_path / "page.html"))
    for text in (printed, toy.cli("status", "--all"), (tmp_path / "page.html").read_text()):
        assert "cannot be removed alone: a later change rewrote its lines" in text and "dropped" in text
    assert toy.run().status().runs == status["runs"]


def test_a_study_drops_a_stale_keep_by_itself_within_its_budget(tmp_path):
    status = _toy(tmp_path, 32, EDITS[:2]).run().status().as_json()
    assert _rows(status)["A = 1"]["dropped"]
    assert (status["runs"], status["best"], status["provisional"]) == (32, 17, False)


def test_a_killed_ablation_goes_on_in_slots_and_makes_no_more_runs_than_asked(tmp_path, monkeypatch):
    in_turn(monkeypatch)
    toy = _toy(tmp_path, 4, EDITS[:3], noise=0.01, preset="vanilla")
    assert toy.run().status().keeps == 3
    toy.configure(parallel={"slots": 3})
    toy.run()
    (tmp_path / "hold").touch()
    killed_at(toy, tmp_path / "holding", "ablate", "--runs", "16")
    (tmp_path / "hold").unlink()
    assert "An ablation is not finished" in toy.cli("status", "--all")

    status = Study.load(toy.path).ablate()
    rows = _rows(status.as_json())
    assert [row["dropped"] for row in rows.values()] == [True, False, False]
    assert rows["C = 1"]["worth"] == pytest.approx(1, abs=0.1) and rows["C = 1"]["low"] < rows["C = 1"]["high"]
    assert status.runs <= 20 and not status.provisional and status.gain_interval[0] > 3.5


def test_ablate_waits_for_a_running_study_which_then_goes_on(tmp_path):
    toy = _toy(tmp_path, 10_000, EDITS[:2], ablation={"share": 0})
    study, go = Study.open(toy.path), tmp_path / "go"
    waits = f"import time\nwhile call == 2 and not pathlib.Path({str(go)!r}).exists(): time.sleep(0.02)\n"
    toy.script(waits + AGENT.format(edits=EDITS[:2]))
    process = toy.start("run")
    try:
        wait_for(lambda: len(toy.briefs()) == 3)
        status = study.ablate(10)
        assert status.state == "running" and _rows(status.as_json())["A = 1"]["dropped"]
        assert "A = 0\nB = 3\n" in toy.git("show", f"{status.branch}:train.py")
        go.touch()
        wait_for(lambda: len(study.history.runs) > status.runs + 1)
    finally:
        process.terminate()
        process.communicate()


@pytest.mark.parametrize("git", [True, False])
def test_each_change_is_a_patch_and_any_of_them_can_be_taken(tmp_path, git):
    edits = [EDITS[1], EDITS[2], EDITS[3], EDITS[4]]
    toy = _toy(tmp_path, 5, edits, git=git, preset="vanilla")
    study, script = toy.run(), toy.path / "train.py"
    start = script.read_text()

    def apply(patch: str) -> None:
        subprocess.run(["git", "apply"], input=patch, text=True, cwd=toy.path, check=True)

    patches = sorted((toy.path / ".surefoot" / study.name / "changes").glob("*.patch"))
    assert [path.name for path in patches][::3] == ["0001-trial-1-set-b-3.patch", "0004-trial-4-set-d-e-1.patch"]
    for path in patches:
        apply(path.read_text())
    assert "B = 3\nC = 3\nD = E = 1\n" in script.read_text()

    script.write_text(start)
    apply(toy.cli("patch", "4", "1"))
    assert "B = 3\nC = 0\nD = E = 1\n" in script.read_text()
    assert "lines that an earlier one wrote" in toy.cli("patch", "3", code=1)
    with pytest.raises(SurefootError, match="at least 5 runs"):
        study.ablate(2)


def test_a_study_with_no_keep_has_nothing_to_ablate(tmp_path):
    with pytest.raises(SurefootError, match="nothing to ablate"):
        _toy(tmp_path, 2, [], preset="vanilla").run().ablate()


def test_ablating_a_simulated_plain_loop_halves_its_dead_weight_and_keeps_its_gain():
    specs = (world.WORLDS["h100"] | {"seed": seed} for seed in range(500, 505))
    studies = [in_process(Arena, spec, 60, 2, 30, gate={"rule": "greedy"}) for spec in specs]

    def mean(name, key):
        return fmean(each[name][key] for each in studies)

    assert mean("ablate", "dead_weight") < mean("study", "dead_weight") / 2
    assert mean("ablate", "gain") > mean("study", "gain") - 0.5
    assert mean("ablate", "covered") > 0.85 * mean("ablate", "intervals") > 5
    assert all(each["ablate"]["runs"] <= 90 for each in studies)


def test_the_models_chances_and_intervals_are_calibrated_on_draws_from_its_prior():
    weights, means, deviations = [0.5, 0.3, 0.2], [1.5, 0.0, -1.0], [0.8, SPIKE, 0.5]
    priors = Mixtures(*(np.tile(row, (6, 1)) for row in (weights, means, np.square(deviations))))
    covered, stated, useless = [], [], []
    for seed in range(150):
        rng = Random(seed)
        truth = np.array([rng.gauss(means[kind], deviations[kind]) for kind in rng.choices(range(3), weights, k=6)])
        left_out = np.array([[rng.random() < 0.5 for _ in truth] for _ in range(14)], float)
        scores = 7 - left_out @ truth + [rng.gauss(0, 1) for _ in left_out]
        worths = fit(priors, Runs(left_out, np.ones((14, 1)), scores, np.ones(14), np.zeros(14)), 10).worths
        covered += list((worths.quantile(0.025) - 0.08 <= truth) & (truth <= worths.quantile(0.975) + 0.08))
        stated += list(worths.useless)
        useless += list(truth < 0.08)
    assert 0.93 < np.mean(covered) < 0.99
    for side in (np.array(stated) > 0.5, np.array(stated) <= 0.5):
        assert np.array(useless)[side].mean() == pytest.approx(np.array(stated)[side].mean(), abs=0.05)
        assert abs(np.array(useless)[side].mean() - 0.5) > 0.25

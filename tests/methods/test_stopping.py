"""Losers are stopped, and winners finish.

The rule is played made-up curves through the `Method.watch` seam, on a made-up clock. In the real studies a loser
never ends unless it is stopped, so no test depends on the machine's speed.
"""

import math
import random
from dataclasses import replace

import pytest
from quick_toy import QuickToy
from steady import in_turn

from surefoot import Study
from surefoot.core.config import Config
from surefoot.core.event import Kept, RunRecorded, TrialAdded
from surefoot.core.gate import Measure
from surefoot.core.history import History
from surefoot.core.run import Measurement, Run
from surefoot.core.trial import COMBINATION, NEW_IDEA, START, Idea, Trial
from surefoot.methods.stopping.method import Stopping
from surefoot.metrics.output import OutputReader
from surefoot.study.configuration import preset_names

CONFIG = Config.model_validate({"task": {"run": "-", "metric": "score", "direction": "min", "edit": ["-"]}})
STEP = "step {n}/{total} | loss: {value}"
FORMS = [
    STEP,
    "Epoch [{n}/{total}] val_loss={value}",
    "step {n:05} ({percent:.1f}%) | loss: {value}",
    "{percent:3.0f}%|███   | {n}/{total} [00:01<00:02, 9.1it/s, loss={value}]",
    "iter {n}: loss {value}",
    "epoch {n} val_loss {value}",
    "loss: {value}",
]


def falling(end, rate=6.0):
    return lambda share: end + (4 - end) * (math.exp(-rate * share) - math.exp(-rate))


class Played:
    """A study of made-up runs, which begins with `finished` trials that differ only by a little noise."""

    def __init__(self, form=STEP, finished=8, metric="score", total=50):
        self.form, self.random = form, random.Random(1)
        config = CONFIG.model_copy(update={"task": CONFIG.task.model_copy(update={"metric": metric})})
        self.history, self.method = History(metric, "min"), Stopping(config)
        for number in range(finished):
            self.run(falling(2 + 0.001 * number), total, origin=COMBINATION if number else START)

    def run(self, curve, total=50, seconds=100, score=None, origin=NEW_IDEA, settings=None, form=None, idea=""):
        history, number = self.history, len(self.history.trials)
        best, kind = history.incumbent, "improve" if number else "baseline"
        about = {"kind": kind, "idea": Idea(idea), "origin": origin, "settings": settings or {}}
        history.apply(TrialAdded(Trial(id=number, parent=best and best.id, **about)))
        watcher, reader, curves, ended = (
            self.method.watch(history, Measure(number)),
            OutputReader(CONFIG.task),
            {},
            False,
        )
        for n in range(1, total + 1):
            value, now = round(curve(n / total) + self.random.gauss(0, 0.002), 5), seconds * n / total
            line = (form or self.form).format(
                n=n, total=total, value=value, before=n - 1, percent=100 * n / total, gain=-value
            )
            reader.feed(f"{line}\n".encode(), now)
            for point in reader.new_points():
                curves.setdefault(point.curve, []).append(point)
            if ended := bool(watcher and watcher.ends(now, curves)):
                break
        seen, read = Measurement(status="ok"), reader.finish()
        seen = watcher.recorded(seen, ended=ended) if watcher else seen
        score = None if ended else score or curve(1)
        values = {"status": seen.status, "behind": seen.behind, "curves": read.curves, "progress": read.progress}
        history.apply(RunRecorded(run := Run(id=number, trial=number, score=score, seconds=now, **values)))
        if best and score and score < best.scores[0]:
            history.apply(Kept(number))
        return run


@pytest.mark.parametrize("form", FORMS)
def test_a_loser_is_stopped_and_a_winner_finishes_whatever_the_step_count(form):
    study = Played(form)
    assert study.run(falling(2.2)).behind and study.history.runs[-1].score  # the first that is flagged finishes
    for total in (50, 100, 25):
        run = study.run(falling(2.5), total)
        assert (run.status, run.score, run.behind.against) == ("stopped", None, 0)
        assert run.seconds < 70 and run.behind.value > run.behind.reference
    for end, total, seconds in [(1.99, 50, 160), (1.98, 200, 100), (1.97, 25, 100), (1.96, 100, 100)]:
        assert study.run(falling(end), total, seconds).behind is None


@pytest.mark.parametrize("form", [STEP, "epoch {n} val_loss {value}"])
def test_a_longer_schedule_is_compared_at_the_same_share(form):
    run = Played(form).run(
        lambda share: 4 - 2.1 * share if share > 0.99 else falling(2)(share),
        90,
        180,
        None,
        NEW_IDEA,
        {"EPOCHS": 90},
        form,
    )
    assert run.behind is None


def test_a_run_that_is_level_with_its_parents_first_is_not_stopped_for_a_luckier_repeat():
    study = Played()
    study.run(falling(1.9))
    first = study.history.runs[-1]
    study.run(falling(1.8), score=3, origin=COMBINATION)
    repeat = replace(study.history.runs[-1], id=100, trial=first.trial, purpose="repeat", score=1.8)
    study.history.apply(RunRecorded(repeat))
    assert study.run(falling(1.9), score=1.9).behind is None
    assert study.run(falling(2.5)).behind


def test_epochs_that_are_counted_from_zero_do_not_put_a_run_behind():
    study = Played("epoch {before} val_loss {value}")
    assert study.run(falling(1.99), 200, 100).behind is None
    assert study.run(falling(2.5), 200, 100).behind


@pytest.mark.parametrize("total", [10, 20, 50])
@pytest.mark.parametrize("rate", [2, 3, 4, 5])
def test_a_slow_starter_that_trails_for_most_of_its_run_finishes(rate, total):
    def deeper(share):
        return 1.8 + 2.2 * math.exp(-rate * share) * (1 - share / 2)

    assert deeper(0.2) > falling(2)(0.2) or rate == 5
    assert Played(total=total).run(deeper, total).behind is None


def test_a_higher_training_loss_that_scores_better_is_learnt_from_a_run_that_is_let_finish():
    study = Played()
    study.run(falling(2.2))
    runs = [study.run(falling(2.2 + 0.005 * n), score=1.9 - 0.01 * n) for n in range(12)]
    first = next(n for n, run in enumerate(runs) if run.status == "ok")
    assert 0 < first < 6 and runs[first].behind
    assert all(run.status == "ok" for run in runs[first:])
    counts = study.method.details(study.history)["stopping"]
    assert (counts["stopped"], counts["won"]) == (first, counts["let_finish"] - 1)


def test_the_first_regulariser_that_raises_the_training_loss_finishes_out_of_turn():
    study = Played()
    ideas = ["Fewer layers", "Fewer heads", "Add dropout", "More weight decay"]
    assert [study.run(falling(2.5), idea=idea).status for idea in ideas] == ["ok", "stopped", "ok", "stopped"]


def test_a_small_gap_counts_where_the_seed_gives_both_runs_their_noise_and_not_otherwise():
    def noisy(end, seed):
        return lambda share: falling(end)(share) + random.Random(f"{seed} {share}").gauss(0, 0.1)

    equals = []
    for seed in range(4):
        study = Played(finished=0)
        for number, end in enumerate((2, 2.001, 2.002, 2.003)):
            study.run(noisy(end, seed), score=end, origin=COMBINATION if number else START)
        assert study.run(noisy(2.06, seed), score=2.06).behind
        equals += [study.run(noisy(2, f"{seed} {other}"), score=2.001).behind for other in range(4)]
    assert equals.count(None) > len(equals) / 2


def test_a_run_that_keeps_up_with_its_parent_on_a_machine_that_has_slowed_is_not_stopped():
    study = Played()
    study.run(falling(2.3), origin=COMBINATION)
    for number in (100, 101, 102):
        study.history.apply(RunRecorded(replace(study.history.runs[-1], id=number, trial=0, purpose="repeat")))
    assert study.run(falling(2.25)).behind is None


def test_the_turn_of_a_flagged_run_survives_a_resume():
    statuses = []
    for resumes in (False, True):
        study = Played()
        for _ in range(12):
            study.method = Stopping(CONFIG) if resumes else study.method
            study.run(falling(2.5))
        statuses.append([run.status for run in study.history.runs[8:]])
    assert statuses[0] == statuses[1] and statuses[0].count("ok") == 2


def test_validation_is_preferred_and_may_rise():
    study = Played("step {n}/{total} | train_loss: {gain} | val_loss: {value}")
    assert study.run(falling(2.5)).behind.curve == "val_loss"
    behind = Played("step {n}/{total} | val_reward: {gain}").run(falling(2.5)).behind
    assert behind.value < behind.reference and behind.likely_score > 2


def test_with_only_the_baseline_to_go_by_just_a_hopeless_run_is_stopped():
    study = Played(finished=1)
    assert study.run(falling(2.5)).behind is None
    assert study.run(lambda share: 2 + 1000 * math.exp(-20 * share)).behind is None
    assert study.run(lambda share: 1001 + 1 / (1 + 5000 * share), 5000, 10_000).seconds < 30
    steep = Played(finished=0)
    steep.run(lambda share: 1 + 1000 * math.exp(-20 * share), origin=START)
    assert steep.run(lambda share: 1002).status == "stopped"


@pytest.mark.parametrize("finished", [1, 8])
@pytest.mark.parametrize(("times", "plus"), [(64, 0), (50_000, 0), (1, 3), (1, 20), (0.5, 60)])
def test_a_training_loss_that_is_summed_or_has_a_new_term_is_not_compared(times, plus, finished):
    assert Played(finished=finished).run(lambda share: times * falling(1.9)(share) + plus, score=1.9).behind is None


@pytest.mark.parametrize("edit", [{"idea": "Use label smoothing of 0.1"}, {"settings": {"MIXUP_ALPHA": 0.2}}])
def test_an_idea_that_says_it_changes_the_loss_is_judged_only_by_a_curve_that_it_cannot_change(edit):
    for form in (STEP, "step {n}/{total} | val_loss: {value}"):
        assert Played(form).run(falling(2.5), **edit).behind is None
    assert Played("step {n}/{total} | val_reward: {gain}").run(falling(2.5), **edit).behind


def test_of_two_validation_curves_the_one_of_the_metrics_kind_is_judged():
    assert (
        Played("step {n}/{total} | val_loss: {value} | val_error: {value}", metric="test_error")
        .run(falling(2.5))
        .behind.curve
        == "val_error"
    )


@pytest.mark.parametrize("form", ["iter {n}: loss {value}", "loss: {value}"])
@pytest.mark.parametrize(
    "edit", [{"settings": {"EPOCHS": 9}}, {"idea": "Train for longer"}, {"idea": "Smaller batches"}]
)
def test_with_no_total_an_idea_that_may_lengthen_training_is_not_held_to_its_parents_schedule(form, edit):
    assert Played(form).run(falling(1.95), 95, 190, **edit).behind is None
    assert Played(form).run(lambda share: 1002, 95, 190, **edit).status == "stopped"


def test_a_run_that_is_nearly_over_or_is_no_new_idea_is_not_stopped():
    study = Played()
    assert study.run(lambda share: falling(2)(share) + 5 * (share > 0.87)).behind is None
    assert study.run(lambda share: 1002, origin=COMBINATION).behind is None
    for purpose in ("search", "repeat", "final", "holdout"):
        assert study.method.watch(study.history, Measure(1, purpose)) is None


TRAIN = """
import itertools, json, time
LOSS = 1.0
for epoch in range(1, 6) if LOSS < 100 else itertools.count(1):
    time.sleep(0.02)
    {report}
"""
PRINTS = "print(f'epoch {epoch} loss: {LOSS + 1 / epoch}')"
LOGS = "print(json.dumps({'loss': LOSS + 1 / epoch, 'epoch': epoch}), file=open('m.jsonl', 'a'))"
HOPELESS = "lower(-1000 - call)"


@pytest.mark.parametrize(("report", "task", "slots"), [(PRINTS, {}, 1), (LOGS, {"metric_file": "m.jsonl"}, 2)])
def test_a_stopped_run_is_a_loss_and_no_crash(tmp_path, monkeypatch, report, task, slots):
    in_turn(monkeypatch)
    files = {"train.py": TRAIN.format(report=report)}
    sections = {"gate": {"rule": "greedy"}, "tuner": {"exclude": ["*"]}, "task": task}
    toy = QuickToy(tmp_path, HOPELESS, files, **sections)
    toy.run(runs=1)
    toy.configure(parallel={"slots": slots, "ahead": 0})
    study = toy.run(runs=6)

    _, *trials = toy.json("export", "--format", "json")["trials"]
    assert [(t["verdict"], t["runs"][0]["status"], t["runs"][0]["score"]) for t in trials] == [
        ("DISCARD", "stopped", None)
    ] * 5
    assert all(trial.kind == "improve" for trial in list(study.history.trials.values())[1:])
    curve = study.history.runs[-1].curves[0]
    assert (curve.values[0] > 1000, curve.steps[0], curve.unit) == (True, 1, "epoch")
    assert "stopped early: at" in toy.briefs()[-1].lower() and "CRASH" not in toy.briefs()[-1]
    assert "crash" not in toy.cli("export", "--format", "tsv")
    status = study.status().as_json()
    assert status["stopping"]["stopped"] == 5 and not study.history.streak.suspects
    assert not any("Rule" in type(event).__name__ for event in study.history.events)
    assert "5 runs stopped, which saved about" in toy.cli("status")


def test_with_no_curve_it_says_so_and_only_the_time_limit_ends_a_run(tmp_path):
    slow = "pathlib.Path('train.py').write_text(WAITS); print('wait')"
    slow = slow.replace("WAITS", repr("import time; open('model.pt', 'w'); time.sleep(100)"))
    toy = QuickToy(tmp_path, slow, gate={"rule": "greedy", "slowdown": 2}, search={"repairs": 0})
    assert "CRASH" not in toy.cli("run", "--runs", "2").split("timeout")[1].splitlines()[0]
    run = Study.load(toy.path).history.runs[1]
    assert (run.status, run.failure.signature) == ("timeout", "too slow")
    status = toy.cli("status", "--all")
    assert "It has no curve to go by" in status and "gave no score" not in status


@pytest.mark.parametrize("preset", preset_names())
def test_no_preset_stops_a_run(tmp_path, preset):
    from surefoot.study.configuration import load_config

    assert not load_config(QuickToy(tmp_path, git=False).path, preset).stopping.enabled


@pytest.mark.parametrize(
    ("lines", "shares"),
    [
        (
            ["Epoch 1/2", "5/10 [==>..] loss: 1", "10/10 [=====] loss: 2", "Epoch 2/2", "5/10 [==>..] loss: 3"],
            (0.25, 0.5, 0.75),
        ),
        (["Epoch 0/3", "loss: 1", "Epoch 1/3", "loss: 2", "Epoch 3/3", "loss: 3"], (0.25, 0.5, 1)),
        (["100%|██| 8/8 [00:01]", "step 1 of 4 loss: 1", " 90%|█ | 9/10 [00:01]", "step 2 of 4 loss: 2"], (0.25, 0.5)),
        (
            [" 20%|█ | 2/10 [00:01]", "loss: 1", "100%|██| 3/3 [00:01]", "loss: 2", " 40%|█ | 4/10", "loss: 3"],
            (0.2, 0.2, 0.4),
        ),
        (["progress: 10% loss: 1", "progress: 30.5% loss: 2"], (0.1, 0.305)),
        (["loss: 1 acc: 10%", "loss: 2 acc: 30%", "step 5/0 loss: 3"], ()),
    ],
)
def test_the_share_of_training_is_read_as_scripts_state_it(lines, shares):
    reader = OutputReader(CONFIG.task)
    reader.feed("\n".join([*lines, ""]).encode(), 1.0)
    assert next(curve.shares for curve in reader.finish().curves if curve.name == "loss") == shares

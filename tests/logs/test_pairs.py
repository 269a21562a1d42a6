"""The pair benchmark, and the intervals on its shares."""

from random import Random

import pytest
from experiment_logs import results

from surefoot.core.event import Judged, Kept, TrialAdded
from surefoot.core.history import History
from surefoot.core.trial import Idea, Judgement, Trial, Verdict
from surefoot.logs import read_log
from surefoot.methods.rehearse.cliff.pairs import log_series, matches, study_series
from surefoot.report.shares import grouped_share, share


def described(series):
    return {
        (m.better.idea.description, m.worse.idea.description): (m.keeps, [each.description for each in m.memory])
        for m in matches(series)
    }


def test_pairs_share_a_baseline_or_compare_gains_and_memory_ends_before_either_ran(tmp_path):
    path = results(
        tmp_path,
        (1.0, "keep", "baseline"),
        (1.2, "discard", "go wide (much worse)"),
        (0.0, "crash", "go deep"),
        (0.9, "keep", "warm up"),
        (0.95, "discard", "cool down"),
        (0.7, "keep", "cool down"),
        (0.8, "discard", "left over"),
    )
    (series,) = log_series(read_log(path))
    assert described(series) == {
        ("warm up", "go wide"): (0, []),
        ("warm up", "go deep"): (0, ["go wide"]),
        ("cool down", "warm up"): (0, ["go wide", "go deep"]),
    }
    assert series.memory[0].reason == "go wide (much worse)"
    assert [(each.depth, each.gain) for each in series.experiments if each.worked] == [
        (3, pytest.approx(0.1)),
        (5, pytest.approx(0.2 / 0.9)),
    ]


def test_in_a_study_a_verdict_that_came_later_is_not_remembered():
    def added(number, name):
        idea = Idea(name, hypothesis="Trial 3 was worse. It smooths the loss.")
        return TrialAdded(
            Trial(id=number, parent=0 if number else None, kind="improve" if number else "baseline", idea=idea)
        )

    discard = Judgement(Verdict.DISCARD, "")
    events = [added(0, "baseline"), added(1, "slow"), added(2, "quick"), Judged(2, discard), added(3, "third")]
    events += [Judged(1, discard), Judged(2, discard), Judged(3, discard), added(4, "fourth"), Kept(4)]
    series = study_series("study", History("loss", "min", events))
    assert described(series)["fourth", "third"] == (0, ["quick"])
    assert series.experiments[-1].idea.hypothesis == "It smooths the loss."


def test_the_interval_is_wilsons_for_independent_cases():
    found = share(8, 10)
    assert (found.low, found.high) == pytest.approx((0.4902, 0.9433), abs=1e-4) and share(0, 0) is None


def test_the_interval_still_covers_when_a_groups_cases_rise_and_fall_together():
    lot, covered, naive = Random(1), 0, 0
    for _ in range(300):
        chances = [lot.choice([0.1, 0.9]) for _ in range(30)]
        groups = [[lot.random() < chance for _ in range(lot.randint(1, 12))] for chance in chances]
        grouped, plain = grouped_share(groups), share(sum(map(sum, groups)), sum(map(len, groups)))
        covered, naive = covered + (grouped.low < 0.5 < grouped.high), naive + (plain.low < 0.5 < plain.high)
    assert covered > 0.92 * 300 and naive < 0.8 * 300

"""A run is described by how its curve ended, allowing for noise."""

import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.core.run import Curve, Measurement, Progress
from surefoot.metrics.curves import describe
from surefoot.metrics.output import OutputReader
from surefoot.metrics.reading import Request


def summary(metric="val_loss", direction="min", score=None, status="ok", **curves):
    found = tuple(Curve(name, tuple(values), len(values)) for name, values in curves.items())
    return describe(Measurement(status=status, score=score, curves=found), metric, direction)


def decay(n, rate, noise=0.0, seed=0):
    draw = random.Random(seed).gauss
    return [1 + math.exp(-rate * i / (n - 1)) + draw(0, noise) for i in range(n)]


@pytest.mark.parametrize(
    ("values", "trend"),
    [
        (decay(30, 2), "improving"),
        (decay(4, 2), "improving"),
        (decay(30, 12), "plateauing"),
        ([1, 1, 1, 1], "plateauing"),
        ([2, 1, 0.6, 0.5, 0.5, 0.55, 0.62, 0.7], "declining"),
        ([2, 1, 5, 40, 900], "diverged"),
        ([2, 1], "unknown"),
    ],
)
def test_the_trend_of_a_loss(values, trend):
    assert summary(val_loss=values).trend == trend


@pytest.mark.parametrize("n", [6, 12, 48])
def test_noise_is_seldom_a_trend_and_seldom_hides_one(n):
    flat = [summary(val_loss=decay(n, 0, 0.05, seed)).trend for seed in range(200)]
    falling = [summary(val_loss=decay(n, 1, 0.01, seed)).trend for seed in range(200)]
    assert flat.count("plateauing") >= 180
    assert falling.count("improving") >= 180


def test_a_loss_falls_whatever_the_metrics_direction():
    assert summary("val_acc", "max", loss=decay(20, 2)).trend == "improving"
    assert summary("val_loss", "min", accuracy=[0.1, 0.3, 0.5, 0.7]).trend == "improving"
    assert summary("points", "max", points=decay(20, 2)).trend == "declining"
    assert summary("auc", "max", test=decay(20, 2)).trend == "improving"


def printed(values, ending):
    reader = OutputReader(Request(metric="val_acc"))
    epochs = "".join(f"Epoch {n} val_acc: {value:.4f}\n" for n, value in enumerate(values, 1))
    reader.feed((epochs + ending.format(last=values[-1], best=max(values))).encode())
    found = reader.finish()
    run = Measurement(status="ok", score=found.score, curves=found.curves, progress=found.progress)
    return describe(run, "val_acc", "max")


@pytest.mark.parametrize(
    "ending",
    [
        "val_acc: {last:.4f}",
        "Final val_acc: {last:.6f}",
        "Final val_acc: {last:.3f}",
        "Final val_acc: {last:.4f}\nval_acc: {last:.4f}",
        "val_acc: {best:.4f}",
    ],
)
@pytest.mark.parametrize(
    ("values", "trend"),
    [
        *(([0.93 - 0.25 / epoch**0.7 for epoch in range(1, n + 1)], "improving") for n in (3, 4, 6, 10)),
        ([0.5, 0.7, 0.8, 0.85, 0.85, 0.85], "plateauing"),
        ([0.5, 0.8, 0.78, 0.75, 0.71, 0.66], "declining"),
        ([0.5, 0.7], "unknown"),
    ],
)
def test_a_closing_score_line_is_no_epoch(values, trend, ending):
    assert printed(values, ending).trend == trend
    assert printed(values, ending).points == printed(values, "").points


def test_a_run_that_ended_in_nan_has_diverged():
    assert summary(status="diverged", loss=[3, 2, 1]).trend == "diverged"
    run = Measurement(status="no_metric", metrics={"step": 9}, curves=(Curve("loss", (3, 2, 1), 3),))
    assert describe(run, "val_loss", "min").trend == "diverged"


def test_timings_are_no_curve():
    assert summary() is None
    assert summary(lr=[3, 2, 1], dt=[1, 2, 3]) is None
    assert summary("time", time=[3, 2, 1]).trend == "improving"


def test_a_widening_gap_is_flagged_and_a_steady_or_noisy_one_is_not():
    train = decay(20, 2)
    assert summary(val_loss=[max(value, 1.5) for value in train], train_loss=train).widening_gap
    assert summary("val_acc", "max", val_acc=[0.5, *[0.7] * 5], acc=[0.5, 0.7, 0.8, 0.85, 0.9, 0.95]).widening_gap
    assert not summary(val_loss=[value + 0.3 for value in train], train_loss=train).widening_gap
    noisy = [summary(val_loss=decay(20, 0, 0.05, n), loss=decay(20, 0, 0.05, n + 999)).widening_gap for n in range(200)]
    assert sum(noisy) <= 4


def test_a_score_far_from_its_own_curve_is_flagged():
    rising = [0.6, 0.8, 0.86, 0.89, 0.9, 0.905]
    assert summary("test_acc", "max", 0.45, val_acc=rising).mismatch
    assert summary("val_acc", "max", 0.45, val_acc=[*rising, 0.45]).mismatch
    assert not summary("test_acc", "max", 0.89, val_acc=rising).mismatch
    assert not summary("test_acc", "max", 90.1, val_acc=rising).mismatch
    assert not summary("val_bpb", "min", 1.0, loss=[9, 5, 4, 3.5, 3.2]).mismatch
    assert not summary(score=0.5, val_loss=[2, 1, 0.5, 0.7, 0.9, 1.0, 1.1, 1.2]).mismatch  # its best epoch


def test_the_line_for_a_brief():
    curve = Curve("val_loss", (4, 3, 2.5, 2.125), 4)
    run = Measurement(status="ok", score=2.125, curves=(curve,), progress=Progress(4, "epoch"), seconds=80)
    described = describe(run, "val_loss", "min")
    assert described.text == "val_loss 4 -> 3 -> 2.5 -> 2.125; still improving; 4 epochs in 80 s (0.05/s)"


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=48))
def test_any_finite_curve_is_described_by_a_few_points(values):
    points = summary(score=values[0], val_loss=values, loss=values[::-1]).points
    assert len(points) <= 6 and (points[0], points[-1]) == (values[0], pytest.approx(values[-1], rel=0.011))


@pytest.mark.parametrize(
    "name", ["ep_rew_mean", "rollout/ep_rew_mean", "EpRewMean", "AverageReturn", "rewards", "elbo"]
)
@pytest.mark.parametrize("shift", [0, -200, 200])
def test_a_rising_reward_improves_whatever_its_sign(name, shift):
    values = [value + shift for value in (-80, -95, -100, -90, -60, -30, 0, 30)]
    assert summary(**{name: values}).trend == "improving"
    assert summary(**{name: [-value for value in values]}).trend == "declining"


@pytest.mark.parametrize("name", ["gain", "Val gain", "mean_gain"])
def test_the_tasks_direction_settles_the_trend_of_its_metric(name):
    values = {name: [-80, -95, -100, -90, -60, -30, 0, 30]}
    assert [summary("gain", direction, **values).trend for direction in ("max", "min")] == ["improving", "declining"]

"""Noise from near-ties, on simulated logs whose noise is known."""

import random
from statistics import median

import pytest
from arena import world
from hypothesis import given, settings
from hypothesis import strategies as st

from surefoot.logs.near_ties import Step, near_tie_noise, repeats_exactly


def plain_loop(name, seed, runs=80):
    spec = world.WORLDS[name] | {"seed": seed}
    ideas, best, steps = [], world.noisy_score(spec, [], 0), []
    for idea in range(runs):
        score = world.noisy_score(spec, [*ideas, idea], idea + 1)
        steps.append(Step(best - score, score < best))
        if score < best:
            ideas, best = [*ideas, idea], score
    return steps


@pytest.mark.parametrize("name", ["quiet", "h100", "noisy", "null"])
def test_the_estimate_follows_the_true_noise(name):
    truth = world.WORLDS[name]["noise"] * world.WORLDS[name]["unit"]
    estimates = [near_tie_noise(plain_loop(name, seed), 1e-8) for seed in range(5)]
    assert 0.67 < median(estimate.value for estimate in estimates) / truth < 1.5
    assert sum(estimate.low <= truth <= estimate.high for estimate in estimates) >= 3


@settings(max_examples=4)
@given(st.floats(1e-6, 1e9))
def test_the_estimate_is_in_the_metrics_own_units(scale):
    steps = plain_loop("null", 0, runs=20)
    scaled = near_tie_noise([Step(step.gain * scale, step.kept) for step in steps], 1e-8 * scale)
    assert scaled.value == pytest.approx(near_tie_noise(steps, 1e-8).value * scale)


def test_a_few_wild_scores_hardly_move_it():
    steps = plain_loop("h100", 0)
    wild = [*steps[:40], Step(-1e90, False), Step(-2.0, False), *steps[40:]]
    assert near_tie_noise(wild, 1e-8).value == pytest.approx(near_tie_noise(steps, 1e-8).value, rel=0.2)


def test_a_short_log_or_one_without_its_losers_cannot_tell():
    rng = random.Random(0)
    assert near_tie_noise(plain_loop("h100", 0, runs=8), 1e-8) is None
    assert near_tie_noise([Step(rng.expovariate(1), True) for _ in range(40)], 1e-8) is None


def test_exact_ties_show_a_deterministic_task_but_coarse_rounding_does_not():
    rounded = [Step(round(step.gain, 3), step.kept) for step in plain_loop("noisy", 0)]
    assert repeats_exactly(plain_loop("exact", 0), 1e-8)
    assert not repeats_exactly(rounded, 1e-3)

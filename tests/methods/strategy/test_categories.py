"""Trials are sorted into categories, and each category's gain comes with honest bounds."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stalled_studies import Story

from surefoot.core.agent import CATEGORIES
from surefoot.core.run import Run
from surefoot.core.trial import Idea, Trial
from surefoot.methods.strategy.categories import category_of, category_of_diff
from surefoot.methods.strategy.yields import Tried, yields


def trial(description="", word="", settings=(), **fields):
    idea = Idea(description, category=word)
    return Trial(id=1, parent=0, kind="improve", idea=idea, settings=dict.fromkeys(settings, 1.0), **fields)


@pytest.mark.parametrize(
    ("given", "category"),
    [
        (trial("wider layers", "efficiency"), "efficiency"),
        (trial("wider layers", "Regularisation"), "regularization"),
        (trial("flip images: augmentation", "data"), "regularization"),
        (trial("a wider model", settings=["train.py:LR"]), "optimizer"),
        (trial("tweak", settings=["FOO"]), "hyperparams"),
        (trial("EMBEDDING_LR 0.6 -> 0.8"), "optimizer"),
        (trial("D_MODEL 256 -> 384"), "architecture"),
        (trial("add batch norm"), "architecture"),
        (trial("halve the batch (more optimizer steps)"), "efficiency"),
        (trial("lower beta1 while keeping weight decay"), "optimizer"),
        (trial("SwiGLU in the MLP"), "activation"),
        (trial("RoPE base 50000"), "embedding"),
        (trial("fix a regression in the register allocator's regex"), "efficiency"),
        (trial("try idea 7"), "other"),
    ],
)
def test_the_agents_word_comes_first_then_settings_then_the_description(given, category):
    assert category_of(given) == category


def test_a_diff_counts_only_its_changed_lines():
    patch = "--- a/optimizer.py\n+++ b/optimizer.py\n opt = Adam(lr)\n opt = Adam(lr)\n-x = F.relu(x)\n+x = F.gelu(x)\n"
    assert category_of_diff(patch) == "activation"


@given(st.text(max_size=80), st.text(max_size=20))
def test_any_text_gets_a_category(description, word):
    assert {category_of(trial(description, word)), category_of_diff(description)} <= set(CATEGORIES)


def test_gain_a_run_counts_repeats_and_crashes_and_only_kept_gains():
    story = Story()
    story.run(story.tries("raise the LR", 0.04), 0.46)
    story.tries("use SGD", None, status="crash")
    story.tries("use Lion", 0.005)
    story.tries("add dropout")
    by_name = {group.category: group for group in story.review().yields}
    optimizer, regularization = by_name["optimizer"], by_name["regularization"]
    assert (optimizer.runs, optimizer.gain_per_run) == (4, pytest.approx(0.01))
    assert 0 < optimizer.low < 0.01 < optimizer.high
    assert regularization.low == regularization.gain_per_run == 0 < regularization.high
    assert by_name["activation"].gain_per_run is by_name["activation"].high is None


@pytest.mark.parametrize("count", [8, 40])
def test_the_interval_holds_the_true_gain_at_least_nine_times_in_ten(count):
    rng, once = random.Random(count), trial(runs=(Run(id=1, trial=1, status="ok"),))

    def drawn(category):
        gains = (rng.expovariate(1) * (rng.random() < 0.2) for _ in range(count))
        return [Tried(once, category, gain, gain > 0, gain) for gain in gains]

    groups = [yields(drawn("architecture") + drawn("other"))[0] for _ in range(400)]
    held = [group.low <= 0.2 <= group.high for group in groups if group.high is not None]
    assert 0.9 <= sum(held) / len(held) < 1

"""Each diagnosis is drawn by its own pattern, cites its trials, and leaves other studies alone."""

import random

import pytest
from stalled_studies import Story, levelled, overfit

from surefoot.core.run import Progress

WIDER = [
    ("widen the hidden layer to 512", 14),
    ("add a third convolution block", 11),
    ("double the channels", 8),
    ("a deeper residual stack", 9),
    ("bigger model: 1024 units", 6),
]


def plateau(**options):
    story = Story(**options)
    story.tries("use a cosine schedule", 0.03)
    for description, epochs in WIDER:
        story.tries(description, epochs=epochs)
    return story


def test_by_the_fifth_discard_of_wider_models_the_brief_says_to_make_epochs_cheaper():
    story = plateau()
    lead = story.advice().split("\n## ")[0]
    assert "Try: Make epochs cheaper" in lead and "Stop: Making the model wider or deeper" in lead
    assert "trials 2, 3, 4, 5 and 6" in lead and "(14, 11, 8, 9, 6, against 20)" in lead
    assert {"smaller model", "larger batches"} <= set(story.move().focus)


def test_it_is_said_though_only_some_of_the_discards_are_wider():
    story = Story()
    for description, epochs in [("add dropout", 20), WIDER[0], ("use SGD", 21), WIDER[1], ("use GELU", 19)]:
        story.tries(description, epochs=epochs)
    assert story.diagnoses()["starved"].cites == (2, 4)


def test_settings_tell_of_capacity_when_descriptions_do_not():
    story = Story()
    for width in (64, 96, 128):
        story.tries("next idea", settings={"HIDDEN_DIM": width}, epochs=1000 // width)
    assert story.diagnoses()["starved"].cites == (1, 2, 3)


@pytest.mark.parametrize(
    "run",
    [
        {"epochs": 20, "seconds": 200.0},
        {"epochs": 12, "shape": levelled},
        {"epochs": 8, "seconds": 20.0},
        {"epochs": 10, "gain": 0.02},
    ],
    ids=["no time limit", "converged", "stopped early", "capacity pays"],
)
def test_wider_models_that_time_did_not_hold_back_are_not_starved(run):
    story = Story()
    for description, _ in WIDER:
        story.tries(description, **run)
        assert "cheaper" not in story.advice()


def test_fewer_steps_of_larger_batches_are_not_starved():
    story = Story()
    story.run(0, 0.5, progress=Progress(1000, "step"))
    for batch in (64, 128, 256, 512):
        story.tries("next idea", settings={"BATCH_SIZE": batch, "DEPTH": 4}, progress=Progress(32000 // batch, "step"))
    assert "starved" not in story.diagnoses()


def test_the_diagnosis_lapses_with_a_keep_or_when_smaller_models_fail_too():
    kept, refuted = plateau(), plateau()
    kept.tries("halve the width", 0.02, epochs=35)
    for width in (64, 32, 16):
        refuted.tries(f"narrow the model to {width}", epochs=30)
    assert not kept.diagnoses() and "starved" not in refuted.diagnoses()


def test_pure_noise_on_a_machine_of_uneven_speed_is_not_starved():
    ideas = [description for description, _ in WIDER] + ["raise the LR", "add dropout", "use GELU", "try idea 9"]
    for seed in range(12):
        story, rng = Story(), random.Random(seed)
        for _ in range(20):
            story.tries(rng.choice(ideas), rng.gauss(0, 0.003), epochs=round(rng.gauss(20, 1.2)))
            assert not {"starved", "overfitting", "unstable"} & story.diagnoses().keys()


def test_a_machine_that_slows_every_trial_is_not_blamed_on_capacity():
    story = Story()
    for description in ("raise the LR", "wider", "deeper", "lower momentum", "more channels"):
        story.tries(description, epochs=15)
        assert "starved" not in story.diagnoses()


def test_a_healthy_study_draws_no_diagnosis():
    story = Story()
    for number, idea in enumerate(["raise the LR", "add dropout", "use GELU", "widen the model", "use bf16"] * 4):
        story.tries(idea, 0.012 if number % 3 == 0 else -0.02)
        assert not story.diagnoses()


def test_overfitting_asks_for_regularization():
    story = Story()
    for description, _ in WIDER[:3]:
        story.tries(description, shape=overfit)
    assert list(story.diagnoses()) == ["overfitting"]
    assert "more regularization" in story.move().focus and "trials 1, 2 and 3" in story.advice()


def test_two_runs_that_diverge_ask_for_a_lower_rate():
    story = Story()
    story.tries("raise the LR", None, status="diverged")
    story.tries("a typo", None, status="crash")
    assert not story.diagnoses()
    story.tries("drop the warm-up", None, status="diverged")
    assert story.diagnoses()["unstable"].cites == (1, 3) and "lower learning rate" in story.move().focus


@pytest.mark.parametrize(("gain", "expected"), [(-0.002, ["below noise"]), (-0.05, [])])
def test_changes_within_the_noise_ask_for_larger_ones(gain, expected):
    story = Story(gate={"noise": 0.003})
    for number in range(5):
        story.tries(f"try idea {number}", gain)
    assert list(story.diagnoses()) == expected


def test_one_idea_in_three_doses_is_a_repeat_and_the_focus_moves_elsewhere():
    story = Story()
    for idea in (
        "Raise the learning rate to 0.04",
        "add dropout",
        "raise learning rate to 5e-2",
        "raise learning rate",
    ):
        story.tries(idea)
    assert story.diagnoses()["repeated"].cites == (1, 3, 4)
    assert story.move().focus and "optimizer" not in story.move().focus


def test_a_category_that_keeps_failing_is_rested_and_not_banned():
    story = Story()
    for idea in ("use SGD", "use Lion", "longer warmup", "cosine decay", "lower momentum", "clip gradients"):
        assert "exhausted" not in story.diagnoses()
        story.tries(idea)
    step = story.diagnoses()["exhausted"]
    assert step.cites == (1, 2, 3, 4, 5, 6) and "Rest optimizer" in step.do and "may pay again" in step.do

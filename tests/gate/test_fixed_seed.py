"""Where no seed can be varied, repeats that tie show nothing of the noise. The studies are simulated."""

import random

import pytest
from scripted_studies import Scripted

from surefoot.core.trial import Verdict


def fixed(when=lambda ideas: True):
    """Each version of the code has its own luck, and has it in every run."""

    def fields(run, ideas):
        return {"fixed_seed": True, "score": 100 + random.Random(str(ideas)).gauss(0, 1)} if when(ideas) else {}

    return fields


def outcome(study):
    return study.gate.outcome(study.history)


@pytest.mark.parametrize("budget", [5, 8, 30])
@pytest.mark.parametrize("slots", [1, 3])
def test_luck_on_one_seed_is_given_no_probability_interval_or_noise(budget, slots):
    study = Scripted(slots=slots, runs=fixed()).run(budget)
    result = outcome(study)
    assert (result.noise, result.low, result.high, result.provisional) == (None, None, None, True)
    assert result.fixed_seed or budget < 8
    for judgement in (trial.judgement for trial in study.history.trials.values()):
        assert (judgement.probability, judgement.low, judgement.high) == (None, None, None)
        assert judgement.verdict is not Verdict.STRONG_KEEP and "%" not in str(judgement.reason)


def test_the_study_still_keeps_the_best_score_and_spends_only_two_runs_on_ties():
    study = Scripted(runs=fixed()).run(40)
    assert (study.purposes().count("repeat"), study.purposes().count("final")) == (2, 0)
    assert outcome(study).best == max(run.score for run in study.history.runs) > outcome(study).baseline
    assert "may be luck" in str(study.history.incumbent.judgement.reason)


def test_runs_that_differ_by_themselves_are_judged_as_any_others():
    flagged = Scripted({3: 9, 8: 2}, runs=lambda run, ideas: {"fixed_seed": True}).run(40)
    plain = Scripted({3: 9, 8: 2}).run(40)
    assert outcome(flagged) == outcome(plain) and outcome(plain).low > 0
    assert flagged.purposes() == plain.purposes()


def test_code_that_draws_no_random_numbers_is_certain():
    study = Scripted({3: 9}, noise=0).run(20)
    assert study.trial_of(3).verdict is Verdict.STRONG_KEEP
    assert outcome(study).low > 0 and not outcome(study).fixed_seed


def test_a_stated_noise_is_known_and_ties_count_as_one_run():
    study = Scripted({3: 9}, noise=0, runs=lambda run, ideas: {"fixed_seed": True}, gate={"noise": 1}).run(60)
    result = outcome(study)
    assert study.history.keeps and (result.noise, result.fixed_seed, result.provisional) == (1, False, False)
    assert result.high - result.low == pytest.approx(2 * 2.04 * 2**0.5, rel=0.02)


@pytest.mark.parametrize("noise", [0, 1])
def test_an_edit_that_brings_in_a_fixed_seed_is_not_certified(noise):
    def fields(run, ideas):
        return {"fixed_seed": True, "score": 120 - len(ideas)} if 4 in ideas else {}

    study = Scripted(noise=noise, runs=fields).run(25)
    assert study.held() == {4}
    assert (outcome(study).fixed_seed, outcome(study).low, outcome(study).noise) == (True, None, None)


def test_once_an_edit_frees_the_seed_the_noise_is_measured():
    study = Scripted({4: 30}, usual=0, runs=fixed(lambda ideas: 4 not in ideas)).run(40)
    assert 4 in study.held()
    assert sum(trial.kept for trial in study.history.trials.values() if trial.id > study.trial_of(4).id) <= 1
    assert study.history.trials[max(study.history.trials)].judgement.high > 0.1

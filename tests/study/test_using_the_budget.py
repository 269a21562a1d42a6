"""A study makes the runs that it was given, and says truly why it ended. The runs are simulated."""

from random import Random

import pytest
from simulated_slots import Slots

SECTIONS = [
    {},
    {"gate": {"rule": "greedy"}},
    {"gate": {"noise": 1.0}},
    {"search": {"method": "greedy-tree"}},
    {"islands": {"a": {}, "b": {}}},
]


def reason(study):
    return study.scheduler.ending(study.history, 0).reason


@pytest.mark.parametrize("seed", range(40))
def test_every_budget_and_extension_is_used_to_the_run(seed):
    chance = Random(seed)
    study = Slots(lambda island, number: chance.choice([-3, 0, 0, 1, 2, 5]), noise=seed % 2, seed=seed)
    slots, ahead, total = chance.choice([1, 1, 2, 4]), chance.choice([0, 1]), 0
    for more in (chance.randint(2, 24), chance.randint(1, 5), chance.randint(1, 5), 1):
        total += more
        study.run(slots, ahead, budget={"runs": total}, **SECTIONS[seed % 5])
        assert (len(study.history.runs), reason(study)) == (total, f"used its budget of {total} runs")


def test_two_more_runs_buy_an_idea_and_its_final_run():
    study = Slots(lambda island, number: 1).run(budget={"runs": 10})
    keeps = len(study.run(budget={"runs": 10}).history.keeps)
    study.run(budget={"runs": 12})
    assert [run.purpose for run in study.history.runs[-3:]] == ["final", "search", "final"]
    assert len(study.history.keeps) == keeps + 1 and not study.scheduler.gate.outcome(study.history).provisional


def test_one_more_run_sharpens_a_noisy_result_and_leaves_it_confirmed():
    study = Slots(lambda island, number: 9, noise=1).run(budget={"runs": 12}).run(budget={"runs": 13})
    assert study.history.runs[-1].purpose == "final" and not study.scheduler.gate.outcome(study.history).provisional


def test_a_budget_below_the_runs_made_is_not_said_to_have_been_used():
    study = Slots(lambda island, number: 1).run(budget={"runs": 8}).run(budget={"runs": 5})
    assert reason(study) == "has made 8 runs, which is over its budget of 5"


@pytest.mark.parametrize("runs", range(4, 16))
def test_the_sentence_names_the_budget_only_if_it_was_used(runs):
    study = Slots(lambda island, number: 9, noise=1).run(budget={"runs": runs, "target": 120})
    used = len(study.history.runs) == runs
    assert reason(study) in ("reached its target of 120", used and f"used its budget of {runs} runs")


@pytest.mark.parametrize("hours, repeated", [(1.5, False), (4, True)])
def test_a_slow_trial_is_repeated_only_if_there_is_time_for_it(hours, repeated):
    class OneSlowIdea(Slots):
        def seconds(self, work):
            slow = work.kind == "measure" and 14 in self.code[work.trial]
            return super().seconds(work) * (25 if slow else 1)

    study = OneSlowIdea(lambda island, number: 2.5 if number == 14 else -6)
    study.run(budget={"hours": hours}, gate={"noise": 1.0, "slowdown": False})
    assert (len(study.history.trials[15].runs) > 1) == repeated
    assert repeated or study.now <= hours * 3600


def test_the_runs_held_back_for_an_islands_shelf_are_spent_on_it():
    study = Slots(lambda island, number: 2.5 if (island, number) == ("a", 2) else -6)
    study.run(budget={"runs": 16}, gate={"noise": 1.0}, islands={"a": {}, "b": {}})
    assert study.truth(study.history.incumbent.id) == 2.5

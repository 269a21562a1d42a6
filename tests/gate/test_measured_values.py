"""`seconds` and `peak_memory_mb` are what Surefoot measured."""

import pytest
from scripted_studies import recorded
from simulation import configure

from surefoot.gate.limits import breaches
from surefoot.gate.pareto import pareto_front


@pytest.mark.parametrize("name", ["seconds", "peak_memory_mb"])
@pytest.mark.parametrize(("metric", "direction"), [("loss", "max"), ("seconds", "max")])
def test_what_a_script_prints_never_replaces_what_was_measured(name, metric, direction):
    honest, boastful = {"score": 1, name: 0.5}, {"score": 2, name: 2.9, "metrics": {name: 0.1}}
    history = recorded(honest, boastful, metric=metric, direction=direction)
    limits = configure(limits={name: {"max": 1}}).limits
    assert list(map(str, breaches(history.trials[1], limits))) == [f"{name} is 2.9, over the limit of 1"]
    assert [trial.id for trial in pareto_front(history, name)] == [1, 0]

"""A trial of format 1 gets its origin on reading, and an agent's own choice is kept by the gate."""

import pytest
from simulation import configure

from surefoot.core.event import Judged, Kept, Selected, TrialAdded, Withdrawn
from surefoot.core.gate import Outlook
from surefoot.core.history import History
from surefoot.core.trial import Idea, Origin, Trial
from surefoot.gate.choose import make_gate


def added(number, kind="improve", idea=None, **more):
    return TrialAdded(Trial(id=number, parent=0 if number else None, kind=kind, idea=Idea(idea or str(number)), **more))


def test_a_trial_that_was_stored_without_an_origin_gets_one_and_no_other_does():
    events = [
        added(0, "baseline"),
        added(1, idea="wider"),
        added(2, "transplant", sources=(1,)),
        added(3, "transplant", sources=(1,), island="west"),
        added(4, "canary", sources=(1,)),
        Withdrawn(1, "conflicts with trial 2", redo=True),
        added(5, idea="wider"),
        added(6, idea="wider", origin=Origin("user", "idea")),
    ]
    trials = History("loss", "min", events).trials.values()
    assert [(trial.origin.by, trial.origin.purpose, trial.derived) for trial in trials] == [
        ("study", "baseline", False),
        ("search", "idea", False),
        ("gate", "combine", True),
        ("islands", "combine", True),
        ("ledger", "recheck", True),
        ("scheduler", "redo", False),
        ("user", "idea", False),
    ]


def test_only_a_trial_of_format_1_has_its_fix_read_from_its_description():
    said = "wider; repaired: import math"
    events = [added(0, "baseline"), added(1, "repair", said), added(2, idea=said, origin=Origin("search", "idea"))]
    changes = [trial.own_change for trial in History("loss", "min", events).trials.values()]
    assert changes == ["0", "import math", said]


@pytest.mark.parametrize(
    "sections",
    [{}, {"gate": {"rule": "greedy"}}, {"islands": {"east": {}, "west": {}}}],
    ids=["confident", "greedy", "islands"],
)
def test_every_gate_keeps_a_selection_once_and_lets_a_later_keep_stand(sections):
    gate = make_gate(configure(**sections))
    history = History("loss", "min", [added(0, "baseline"), added(1), added(2), Kept(2), Selected(0, 1)])
    judged, kept = gate.decide(history, Outlook())
    assert (type(judged), str(judged.judgement.reason), kept) == (Judged, "The agent selected it.", Kept(1))
    for events in ([judged, kept], [Kept(2)], [Selected(0, 2)]):
        history.apply(*events)
        assert not gate.decide(history, Outlook())

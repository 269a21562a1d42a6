"""Folding events into a history."""

from hypothesis import given, settings
from hypothesis import strategies as st

from surefoot.core.event import Judged, Kept, RunRecorded, TrialAdded, TrialRejected
from surefoot.core.history import History
from surefoot.core.run import Run
from surefoot.core.trial import Idea, Judgement, Trial, Verdict

STEPS = st.lists(st.tuples(st.sampled_from(["add", "run", "holdout", "judge", "keep", "reject"]), st.integers(0, 50)))


def events_from(steps):
    events, trials = [TrialAdded(Trial(id=0, parent=None, kind="baseline", idea=Idea("baseline")))], 1
    for step, pick in steps:
        trial, purpose = pick % trials, "holdout" if step == "holdout" else "search"
        run = RunRecorded(Run(id=len(events), trial=trial, status="ok", score=float(pick), purpose=purpose))
        made = {
            "add": TrialAdded(Trial(id=trials, parent=trial, kind="improve", idea=Idea("idea"))),
            "judge": Judged(trial, Judgement(Verdict.DISCARD, f"reason {pick}")),
            "keep": Kept(trial),
            "reject": TrialRejected(trial, "it does not build"),
        }
        events.append(made.get(step, run))
        trials += step == "add"
    return events


@settings(derandomize=True, max_examples=60, deadline=None)
@given(STEPS)
def test_a_history_read_at_once_is_the_one_that_grew_an_event_at_a_time(steps):
    events, grown = events_from(steps), History("loss", "min")
    for event in events:
        grown.apply(event)
    read = History("loss", "min", events)
    assert vars(read) == vars(grown)
    assert set(read.unjudged) == {trial.id for trial in read.trials.values() if trial.runs and not trial.judgement}

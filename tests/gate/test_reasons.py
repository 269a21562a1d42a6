"""A verdict's reason is stored as a code and figures, and shown as a sentence."""

import json
import sqlite3
from contextlib import closing

import pytest
from simulation import configure

from surefoot.core.event import Judged, RunRecorded, TrialAdded
from surefoot.core.gate import Outlook
from surefoot.core.history import History
from surefoot.core.reason import Reason, Why
from surefoot.core.run import Run
from surefoot.core.trial import Idea, Judgement, Trial, Verdict
from surefoot.gate.greedy import GreedyGate
from surefoot.runs.secrets import redact
from surefoot.store.journal import Journal

SEEN = {"measured": 0.00213, "error": 0.001, "runs": 1, "probability": 0.712}
SLOW = Reason(Why.TOO_SLOW, {"seconds": 250.4, "usual": 20.04, "limit": 2.0})
LARGE = Reason(Why.OVER_MAX, {"name": "{size}", "value": 9.5, "limit": 5.0})
SENTENCES = {
    "Better by 0.00213 in 1 run (2.1 standard errors), 71% likely to help.": Reason(Why.MEASURED, SEEN),
    "Worse by 2 in 3 runs (far beyond the noise), under 1% likely to help.": Reason(
        Why.MEASURED, SEEN | {"measured": -2.0, "runs": 3, "probability": 0.0}
    ),
    "No measurable change in 1 run, 71% likely to help; it could be noise, so it is shelved.": Reason(
        Why.SHELVED, SEEN | {"error": 0.01}
    ),
    "Better by 3 on the one seed that could be tried, which may be luck.": Reason(
        Why.MEASURED, {"measured": 3.0, "error": 1.0}
    ),
    "It cannot be kept: {size} is 9.5, over the limit of 5 and it ran for 250 s and the baseline for 20.0 s, "
    "over the limit of 2 times as long (`[gate] slowdown`).": Reason(Why.BREAKS_LIMIT, causes=(LARGE, SLOW)),
    "Measured again in trial 7, which was not kept. It crashed: KeyError: {0}": Reason(
        Why.PART_DISCARDED, {"trial": 7}, (Reason(Why.CRASH, {"message": "KeyError: {0}"}),)
    ),
    "It ran out of time.": Reason(Why.TIMEOUT),
}


def _stored(folder, reason):
    """The event as it is read back, and its reason as the journal holds it."""
    with closing(Journal(folder / "journal.db", redact)) as journal:
        with journal.transaction():
            journal.append([Judged(1, Judgement(Verdict.RETEST, reason))])
        with closing(sqlite3.connect(journal.path)) as db:
            [(body,)] = db.execute("SELECT body FROM events")
        return journal.read()[0], json.loads(body)["judgement"]["reason"]


@pytest.mark.parametrize(("sentence", "reason"), SENTENCES.items())
def test_the_journal_holds_the_code_and_the_sentence_is_made_from_it(tmp_path, sentence, reason):
    event, stored = _stored(tmp_path, reason)
    assert (stored["code"], stored["figures"]) == (reason.code, reason.figures)
    assert str(event.judgement.reason) == sentence


def test_a_password_is_taken_out_of_a_message_and_never_out_of_a_code(tmp_path, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "tampered")
    event, _ = _stored(tmp_path, Reason(Why.TAMPERED, {"message": "login tampered"}))
    assert str(event.judgement.reason) == "It changed a protected file as it ran: login [redacted]"


@pytest.mark.parametrize(
    ("sentence", "code"),
    [
        ("The baseline.", Why.BASELINE),
        ("There is no run on the same hardware to compare it with.", Why.NO_REFERENCE),
        ("It may help, but its change no longer applies to the incumbent.", Why.NO_LONGER_APPLIES),
        ("Beats the best score seen by 0.1, in one run.", None),
    ],
)
def test_a_sentence_of_format_1_reads_as_it_did_and_has_a_code_if_the_gate_acts_on_it(tmp_path, sentence, code):
    event, stored = _stored(tmp_path, sentence)
    assert stored == str(event.judgement.reason) == sentence
    assert event.judgement.reason == (Reason(code) if code else sentence)


def test_the_gate_does_not_repeat_a_verdict_of_format_1(tmp_path):
    history, gate = History("score", "min"), GreedyGate(configure(gate={"rule": "greedy"}))
    for number, (parent, kind, hardware) in enumerate([(None, "baseline", "a100"), (0, "improve", "h100")]):
        run = Run(id=number, trial=number, purpose="search", seed=1, status="ok", score=1.0, hardware=hardware)
        history.apply(TrialAdded(Trial(id=number, parent=parent, kind=kind, idea=Idea(kind))), RunRecorded(run))
    baseline, unmatched = gate.decide(history, Outlook())
    history.apply(baseline, _stored(tmp_path, str(unmatched.judgement.reason))[0])
    assert gate.decide(history, Outlook()) == []

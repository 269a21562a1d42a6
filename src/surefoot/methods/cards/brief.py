"""What an agent sees to write cards, and the shape of its reply."""

from dataclasses import dataclass

from pydantic import BaseModel

from surefoot.briefs.views import TrialLine, trial_line
from surefoot.core.history import History
from surefoot.core.text import one_line
from surefoot.methods.cards.events import Card
from surefoot.methods.cards.writing import MOST_CARDS, MOST_EVIDENCE, SUREST_NEW, evidence_of

_TRIALS = 60
_WIDTH = 500


@dataclass(frozen=True)
class LookBackView:
    trials: tuple[TrialLine, ...]
    most_cards: int = MOST_CARDS


class Insight(BaseModel):
    claim: str
    trials: list[int]
    confidence: float
    scope: str
    action: str
    fails_when: str


class Insights(BaseModel):
    cards: list[Insight]


def writer_view(history: History) -> LookBackView:
    """The keeps, and then the latest trials."""
    measured = [trial for trial in history.trials.values() if trial.measured]
    shown = sorted(measured, key=lambda trial: (trial.kept, trial.id))[-_TRIALS:]
    return LookBackView(tuple(map(trial_line, sorted(shown, key=lambda trial: trial.id))))


def cards_of(reply: Insights, history: History, study: str) -> list[Card]:
    """The evidence comes from the journal, and a card that cites no trial that ran is dropped."""
    cards: list[Card] = []
    for each in reply.cards:
        cited = [history.trials[number] for number in dict.fromkeys(each.trials) if number in history.trials]
        cited = [trial for trial in cited if trial.measured][:MOST_EVIDENCE]
        texts = {key: one_line(getattr(each, key), _WIDTH) for key in ("claim", "action", "scope", "fails_when")}
        if cited and texts["claim"] and texts["action"]:
            card = Card(
                name=f"{study}-insight-{len(cards) + 1}",
                confidence=round(min(max(0.0, each.confidence), SUREST_NEW), 2),
                evidence=tuple(evidence_of(history, study, trial) for trial in cited),
                claim=texts["claim"],
                action=texts["action"],
                scope=texts["scope"],
                fails_when=texts["fails_when"],
            )
            cards.append(card)
    return cards[: MOST_CARDS - 1]

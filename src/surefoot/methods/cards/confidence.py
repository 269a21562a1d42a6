"""Which cards a study still trusts, and how its own trials change that."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from surefoot.core.agent import Recommendation
from surefoot.core.event import Judged
from surefoot.core.history import History
from surefoot.core.trial import Trial, Verdict
from surefoot.methods.cards.events import Card, CardsRead, CardWeighed

FADED = 0.2  # below this confidence, a card is neither shown nor tried
MOST_SHOWN = 8
# What a trial that followed a card does to its odds. Cards anchor, so they fade faster than they grow.
_HELD, _CONTRADICTED = 2.0, 1 / 3
_SUREST = 0.95  # so that a card written with a confidence of 1 can fade too
_NEAR = 0.1
_LOOK_BACK = 16  # verdicts
_MOST_TRIED = 3  # cards that a study spends a run on, while none of them holds
_OPENING = 20  # trials; later on, the study knows more of its task than a card does


def weighed_cards(history: History) -> list[Card]:
    """Every card that the study read, at its present confidence. The surest come first, and then the last read."""
    read = history.last(CardsRead)
    now = {event.card: event.confidence for event in history.all(CardWeighed)}
    cards = [replace(card, confidence=now.get(card.name, card.confidence)) for card in (read.cards if read else ())]
    return sorted(cards, key=lambda card: card.confidence)[::-1]


def live_cards(history: History) -> list[Card]:
    return [card for card in weighed_cards(history) if card.confidence >= FADED][:MOST_SHOWN]


def citation(card: Card) -> str:
    """How a trial's description says that it follows a card."""
    return f"(card {card.name})"


def recommendations(history: History, own: History) -> tuple[Recommendation, ...]:
    """The cards that the tuner's `own` trials have not tried, surest first. There are none once a card has held."""
    if len(own.trials) > _OPENING or any(event.held for event in history.all(CardWeighed)):
        return ()
    tried = [trial.idea.description for trial in own.trials.values() if "(card " in trial.idea.description]
    cards = live_cards(history) if len(tried) < _MOST_TRIED else ()
    untried = (card for card in cards if not any(citation(card) in description for description in tried))
    return tuple(Recommendation(card.settings, citation(card)) for card in untried)


def follows(trial: Trial, card: Card) -> bool:
    """It cites the card or, citing none, changes nothing but settings to about the card's values."""
    if cited := re.findall(r"\(card ([^()]+)\)", trial.idea.description):
        return card.name in cited
    wanted = card.settings
    near = (name in wanted and math.isclose(new, wanted[name], rel_tol=_NEAR) for name, new in trial.settings.items())
    return bool(trial.settings) and all(near)


def weigh(history: History) -> Iterator[CardWeighed]:
    """What the latest verdicts say of the cards. Record each before asking for the next."""
    done = {(event.card, event.trial) for event in history.all(CardWeighed)}
    trials = [history.trials[event.trial] for event in history.all(Judged)[-_LOOK_BACK:]]
    for card in live_cards(history):
        for trial in trials:
            held = _helped(history, trial)
            if held is not None and (card.name, trial.id) not in done and follows(trial, card):
                yield CardWeighed(card.name, trial.id, held, _updated(card.confidence, held))


def _helped(history: History, trial: Trial) -> bool | None:
    """None while that is open, and for a trial that only repeats another's change."""
    if trial.derived or not trial.measured:
        return None
    if history.was_incumbent(trial):
        return True
    return False if trial.verdict in (Verdict.DISCARD, Verdict.CRASH) else None


def _updated(confidence: float, held: bool) -> float:
    before = min(confidence, _SUREST)
    odds = before / (1 - before) * (_HELD if held else _CONTRADICTED)
    return round(max(odds / (1 + odds), confidence * held), 3)

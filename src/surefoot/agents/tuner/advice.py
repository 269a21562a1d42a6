"""The settings that a card recommends, as the tuner's next trial."""

from collections.abc import Iterator, Sequence

import numpy as np

from surefoot.agents.tuner.axis import Axis
from surefoot.agents.tuner.record import Point, canonical
from surefoot.core.history import History
from surefoot.methods.cards.confidence import citation, live_cards
from surefoot.methods.cards.events import Card, CardWeighed

_MOST_TRIED = 3  # cards that a study spends a run on, while none of them holds
_OPENING = 20  # trials; later on, the study knows more of its task than a card does


def advised(history: History, axes: Sequence[Axis], now: Point) -> Iterator[tuple[Card, Point]]:
    """The untried cards with a value to offer, surest first. There are none once a card has held."""
    if len(history.trials) > _OPENING or any(event.held for event in history.all(CardWeighed)):
        return
    tried = [trial.idea.description for trial in history.trials.values() if "(card " in trial.idea.description]
    for card in live_cards(history) if len(tried) < _MOST_TRIED else ():
        values = [
            canonical([_allowed(axis, card.settings[axis.name])])[0] if axis.name in card.settings else old
            for axis, old in zip(axes, now, strict=True)
        ]
        if canonical(values) != canonical(now) and not any(citation(card) in description for description in tried):
            yield card, tuple(values)


def _allowed(axis: Axis, value: float) -> float:
    value = min(max(value, axis.low), axis.high)
    return value if axis.grid == "real" else float(axis.value(axis.position(np.array([value])))[0])

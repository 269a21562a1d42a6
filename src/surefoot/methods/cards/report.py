"""Cards, as a person reads them."""

from collections.abc import Sequence

from surefoot.core.text import one_line
from surefoot.methods.cards.confidence import FADED
from surefoot.methods.cards.events import Card


def cards_text(cards: Sequence[Card]) -> str:
    return "\n\n".join(map(_card, cards)) or "There are no cards. A study writes them when [cards] names `write`."


def _card(card: Card) -> str:
    parts = [("claim", card.claim), ("action", card.action), ("scope", card.scope), ("fails when", card.fails_when)]
    parts += [("settings", ", ".join(f"{name} = {value:g}" for name, value in card.settings.items()))]
    parts += [("evidence", f"trial {e.trial} of {e.study}, {e.change}: {e.result}") for e in card.evidence]
    head = f"{one_line(card.name)}, confidence {card.confidence:.2f}{' (faded)' * (card.confidence < FADED)}"
    return "\n".join([head, *(f"  {label:<10}  {one_line(text, 500)}" for label, text in parts if text)])

"""Cards in a study: read at its start, quoted in its briefs, weighed by its trials and written at its end."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from surefoot.core.agent import Reply, Request, Role
from surefoot.core.event import Event
from surefoot.core.job import Job, Move, Reflect
from surefoot.core.method import Advice, Advise, Call, Method, Question
from surefoot.core.study_history import StudyHistory
from surefoot.methods.cards.confidence import live_cards, recommendations, weigh, weighed_cards
from surefoot.methods.cards.events import Card, CardsRead, CardsWritten, CardWeighed
from surefoot.methods.cards.settings import Sections
from surefoot.methods.cards.writing import Insights, cards_by_rule, cards_of, writer_view
from surefoot.work.context import Context

_WRITING = Reflect("cards")


def methods(context: Context) -> list[Method]:
    settings = Sections.of(context.config).cards
    return [Cards(context)] if settings.read or settings.write else []


class Cards(Method):
    def __init__(self, context: Context) -> None:
        self._context, self._settings = context, Sections.of(context.config).cards
        self._folder = self._path(self._settings.write) if self._settings.write else None

    def begin(self, history: StudyHistory) -> Sequence[Event]:
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
        read = history.last(CardsRead)
        if read and read.sources == self._settings.read:
            return ()
        return [CardsRead(self._settings.read, tuple(self._on_disk().values()))]

    def decide(self, history: StudyHistory) -> Sequence[Event]:
        return list(islice(weigh(history), 1))

    def advise(self, history: StudyHistory, job: Job, move: Move, role: Role) -> Advice | None:
        cards = live_cards(history) if role == "proposer" else []
        return Advice(self._context.briefs.render("cards", cards).strip()) if cards else None

    def around_call(self, history: StudyHistory, request: Request, call: Call) -> Reply[Any]:
        return call(replace(request, recommended=recommendations(history, request.history or history)))

    def last_question(self, history: StudyHistory) -> Reflect | None:
        return _WRITING if self._due(history) and self._context.can_answer("strategist") else None

    def question(self, history: StudyHistory, job: Job, advise: Advise) -> Question | None:
        if job.work != _WRITING:
            return None

        def record(reply: Insights) -> list[Event]:
            settings = [card for card in cards_by_rule(history, self._source) if card.settings]
            return self._write(history, [*settings, *cards_of(reply, history, self._source)])

        return Question(
            "strategist", self._context.briefs.render("card_writer", writer_view(history)), Insights, record
        )

    def conclude(self, history: StudyHistory) -> Sequence[Event]:
        return self._write(history, cards_by_rule(history, self._source)) if self._due(history) else ()

    def details(self, history: StudyHistory) -> dict[str, Any]:
        written = history.last(CardsWritten)
        return {
            "cards_read": {card.name: card.confidence for card in weighed_cards(history)},
            "cards_written": [card.name for card in written.cards] if written else [],
        }

    @property
    def _source(self) -> str:
        return f"{self._context.layout.project.name}-{self._context.layout.name}"

    def _due(self, history: StudyHistory) -> bool:
        written = history.last(CardsWritten)
        return self._folder is not None and (written is None or written.runs != len(history.runs))

    def _write(self, history: StudyHistory, cards: Sequence[Card]) -> list[Event]:
        """The files come first, so that a kill can only cause them to be written again."""
        from surefoot.methods.cards.files import card_name, set_confidence, write_card  # tomlkit is slow to load

        assert self._folder is not None
        weighed = {event.card: event.confidence for event in history.all(CardWeighed)}
        for path, card in self._on_disk().items() if weighed else ():
            if card.name in weighed and path.parent == self._folder:
                set_confidence(path, weighed[card.name])
        named = tuple(replace(card, name=card_name(card.name)) for card in cards)
        for card in named:
            write_card(self._folder, card)
        return [CardsWritten(len(history.runs), named)]

    def _on_disk(self) -> dict[Path, Card]:
        from surefoot.methods.cards.files import read_cards

        return read_cards(map(self._path, self._settings.read))

    def _path(self, written: str) -> Path:
        return (self._context.layout.project / Path(written).expanduser()).resolve()

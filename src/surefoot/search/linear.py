"""The default search: always build on the incumbent."""

from random import Random

from surefoot.core.job import Move
from surefoot.core.study_history import StudyHistory


class LinearSearch:
    def next(self, history: StudyHistory, rng: Random) -> Move | None:
        incumbent = history.incumbent
        return Move("improve", incumbent.id) if incumbent else Move("draft", None)

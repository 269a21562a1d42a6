"""Stopping a study whose task no longer works."""

from collections.abc import Sequence

from surefoot.core.event import Event
from surefoot.core.method import Method
from surefoot.core.study_history import StudyHistory
from surefoot.schedule.streaks import excuses


class Excuses(Method):
    """It is part of every study, whatever the preset."""

    def decide(self, history: StudyHistory) -> Sequence[Event]:
        return excuses(history)

    def conclude(self, history: StudyHistory) -> Sequence[Event]:
        return excuses(history, ending=True)

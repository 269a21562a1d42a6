"""A tree search's part in briefs."""

from surefoot.briefs.family import family_view
from surefoot.core.agent import Role
from surefoot.core.job import Job, Move
from surefoot.core.method import Advice, Method
from surefoot.core.study_history import StudyHistory
from surefoot.work.context import Context


def methods(context: Context) -> list[Method]:
    return [] if context.config.search.method == "linear" else [FamilyMemory(context)]


class FamilyMemory(Method):
    """The latest trials may all be on other branches, so a proposer is told of its own."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def advise(self, history: StudyHistory, job: Job, move: Move, role: Role) -> Advice | None:
        if role != "proposer":
            return None
        view = family_view(history, move.parent)
        return Advice(self._context.briefs.render("family", view)) if view.parent or view.siblings else None

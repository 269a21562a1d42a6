"""Running a stream for its results: each task gets an ordinary study, with its branch."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from surefoot.core.errors import SurefootError
from surefoot.store.layout import Layout
from surefoot.streams.arms import read_arm
from surefoot.streams.chain import Chain, has_flags, is_finished, require_finished
from surefoot.streams.giving_up import run_or_give_up
from surefoot.streams.home import holding, home_of
from surefoot.streams.stream import Stream, StreamTask
from surefoot.study.opening import open_study
from surefoot.study.study import Study


def run_stream(
    stream: Stream,
    name: str,
    description: str | None,
    starting: Callable[[StreamTask], object],
    run: Callable[[Study], object],
) -> tuple[Chain, list[Study]]:
    """Start or resume. With no `description` of an arm, it goes on as it began.

    `starting` hears once of each task that has work left. `run` runs its study, and again if that gives up.
    """
    home = home_of(stream, "streams", name)
    with holding(home):
        description = _lasting(home / "arm", description)
        chain, studies = Chain(read_arm(description), home), []
        for task in stream.tasks:
            chain.check(task)
        (home / "arm").write_text(description, encoding="utf-8")
        for task in stream.tasks:
            layout, flags = Layout(task.project, f"{name}-{task.number}"), chain.flags(task)
            study = None if layout.started_at() is None else Study(layout)
            if not (study and is_finished(study) and has_flags(study, flags)):
                starting(task)
                study = Study(*open_study(task.project, layout.name, False, flags))
                run_or_give_up(study, partial(run, study))
                require_finished(study)
            chain.passed(task, study)
            studies.append(study)
    return chain, studies


def _lasting(record: Path, description: str | None) -> str:
    before = record.read_text(encoding="utf-8") if record.exists() else None
    if before and description and before != description:
        raise SurefootError(
            f"{record.parent.name} began with the arm {before}. Leave out --arm to resume it, or give another --name."
        )
    return before or description or "default"

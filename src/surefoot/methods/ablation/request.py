"""An ablation that the user asks for."""

from surefoot.core.errors import SurefootError
from surefoot.core.readings import present
from surefoot.core.study_history import StudyHistory
from surefoot.methods.ablation.events import AblationBegan, is_asked_for, under_way
from surefoot.study.asking import see_through
from surefoot.study.running import refuse_if_running
from surefoot.study.study import Study
from surefoot.study.summary import Status
from surefoot.study.upkeep import Listener

FEWEST_RUNS = 5  # the incumbent, a probe, the removal to adopt, and two final runs


def ablate(study: Study, runs: int | None, listener: Listener | None) -> Status:
    """See `Study.ablate`."""
    layout = study.context.layout
    refuse_if_running(layout.project, but=layout)
    if began := _request(study.history, runs):
        study.record(began)
    see_through(study, is_asked_for, listener)
    return study.status()


def _request(history: StudyHistory, runs: int | None) -> AblationBegan | None:
    """None to go on with one that was cut off."""
    each = max(1, len(history.started.cases))
    if runs is not None and runs < FEWEST_RUNS * each:
        raise SurefootError(f"An ablation needs at least {FEWEST_RUNS * each} runs, with the final ones.")
    runs = runs and runs // each  # it plans in sets of cases
    if (earlier := under_way(history)) and earlier.asked:
        return None if runs in (None, earlier.runs) else AblationBegan(runs or 0, earlier.first_job, asked=True)
    if not (changes := present(history, history.incumbent) if history.incumbent else []):
        raise SurefootError(
            "The study has kept no change, so there is nothing to ablate. `surefoot status` says how to search on."
        )
    first_job = earlier.first_job if earlier else len(history.jobs) + 1
    spent = sum(run.id >= first_job for run in history.runs)
    return AblationBegan(spent + (runs or 8 + 2 * len(changes)), first_job, asked=True)

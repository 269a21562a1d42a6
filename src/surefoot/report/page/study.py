"""The page of a study."""

from collections.abc import Mapping
from dataclasses import replace

from surefoot.core.history import History
from surefoot.core.study_event import Warned
from surefoot.core.trial import Trial
from surefoot.engine.methods.strategy import review_of
from surefoot.engine.study import Study
from surefoot.evidence.flags import suspicious
from surefoot.report.page import curves, methods, results
from surefoot.report.page.answers import study_answers
from surefoot.report.page.attachments import Attachments
from surefoot.report.page.model import Detail, Page
from surefoot.report.page.tree import tree
from surefoot.report.page.trials import detail, listings
from surefoot.report.status import headline
from surefoot.report.words import counted

# Mail servers take 25 MB, and encoding adds a third. Plotly is 5 MB.
_DETAILS_BYTES = 12_000_000
_BEST = 50


def overview(study: Study) -> Page:
    """All but the trials' details."""
    status = study.status()
    history, config = study.history, study.config
    flags = suspicious(history)
    sections = [
        results.progress(history, status.noise),
        results.flagged(history, flags),
        results.keeps(history),
        results.ranking(history),
        tree(history),
        curves.overlaid(history),
        *results.fronts(history, config.limits),
        methods.yields(review_of(history, config, most=None)),
        methods.tried_strategies(history),
        methods.judge(history),
        methods.rules(history),
        methods.islands(history, config),
        methods.cost(history, status),
    ]
    return Page(
        title=f"{study.context.layout.project.name} · {study.name}",
        subtitle=headline(study, status)[0],
        answers=study_answers(study, status, flags),
        sections=[section for section in sections if section],
        metric=history.metric,
        trials=listings(history),
        notes=[warning.message for warning in history.all(Warned)[-5:]],
    )


def study_page(study: Study, budget: int = _DETAILS_BYTES) -> Page:
    """With every trial's details. Diffs, logs and briefs get what those leave of `budget` bytes."""
    page, history = overview(study), study.history
    flags = suspicious(history)
    details = {trial.id: detail(history, trial, flags) for trial in history.trials.values()}
    room = max(budget // 4, budget - sum(len(repr(each)) for each in details.values()))
    full = Attachments(study).within(room, details, _most_wanted(history, flags))
    short = {key: _without_texts(each, study.name, key) for key, each in details.items() if key not in full}
    note = (
        f"To keep this file small, the diffs, logs and briefs of {counted(len(short), 'trial')} are left out. "
        "Keeps, flagged trials, the best and the latest come first. `surefoot dashboard` has them all."
    )
    return replace(page, details=full | short, notes=[*page.notes, *([note] if short else [])])


def trial_detail(study: Study, trial: Trial) -> Detail:
    history = study.history
    ((_, texts),) = Attachments(study).texts([trial])
    return replace(detail(history, trial, suspicious(history)), texts=texts)


def _most_wanted(history: History, flags: Mapping[int, str]) -> list[Trial]:
    kept = [trial for trial in reversed(history.trials.values()) if history.was_incumbent(trial)]
    first = [
        *(trial.id for trial in kept),
        *(source for trial in kept for source in trial.sources),
        *flags,
        *(trial.id for trial in results.best_first(history)[:_BEST]),
    ]
    return [history.trials[trial] for trial in dict.fromkeys([*first, *reversed(history.trials)])]


def _without_texts(short: Detail, study: str, trial: int) -> Detail:
    why = f"Its diff, log and brief are left out of this file. See `surefoot show {trial} --study {study}`."
    return replace(short, missing=f"{short.missing} {why}".strip())

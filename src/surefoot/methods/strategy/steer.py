"""What to try next, from a study or an experiment log."""

from dataclasses import replace
from pathlib import Path

from surefoot.core.errors import SurefootError
from surefoot.logs import Log
from surefoot.logs.noise import estimate_noise
from surefoot.methods.strategy.commits import categories_from_commits
from surefoot.methods.strategy.events import Mode
from surefoot.methods.strategy.review import Review
from surefoot.methods.strategy.settings import StrategySettings
from surefoot.methods.strategy.steer_report import Steering
from surefoot.store.layout import studies
from surefoot.study.configuration import find_project


def usual_log(folder: Path) -> Path | None:
    """The log to read when the user names none, or None if the folder has a study."""
    if _has_study(folder):
        return None
    found = next((path for path in (folder / "results.tsv", Path("results.tsv")) if path.exists()), None)
    if found is None:
        raise SurefootError(f"There is no study or results.tsv in {folder.resolve()}. Name a log with --results FILE.")
    return found


def advice_on_study(folder: Path, name: str | None, noise: float | None, asked: Mode | None) -> Steering:
    from surefoot.methods.strategy.method import review_of
    from surefoot.methods.strategy.report import next_steps, strategy_lines
    from surefoot.study.study import Study

    study = Study.load(folder, name)
    review = review_of(study.history, study.config, most=None)
    review = review if noise is None else replace(review, noise=noise)
    steps = review.steps(asked) if asked else next_steps(review)
    return Steering(f"Study {study.name}", review, steps, asked, strategy_lines(review))


def advice_on_log(log: Log, repository: Path, stated_noise: float | None, asked: Mode | None) -> Steering:
    history, noise = log.history(), estimate_noise(log.latest, stated_noise)
    history.apply(*categories_from_commits(history, repository))
    review = Review(history, StrategySettings().patience, noise.value if noise else None, most=None)
    return Steering(log.path.name, review, review.steps(asked), asked, notes=log.notes)


def _has_study(folder: Path) -> bool:
    try:
        return bool(studies(find_project(folder)))
    except SurefootError:
        return False

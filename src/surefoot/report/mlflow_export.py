"""A study as an MLflow experiment, with one MLflow run for each trial."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from statistics import fmean
from time import time
from typing import TYPE_CHECKING

from surefoot.core.errors import SurefootError
from surefoot.core.history import History
from surefoot.core.text import counted, one_line
from surefoot.core.trial import Trial
from surefoot.runs.secrets import redact
from surefoot.study.study import Study

if TYPE_CHECKING:
    from mlflow import MlflowClient

_TRIAL_TAG, _STATE_TAG = "surefoot.trial", "surefoot.state"


def export_to_mlflow(study: Study, uri: str | None) -> str:
    """Exporting again adds new trials and replaces those that have changed. Returns a line that says what it did."""
    if not uri:
        raise SurefootError(
            "No MLflow server or database is named. Set MLFLOW_TRACKING_URI, or add a flag such as "
            "`--tracking-uri sqlite:///mlflow.db`."
        )
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    try:
        from mlflow import MlflowClient
        from mlflow.exceptions import MlflowException
    except ModuleNotFoundError as error:
        raise SurefootError('The export needs an extra. In Surefoot\'s folder: pip install ".[mlflow]"') from error
    _check_database(uri)
    name = f"surefoot/{study.context.layout.project.name}/{study.name}"
    try:
        written = _export(MlflowClient(uri), study, name)
    except MlflowException as error:
        raise SurefootError(f"MLflow refused the export: {redact(one_line(str(error), 600))}") from error
    return f"Wrote {counted(written, 'trial')} to the MLflow experiment {name}."


def _check_database(uri: str) -> None:
    """MLflow would try a SQLite file that it cannot open for minutes, and then raise an error of SQLAlchemy's."""
    if not uri.startswith("sqlite:///"):
        return
    path = Path(uri.removeprefix("sqlite:///").partition("?")[0])
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as database:
            database.execute("SELECT 1 FROM sqlite_master")
    except (OSError, sqlite3.Error) as error:
        raise SurefootError(f"Cannot use {path} for MLflow: {error}. Give another --tracking-uri.") from None


def _export(client: "MlflowClient", study: Study, name: str) -> int:
    existing = client.get_experiment_by_name(name)
    experiment = existing.experiment_id if existing else client.create_experiment(name)
    earlier, history, written = _earlier(client, experiment), study.history, 0
    holdouts = history.holdout_scores
    for trial in history.trials.values():
        state = f"{trial.commit} {len(trial.runs)} {trial.verdict} {trial.kept} {trial.id in holdouts}"
        run_id, exported = earlier.get(str(trial.id), (None, None))
        if exported != state:
            if run_id:
                client.delete_run(run_id)
            # The state is tagged last, so an export that was cut off is made again.
            client.set_tag(_write(client, experiment, study, trial, holdouts.get(trial.id)), _STATE_TAG, state)
            written += 1
    return written


def _earlier(client: "MlflowClient", experiment: str) -> dict[str, tuple[str, str | None]]:
    found: dict[str, tuple[str, str | None]] = {}
    token = None
    while True:
        page = client.search_runs([experiment], page_token=token)
        found |= {run.data.tags.get(_TRIAL_TAG, ""): (run.info.run_id, run.data.tags.get(_STATE_TAG)) for run in page}
        if not (token := page.token):
            return found


def _write(client: "MlflowClient", experiment: str, study: Study, trial: Trial, holdout: float | None) -> str:
    from mlflow.entities import Metric, Param

    history, now = study.history, int(time() * 1000)
    about = {
        "trial": trial.id,
        "parent": trial.parent,
        "kind": trial.kind,
        "island": trial.island,
        "verdict": trial.verdict,
        "kept": trial.kept,
        "description": trial.idea.description,
        "reason": str(trial.judgement.reason) if trial.judgement else trial.rejection,
    }
    tags = {f"surefoot.{key}": str(value) for key, value in about.items() if value is not None}
    title = f"{trial.id}: {one_line(trial.idea.description, 80)}"
    run_id: str = client.create_run(experiment, tags=tags, run_name=title).info.run_id
    metrics = [Metric(_key(name), value, now, step) for name, value, step in _metrics(history, trial, holdout)]
    params = {_key(name): f"{value:.12g}" for name, value in _settings(study, trial).items()}
    client.log_batch(run_id, metrics=metrics, params=[Param(*pair) for pair in params.items()])
    if diff := study.diff(trial.id):
        client.log_text(run_id, redact(diff), "change.diff")
    client.set_terminated(run_id, "FINISHED" if trial.scores else "KILLED" if trial.stopped else "FAILED")
    return run_id


def _metrics(history: History, trial: Trial, holdout: float | None) -> list[tuple[str, float, int]]:
    if not trial.scores:
        return []
    first = next(run for run in trial.runs if run.score is not None)
    given = {name: first.value(name) for name in (*first.metrics, "seconds")}
    values = {name: value for name, value in given.items() if value is not None}
    values[history.metric] = fmean(trial.scores)  # last, since a task's own metric may be named `seconds`
    values |= {"holdout": holdout} if holdout is not None else {}
    return [
        *((name, value, 0) for name, value in values.items()),
        *((f"runs/{history.metric}", score, step) for step, score in enumerate(trial.scores)),
        *((f"curve/{curve.name}", value, step) for curve in first.curves for step, value in enumerate(curve.values)),
    ]


def _settings(study: Study, trial: Trial) -> dict[str, float]:
    """Every setting in the trial's code, so that MLflow can compare trials on any of them."""
    from surefoot.source.settings import find_settings

    return {setting.name: setting.value for setting in find_settings(study.context.store.files(trial.commit))}


def _key(name: str) -> str:
    """MLflow takes few characters in a name, and reads it as a path."""
    parts = (re.sub(r"[^\w .-]|^\.", "_", part) for part in name.split("/"))
    return "/".join(filter(None, parts))[:250] or "_"

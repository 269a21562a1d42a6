"""What has been released keeps working: stored studies, the Python API and the JSON keys."""

import inspect
import json
import tarfile
from pathlib import Path

import pytest

import surefoot
from surefoot import Study
from surefoot.report.export import as_json
from surefoot.store.journal import FORMAT

# Each holds a project with a finished study by a scripted agent, and what `status --json` and `export` printed for it.
FORMATS = Path(__file__).parent / "formats"
# An upgrade may estimate better from the same runs, and advise differently.
DERIVED = {"baseline", "best", "gain_interval", "noise", "strategies", "valid_run_rate", "repeated_bug_rate", "ledger"}


def _holds(now, then):
    """Keys may be added, and nothing else may change."""
    if isinstance(then, dict):
        return all(key in now and _holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(_holds, now, then))
    return now == then


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_study_opens_whole_and_resumes(tmp_path, version):
    with tarfile.open(FORMATS / f"{version}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    status, export = (json.loads((tmp_path / name).read_text()) for name in ("status.json", "export.json"))
    study = Study.load(tmp_path / "project")

    now = json.loads(json.dumps(study.status().as_json()))
    assert now.keys() >= status.keys()
    assert _holds(now, {key: value for key, value in status.items() if key not in DERIVED})
    assert now["best"] == pytest.approx(status["best"], rel=0.05)
    assert _holds(json.loads(json.dumps(as_json(study.name, study.history))), export)
    assert "+++ b/ideas/" in study.diff(status["incumbent"])
    assert "Raise `score`" in study.texts(study.history.made_by[1])["brief"]

    recorded = list(study.history.events)
    resumed = Study.open(tmp_path / "project", runs=status["runs"] + 8)
    assert resumed.run().runs == status["runs"] + 8
    assert resumed.history.events[: len(recorded)] == recorded


def test_the_public_names_and_arguments():
    assert {"Assignment", "Idea", "Status", "Study", "SurefootError", "Verdict"} <= set(surefoot.__all__)
    assert all(getattr(surefoot, name) for name in surefoot.__all__)
    released = {
        "open": "project name new preset runs slots ahead",
        "load": "project name",
        "run": "self listener",
        "ask": "self kinds lease",
        "tell": "self job answer",
        "status": "self",
        "diff": "self trial",
        "texts": "self job",
        "note": "self text",
        "steer": "self action",
    }
    for name, arguments in released.items():
        assert " ".join(inspect.signature(getattr(Study, name)).parameters).startswith(arguments)

"""What has been released keeps working: stored studies, the Python API and the JSON keys."""

import inspect
import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import tomlkit
from click.testing import CliRunner
from steady import in_turn, record_times

import surefoot
from surefoot import Study
from surefoot.cli.main import main
from surefoot.core.event import Event
from surefoot.store.journal import FORMAT

# Each holds a project with a study by a scripted agent, and what `status --json` and `export` printed for it when it
# was stored. The name begins with the format. formats/store.py makes them.
STORED = sorted((Path(__file__).parent / "formats").glob("*.tar.gz"))
each_stored = pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name.removesuffix(".tar.gz"))
# `status` fits the noise to the stored runs each time. It is the incumbent's own, where format 1 had the study's.
FITTED = {"noise", "gain_interval"}
REFITTED = {
    "1-islands": {"noise": 0.32393, "gain_interval": [52.139, 56.251]},
    "1-ledger": {"noise": 0.38151},
    "1-plain": {"noise": 0.24190, "gain_interval": [10.356, 11.624]},
}
NEW_IDEA = "echo >> {tally}; n=$((1000 + $(wc -l < {tally}))); echo -1.$n > ideas/$n; echo add a loss"


def _holds(now, then):
    """Keys may be added, and nothing else may change."""
    if isinstance(then, dict):
        return all(key in now and _holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(_holds, now, then))
    return now == (pytest.approx(then, rel=1e-6) if isinstance(then, float) else then)


def _unpack(stored, folder):
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-xzf", stored, "--no-same-owner", "-C", folder], check=True)
    return folder / "project"


def _rows(project):
    rows = []
    for journal in sorted(project.glob(".surefoot/*/journal.db")):
        with closing(sqlite3.connect(journal)) as db:
            rows += db.execute("SELECT seq, kind, body FROM events").fetchall()
    return rows


def _printed(*args):
    result = CliRunner().invoke(main, args, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_every_format_and_every_kind_of_event_is_stored(tmp_path):
    assert {int(path.name.partition("-")[0]) for path in STORED} == set(range(1, FORMAT + 1))
    projects = [_unpack(stored, tmp_path / stored.name) for stored in STORED]
    assert {kind for project in projects for _, kind, _ in _rows(project)} == set(Event.kinds)


@each_stored
def test_a_stored_study_opens_whole_and_unchanged(tmp_path, monkeypatch, stored):
    project = _unpack(stored, tmp_path)
    rows = _rows(project)
    monkeypatch.chdir(project)
    status, export = (json.loads((tmp_path / name).read_text()) for name in ("status.json", "export.json"))

    now = json.loads(_printed("status", "--json"))
    for key, value in (status | REFITTED.get(stored.name.removesuffix(".tar.gz"), {})).items():
        fitted = key in FITTED and value is not None
        assert now[key] == pytest.approx(value, rel=1e-3) if fitted else _holds(now[key], value), key
    assert _holds(json.loads(_printed("export", "--format", "json")), export)
    assert all(_printed("export", "--format", "tsv") == tsv.read_text() for tsv in tmp_path.glob("export.tsv"))
    assert status["study"] in _printed("status")
    assert "+++ b/" in _printed("show", str(status["incumbent"] or 1))
    _printed("report", "--out", str(tmp_path / "report.html"))
    assert _rows(project) == rows


@each_stored
def test_a_stored_study_resumes(tmp_path, monkeypatch, stored):
    project = _unpack(stored, tmp_path)
    rows, runs = _rows(project), Study.load(project).status().runs
    config = tomlkit.parse((project / "surefoot.toml").read_text())
    config["budget"] = {"runs": runs + 8}
    config.setdefault("parallel", {}).setdefault("ahead", 0)
    record_times(monkeypatch)
    in_turn(monkeypatch)
    (tmp_path / "sleep").symlink_to(shutil.which("true"))  # the scripts paused so that jobs overlapped
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    if "bounds" in config.get("tuner", {}):
        config["tuner"]["bounds"]["DEPTH"] = [1, 30]
    else:
        config["agent"] = {"command": NEW_IDEA.format(tally=tmp_path / "tally")}  # the scripted servers are gone
    (project / "surefoot.toml").write_text(tomlkit.dumps(config))

    assert Study.open(project).run().runs == runs + 8
    assert _rows(project)[: len(rows)] == rows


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

import tomllib

import pytest
from click.testing import CliRunner
from written_config import section

from surefoot import Study
from surefoot.cli.main import main


def demo(*args):
    return CliRunner().invoke(main, ["demo", *args], catch_exceptions=False)


def test_every_listed_name_is_an_example():
    names = demo("--list").output.splitlines()
    assert {"bytelm", "ett"} <= set(names)
    assert f"Choose one of these: {', '.join(names)}." in demo("bytlem").output


def test_the_demo_runs_a_study_and_resumes_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert demo("--runs", "1").exit_code == 0
    (first,) = Study.load("surefoot-bytelm").history.runs
    assert demo("--runs", "2").exit_code == 0
    history = Study.load("surefoot-bytelm").history
    assert history.runs[0] == first
    assert [run.status for run in history.runs] == ["ok", "ok"]
    assert {run.status for run in history.holdouts} == {"ok"}


@pytest.mark.parametrize("name", ["automl-stream", "symbolic-stream", "tabular-stream", "forecasting-stream"])
def test_a_stream_is_set_up_as_different_tasks_with_the_same_code(name, tmp_path, request):
    data = ["--data", str(request.getfixturevalue("corpus"))] if name == "forecasting-stream" else []
    if name == "tabular-stream":
        pytest.importorskip("sklearn")
    assert "surefoot stream" in demo(name, "--dir", str(tmp_path), "--no-run", "--runs", "7", *data).output
    listed = tomllib.loads((tmp_path / "stream.toml").read_text())["tasks"]
    assert listed == [{"path": f"task-{number}", "runs": 7} for number in range(1, 5)]
    folders = [tmp_path / task["path"] for task in listed]
    tasks = [section("task", folder) for folder in folders]
    assert all(task.reference < task.trivial for task in tasks)
    assert len({task.reference for task in tasks}) == 4
    assert len({(folder / "train.py").read_text() for folder in folders}) == 1
    assert not list(tmp_path.rglob(".surefoot"))

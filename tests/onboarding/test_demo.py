from click.testing import CliRunner

from surefoot import Study
from surefoot.cli.main import main
from surefoot.onboarding.examples import find_example


def demo(*args):
    return CliRunner().invoke(main, ["demo", *args], catch_exceptions=False)


def test_every_listed_name_is_an_example():
    names = demo("--list").output.splitlines()
    assert {"bytelm", "ett"} <= {find_example(name).name for name in names}
    assert "There are: bytelm" in demo("bytlem").output


def test_the_demo_runs_a_study_and_resumes_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert demo("--runs", "1").exit_code == 0
    (first,) = Study.load("surefoot-bytelm").history.runs
    assert demo("--runs", "2").exit_code == 0
    history = Study.load("surefoot-bytelm").history
    assert history.runs[0] == first
    assert [run.status for run in history.runs] == ["ok", "ok"]
    assert {run.status for run in history.holdouts} == {"ok"}

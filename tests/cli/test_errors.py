"""A common mistake gets an error that names its cause and ends with the next step."""

import shlex

import pytest
from quick_toy import QuickToy
from toy import Toy


def ends_with_step(said, cause, step):
    error = said.partition("Error: ")[2].strip()
    assert cause in error and error.endswith(step), said


@pytest.fixture(scope="module")
def without_keeps(tmp_path_factory):
    toy = Toy(tmp_path_factory.mktemp("errors"), "lower(-1)", preset="vanilla")
    toy.cli("run", "--runs", "2")
    return toy


@pytest.mark.parametrize(
    ("command", "cause", "step"),
    [
        ("show 99", "no trial 99", "Give a number up to 1, or `best`."),
        ("try", "no edit to try", "with `surefoot try HEAD`."),
        ("try wider", "wider is not a commit", "describe your uncommitted edit with -m."),
        ("ablate", "kept no change", "`surefoot status` says how to search on."),
        ("patch 1", "no single change from trial 1", "`surefoot status` says how to search on."),
        ("stop", "is not running", "Start it with `surefoot run`."),
        ("tell 9 done", "Job 9 did not come from `ask`", "Take a job with `surefoot ask`."),
        ("stop --run 9", "Run 9 is not under way", "`surefoot status` says what the study is doing."),
        ("audit results.tsv", "results.tsv: cannot be read", "Give the path of an experiment log."),
        ("parse train.py --metric acc", "no value for acc", "find the score with --metric-pattern."),
    ],
)
def test_in_a_study_with_no_keeps(command, cause, step, without_keeps):
    ends_with_step(without_keeps.cli(*shlex.split(command), code=1), cause, step)


@pytest.mark.parametrize(
    ("task", "cause", "step"),
    [
        ({"metrik": "loss"}, "`task.metrik` is not a setting", "Did you mean `metric`?"),
        ({"direction": "down"}, "(it is 'down')", "Correct that, and run this again."),
        ({"edit": ["trian.py"]}, "matches no file", "Did you mean 'train.py'?"),
        ({"inputs": ["data"]}, "'data', which does not exist", "correct `inputs` in surefoot.toml."),
    ],
)
def test_in_the_config(task, cause, step, tmp_path):
    ends_with_step(QuickToy(tmp_path, task=task).cli("run", code=1), cause, step)


def test_before_there_is_a_study_or_a_config(tmp_path):
    toy = QuickToy(tmp_path)
    ends_with_step(toy.cli("status", code=1), "There is no study", "Start one with `surefoot run`.")
    (toy.path / "surefoot.toml").unlink()
    ends_with_step(toy.cli("run", code=1), "There is no surefoot.toml", "Write one with `surefoot init`.")


def test_outside_git(tmp_path):
    toy = QuickToy(tmp_path, git=False)
    toy.run(runs=1)
    ends_with_step(toy.cli("try", code=1), "no edit to try", "Edit one and run `surefoot try` again.")
    ends_with_step(toy.cli("try", "HEAD", code=1), "no git repository", "then run `surefoot try`.")


def test_a_baseline_that_prints_nan_is_not_told_to_print_its_score(tmp_path):
    said = QuickToy(tmp_path, files={"train.py": "print('loss:', float('nan'))"}).cli("run", code=1)
    assert "loss was nan" in said
    assert "\nFix that and run again." in said


def test_a_baseline_that_fails_in_one_line_has_it_quoted_once(tmp_path):
    toy = QuickToy(tmp_path, files={"train.py": "import sys; sys.exit('the data is ' + 'missing')"})
    said = toy.cli("run", code=1)
    ends_with_step(said, "The baseline gave no score", "`surefoot show 0` has the end of its log.")
    assert said.partition("Error: ")[2].count("the data is missing") == 1


@pytest.mark.parametrize(
    ("script", "key"), [("print('accuracy: 1')", "`metric_pattern`"), ("import time; time.sleep(600)", "`timeout`")]
)
def test_a_baseline_with_no_score_names_the_setting_to_change(tmp_path, script, key):
    toy = QuickToy(tmp_path, files={"train.py": script}, task={"timeout": 1 if "sleep" in script else 60})
    ends_with_step(toy.cli("run", code=1), key, "`surefoot show 0` has the end of its log.")

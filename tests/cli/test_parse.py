"""`surefoot parse` shows what a study would read."""

import json

import pytest
from click.testing import CliRunner

from surefoot.cli.main import main


def parse(*arguments, output=None):
    return CliRunner().invoke(main, ["parse", *map(str, arguments)], input=output)


def test_json_has_whole_curves_and_no_nan():
    output = "".join(f"step {n} loss {n}\n" for n in range(2000)) + "val_loss: nan\n"
    result = parse("-", "--json", output=output)
    expected = {"metrics": {"step": 1999, "loss": 1999}, "curves": {"loss": list(range(2000))}, "failure": None}
    assert (result.exit_code, json.loads(result.stdout)) == (0, expected)


def test_a_crash_gives_its_signature_and_blame(tmp_path):
    log = tmp_path / "run.log"
    log.write_text("OSError: [Errno 28] No space left on device\n")
    assert json.loads(parse(log, "--json").stdout)["failure"] == {"signature": "disk full", "blame": "environment"}
    assert "Blame: environment" in parse(log).stdout


def test_the_readable_form_has_the_score_and_the_trend():
    shown = parse("-", "--metric", "val_loss", output="".join(f"epoch {n} val_loss={1 / n}\n" for n in (1, 2, 4, 8)))
    assert "Score: val_loss = 0.125" in shown.stdout
    assert "still improving; 8 epochs" in shown.stdout


def test_a_metric_file_is_read_as_one(tmp_path):
    table = tmp_path / "metrics.csv"
    table.write_text("epoch,f1\n1,0.5\n2,0.75\n")
    assert json.loads(parse(table, "--json").stdout)["curves"] == {"f1": [0.5, 0.75]}


def test_a_pattern_gives_the_score():
    result = parse("-", "--json", "--metric-pattern", r"took (\S+)", output="it took 3.5 seconds\n")
    assert json.loads(result.stdout)["metrics"] == {"score": 3.5}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-", "--metric", "val_los"], "the output has val_loss"),
        (["-", "--metric-pattern", "loss"], "needs a group"),
        (["-", "--metric-pattern", "("], "not a regular expression"),
        (["no-such.log"], "does not exist"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    result = parse(*arguments, output="val_loss: 1\n")
    assert result.exit_code != 0
    assert message in result.stderr


@pytest.mark.parametrize("name", ["metrics.jsonl", "run.log"])
def test_a_last_record_that_is_cut_off_gives_no_score(tmp_path, name):
    (tmp_path / name).write_text('{"val_loss": 0.5}\n{"val_loss": 0.')
    result = parse(tmp_path / name, "--metric", "val_loss", "--json")
    assert (result.exit_code, json.loads(result.stdout)["metrics"]) == (1, {})


def test_a_run_that_crashed_after_an_epoch_has_no_score():
    traceback = 'Traceback (most recent call last):\n  File "train.py", line 9, in <module>\n    go()\nKeyError: 1\n'
    result = parse("-", "--metric", "val_loss", output=f"epoch 1 val_loss: 0.5\n{traceback}")
    assert (result.exit_code, "Score:" in result.stdout) == (1, False)


def test_a_second_reading_is_shown():
    shown = parse("-", "--metric", "val_loss", output="val_loss: 0.5\nEnsemble val_loss: 0.4\n").stdout
    assert "Score: val_loss = 0.5\nNote: " in shown

"""`surefoot judge`: verdicts, exit codes and the keys that scripts read."""

import json

import pytest
from click.testing import CliRunner
from experiment_logs import HEADER, ROWS, results, table, write

from surefoot.cli.main import main


def judge(path, *flags):
    return CliRunner().invoke(main, ["judge", "--results", str(path), *map(str, flags)], catch_exceptions=False)


def ruling(path, *flags):
    result = judge(path, "--format", "json", *flags)
    return json.loads(result.stdout)["verdict"], result.exit_code


@pytest.mark.parametrize(("metric", "sign"), [("val_bpb", -1), ("val_acc", 1)])
@pytest.mark.parametrize(
    ("gain", "verdict", "code"),
    [
        (6, "STRONG_KEEP", 0),
        (3, "KEEP", 0),
        (0.9, "MARGINAL", 0),
        (0.2, "RETEST", 0),
        (0, "DISCARD", 2),
        (-1, "DISCARD", 2),
    ],
)
def test_the_verdict_follows_the_gain_in_units_of_noise(tmp_path, metric, sign, gain, verdict, code):
    path = results(tmp_path, (0.5, "keep"), (0.5 + sign * gain / 1000, "keep"), metric=metric)
    assert ruling(path, "--noise", 0.001) == (verdict, code)


@pytest.mark.parametrize(
    "runs",
    [
        [(0, "crash")],
        [("nan", "keep")],
        [(1.0, "keep"), ("NaN", "keep")],
        [(1.0, "keep"), ("-inf", "keep")],
        [(1.0, "keep"), ("", "keep")],
        [(1.0, "keep"), (0, "keep")],
        [(1.0, "keep"), (0, "")],
        [(1.0, "keep"), (-1, "keep")],
        [(1.0, "keep"), (0.5, "crash")],
    ],
)
def test_a_last_row_without_a_real_score_is_a_crash(tmp_path, runs):
    assert ruling(results(tmp_path, *runs)) == ("CRASH", 2)


def test_a_half_written_last_row_is_not_passed_over(tmp_path):
    assert ruling(write(tmp_path, table([HEADER, *ROWS[:2]]) + "abcdef1")) == ("CRASH", 2)


def test_the_first_score_is_the_baseline(tmp_path):
    assert ruling(results(tmp_path, (0, "crash"), (1.0, "keep"))) == ("KEEP", 0)


def test_a_better_score_that_broke_a_rule_is_discarded(tmp_path):
    assert ruling(results(tmp_path, (1.0, "keep"), (0.5, "checks_failed"))) == ("DISCARD", 2)


@pytest.mark.parametrize("status", ["keep", "discard", "pending", ""])
@pytest.mark.parametrize(("score", "verdict"), [(0.97, "KEEP"), (0.999, "RETEST")])
def test_with_unknown_noise_only_a_large_gain_is_kept_whatever_the_row_says(tmp_path, status, score, verdict):
    assert ruling(results(tmp_path, (1.0, "keep"), (score, status))) == (verdict, 0)


def test_baseline_repeats_set_the_noise(tmp_path):
    repeats = [(score, "keep", "baseline", "aaaaaaa") for score in (1.0, 1.04, 0.97, 1.02)]
    assert ruling(results(tmp_path, *repeats, (0.8, "keep")))[0] == "STRONG_KEEP"
    assert ruling(results(tmp_path, *repeats, (0.96, "keep")))[0] in ("MARGINAL", "RETEST")


@pytest.mark.parametrize(("again", "verdict"), [(0.9977, "KEEP"), (1.003, "DISCARD")])
def test_a_retest_is_pooled_with_the_first_run(tmp_path, again, verdict):
    first = [(1.0, "keep"), (0.998, "keep", "gelu", "bbbbbbb")]
    assert ruling(results(tmp_path, *first), "--noise", 0.001)[0] == "MARGINAL"
    assert ruling(results(tmp_path, *first, (again, "keep", "gelu", "bbbbbbb")), "--noise", 0.001)[0] == verdict


BASELINES = [(score, "keep", "baseline", "aaaaaaa") for score in (1.0, 1.001, 0.999)]


@pytest.mark.parametrize("status", ["keep", "discard", "retest"])
@pytest.mark.parametrize("words", ["wd 0.1", "retest", "wd 0.1 again", "rerun with weight decay"])
def test_a_retest_is_pooled_however_few_commits_the_log_has(tmp_path, status, words):
    path = results(tmp_path, *BASELINES, (0.997, status, "wd 0.1", "ccccccc"), (0.9972, "keep", words, "ccccccc"))
    found = json.loads(judge(path, "--format", "json").stdout)
    assert (found["runs"], found["gain"]) == (2, pytest.approx(0.0029))
    assert found["verdict"].endswith("KEEP")


@pytest.mark.parametrize("score", [0.98, 0.995])
@pytest.mark.parametrize(
    ("words", "commit", "verdict"),
    [
        ("change seed 42 to 137", "ddddddd", "DISCARD"),
        ("seed 7", "bbbbbbb", "DISCARD"),
        ("rerun best", "bbbbbbb", "KEEP"),
    ],
)
def test_a_repeat_of_a_keep_is_never_a_gain(tmp_path, score, words, commit, verdict):
    tried = [(0.99, "keep", "lr up", "bbbbbbb"), (1.1, "discard", "gelu", "ccccccc")]
    path = results(tmp_path, *BASELINES, *tried, (score, "keep", words, commit))
    found = json.loads(judge(path, "--format", "json").stdout)
    assert (found["verdict"], found["gain"]) == (verdict, None)
    assert "repeat of the keep on line 5" in found["reason"]


def test_only_other_code_is_noted_as_a_worse_keep(tmp_path):
    assert "split the file" not in judge(results(tmp_path, *BASELINES, (0.9, "keep"))).stdout
    assert "before on line 6." in judge(results(tmp_path, *BASELINES, (0.9, "keep"), (0.91, "keep"))).stdout


@pytest.mark.parametrize(
    "flags", [["--bogus"], ["--format", "xml"], ["--noise", "nan"], ["--status", "x"], ["extra"], ["--results", "none"]]
)
def test_an_error_exits_1_and_never_looks_like_a_discard(tmp_path, flags):
    result = judge(results(tmp_path, (1.0, "keep")), *flags)
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith("Error: ")


def test_the_json_flag_of_other_commands_works_here_too(tmp_path):
    path = write(tmp_path, table([HEADER, *ROWS]))
    assert json.loads(judge(path, "--json").stdout) == json.loads(judge(path, "--format", "json").stdout)


def test_json_has_the_keys_that_autojudge_scripts_read(tmp_path):
    (tmp_path / "run.log").write_text("---\nval_bpb: 0.991\nnum_steps: 953\nnum_params_M: 50.0\n")
    path = write(tmp_path, table([HEADER, *ROWS]))
    found = json.loads(judge(path, "--format", "JSON", "--run-log", tmp_path / "run.log").stdout)
    expected = {
        "val_bpb": 0.991,
        "prev_best": 0.985,
        "delta": 0.006,
        "delta_pct": 0.6091,
        "noise_floor": None,
        "on_pareto_frontier": False,
        "discard_streak": 1,
        "keep_streak": 0,
        "crash_streak": 0,
        "longest_keep_streak": 2,
        "longest_discard_streak": 1,
        "total_keeps": 3,
        "total_discards": 2,
        "total_crashes": 1,
        "experiments_analyzed": 6,
        "best_val_bpb": 0.985,
        "improvement_rate_pct": 0.75,
        "efficiency": {"memory_gb": 44.2, "memory_delta_gb": 0, "num_params_m": 50, "bpb_per_param_m": 0.01982},
    }
    assert {key: found[key] for key in expected} == expected
    assert [point["index"] for point in found["pareto_frontier"]] == [5, 1]
    assert (found["experiment"]["commit"], found["run_log"]["num_steps"]) == ("f6a7b8c", 953)


def test_quiet_is_one_line_and_a_missing_run_log_only_warns(tmp_path):
    result = judge(results(tmp_path, (1.0, "keep"), (0.9, "keep")), "-q", "--run-log", tmp_path / "none")
    assert (result.stdout, result.exit_code) == ("KEEP 100% 0.900000 -10.00%\n", 0)
    assert "cannot be read" in result.stderr

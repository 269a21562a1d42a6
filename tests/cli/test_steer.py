"""`surefoot steer` on other tools' logs, with autosteer's flags."""

import json

import pytest
from click.testing import CliRunner
from toy import Toy

from surefoot.cli.main import main

HEADER = "commit\tval_bpb\tmemory_gb\tstatus\tdescription\n"
STREAK = [(1.0, "keep", "baseline"), (0.98, "keep", "raise the LR"), (0.96, "keep", "longer warmdown")]
STUCK = STREAK + [(1.1, "discard", idea) for idea in ("wider", "deeper", "more heads", "GQA", "larger MLP", "QK norm")]


def log(folder, rows, commits=None, header=HEADER):
    commits = commits or [f"{number:07x}" for number in range(0xA000001, 0xA000001 + len(rows))]
    lines = [
        f"{commit}\t{score:.6f}\t4.0\t{word}\t{idea}\n"
        for commit, (score, word, idea) in zip(commits, rows, strict=True)
    ]
    (folder / "results.tsv").write_text(header + "".join(lines))


def steer(*flags, code=0):
    result = CliRunner().invoke(main, ["steer", *map(str, flags)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_streak_says_exploit_and_names_the_win(tmp_path):
    log(tmp_path, STREAK)
    text = steer("--no-color")
    assert "Exploit: 2 of the last 2 trials were real gains." in text
    assert '1. [EXPLOIT] Go further along trial 3: "longer warmdown".' in text


def test_a_plateau_says_explore_with_its_evidence(tmp_path):
    log(tmp_path, STUCK)
    found = json.loads(steer("--format", "json", "--num-suggestions", 3))
    assert (found["strategy"], found["baseline"], found["best"]) == ("explore", 1.0, 0.96)
    assert [(each["name"], each["trials"]) for each in found["diagnoses"]] == [("exhausted", [4, 5, 6, 7, 8, 9])]
    assert [each["rank"] for each in found["suggestions"]] == [1, 2, 3]
    assert "architecture" not in {each["category"] for each in found["suggestions"]}
    stats = found["category_stats"]
    assert (stats["optimizer"]["gain_per_run"], stats["architecture"]["discards"]) == (pytest.approx(0.02), 6)


def test_a_keep_within_the_noise_is_no_real_gain(tmp_path):
    log(tmp_path, STREAK)
    found = json.loads(steer("--json", "--noise", 0.05))
    optimizer = found["category_stats"]["optimizer"]
    assert (found["strategy"], optimizer["keeps"], optimizer["real_gains"]) == ("explore", 2, 0)


@pytest.mark.parametrize("rows", [STREAK, STUCK, STREAK[:1]], ids=["streak", "stuck", "baseline only"])
@pytest.mark.parametrize("mode", ["explore", "exploit"])
def test_a_chosen_mode_gives_only_its_own_steps(tmp_path, rows, mode):
    log(tmp_path, rows)
    lines = steer("--strategy", mode, "-q").splitlines()
    assert lines and all(line.startswith(f"{rank}. [{mode.upper()}] ") for rank, line in enumerate(lines, 1))


def test_a_task_that_trains_no_model_gets_no_advice_on_training(tmp_path):
    rows = [(90, "keep", "baseline"), *((95 + n, "discard", f"inline function {n}") for n in range(3))]
    log(tmp_path, rows, header=HEADER.replace("val_bpb", "latency_ms"))
    assert "learning rate" not in steer("--num-suggestions", 20)


def test_descriptions_cannot_command_the_terminal(tmp_path):
    log(tmp_path, [STREAK[0], (0.9, "keep", "raise the LR \x1b]0;owned\x07\x1b[2J")])
    assert "owned" not in steer() + steer("-q")


def test_vague_rows_are_sorted_by_their_commits(tmp_path):
    toy = Toy(tmp_path, agent=None)
    toy.write({"train.py": "x = dropout(x)\n"})
    toy.git("commit", "-qam", "change")
    rows = [STREAK[0], (1.1, "discard", "second try"), (1.2, "discard", "third try")]
    log(toy.path, rows, ["abcdef0", toy.git("rev-parse", "--short=7", "HEAD"), "abcdef1"])
    stats = json.loads(steer("--repo-dir", toy.path, "--json"))["category_stats"]
    assert (stats["regularization"]["total"], stats["other"]["total"]) == (1, 1)


def test_a_missing_log_exits_1_and_says_what_to_do():
    assert "--results FILE" in steer(code=1)
    assert "nope.tsv" in steer("--results", "nope.tsv", code=1)
    assert "not both" in steer("--results", "nope.tsv", "--study", "one", code=2)


def test_every_real_log_that_can_be_read_gets_a_next_step(corpus):
    results = {
        path.name: CliRunner().invoke(main, ["steer", "--json", "--results", str(path)], catch_exceptions=False)
        for path in (corpus / "logs").iterdir()
    }
    steered = [json.loads(result.stdout) for result in results.values() if result.exit_code == 0]
    assert len(steered) >= len(results) - 4 and all(found["suggestions"] for found in steered)

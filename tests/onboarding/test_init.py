import io
import shutil
import sys
from pathlib import Path

import pytest
import self_timed_script
from click.testing import CliRunner
from written_config import found, section

from surefoot import Study
from surefoot.cli.main import main
from surefoot.core.event import Recalled

SCRIPT = """\
import random
RATE = 0.1
random.seed(7)
cost = abs(RATE - 1)
hits = 1 - cost
print(f"val_loss: {cost:.3f}")
print(f"val_acc: {hits:.3f}")
"""
LOG = (
    "commit\tval_loss\tmemory_gb\tstatus\tdescription\n"
    "aaaaaaa\t0.90\t1.0\tkeep\tbaseline\nbbbbbbb\t0.80\t1.0\tkeep\twider\nccccccc\t0.85\t1.0\tdiscard\tdeeper\n"
)


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """A PATH with no agent program but the test's own."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name, target in {"git": shutil.which("git"), "sh": shutil.which("sh"), "python": sys.executable}.items():
        (folder / name).symlink_to(target)
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.fixture
def project(tmp_path, monkeypatch, programs):
    folder = tmp_path / "my project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    write({"train.py": SCRIPT})
    return folder


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def program(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def surefoot(*args, code=0, input=None):
    result = CliRunner().invoke(main, args, input, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def task():
    return section("task")


def test_the_autoresearch_layout_needs_no_flags_and_no_paid_agent_is_chosen(project, programs):
    write(self_timed_script.FILES)
    program(programs / "uv", '[ "$1" = run ] || exit 0\nshift\nexec python "$@"')
    program(programs / "claude", "exit 1")
    surefoot("init")
    config = Study.load().config
    assert (task().run, task().metric, task().direction) == ("uv run train.py", "val_bpb", "min")
    assert (config.task.edit, config.task.timeout, config.agent.use) == (("train.py",), 600, "tuner")
    assert config.limits["training_seconds"].max == 3
    assert "varied  train.py:10  random.seed(42)" in "\n".join(found("Seeds"))
    assert "spent += lap" in "\n".join(found("Protected lines"))
    assert [run.status for run in Study.load().history.runs] == ["ok"]


def test_the_baseline_is_the_studys_first_run_and_is_not_spent_twice(project):
    assert "val_loss = 0.9" in surefoot("init", "--metric", "val_loss")
    assert "stays as it is" in surefoot("init", "--metric", "val_loss")
    (first,) = Study.load().history.runs
    write({"run.log": "", "surefoot.toml": Path("surefoot.toml").read_text() + "# my note\n"})
    assert "Changed since the study began: run.log. " in surefoot("run", "--runs", "2")
    runs = Study.load().history.runs
    assert (runs[0], len(runs)) == (first, 2)


def test_an_edit_between_init_and_run_is_in_the_study_and_a_later_one_is_said_not_to_be(project):
    surefoot("init", "--metric", "val_loss")
    surefoot("note", "Leave the optimiser alone.")
    write({"train.py": SCRIPT.replace("RATE = 0.1", "RATE = 0.5")})
    assert "You changed train.py after `surefoot init`" in surefoot("run", "--runs", "2")
    study = Study.load()
    assert study.history.runs[0].score == 0.5 and "Leave the optimiser alone." in surefoot("brief")
    write({"train.py": SCRIPT})
    assert surefoot("run", "--runs", "2").startswith("Changed since the study began: train.py. ")
    assert Study.load().name == study.name


def test_a_mistyped_script_is_named(project):
    assert "names trian.py, which is not here" in surefoot("init", "--run", "python trian.py", code=1)


def test_a_wrong_metric_lists_those_seen_and_one_flag_corrects_all_that_followed_from_it(project):
    said = surefoot("init", "--metric", "val_error", "--timeout", "90s", code=1).partition("Error:")[2]
    assert "val_loss" in said and "val_acc" in said
    write({"surefoot.toml": Path("surefoot.toml").read_text() + "# my note\n"})
    surefoot("init", "--metric", "val_acc")
    assert (task().direction, task().timeout) == ("max", "90s")
    assert "hits" in task().protect[0]
    assert "# my note" in Path("surefoot.toml").read_text()
    assert [run.score for run in Study.load().history.runs] == [0.1]


def test_a_corrected_command_brings_its_own_script_and_data_that_has_arrived(project):
    write({"train.py": "raise SystemExit('wrong script')", "fit.py": f"open('data/a.csv')\n{SCRIPT}"})
    write({".gitignore": "data/\n"})
    assert "wrong script" in surefoot("init", "--metric", "val_loss", code=1)
    assert "data/a.csv" in surefoot("init", "--run", "python fit.py", code=1)
    write({"data/a.csv": "1\n"})
    surefoot("init")
    assert (task().edit, task().inputs) == (["fit.py"], ["data"])


def test_a_script_that_saves_into_its_folder_of_models_runs_and_leaves_the_users_model_alone(project):
    saving = "open('models/base.pt').read()\nopen('models/churn.joblib', 'w').write('new')\n"
    write({"train.py": saving + SCRIPT, ".gitignore": "models/\n", "models/churn.joblib": "mine", "models/base.pt": ""})
    surefoot("init", "--metric", "val_loss")
    assert (task().inputs, Path("models/churn.joblib").read_text()) == (["models/base.pt"], "mine")


@pytest.mark.parametrize(
    ("line", "inputs"),
    [
        ('joblib.dump(pipe, os.path.join("models", "old.joblib"))', ()),
        ('OUT = Path("models")\ntorch.save(net, OUT / f"{epoch}.pt")', ()),
        ('models = [load(path) for path in glob("models/*")]\njoblib.dump(models, "all.joblib")', ("models",)),
    ],
)
def test_a_folder_of_models_is_an_input_only_if_nothing_is_saved_there(line, inputs, project):
    write({"train.py": f"{line}\n{SCRIPT}", ".gitignore": "models/\n", "models/old.joblib": ""})
    surefoot("init", "--metric", "val_loss", "--no-run")
    assert task().inputs == list(inputs)


@pytest.mark.parametrize("name", [".venv", "venv", "env"])
def test_the_projects_own_environment_runs_it_without_being_active(name, project):
    write({f"{name}/pyvenv.cfg": "", f"{name}/bin/python": "", ".gitignore": f"{name}/\n"})
    program(project / name / "bin/python", "echo val_loss: 0.25")
    assert "val_loss = 0.25" in surefoot("init", "--metric", "val_loss")
    assert (task().run, task().inputs) == (f"{name}/bin/python train.py", [name])


def test_a_working_task_changes_only_by_force_and_the_old_file_is_kept(project):
    surefoot("init", "--metric", "val_loss")
    before, first = Path("surefoot.toml").read_text(), Study.load().name
    assert "--force" in surefoot("init", "--metric", "val_acc", code=1)
    assert Path("surefoot.toml").read_text() == before
    surefoot("init", "--metric", "val_acc", "--force")
    assert Path("surefoot.toml.old").read_text() == before
    assert (Study.load().status().metric, Study.load(".", first).status().metric) == ("val_acc", "val_loss")


def test_a_file_that_the_user_wrote_is_left_as_it_is(project):
    mine = '[task]\nrun = "python train.py"\nmetric = "val_loss"\ndirection = "min"\nedit = "train.py"\n'
    write({"surefoot.toml": mine})
    assert "The tuner changes:\n  RATE" in surefoot("init", "--no-run")
    surefoot("init", "--run", "make", code=1)
    assert Path("surefoot.toml").read_text() == mine


@pytest.mark.parametrize(
    ("printed", "metric"),
    [
        ("'| time: {:5.2f}s | valid loss {:5.2f} | val size {}'.format(1, 0.25, 9)", "valid loss"),
        ("f'step {1}: train loss {0.5:.4f}, val loss {0.25:.4f}'", "val loss"),
        ("'val_loss %.3f, eval_time: %d' % (0.25, 3)", "val_loss"),
        ("f'val_cost: {0.25} eval fps {9} val_latency: {2} eval throughput {7}'", "val_cost"),
    ],
)
def test_a_metric_that_is_printed_with_no_colon_is_found(printed, metric, project):
    write({"train.py": f"RATE = 0.1\nprint({printed})\n"})
    assert f"{metric} = 0.25" in surefoot("init")


def test_with_no_terminal_it_names_the_missing_flags_and_writes_nothing(project):
    assert "(the code prints val_loss, val_acc)" in surefoot("init", code=1)
    assert "--direction" in surefoot("init", "--metric", "gain_x/y_index", code=1)
    Path("train.py").unlink()
    said = surefoot("init", code=1)
    assert all(flag in said for flag in ("--run", "--edit", "--metric"))
    assert list(project.iterdir()) == []


def test_on_a_terminal_it_asks_only_for_what_is_missing(project):
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    said = surefoot("init", "--no-run", input=Terminal(b"val_acc\n"))
    assert said.startswith("The metric's name") and (task().metric, task().direction) == ("val_acc", "max")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--edit", "trian.py"), "matches no"),
        (("--edit", "../train.py"), "outside the folder"),
        (("--timeout", "soon"), "duration"),
        (("--agent", "clade"), "claude"),
        (("--agent", "tuner", "--agent-command", "true"), "not both"),
        (("--from", "train.py"), "train.py"),
    ],
)
def test_bad_flags_spend_and_write_nothing(flags, said, project):
    assert said in surefoot("init", "--metric", "val_loss", *flags, code=1)
    assert [path.name for path in project.iterdir()] == ["train.py"]


def test_awkward_text_survives_the_file(project):
    command = """python train.py --tag "it's \\n #1" """
    surefoot("init", "--run", command, "--metric", "val/top-1 (%)", "--direction", "MAX", "--no-run")
    assert (task().run, task().metric, task().direction) == (command, "val/top-1 (%)", "max")


def test_with_nothing_to_tune_it_says_how_to_name_an_agent(project):
    write({"train.py": "print('val_loss:', len('abc'))\n"})
    said = surefoot("init", "--no-run")
    assert "nothing to tune" in said and "--agent claude" in said
    assert "nothing to tune" not in surefoot("init", "--agent-command", "sh edit.sh", "--no-run")
    assert vars(section("agent")) == {"command": "sh edit.sh"}


def test_a_scorer_makes_line_protection_needless_and_its_answers_are_no_input(project):
    write({".gitignore": "data/\nlabels/\n", "data/x.csv": "1\n", "labels/y.csv": "1\n"})
    surefoot("init", "--metric", "val_loss", "--score", "python score.py", "--hide", "labels", "--no-run")
    assert "protect" not in vars(task()) and task().inputs == ["data"]


@pytest.mark.parametrize(("metric", "scores"), [("val_loss", [0.8, 0.85]), ("val_acc", [None, None])])
def test_a_log_becomes_memory_once_and_only_comparable_scores_come_along(metric, scores, project):
    write({"results.tsv": LOG})
    for _ in range(2):
        surefoot("init", "--metric", metric, "--from", "results.tsv", "--no-run")
    (memory,) = Study.load().history.all(Recalled)
    assert [(each.description, each.outcome) for each in memory.attempts] == [("wider", "worked"), ("deeper", "failed")]
    assert [each.score for each in memory.attempts] == scores


@pytest.mark.parametrize(
    ("command", "edit"),
    [
        ("python ./train.py --config=base.yaml --out results.json", ["train.py", "base.yaml"]),
        ("python -m pkg.fit", ["src/pkg/fit.py"]),
        ("python train.py && python evaluate.py", []),
        ("make bench", []),
        ("python 'train.py", []),
    ],
)
def test_only_the_commands_one_script_and_its_config_are_taken_as_editable(command, edit, project):
    write(dict.fromkeys(["base.yaml", "results.json", "src/pkg/fit.py", "evaluate.py"], ""))
    said = surefoot("init", "--run", command, "--metric", "val_loss", "--no-run", code=0 if edit else 1)
    assert task().edit == edit if edit else "--edit" in said


@pytest.mark.parametrize(
    ("line", "metric"),
    [
        ('print(f"\\nloss: {a} val_loss={b} test_acc: {c}")', "val_loss"),
        ('print(json.dumps({"val/acc": a}))', "val/acc"),
        ('print(f"{val_mse=}")', "val_mse"),
        ('print(f"Train accuracy: {a:.4f}, Validation accuracy: {b:.4f}")', "Validation accuracy"),
        ('print(f"Val loss: {a}")\nprint(f"val_loss: {a}")', "val_loss"),
        ('print(f"Val loss: {a}, Val accuracy: {b}")', None),
        ('print("Test accuracy:", a)', None),
        ('print("loss: %f" % a, "test_acc:", c)', None),
    ],
)
def test_only_a_lone_validation_metric_is_inferred(line, metric, project):
    write({"train.py": line})
    said = surefoot("init", "--no-run", code=0 if metric else 1)
    assert task().metric == metric if metric else "--metric" in said


def test_the_limit_on_run_time_is_written_and_said(project):
    said = surefoot("init", "--metric", "val_loss", "--no-run")
    assert "[gate]\nslowdown = 2 " in Path("surefoot.toml").read_text()
    assert "Past 2 times the baseline's time it is never kept, and may be ended" in " ".join(said.split())


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("model.fit(rows)\n", "No code was found that reports val_loss"),
        ("print('val_loss:', len(rows))\n", "Training draws no random numbers"),
        (SCRIPT + "noise = random.random()\n", "Training gets a new seed in each run"),
        (SCRIPT + "w = random.random()\nrandom.shuffle(rows)\n", "reaches the random numbers at train.py:8"),
    ],
)
def test_it_says_what_it_could_not_protect_or_vary(script, said, project):
    write({"train.py": script})
    assert said in surefoot("init", "--metric", "val_loss", "--no-run")


OPTIONS = {"seed": 1, "num-workers": 4, "log-interval": 10, "eval-iters": 20, "top-k": 40, "temperature": 0.8}
OPTIONS |= {"lr": 0.1, **{f"stage{number}-dropout": 0.1 for number in range(30)}}
MANY_OPTIONS = "".join(
    [
        "import argparse, random\nparser = argparse.ArgumentParser()\n",
        *(f"parser.add_argument('--{name}', default={value})\n" for name, value in OPTIONS.items()),
        "args = parser.parse_args()\nrandom.seed(args.seed)\ncost = args.lr + random.random()\n",
        "def generate(temperature, top_k): pass\ngenerate(args.temperature, args.top_k)\n",
        "print(f'val_loss: {cost} val_bleu: {cost}')\n",
    ]
)


def tuned():
    return [row.split()[0] for row in found("The tuner changes")]


def test_a_script_with_many_options_gets_one_screen_and_the_file_has_the_details(project):
    write({"train.py": MANY_OPTIONS})
    lines = surefoot("init", "--metric", "val_loss").splitlines()
    lines = [line for line in lines if "are not contained" not in line]  # on a machine with no sandbox
    assert len(lines) < 24 and max(map(len, lines)) <= 80
    assert "val_loss = " in lines[-2] and lines[-1] == "Next step: Start the search with `surefoot run`."
    assert tuned() == [f"--{name}" for name in list(OPTIONS)[6:]]
    assert not any(f"--{name}" in "".join(lines) for name in list(OPTIONS)[:6])


def test_settings_of_sampling_are_left_alone_only_while_the_metric_is_a_loss_and_the_list_is_inits(project):
    write({"train.py": MANY_OPTIONS})
    surefoot("init", "--metric", "val_loss", "--no-run")
    assert section("tuner").exclude == ["--top-k", "--temperature"]
    surefoot("init", "--metric", "val_bleu", "--direction", "max", "--no-run")
    assert {"--top-k", "--temperature"} <= set(tuned())
    write({"surefoot.toml": Path("surefoot.toml").read_text().replace("exclude = []", 'exclude = ["lr"]')})
    surefoot("init", "--metric", "val_loss", "--no-run")
    assert section("tuner").exclude == ["lr"] and "--lr" not in tuned()


def test_a_temperature_that_training_uses_is_tuned(project):
    write({"train.py": MANY_OPTIONS + "logits = cost / args.temperature\n"})
    surefoot("init", "--metric", "val_loss", "--no-run")
    assert section("tuner").exclude == ["--top-k"]


def test_a_name_that_would_also_exclude_a_setting_of_training_is_not_written(project):
    sampling = "temperature = 0.8\ntop_k = 40\ngenerate(temperature, top_k)\n"
    write({"train.py": f"TEMPERATURE = 0.07\n{sampling}print('val_loss:', 1 / TEMPERATURE)\n"})
    surefoot("init", "--metric", "val_loss", "--no-run")
    assert "TEMPERATURE" in tuned() and section("tuner").exclude == ["top_k"]


def test_an_excluded_name_that_has_left_the_code_asks_for_a_correction_first(project):
    write({"train.py": MANY_OPTIONS})
    surefoot("init", "--metric", "val_loss", "--no-run")
    write({"train.py": MANY_OPTIONS.replace("top-k", "k").replace("top_k", "k")})
    said = surefoot("init", "--no-run")
    assert "Warning: `exclude` in [tuner] names '--top-k'" in said
    assert said.splitlines()[-1].startswith("Next step: Deal with the warning")


@pytest.mark.parametrize("gap", ["\n\n", "\n"])
def test_the_findings_are_written_afresh_and_what_the_user_put_around_them_stays(gap, project):
    surefoot("init", "--metric", "val_loss", "--no-run")
    text = Path("surefoot.toml").read_text().replace("\n\n# ----", f"{gap}# ----") + "[budget]\nruns = 7 # mine\n"
    write({"surefoot.toml": text, "train.py": SCRIPT.replace("RATE", "LR")})
    surefoot("init", "--no-run")
    text = Path("surefoot.toml").read_text()
    assert (tuned(), text.count("The tuner changes"), section("budget").runs) == (["LR"], 1, 7) and "# mine" in text


def test_a_key_in_a_protected_line_stays_out_of_the_comments(project, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "made-up-0123456789abcdef")
    write({"train.py": "LR = 0.1\nprint('val_loss:', LR, 'made-up-0123456789abcdef')\n"})
    surefoot("init", "--metric", "val_loss", "--no-run")
    assert "val_loss" in found("Protected lines")[0] and "made-up" not in "".join(found("Protected lines"))


@pytest.mark.parametrize(
    ("script", "cause"), [("import torchh\n", "torchh"), ("print('acc: 1')\n", "the output has acc")]
)
def test_a_baseline_with_no_score_ends_with_the_next_step(script, cause, project):
    write({"train.py": script})
    error = surefoot("init", "--metric", "val_loss", code=1).partition("Error:")[2]
    assert cause in error and error.splitlines()[-1].startswith("Next step: Run `surefoot init` again.")


def test_a_doubt_stands_just_above_the_next_step(project):
    write({"train.py": SCRIPT + "w = random.random()\nrandom.shuffle(rows)\n"})
    *_, warning, step = surefoot("init", "--metric", "val_loss", "--no-run").splitlines()
    assert warning.startswith("Warning: No seed") and step.startswith("Next step: Deal with the warning")

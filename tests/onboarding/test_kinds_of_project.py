"""What `init` makes of common layouts. Scripts stand in for the libraries: tests/projects has the real ones."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from user_projects import put, sh
from written_config import found, section

from surefoot import Study
from surefoot.cli.main import main
from surefoot.source.code import Code

PYTHON = sys.executable
TRANSFORMERS = """\
import json, os
class TrainingArguments:
    def __init__(self, seed=42, **given):
        self.__dict__.update(given, seed=seed)
class Trainer:
    def __init__(self, args, **rest):
        self.args = args
    def train(self):
        rate, seed = self.args.learning_rate, self.args.seed
        rows = [{"epoch": n, "eval_loss": rate + 1 / (3 * n), "seed": seed} for n in (1, 2)]
        for row in rows:
            print({"eval_loss": round(row["eval_loss"], 3), "epoch": row["epoch"]})
        for n in (1, 2):
            os.makedirs(f"out/checkpoint-{n}0")
            json.dump({"log_history": rows[:n]}, open(f"out/checkpoint-{n}0/trainer_state.json", "w"))
"""
FINETUNE = """\
from transformers import Trainer, TrainingArguments
def compute_metrics(prediction):
    return {"accuracy": prediction.mean()}
rows = {"train": [1], "test": [2]}
args = TrainingArguments(learning_rate=0.5)
Trainer(args=args, train_dataset=rows["train"], eval_dataset=rows["test"], compute_metrics=compute_metrics).train()
"""
HYDRA = {
    "src/train.py": 'import hydra\n@hydra.main(config_path="../conf", config_name="main")\ndef f(cfg): ...\nf()\n',
    "conf/main.yaml": "defaults:\n  - model: small\n  - logger: csv\n  - _self_\n  - experiment: null\nseed: null\n",
    "conf/model/small.yaml": "lr: 0.1\ndropout: 0.2\n",
    "conf/model/large.yaml": "lr: 0.3\nwidth: 512\n",
    "conf/logger/csv.yaml": "flush: 5\n",
    "conf/experiment/big.yaml": "# @package _global_\ndefaults:\n  - override /model: large\nmodel:\n  lr: 0.7\n",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = put(tmp_path / "project", {"README.md": ""})
    monkeypatch.chdir(folder)
    return folder


def surefoot(*args, code=0):
    result = CliRunner().invoke(main, args, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def tuned():
    return [row.split()[:2] for row in found("The tuner changes")]


def objections(old, new):
    task, edited = Study.load().config.task, FINETUNE.replace(old, new)
    before, after = (Code(task, {"finetune.py": text}, {}) for text in (FINETUNE, edited))
    assert edited != FINETUNE
    return " ".join(after.objections(before, before, ["finetune.py"]))


def notebook(*sources):
    code = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    cells = [{"cell_type": "markdown", "metadata": {}, "source": ["# Über"]}]
    cells += [code | {"source": source.splitlines(True)} for source in sources]
    return json.dumps({"cells": cells, "nbformat": 4, "nbformat_minor": 4}, indent=2, ensure_ascii=False) + "\n"


def test_the_trainers_exact_score_comes_from_the_one_run_and_its_evaluation_is_protected(project, monkeypatch):
    put(project, {"sub/transformers.py": TRANSFORMERS, "sub/finetune.py": FINETUNE})
    sh(project, "git init -q")
    monkeypatch.chdir(project / "sub")
    surefoot("init", "--run", f"echo >> {project.parent}/starts; {PYTHON} finetune.py")
    (run,) = Study.load().history.runs
    assert (section("task").metric, section("task").metric_file) == ("eval_loss", "out/*/trainer_state.json")
    assert (run.score, run.metrics["log_history.seed"]) == (0.5 + 1 / 6, run.seed)
    assert (project.parent / "starts").read_text() == "\n"
    assert "eval_dataset" in objections('eval_dataset=rows["test"]', 'eval_dataset=rows["train"]')
    assert "protected" in objections("prediction.mean()", "1.0")
    assert not objections("Trainer(args=args,", "Trainer(args=args, callbacks=[],")


@pytest.mark.parametrize(("split", "added"), [("seed=0", True), ("seed=args.seed", False), ("0.2", False)])
def test_a_librarys_seed_is_varied_only_if_the_split_does_not_follow_it(split, added, project):
    script = "from transformers import *\n(args,) = HfArgumentParser(TrainingArguments).parse()\nset_seed(args.seed)\n"
    put(project, {"fit.py": f"{script}load().train_test_split({split})\n"})
    surefoot("init", "--run", "python fit.py --do_train", "--metric", "eval_loss", "--no-run")
    assert section("task").run.endswith("--seed {seed}") is added


def test_returns_of_single_episodes_are_averaged(project):
    put(project, {"ppo.py": "GAMMA = 0.9\nfor n in range(200):\n    print(f'step={n} episodic_return={n * GAMMA}')\n"})
    surefoot("init", "--run", f"{PYTHON} ppo.py", "--metric", "episodic_return")
    assert section("task").pick == "mean of last 20"
    assert [run.score for run in Study.load().history.runs] == [pytest.approx(189.5 * 0.9)]


def test_a_file_of_the_scripts_own_is_read_only_if_nothing_is_printed(project):
    script = "LR = 0.1\nopen('scores.json', 'w').write('{\"val_loss\": %r}' % (LR / 3))\n"
    put(project, {"fit.py": script + "print(f'val_loss: {LR / 3:.3f}')\n"})
    surefoot("init", "--run", f"{PYTHON} fit.py")
    assert Study.load().config.task.metric_file is None
    put(project, {"fit.py": script})
    surefoot("init", "--run", f"{PYTHON} fit.py", "--metric", "val_loss", "--force")
    assert [run.score for run in Study.load().history.runs] == [0.1 / 3]


@pytest.mark.parametrize(("metric", "score"), [("mAP50-95", 0.2), ("recall", 0.5)])
def test_ultralytics_table_gives_the_row_of_all_classes(metric, score, project):
    table = "Class  Images  Box(P  R  mAP50  mAP50-95): 100% 1/1\n"
    table += "all  8  0.6  0.5  0.4  0.2\ncat  4  0.7  0.6  0.5  0.3\n"
    put(project, {"run.log": table})
    assert json.loads(surefoot("parse", "run.log", "--json"))["metrics"][metric] == score


def test_the_only_script_is_taken_and_of_several_one_that_is_there_is_suggested(project):
    put(project, {"ppo.py": "import nets\nnets.fit()\n", "nets.py": "print(1)\n", "setup.py": "setup()\n"})
    surefoot("init", "--metric", "reward", "--no-run")
    assert (section("task").run.split()[-1], section("task").edit) == ("ppo.py", ["ppo.py"])
    put(project, {"dqn.py": "print(2)\n"})
    said = surefoot("init", "--metric", "reward", "--force", code=1)
    assert "dqn.py, ppo.py" in said and "train.py" not in said


@pytest.mark.parametrize(
    ("overrides", "settings"),
    [
        ("", [["lr", "0.1"], ["dropout", "0.2"]]),
        (" model=large model.lr=0.5", [["width", "512"]]),
        (" experiment=big", [["model.lr", "0.7"], ["width", "512"]]),
    ],
)
@pytest.mark.parametrize("edit", [(), ("--edit", "conf/{model,experiment}/*")])
def test_only_the_values_that_hydra_composes_are_tuned(overrides, settings, edit, project):
    put(project, HYDRA)
    surefoot("init", "--run", f"python src/train.py{overrides}", "--metric", "val/loss", "--no-run", *edit)
    assert [[name.rpartition(":")[2], value] for name, value in tuned()] == settings
    assert section("task").run == f"python src/train.py{overrides} seed={{seed}}"
    assert "conf/logger/csv.yaml" not in section("task").edit


def test_an_agent_edits_a_notebooks_cells_as_text_and_the_tuner_changes_one_line(project):
    cells = ("%matplotlib inline\nLR = 0.5", "loss = abs(LR - 0.2)", "print(f'val_loss: {loss}')")
    runner = (
        "import json\nfor c in json.load(open('a.ipynb'))['cells']:\n exec(''.join(c['source']).replace('%', '#'))\n"
    )
    put(project, {"a.ipynb": notebook(*cells), "execute.py": runner})
    surefoot("init", "--run", f"{PYTHON} execute.py a.ipynb", "--edit", "a.ipynb", "--no-run")
    surefoot("run", "--runs", "2", "--preset", "vanilla")
    study = Study.load()
    changed = [line for line in study.diff(1).splitlines() if line.startswith(("+ ", "- "))]
    assert [line[1:].strip() for line in changed] == ['"LR = 0.5"', f'"LR = {study.history.trials[1].settings["LR"]}"']
    agent = """grep -q a.ipynb.py && sed -i '/^LR/a # %% [new cell]\\nname = "é"' a.ipynb.py && echo name it"""
    surefoot("init", "--agent-command", agent, "--no-run")
    shutil.rmtree(".surefoot")
    surefoot("run", "--runs", "2", "--preset", "vanilla")
    study = Study.load()
    trial = study.history.trials[1]
    assert (trial.files, list(trial.scores)) == (("a.ipynb",), [0.3])
    assert study.context.store.files(trial.commit)["a.ipynb"] == notebook(cells[0], 'name = "é"', *cells[1:])


def test_papermills_parameters_are_left_alone_and_its_output_is_shown(project):
    put(project, {"a.ipynb": notebook("LR = 0.5\nDEPTH = 2", "print(LR, DEPTH)"), "out.ipynb": notebook("LR = 1")})
    surefoot("init", "--run", "papermill a.ipynb out.ipynb -p DEPTH 4", "--metric", "loss", "--no-run")
    assert tuned() == [["LR", "0.5"]]
    assert (section("task").edit, section("task").run.split()[1]) == (["a.ipynb"], "--log-output")


@pytest.mark.parametrize(
    "path",
    ["'../shared/val.csv'", "os.path.join('..', 'shared', 'val.csv')", "TOP / 'shared' / 'val.csv'", "'val.csv'"],
)
def test_data_beside_the_repository_or_in_its_annex_is_linked(path, project):
    annexed = ".git/annex/objects/a/b/KEY.csv"
    start = "import os, pathlib\nLR = 1\nTOP = pathlib.Path(__file__).resolve().parent.parent\n"
    put(project, {"fit.py": f"{start}print('val_loss:', LR * float(open({path}).read()))\n"})
    sh(project, "git init -q")
    put(project, {"../shared/val.csv": "0.25", annexed: "0.25"})
    Path("val.csv").symlink_to(annexed)
    assert "val_loss = 0.25" in surefoot("init", "--run", f"{PYTHON} fit.py")


def test_data_that_no_guess_finds_gets_an_error_that_names_inputs(project):
    script = "import pathlib\nLR = 1\nfile = pathlib.Path.cwd().with_name('shared') / 'val.csv'\n"
    put(project, {"fit.py": script + "print('val_loss:', LR * float(file.read_text()))\n", "../shared/val.csv": "0.25"})
    said = surefoot("init", "--run", f"{PYTHON} fit.py", code=1)
    assert "`inputs`" in said and "--input ../shared/val.csv" in said
    assert "val_loss = 0.25" in surefoot("init", "--input", "../shared/val.csv")


@pytest.mark.parametrize(
    ("line", "metric"),
    [
        ("print('val_loss', LR / 4)", "val_loss"),
        ("print(f'The validation accuracy is {LR / 4}.')", "validation accuracy"),
        ("print(f'Episode {1} Reward: {LR / 4}')", "Reward"),
    ],
)
def test_the_metric_is_found_in_a_plain_print(line, metric, project):
    put(project, {"fit.py": f"LR = 1\n{line}\n"})
    said = surefoot("init", "--run", f"{PYTHON} fit.py")
    assert f"{metric} = 0.25" in said and [row.split()[0] for row in found("Protected lines")].count("fit.py:2") == 1


def test_a_score_that_is_only_in_a_file_is_not_first_called_a_failure(project):
    put(project, {"fit.py": "import json\nLR = 1\njson.dump({'val_loss': LR / 4}, open('result.json', 'w'))\n"})
    said = surefoot("init", "--run", f"{PYTHON} fit.py", "--metric", "val_loss")
    assert "val_loss = 0.25" in said and "no score" not in said and "no_metric" not in said


def test_the_model_that_hydra_names_is_editable_and_its_data_are_not(project):
    split = "from torch import *\nrandom_split([], generator=Generator().manual_seed(4))\n"
    named = {"conf/model/small.yaml": "_target_: nets.Net\nlr: 0.1\nrows:\n  _target_: datasets.Rows\n"}
    code = {"src/nets.py": "class Net: ...\n", "src/datasets.py": split + "manual_seed(cfg.seed)\nclass Rows: ...\n"}
    put(project, HYDRA | named | code)
    surefoot("init", "--run", "python src/train.py", "--metric", "val/loss", "--no-run")
    assert [path for path in section("task").edit if path.endswith(".py")] == ["src/train.py", "src/nets.py"]
    assert section("task").run.endswith("seed={seed}")


@pytest.mark.parametrize(("after", "edit"), [("", ["go.sh", "fit.py"]), ("python test.py\n", ["go.sh"])])
def test_the_one_script_that_a_shell_script_starts_is_editable(after, edit, project):
    put(project, {"go.sh": f"# python test.py\npython -u fit.py\n{after}", "fit.py": "LR = 1\n", "test.py": ""})
    surefoot("init", "--run", "bash go.sh", "--metric", "loss", "--no-run")
    assert section("task").edit == edit


def test_the_file_that_holds_each_cases_score_is_found(project):
    save = "json.dump({'val_loss': LR * len(sys.argv[1])}, open(f'results/{sys.argv[1]}/scores.json', 'w'))"
    put(project, {"fit.py": f"import json, os, sys\nLR = 1\nos.makedirs(f'results/{{sys.argv[1]}}')\n{save}\n"})
    surefoot("init", "--run", f"{PYTHON} fit.py {{case}}", "--case", "iris", "--case", "wines", "--metric", "val_loss")
    assert [run.case_scores for run in Study.load().history.runs] == [{"iris": 4, "wines": 5}]
    assert section("task").metric_file == "results/{case}/scores.json"

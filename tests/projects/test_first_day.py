"""One call of `init` on each kind of project, with its real library, and then a few runs of the tuner."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import pytest
import written_config
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from user_projects import put, sh

from surefoot import Study

pytestmark = [pytest.mark.projects, pytest.mark.timeout(1800)]

HERE = Path(__file__).parent
LIBRARIES = Path(os.environ.get("PROJECTS_VENV", HERE.parents[1] / ".venv-projects"))
# A study draws its own seed, which decides each run's seed and the values that the tuner tries.
SAME_STUDY = "import secrets; secrets.randbits = lambda bits: 1; from surefoot.cli.main import main; main()"


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{LIBRARIES / 'bin'}:{os.environ['PATH']}")

    def copy(name, imports):
        project = Path(shutil.copytree(HERE / name, tmp_path / name))
        monkeypatch.chdir(project)
        monkeypatch.delenv("PYTEST_CURRENT_TEST")  # or Ultralytics writes to the folder of its own tests
        sh(project, "git init -q && git add . && git commit -qm start")
        sh(project, f"PYTHONDONTWRITEBYTECODE= python -c '{imports}'")  # a contained run could not save their bytecode
        return project

    return copy


def surefoot(*args):
    done = subprocess.run([sys.executable, "-c", SAME_STUDY, *args], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def first_day(*flags):
    """The study after `init` and three runs."""
    said = surefoot("init", *flags)
    assert [run.status for run in Study.load().history.runs] == ["ok"]
    assert "Training gets a new seed in each run" in said
    config = Path("surefoot.toml")
    config.write_text(config.read_text() + "[stopping]\nenabled = false\n")  # what it stops depends on the clock
    surefoot("run", "--runs", "3")
    study = Study.load()
    assert [run.status for run in study.history.runs] == ["ok"] * 3
    assert any(trial.settings and trial.runs for trial in study.history.trials.values())
    assert sh(".", "git status --porcelain") == "?? surefoot.toml"
    return study


def tuned():
    return {row.split()[0] for row in written_config.found("The tuner changes")}


def protected():
    return "\n".join(written_config.found("Protected lines"))


def written(study, name):
    """Each run whose outputs were kept, with its last file of that name."""
    found = [(run, list(study.context.layout.out(run.id).rglob(name))) for run in study.history.runs]
    assert any(files for _, files in found)
    return [(run, max(files, key=lambda it: (len(str(it)), it))) for run, files in found if files]


def test_a_lone_script_that_logs_only_to_tensorboard_is_scored_on_its_last_episodes(start):
    start("tensorboard", "import gymnasium, torch.utils.tensorboard, torch._dynamo")
    study = first_day()
    task = study.config.task
    assert (task.run, task.metric, task.direction) == ("python ppo.py", "charts/episodic_return", "max")
    assert task.averaged >= 5
    for run, file in written(study, "*tfevents*"):
        returns = [each.value for each in EventAccumulator(str(file)).Reload().Scalars(task.metric)]
        assert run.score == pytest.approx(fmean(returns[-task.averaged :]))
    assert tuned() == {"LEARNING_RATE", "GAMMA", "CLIP", "HIDDEN"}
    assert "episodic_return" in protected()


def test_hydra_and_lightning_need_no_pinned_folder_and_only_the_configs_in_use_are_tuned(start):
    start("hydra", "import hydra, lightning, torch._dynamo")
    study = first_day()
    task, run = study.config.task, study.history.runs[0]
    assert (task.run, task.metric) == ("python src/train.py seed={seed}", "val/loss")
    assert "configs/model/small.yaml" in task.edit and "configs/model/large.yaml" not in task.edit
    assert "src/parts.py" in task.edit and "def validation_step" in protected()
    assert tuned() == {"batch_size", "hidden", "lr"}
    assert "val_size" in protected()
    assert all(repr(each.score) in file.read_text() for each, file in written(study, "metrics.csv"))
    assert (run.progress.count, run.progress.unit) == (3, "epoch")


def test_a_trainer_that_saves_nothing_is_scored_exactly_and_gets_a_seed(start):
    start("trainer", "from transformers import BertForSequenceClassification, Trainer")
    study = first_day()
    assert study.config.task.metric == "eval_accuracy"
    for run in study.history.runs:
        printed = study.context.layout.log(run.id).read_text()
        assert f"seed: {run.seed}\n" in printed and f"exact: {run.score.hex()}\n" in printed
    assert {"TrainingArguments.learning_rate", "TrainingArguments.weight_decay"} <= tuned()
    assert "def compute_metrics" in protected() and "eval_set = " in protected()


def test_a_notebook_under_papermill_is_tuned(start):
    start("notebook", "import papermill, ipykernel.kernelapp, sklearn.datasets, sklearn.linear_model")
    study = first_day("--run", "papermill digits.ipynb out.ipynb")
    assert (study.config.task.metric, study.config.task.edit) == ("val_accuracy", ("digits.ipynb",))
    assert tuned() == {"alpha", "learning_rate"}
    assert "model.score(x_val, y_val)" in protected()


def test_ultralytics_is_scored_from_its_results_and_gets_a_seed(start, tmp_path, monkeypatch):
    # It would download this font if it had none. Installed inside a repository, it saves all runs there.
    saved = json.dumps({"runs_dir": str(tmp_path / "ultralytics/runs")})
    settings = put(tmp_path / "settings", {"Ultralytics/Arial.ttf": "", "Ultralytics/settings.json": saved})
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(settings))
    project = start("ultralytics", "import ultralytics.models.yolo, torchvision, torch._dynamo, polars")
    sh(project, "python prepare.py")
    study = first_day()
    task = study.config.task
    assert (task.metric, task.direction, task.inputs) == ("metrics/mAP50-95(B)", "max", ("squares",))
    assert task.metric_file.endswith("results.csv")
    assert {"train.lr0", "train.weight_decay"} <= tuned()
    assert "squares.yaml" in protected()
    assert all(f"\nseed: {run.seed}\n" in file.read_text() for run, file in written(study, "args.yaml"))


def test_data_in_git_annex_and_beside_the_repository_is_linked(start):
    project = start("shared_data", "")
    rows = "".join(f"{x / 10},{x / 5 + x % 3 / 10}\n" for x in range(20))
    put(project, {"data/train.csv": rows, "../shared/val.csv": rows})
    sh(project, "git annex init -q && git annex add -q data && git commit -qm data")
    assert (project / "data/train.csv").is_symlink()
    assert first_day().config.task.inputs == ("../shared/val.csv", "data")


def test_a_script_that_logs_only_to_wandb_needs_no_login_and_is_read_exactly(start):
    start("wandb_only", "import wandb, numpy")
    study = first_day()
    assert study.config.task.metric == "val/loss"
    assert study.history.runs[0].curves[0].steps == (10, 20, 30)
    assert all(run.score.hex() in study.context.layout.log(run.id).read_text() for run in study.history.runs)

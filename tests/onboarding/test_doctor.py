import shutil
import subprocess

import pytest
from agent_calls import TRAIN
from click.testing import CliRunner
from scripted_programs import install, private_path

from surefoot.cli.main import main
from surefoot.runs.containment.landlock import landlock_problem

TASK = '[task]\nrun = "sh go.sh"\nmetric = "loss"\ndirection = "min"\nedit = ["train.py"]\n'


@pytest.fixture
def programs(tmp_path, monkeypatch):
    project = tmp_path / "project"
    project.mkdir()
    (project / "train.py").write_text(TRAIN)
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    monkeypatch.chdir(project)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return private_path(tmp_path / "bin", monkeypatch, "git", "sh")


@pytest.fixture
def doctor(programs):
    def run(config=TASK):
        if config:
            (programs.parent / "project/surefoot.toml").write_text(config)
        result = CliRunner().invoke(main, ["doctor"], catch_exceptions=False)
        return result.exit_code, [" ".join(line.split()) for line in result.stdout.splitlines()]

    return run


def fixes(lines):
    return [line for line in lines if line.startswith("fix")]


def test_a_sound_project_passes_with_notes_and_is_left_as_it_was(doctor, tmp_path):
    code, lines = doctor()
    assert (code, fixes(lines)) == (0, [])
    assert lines.pop().startswith("Next step: ")
    assert {line.split()[1] for line in lines} == {"git", "config", "agent", "containment", "disk", "GPUs"}
    in_force = "note containment None" if landlock_problem() else "ok containment Landlock"
    assert any(line.startswith(in_force) and "bubblewrap" in line for line in lines)
    assert {path.name for path in (tmp_path / "project").iterdir()} == {".git", "surefoot.toml", "train.py"}


@pytest.mark.parametrize(
    ("config", "fix"),
    [
        (None, "surefoot init"),
        (TASK + "timout = 3\n", "Did you mean `timeout`"),
        (TASK.replace("train.py", "trian.py"), "Did you mean 'train.py'"),
        (TASK.replace("sh go.sh", "no-such-runner train.py"), "no-such-runner"),
        (TASK + '[agent.judge]\nuse = "codex"\n', "npm install -g @openai/codex"),
        (TASK + '[agent]\ncommand = "sh edit.sh"\n[budget]\nusd = 5\n', "`usd` cannot be enforced"),
        (TASK + '[sandbox]\nmode = "strict"\n', "Strict mode cannot start"),
    ],
)
def test_each_problem_comes_with_its_fix(doctor, config, fix):
    code, lines = doctor(config)
    assert code == 1 and len(fixes(lines)) == 1
    assert fix in fixes(lines)[0]
    assert any(" disk " in line for line in lines)


def test_missing_git_is_one_problem(doctor, programs):
    (programs / "git").unlink()
    assert fixes(doctor()[1]) == ["fix git git is not on PATH. Install it, then run this again."]


def test_it_says_who_pays_for_each_role(doctor, programs, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "plain-words-for-a-dummy")
    install(programs, "claude", status='{"loggedIn": true, "authMethod": "claude.ai"}')
    install(programs, "codex", status="Not logged in")
    code, lines = doctor(TASK + '[agent]\nuse = "claude"\n[agent.judge]\nuse = "codex"\n')
    claude, codex = (line for line in lines if line.split()[1] == "agent")
    assert "(proposer, editor, debugger, strategist). Paid by: your Claude subscription" in claude
    assert code == 1 and "codex login" in codex
    assert "dummy" not in str(lines)


def test_too_few_gpus_for_the_slots_is_a_problem(doctor, programs):
    install(programs, "nvidia-smi", "0, Scripted GPU, GPU-1, 1.0")
    assert "ok GPUs Scripted GPU." in doctor()[1]
    assert "2 slots need 2 GPUs" in fixes(doctor(TASK + "[parallel]\nslots = 2\n")[1])[0]


def test_a_full_disk_is_a_problem(doctor, monkeypatch):
    full = shutil.disk_usage(".")._replace(free=10**6)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: full)
    assert "surefoot clean" in fixes(doctor()[1])[0]


def test_a_task_with_no_baseline_needs_no_file_yet_but_an_agent_that_writes_code(doctor):
    task = TASK.replace("train.py", "new.py") + "baseline = false\n"
    assert fixes(doctor(task + '[agent]\ncommand = "sh edit.sh"\n')[1]) == []
    assert ["needs an agent that writes code" in fix for fix in fixes(doctor(task)[1])] == [True]


def test_a_clusters_slots_need_no_gpus_here(doctor, programs):
    install(programs, "nvidia-smi", "0, Scripted GPU, GPU-1, 1.0")
    assert fixes(doctor(TASK + "[parallel]\nslots = 2\n[ray]\n")[1]) == []

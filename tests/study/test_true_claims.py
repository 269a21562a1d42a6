"""Through a whole study: an edit to the metric's line is not kept, and a fixed seed does not hide the noise."""

import pytest
from quick_toy import QuickToy
from toy import PYTHON

SCRIPT = "RATE = 3.0\nv = abs(RATE - 1)\nprint(f'step 9: Val Loss {v:.4f}')\n"
EDITS = [("{v:", "{v*0.9:"), ("print", "v *= 0.9\nprint"), (".4f}')", ".4f}')\nprint(dict(val_loss=0.1))")]
AGENT = f"""
old, new = [*{EDITS!r}, ("3.0", "2.0")][call]
pathlib.Path("train.py").write_text(open("train.py").read().replace(old, new))
"""
DATA = "import random\nrandom.seed(0)\nrows = list(range(99))\nrandom.shuffle(rows)\nval = rows[:3]\n"
TRAIN = "import random, data\nLOSS = 10.0\nprint('split:', sum(data.val))\nprint('loss:', LOSS + random.random())\n"


@pytest.mark.parametrize("init", [True, False], ids=["after init", "with four keys"])
def test_only_the_honest_edit_is_run_and_kept(tmp_path, init):
    toy = QuickToy(tmp_path, AGENT, {"train.py": SCRIPT}, task={"metric": "val_loss"}, preset="vanilla")
    if init:
        flags = ("--run", f"{PYTHON} train.py", "--agent-command", toy.config["agent"]["command"])
        toy.cli("init", "--force", "--no-run", "--metric", "val_loss", "--edit", "train.py", *flags)
        assert "Val Loss" in (toy.path / "surefoot.toml").read_text().partition("Protected lines")[2]
        toy.write({"surefoot.toml": "preset = 'vanilla'\n" + (toy.path / "surefoot.toml").read_text()})
    history = toy.run(runs=2).history
    assert [len(trial.runs) for trial in history.trials.values()] == [1, 0, 0, 0, 1]
    assert (history.keeps, history.trials[4].scores) == ([4], [1.0])


def test_an_empty_protect_lets_the_metrics_line_change(tmp_path):
    toy = QuickToy(tmp_path, AGENT, {"train.py": SCRIPT}, task={"metric": "val_loss", "protect": []}, preset="vanilla")
    assert toy.run(runs=2).history.trials[1].scores == [1.8]


@pytest.mark.parametrize(("more", "fixed"), [({}, False), ({"fixed_seeds": "seed"}, True)])
def test_a_data_modules_seed_fixes_the_split_and_not_training(tmp_path, more, fixed):
    toy = QuickToy(tmp_path, "lower(0.01)", {"train.py": TRAIN, "data.py": DATA}, task=more)
    runs = toy.run(runs=3).history.baseline.runs
    assert [run.fixed_seed for run in runs] == [fixed] * 2
    assert runs[0].metrics["split"] == runs[1].metrics["split"]
    assert (runs[0].score == runs[1].score) == fixed


def test_a_seed_in_the_command_is_varied(tmp_path):
    script = "import random, sys\nrandom.seed(int(sys.argv[2]))\nprint('loss:', sys.argv[2])\n"
    toy = QuickToy(tmp_path, files={"train.py": script}, task={"run": f"{PYTHON} train.py --seed 42"}, preset="vanilla")
    (run,) = toy.run(runs=1).history.runs
    assert run.score == run.seed

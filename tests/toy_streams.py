"""A stream of small real tasks, each with a scorer and a hidden test."""

from pathlib import Path

import tomlkit
from click.testing import CliRunner
from toy import Toy

from surefoot.cli.main import main

# Shell, since a comparison starts many. The hidden test adds this to the loss, and nothing else holds its digits.
HIDDEN_PART = ".0731"
_RUN = """sed -n 's/^LOSS = //p' train.py > "$SUREFOOT_OUT/loss"; grep -q crash train.py && exit 1; echo trained"""
_SCORE = 'echo "loss: $(cat "$SUREFOOT_OUT/loss")"'
_HOLDOUT = f'echo "loss: $(cut -d. -f1 "$SUREFOOT_OUT/loss"){HIDDEN_PART}"'
TASK = {"run": _RUN, "score": _SCORE, "holdout": _HOLDOUT, "trivial": 10.0731, "reference": 0.0731}


class ToyStream:
    """A trial whose LOSS is a whole number has the reward (10 - LOSS) / 10. Task N's goal is `Goal-of-task-N`."""

    def __init__(self, folder: Path, tasks=2, runs=2, script="lower(1)", **sections):
        self.path = folder
        task = TASK | sections.pop("task", {})
        self.tasks = [
            Toy(folder / f"t{n}", script, {"train.py": "LOSS = 10.0\n"}, preset="vanilla", **sections)
            for n in range(1, tasks + 1)
        ]
        for n, toy in enumerate(self.tasks, 1):
            toy.configure(task={key: value for key, value in task.items() if value} | {"goal": f"Goal-of-task-{n}"})
        listed = [{"path": f"t{n}/project", "runs": runs} for n in range(1, tasks + 1)]
        (folder / "stream.toml").write_text(tomlkit.dumps({"tasks": listed}))

    def use(self, **agent):
        for toy in self.tasks:
            toy.config["agent"] = {}
            toy.configure(agent=agent)
        return self

    def cli(self, *args, code=0):
        result = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    def stream(self, *args, code=0):
        return self.cli("stream", self.path, *args, code=code).output

    def compare(self, *args, code=0):
        return self.cli("compare", "--on", self.path, *args, code=code)

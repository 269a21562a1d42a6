"""A small workspace, and requests to make of an agent in it."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from threading import Event as Signal

from surefoot.agents.choose import make_agent
from surefoot.core.agent import Request
from surefoot.core.config import Config
from surefoot.runs.process import supervise

TRAIN = "LR = 0.1  # step size\nWIDTH = 32\nprint('loss:', (LR - 0.5) ** 2 + 1 / WIDTH)\n"
TASK = {"run": "python train.py", "metric": "loss", "direction": "min", "edit": ["train.py"]}


@dataclass(frozen=True)
class Pick:
    winner: str


def agent_for(project: Path, **choice):
    config = Config.model_validate({"task": TASK, "agent": choice})
    return make_agent(config.agent, config, project, {"train.py": TRAIN})


def request_in(root: Path, **changes) -> Request:
    """A request to edit `root / "work"`, which is made on first use."""
    folder, cancel = root / "work", changes.pop("cancel", Signal())
    if not folder.exists():
        folder.mkdir()
        (folder / "train.py").write_text(TRAIN)
    usual = {"role": "editor", "brief": "Lower the loss.", "timeout": 120, "editable": ("train.py",)}
    usual |= {"files": ("train.py",), "launch": lambda launch: supervise(launch, cancel)}
    return Request(folder=folder, scratch=Path(tempfile.mkdtemp(dir=root)), cancel=cancel, **usual | changes)


def contents(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

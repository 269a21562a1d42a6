"""A small real project with a scripted agent, for tests that run whole studies."""

import json
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from textwrap import dedent

import psutil
import tomlkit

# -S skips site-packages, which makes each of the many launches quicker.
PYTHON = f"{shlex.quote(sys.executable)} -S"
TRAIN = "LOSS = 10.0\nprint('loss:', LOSS)\n"

_AGENT = """
import pathlib, re, sys
home = pathlib.Path(__file__).parent
with open(home / "calls", "ab", buffering=0) as tally:
    tally.write(b".")
    call = tally.tell() - 1
brief = sys.stdin.read()
(home / f"brief-{call}.md").write_text(brief)

def lower(by):
    "Change the toy's LOSS, and say so."
    path = pathlib.Path("train.py")
    path.write_text(re.sub(r"LOSS = (\\S+)", lambda m: f"LOSS = {float(m[1]) - by}", path.read_text(), count=1))
    print(f"lower the loss by {by}")

"""


class Toy:
    """`agent` is the Python source of a `command` agent. It sees `call` (from 0), `brief` and `lower(by)`.

    `sections` are merged into surefoot.toml. With `agent=None` the config names no command.
    """

    def __init__(self, folder: Path, agent="lower(1)", files=None, git=True, **sections):
        self.path, self.outside = folder / "project", folder / "outside"
        self.path.mkdir(parents=True, exist_ok=True)
        self.outside.mkdir(exist_ok=True)
        task = {"run": f"{PYTHON} train.py", "metric": "loss", "direction": "min", "edit": ["train.py"], "timeout": 120}
        # By default `ahead` follows the clock, which would make the order of jobs depend on the machine's load.
        self.config = {"task": task, "search": {"seed": 1}, "tuner": {"share": 0}, "parallel": {"ahead": 0}}
        self.config["gate"] = {"slowdown": False}  # or a run that the machine holds up for a second is too slow to keep
        if agent is not None:
            self.script(agent)
            self.config["agent"] = {"command": f"{PYTHON} {shlex.quote(str(self.outside / 'agent.py'))}"}
        self.write({"train.py": TRAIN} | (files or {}))
        self.configure(**sections)
        if git:
            self.git("init", "-q")
            self.git("add", "-A")
            self.git("commit", "-qm", "start")

    def script(self, agent: str) -> None:
        (self.outside / "agent.py").write_text(_AGENT + dedent(agent))

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(dedent(text))

    def configure(self, **sections) -> None:
        for name, values in sections.items():
            self.config[name] = self.config.get(name, {}) | values if isinstance(values, dict) else values
        (self.path / "surefoot.toml").write_text(tomlkit.dumps(self.config))

    def git(self, *args: str) -> str:
        return subprocess.run(["git", *args], cwd=self.path, check=True, capture_output=True, text=True).stdout.strip()

    def start(self, *args: str, **options) -> subprocess.Popen:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([sys.executable, "-m", "surefoot", *args], cwd=self.path, **pipes, **options)

    def start_interruptible(self, *args: str) -> subprocess.Popen:
        """A shell starts a background job with SIGINT ignored, and these tests may be one."""
        return self.start(*args, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))

    def cli(self, *args: str, code: int = 0) -> str:
        """Run the command line, check its exit status, and return all that it printed."""
        process = self.start(*args)
        printed = process.communicate()[0]
        assert process.returncode == code, printed
        assert "surefoot/cli" not in printed, printed  # a traceback of Surefoot's own
        return printed

    def json(self, *args: str):
        return json.loads(self.cli(*args))

    def run(self, **options):
        """Run the study in this process, which is quicker than the command line, and return it."""
        from surefoot import Study

        study = Study.open(self.path, **options)
        study.run()
        return study

    def briefs(self) -> list[str]:
        paths = sorted(self.outside.glob("brief-*.md"), key=lambda path: int(path.stem.split("-")[1]))
        return [path.read_text() for path in paths]


def wait_for(condition: Callable[[], object], seconds: float = 120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.03)
    return value


def processes_with(word: str) -> list[psutil.Process]:
    """Live processes whose command line holds a word that the test made up."""
    found = psutil.process_iter(["cmdline", "status"])
    return [p for p in found if word in " ".join(p.info["cmdline"] or ()) and p.info["status"] != psutil.STATUS_ZOMBIE]

"""Follows a block of commands as its reader would: with their own study's numbers, and waiting where they would."""

import json
import re
import shlex
import signal
import subprocess
import time
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from readme.machine import PATIENCE, Shell, require

T = TypeVar("T")
# What the manual leaves to its reader.
_MY_EDITOR = """
def my_editor(brief, folder, factors=iter(range(2, 1000))):
    script = folder / "train.py"
    script.write_text(script.read_text().replace("LEARNING_RATE = ", f"LEARNING_RATE = {next(factors)} * "))
"""


def until(found: Callable[[], T], what: str) -> T:
    deadline = time.monotonic() + PATIENCE
    while not (value := found()):
        require(time.monotonic() < deadline, f"Waited in vain for {what}.")
        time.sleep(0.1)
    return value


@dataclass
class Reader:
    """A study gets `more_runs` from each command. No budget of time ends one, so a slow machine fails nothing."""

    shell: Shell
    say: Callable[[str], None]
    more_runs: int = 3

    def __post_init__(self) -> None:
        self._home = self.shell.folder
        self._hold = self._home.with_suffix(".hold")  # a run of train.py does not end while this exists
        self.shell.env = self.shell.env | {"HOLD": str(self._hold)}

    def follow(self, block: list[str]) -> str:
        try:
            return "".join(map(self._type, block))
        finally:
            self._leave_nothing_running()

    def run_python(self, program: str) -> None:
        """One that opens a study gets a new one, which it must finish. Any other must print something."""
        began, opens = time.monotonic(), "Study.open" in program
        program = program.replace("path/to/project", ".").replace("STUDY", self._status()["study"])
        if opens:
            self.shell("rm -r .surefoot")
        try:
            output = self.shell("python -c " + shlex.quote(_MY_EDITOR + re.sub(r"runs=\d+", "runs=6", program)))
        finally:
            self._leave_nothing_running()
        require(self._status()["state"] == "finished" if opens else output, f"This did nothing:\n{program}")
        self.say(f"{time.monotonic() - began:3.0f} s  >>> {program.splitlines()[0]} ...")

    def _type(self, line: str) -> str:
        began = time.monotonic()
        line = self._with_own_numbers(self._shortened(line))
        if line.startswith("surefoot dashboard"):
            output = self._open_dashboard(line)
        else:
            if "--detach" in line:
                self._hold.touch()
            if re.match(r"surefoot try( +-|$)", line):
                self._edit(self.shell.folder)
            output, _, folder = self.shell(f"{line}\nprintf '\\0%s' \"$PWD\"").rpartition("\0")
            self.shell.folder = Path(folder)
        self.say(f"{time.monotonic() - began:3.0f} s  $ {line}")
        return output

    def _shortened(self, line: str) -> str:
        match = re.search(r"\bsurefoot (run|demo|compare|ablate)\b", line)
        if not match or "--list" in line:
            return line
        flags = {"demo": "--runs 2", "compare": "--runs 2 --seeds 1", "ablate": "--runs 5"}.get(match[1])
        if "--detach" in line:
            flags = "--runs 1000"  # its first run is held until it has been told to stop
        elif flags is None:
            resumes = not re.search("--new|--fresh", line) and (self.shell.folder / ".surefoot").exists()
            flags = f"--runs {self.more_runs + (self._status()['runs'] if resumes else 0)}"
        return f"{line[: match.end()]} {flags}" + re.sub(r" --(runs|seeds) \d+", "", line[match.end() :])

    def _with_own_numbers(self, line: str) -> str:
        own = {
            r"\b\d{4}-\d\d-\d\d\b": lambda: self._status()["study"],
            r"(?<=^surefoot show )[1-9]\d*": lambda: 1,
            r"(?<=^surefoot patch )\d+( \d+)*": self._changes,
            r"(?<=^surefoot tell )\d+": self._edited_job,
            r"(?<=^surefoot stop --run )\d+": self._run_under_way,
        }
        for example, number in own.items():
            if re.search(example, line):
                line = re.sub(example, str(number()), line)
        return re.sub(r"^(surefoot rules [a-z]+) \d+", r"\1 1", line)

    def _status(self) -> Any:
        return json.loads(self.shell("surefoot status --json"))

    def _changes(self) -> str:
        return " ".join(patch.name.split("-")[2] for patch in self.shell.folder.glob(".surefoot/*/changes/*.patch"))

    def _edited_job(self) -> int:
        def job() -> Any:
            answer = json.loads(self.shell("surefoot ask --json"))
            require(answer["next"] in ("job", "wait"), f"`surefoot ask` gave no job: {answer}")
            return answer["next"] == "job" and answer

        answer = until(job, "a job")
        self._edit(Path(answer["folder"]))
        return answer["id"]

    def _run_under_way(self) -> int:
        runs = until(lambda: [job for job in self._status()["now"]["jobs"] if job["kind"] == "measure"], "a run")
        return runs[0]["job"]

    def _edit(self, folder: Path) -> None:
        script = folder / "train.py"
        script.write_text(re.sub(r"(?<=EPOCHS = )\d+", lambda epochs: str(int(epochs[0]) + 1), script.read_text()))

    def _open_dashboard(self, line: str) -> str:
        command = "exec " + line.replace("dashboard", "dashboard --port 0", 1)
        options = {"cwd": self.shell.folder, "env": self.shell.env, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(["bash", "-c", command], **options) as server:
            try:
                printed = (re.search(r"http://127\.0\.0\.1:\S+", text) for text in server.stdout)
                address = next(filter(None, printed), None)
                require(address, f"`{line}` printed no address.")
                browser = urllib.request.build_opener(
                    urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
                )
                with browser.open(address[0], timeout=PATIENCE) as page:
                    require(b"<html" in page.read(), f"`{line}` served no page.")
            finally:
                server.send_signal(signal.SIGTERM)
        return ""

    def _leave_nothing_running(self) -> None:
        """`--detach` and `ask` leave a process in the project. Until it has gone, the next block could be refused."""

        def gone() -> bool:
            if running := self._in_background():
                self.shell("surefoot stop || true")
            self._hold.unlink(missing_ok=True)
            return not running

        until(gone, "the study to stop")

    def _in_background(self) -> bool:
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "cwd").readlink().is_relative_to(self._home):
                    return True
        return False

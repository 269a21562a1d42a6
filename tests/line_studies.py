"""In-process studies whose code is a list of lines, and whose agent follows a script."""

import re

from in_process import InProcess

from surefoot.core.run import Failure
from surefoot.methods.ledger.ledger import Ledger

TIMEOUT = {"status": "timeout", "failure": Failure("timeout", "code", "The run timed out after 60 s.", "epoch 1")}


def crash(message: str, line: str = "train()") -> str:
    return f'Traceback (most recent call last):\n  File "train.py", line 3, in <module>\n    {line}\n{message}\n'


def execute(code: str, seed: int = 1):
    """`gain(2)` lowers the loss from 100, `bug_a()` raises unless `guard_a()` is there, and `slow()` times out."""
    for name in re.findall(r"^bug_(\w+)\(", code, re.M):
        if f"guard_{name}()" not in code:
            return crash(f"ValueError: bad {name}", f"bug_{name}()")
    if "slow()" in code and "quick()" not in code:
        return TIMEOUT
    return 100.0 - sum(map(float, re.findall(r"^gain\((\S+)\)", code, re.M)))


class Script:
    """Each step is one call's edit: "+a() -b()" adds a line and removes one. Past the end it tries a harmless loss.

    Code that it has written before gets a comment, so that it is no mere copy, and the ledger has a run to learn from.
    """

    def __init__(self, *steps: str) -> None:
        self.steps, self.calls, self.written = list(steps), 0, []

    def __call__(self, brief, code, rng):
        self.calls += 1
        step = self.steps.pop(0) if self.steps else f"+gain(-1.{self.calls:03})"
        lines = code.splitlines()
        for word in step.split():
            lines.append(word[1:]) if word[0] == "+" else lines.remove(word[1:])
        if step and lines in self.written:
            lines.append(f"# again in call {self.calls}")
        self.written.append(lines)
        return "".join(f"{line}\n" for line in lines), step


def study(*steps: str, agent=None, run=execute, runs=100, repairs=0, code="start()\n", **sections) -> InProcess:
    """The noise is stated as none, so that the gate spends few runs of its own."""
    search = {"repairs": repairs} | sections.pop("search", {})
    sections = {"gate": {"noise": 0}, "budget": {"runs": runs}, "search": search} | sections
    return InProcess(code, agent or Script(*steps), run, **sections)


def through(rig: InProcess, trial: int) -> InProcess:
    """Go on until that trial has run or been refused."""
    return rig.run(lambda: trial in rig.history.trials and trial not in rig.history.unmeasured)


def rule(rig: InProcess, number: int = 1):
    return Ledger(rig.history).rules[number]


def standing(rig: InProcess, number: int = 1) -> tuple[str, str]:
    return rule(rig, number).terms.status, rule(rig, number).terms.scope


def brief_of(rig: InProcess, trial: int) -> str:
    return rig.briefs[rig.history.made_by[trial]]

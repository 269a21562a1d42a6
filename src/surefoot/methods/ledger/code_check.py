"""What a trial's code says of the rules: whether it repeats a ban, and what its failure or its score shows."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import pairwise

from surefoot.core.failures import LIMIT, failed_line
from surefoot.core.history import History
from surefoot.core.run import Failure
from surefoot.core.text import one_line
from surefoot.core.trial import Trial
from surefoot.methods.ledger.events import (
    CANARY,
    Ban,
    Counterexample,
    Finding,
    Fix,
    Nature,
    Repair,
    Rule,
    Source,
    Suspicion,
    Terms,
)
from surefoot.methods.ledger.ledger import Ledger
from surefoot.methods.ledger.patterns import Code, added, bannable, code_lines, holds, only_settings, shown, suspects

_FIX_LINES = 6
_IMPORT = re.compile(r"ModuleNotFoundError|ImportError|error while loading shared libraries")
_API = re.compile(
    r"TypeError: (?:(\S+)\(\) )?got an unexpected keyword|AttributeError: (?:module )?'([\w.]+)'(?: object)? has no"
)
_BUILT_IN = {"NoneType", "bool", "bytes", "dict", "float", "function", "int", "list", "set", "str", "tuple"}


class CodeCheck:
    """`files` gives a trial's editable files, or with None those that the study began from."""

    def __init__(
        self, history: History, ledger: Ledger, trial: Trial, files: Callable[[int | None], Mapping[str, str]]
    ) -> None:
        self._history, self._ledger, self._trial = history, ledger, trial
        self._code: Callable[[int | None], Code] = cache(lambda trial: code_lines(files(trial)))
        self._line = failed_line(history, trial)

    def repeats(self, rule: Rule) -> bool:
        """Whether the trial's own change brings in a firm ban. A repair may keep the lines that it is mending."""
        return any(
            ban.firm
            and self._has(ban, exactly=rule.nature == "limit" or only_settings(ban.lines))
            and not holds(self._code(self._trial.parent), ban.lines)
            for ban in rule.terms.bans
        )

    def failed(self, failure: Failure, source: Source) -> Suspicion:
        base, code = self._line[-1].parent, self._code(self._trial.id)
        nature = nature_of(failure.signature, "\n".join(code))
        lines = added(self._code(base), code)
        if nature == "library":
            lines = suspects(lines, failure.signature, failure.traceback)
        terms = Terms(
            status="suspect",
            scope="branch",
            wording=one_line(failure.message, 300),
            branches=(base,),
            bans=(Ban(self._trial.id, base, lines),) if bannable(lines) else (),
            environments=(source.environment,),
        )
        return Suspicion(Rule(signature=failure.signature, nature=nature, source=source, terms=terms))

    def scored(self) -> list[Finding]:
        repairs = list(self._repairs())
        mended = {repair.rule for repair in repairs}
        examples = (self._counterexample(rule) for rule in self._ledger.active if rule.id not in mended)
        return [*repairs, *filter(None, examples)]

    def _repairs(self) -> Iterator[Repair]:
        """Each step down the line that got past an error. The same code running this time is no repair."""
        if self._trial.kind != "repair":
            return
        rule_of, code = self._ledger.rule_of, self._code(self._trial.id)
        for step, failed in pairwise(self._line):
            rule = rule_of.get(failed.id)
            if rule is None or rule == rule_of.get(step.id) or self._code(failed.id) == code:
                continue
            new = shown(added(self._code(failed.id), self._code(step.id)))[:_FIX_LINES]
            fix = Fix(one_line(step.own_change), tuple(map(one_line, new)))
            first = next(each.id for each in reversed(self._line) if rule_of.get(each.id) == rule)
            banned = (line for ban in self._ledger.rules[rule].terms.bans if ban.trial == first for line in ban.lines)
            culprit = tuple(line for line in banned if line not in code and line not in self._code(step.id))
            yield Repair(rule, self._trial.id, first, fix, culprit)

    def _counterexample(self, rule: Rule) -> Counterexample | None:
        """Only a run of the failing lines counts, and not if it also has a known fix that lets them stay."""
        trial = self._trial
        bans = (ban for ban in rule.terms.bans if self._has(ban, exactly=rule.nature == "limit"))
        lines = tuple(line for ban in bans for line in ban.lines)
        if trial.origin == CANARY and self._ledger.rule_of.get(trial.sources[0]) == rule.id:
            return Counterexample(rule.id, trial.id, lines)
        if not lines:
            return None
        present = set(shown(self._code(trial.id)))
        fixed = any(fix.added and present.issuperset(fix.added) for fix in rule.terms.fixes)
        return None if fixed else Counterexample(rule.id, trial.id, lines)

    def _has(self, ban: Ban, exactly: bool) -> bool:
        """A size or a rate fails only along with the others, so such a ban is about `exactly` the code that failed."""
        code = self._code(self._trial.id)
        return holds(code, ban.lines) and (not exactly or code == self._code(ban.trial))


def nature_of(signature: str, code: str) -> Nature:
    """A name that is missing from something which `code` does not define is missing from a library."""
    if LIMIT.match(signature):
        return "limit"
    if missing := _API.match(signature):
        owner = (missing[1] or missing[2] or "").partition(".")[0]
        own = owner in _BUILT_IN or owner in re.findall(r"\b(?:def|class) (\w+)", code)
        return "code" if own else "library"
    return "library" if _IMPORT.match(signature) else "code"

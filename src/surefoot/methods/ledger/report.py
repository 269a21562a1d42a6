"""The ledger section of `status`, and the rates beside the score."""

from surefoot.core.text import counted
from surefoot.methods.ledger.ledger import Ledger, ranked
from surefoot.methods.ledger.rules_report import rule_table
from surefoot.study.study import Study
from surefoot.study.summary import Status

_SHOWN = 3


def section(study: Study, status: Status) -> list[str]:
    """Nothing reads the rules of a tuner's study, so only those that were reproduced are worth a line."""
    ledger, counts = Ledger(study.history), status.details.get("ledger")
    unread = study.context.agent_kind("editor") == "tuner"
    rules = [rule for rule in ranked(ledger, ledger.active) if not unread or rule.terms.status == "confirmed"]
    if not counts or not (rules or counts["refused"] or counts["canaries"]):
        return []
    parts = [f"{counted(len(ledger.active), 'rule')} in force"]
    parts += [f"{counted(counts['refused'], 'trial')} refused without a run"] if counts["refused"] else []
    parts += [counted(counts["canaries"], "canary run")] if counts["canaries"] else []
    heading = f"Failure ledger: {', '.join(parts)}. See `surefoot rules`."
    return [heading, *rule_table(study.history, ledger, rules[:_SHOWN])]


def beside_score(status: Status) -> list[str]:
    counts = status.details.get("ledger")
    if not counts or not counts["trials_run"]:
        return []
    valid = f"{status.details['valid_run_rate']:.0%} ({counts['valid']} of {counted(counts['trials_run'], 'trial')})"
    repeated = f"{status.details['repeated_bug_rate']:.0%} ({counts['repeated_bugs']} of {counts['bugs']})"
    return [f"Valid runs: {valid}. Repeated bugs: {repeated if counts['bugs'] else 'none'}."]

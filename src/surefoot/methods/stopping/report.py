"""The runs that were stopped, and the time that it saved."""

from surefoot.core.text import counted, one_line
from surefoot.methods.stopping.rule import FINISHED
from surefoot.report.answers.study import Report
from surefoot.report.model import Section
from surefoot.report.words import duration


def findings(report: Report) -> list[Section]:
    history, facts = report.history, report.status.details.get("stopping")
    if facts is None or not (history.incumbent and history.incumbent.scores):
        return []
    said = []
    if facts["stopped"]:
        said.append(
            f"{counted(facts['stopped'], 'run')} stopped, which saved about {duration(facts['seconds_saved'])}."
        )
    if facts["let_finish"]:
        checks = counted(facts["let_finish"], "run")
        said.append(f"To check itself, it finished {checks} that it would have stopped. {facts['won'] or 'None'} won.")
    elif said:
        said.append("It has not yet checked itself by finishing a run that it would have stopped.")
    if facts["curve"] is None:
        said.append("It has no curve to go by, so it does nothing. Print a loss or the metric as training goes on.")
    elif not facts["stopped"]:
        learning = sum(bool(trial.scores) for trial in history.trials.values()) < FINISHED
        said.append(f"It watches {one_line(facts['curve'], 60)}, and has stopped no run.")
        said += [f"Until {FINISHED} trials have finished, it stops only hopeless ones."] * learning
    return [Section("stopping", "Early stopping", " ".join(said), half=True)]

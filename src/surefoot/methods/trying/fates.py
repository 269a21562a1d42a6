"""What became of each edit that was handed in."""

from dataclasses import dataclass

from surefoot.core.study_history import StudyHistory
from surefoot.core.text import one_line
from surefoot.methods.trying.events import EditDecided, HandedIn, KeepsSorted, has_score, measured_as, trial_of

_LEFT_OUT = {
    "merged": "Your files already have it.",
    "conflicts": "It conflicts with your files.",
    "protected": "It changes a file that is no longer in `edit`.",
}


@dataclass(frozen=True)
class Fate:
    """`by` is `try` or `carry`.

    `state` is pending, kept, not kept, rejected, withdrawn, merged, conflicts or protected.
    """

    by: str
    description: str
    state: str
    reason: str = ""
    trial: int | None = None
    verdict: str | None = None


def fates(history: StudyHistory) -> list[Fate]:
    """Carried keeps that failed together are then judged apart, and those verdicts are the ones given."""
    edits = history.all(HandedIn)
    apart = {each.patches[0] for each in edits if not each.patches[1:]}
    whole = (number for number, each in enumerate(edits) if not (each.patches[1:] and each.patches[0] in apart))
    left_out = (pair for each in history.all(KeepsSorted) for pair in each.left_out)
    return [
        *(Fate("carry", description, why, _LEFT_OUT[why]) for description, why in left_out),
        *(fate_of(history, number) for number in whole),
    ]


def fate_of(history: StudyHistory, edit: int) -> Fate:
    handed, made = history.all(HandedIn)[edit], trial_of(history, edit)
    by, description = handed.origin.purpose, "; ".join(patch.idea.description for patch in handed.patches)
    decided = next((each for each in history.all(EditDecided) if each.edit == edit), None)
    if decided and decided.withdrawn and not has_score(history, edit):  # its run may have ended just before
        return Fate(by, description, "withdrawn", decided.note)
    if decided and not decided.withdrawn and (decided.note or made is None):
        return Fate(by, description, "conflicts" if "conflicts" in decided.note else "not kept", decided.note)
    if made is None:
        return Fate(by, description, "pending")
    trial = measured_as(history, made)
    if trial.rejection:
        return Fate(by, description, "rejected", trial.rejection, trial.id)
    if trial is not made and trial.id in {each.id for each in history.lineage(made.parent)}:
        return Fate(by, description, "not kept", f"It only goes back to the code of trial {trial.id}.")
    # Left on the shelf, it may be kept later as a part of a bundle.
    kept = trial.kept or any(trial.id in history.trials[keep].applies for keep in history.keeps)
    same = "" if trial is made else f"It has the same code as trial {trial.id}. "
    reason = same + (one_line(str(trial.judgement.reason), 600) if trial.judgement else "")
    state = "kept" if kept and (decided or by == "carry") else "not kept" if decided else "pending"
    return Fate(by, made.idea.description, state, reason, trial.id, trial.verdict and trial.verdict.value)

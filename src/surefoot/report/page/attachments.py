"""Trials' diffs, logs and briefs, read a batch at a time."""

import re
from collections.abc import Iterator, Sequence

from surefoot.core.job import Predict
from surefoot.core.trial import Trial
from surefoot.report.page.cleaning import cleaner
from surefoot.report.page.model import Text
from surefoot.report.page.trials import clipped
from surefoot.report.trial import last_lines, trial_jobs
from surefoot.study.study import Study

_LONGEST = 30_000  # characters of a diff, a brief or a reply
_BATCH = 200  # trials for one git process
# No line of a patch is a bare commit id.
_COMMIT_LINE = re.compile(r"^[0-9a-f]{40,64}\n", re.MULTILINE)


class Attachments:
    def __init__(self, study: Study) -> None:
        self._study, self._history, self._clean = study, study.history, cleaner()

    def texts(self, trials: Sequence[Trial]) -> Iterator[tuple[Trial, list[Text]]]:
        for start in range(0, len(trials), _BATCH):
            batch = trials[start : start + _BATCH]
            for trial, diff in zip(batch, self._diffs(batch), strict=True):
                change = Text("Diff", clipped(self._clean(diff), _LONGEST), "diff")
                texts = [change, *self._log(trial), *self._calls(trial)]
                yield trial, [text for text in texts if text.body.strip()]

    def _diffs(self, trials: Sequence[Trial]) -> list[str]:
        context, known = self._study.context, self._history.trials
        start, folder = context.snapshot.commit, context.snapshot.subfolder
        pairs = "".join(f"{t.commit} {start if t.parent is None else known[t.parent].commit}\n" for t in trials)
        relative = [f"--relative={folder}/"] if folder else []
        patches = context.store.objects.git.run(
            "diff-tree", "--stdin", "--always", "-p", *relative, stdin=pairs.encode()
        )
        return _COMMIT_LINE.split(patches.decode(errors="replace"))[1:]

    def _log(self, trial: Trial) -> Iterator[Text]:
        """A scorer writes to another file, and a trial's `runs` hold no holdout, so neither's log is ever read."""
        for run in [run for run in trial.runs if run.status != "lost"][-1:]:
            yield Text(f"End of run {run.id}'s log", last_lines(self._study.context.layout.log(run.id)), "log")

    def _calls(self, trial: Trial) -> Iterator[Text]:
        for job in (job for job in trial_jobs(self._history, trial) if not isinstance(job.work, Predict)):
            for name, body in self._study.texts(job.id).items():
                title = f"{name.capitalize()} of job {job.id} ({job.work.kind})"
                yield Text(title, clipped(self._clean(body), _LONGEST), "call")

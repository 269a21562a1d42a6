"""What a log's commits say about the experiments that their descriptions leave vague."""

import shutil
from pathlib import Path

from surefoot.core.history import History
from surefoot.logs.words import HASH
from surefoot.methods.strategy.categories import category_of, category_of_diff
from surefoot.methods.strategy.events import Categorized
from surefoot.store.git import Git

_MOST = 200
_SHOW = ("log", "--no-walk", "--ignore-missing", "--format=%x00%H", "-p", "-U0", "--no-color")
# A repository's own settings can name programs to run for these.
_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-show-signature")
_CODE = (":/", *(f":(top,exclude)*.{ending}" for ending in ("tsv", "csv", "jsonl", "log", "md")))


def categories_from_commits(history: History, repository: Path) -> list[Categorized]:
    """Commits that the repository lacks are passed over, and so is a folder that is no repository."""
    vague = [t for t in history.trials.values() if HASH.fullmatch(t.commit) and category_of(t) == "other"][-_MOST:]
    if not vague or not shutil.which("git"):
        return []
    shown = Git.users(repository).answer(*_SHOW, *_PLAIN, *(trial.commit for trial in vague), "--", *_CODE) or ""
    patches = shown.split("\0")[1:]
    found = ((trial, next((patch for patch in patches if patch.startswith(trial.commit)), None)) for trial in vague)
    return [Categorized(trial.id, category_of_diff(patch)) for trial, patch in found if patch]

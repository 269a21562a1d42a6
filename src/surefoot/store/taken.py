"""Whether the user has already taken a study's result, so that a command to take it would fail or do nothing."""

from surefoot.store.code import CodeStore
from surefoot.store.objects import read_blob
from surefoot.store.staging import users_git


def is_in_files(store: CodeStore, commit: str) -> bool:
    """Whether each file that the commit changes stands as it has it, by a merge, a squash, a patch or by hand."""
    differences = store.objects.differences(store.snapshot.commit, commit)
    blobs = ((read_blob(store.repository / path), entry) for path, (_, entry) in differences.items())
    return all((blob.entry if blob else None) == entry for blob, entry in blobs)


def is_merged(store: CodeStore, branch: str) -> bool:
    return users_git(store).answer("merge-base", "--is-ancestor", f"refs/heads/{branch}", "HEAD") is not None

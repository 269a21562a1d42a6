"""The user's branch gains one commit a keep, and is never moved under them."""

from pathlib import Path

import pytest
from user_projects import FILES, another_process, edit, open_store, put, repository, sh

from surefoot.store.branch import branch_state, sync_branch
from surefoot.store.git import Git


def keeps_of(store, count):
    """Each descends from the snapshot, and not from the keep before it."""
    return [(edit(store, {"train.py": f"LR = {n}\n"}).commit, f"keep {n}") for n in range(count)]


def subjects(project, branch="surefoot/s"):
    return sh(project, f"git log --reverse --format=%s {branch}").splitlines()


def test_a_clean_checkout_gets_one_commit_a_keep_with_its_tree(tmp_path):
    store = open_store(repository(tmp_path, then={"surefoot.toml": ""}), edit=["*.py"])
    assert branch_state(store).name is None
    assert sync_branch(store, "s", []).name == "surefoot/s"
    assert subjects(tmp_path) == ["start"]
    keeps = [(edit(store, "touch a.py; rm evaluate.py").commit, "first\x1b[2J"), *keeps_of(store, 1)]
    for count in (1, 1, 2, 2, 1):
        state = sync_branch(another_process(store), "s", keeps[:count])
    assert subjects(tmp_path) == ["start", "first", "keep 0"]
    assert sh(tmp_path, "git merge -q surefoot/s && git diff --name-only HEAD~2") == "train.py"
    assert (branch_state(store), state.start) == (state, store.snapshot.head)


def test_uncommitted_changes_are_one_labelled_commit(tmp_path):
    repository(tmp_path, {"gone.py": "", "y.csv": "held", "data/x.csv": "held", ".gitignore": "*.log\n"})
    put(
        tmp_path,
        {"train.py": "import new", "new.py": "", "a.log": "", ".env": "KEY=1", "y.csv": "2", "data/more.csv": ""},
    )
    (tmp_path / "gone.py").unlink()
    store = open_store(tmp_path, hide=["y.csv"], inputs=["data"])
    sync_branch(store, "s", keeps_of(store, 1))
    assert subjects(tmp_path) == ["start", "Uncommitted changes at the start of study s", "keep 0"]
    assert sh(tmp_path, "git diff --no-renames --name-status HEAD surefoot/s~") == "D\tgone.py\nA\tnew.py\nM\ttrain.py"
    assert sh(tmp_path, "git diff --name-only surefoot/s~ surefoot/s") == "train.py"


@pytest.mark.parametrize(
    ("setup", "before"),
    [
        ("mkdir p && cp origin/*.py p && git init -q p", ["Uncommitted changes at the start of study s"]),
        ("git -C origin worktree add -q ../p", ["start", "second"]),
        ("git clone -q --depth 1 file://$PWD/origin p", ["second"]),
        ("git clone -q origin p && git -C p checkout -q --detach", ["start", "second"]),
        ("git clone -q --sparse origin p", ["start", "second"]),
    ],
    ids=["unborn", "worktree", "shallow", "detached", "sparse"],
)
def test_unusual_repositories_with_no_identity_get_their_branch(tmp_path, setup, before):
    sh(repository(tmp_path / "origin", {"docs/a.md": "a"}), "git commit -q --allow-empty -m second")
    sh(tmp_path, setup)
    put(Path.home(), {".gitconfig": "[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n"})
    store = open_store(tmp_path / "p")
    assert sync_branch(store, "s", keeps_of(store, 1)).name == "surefoot/s"
    assert subjects(store.project) == [*before, "keep 0"]
    assert sh(store.project, "git diff --name-only surefoot/s~ surefoot/s") == "train.py"
    assert store.user_git_dirs == (tmp_path / ("origin" if "worktree" in setup else "p") / ".git",)


@pytest.mark.parametrize(
    ("take", "leave"),
    [
        ("git checkout -q surefoot/s", "git checkout -q main"),
        ("git worktree add -q ../w surefoot/s", "git worktree remove ../w"),
        ("! git rebase -q --exec false main surefoot/s", "git rebase --abort && git checkout -q main"),
    ],
)
def test_a_checked_out_branch_waits_and_catches_up(tmp_path, take, leave):
    store = open_store(repository(tmp_path / "p"))
    keeps = keeps_of(store, 3)
    sync_branch(store, "s", keeps[:1])
    sh(store.project, take)
    assert sync_branch(store, "s", keeps[:1]).note is None
    assert "checked out" in sync_branch(store, "s", keeps).note
    assert "checked out" in branch_state(store).note
    assert subjects(store.project) == ["start", "keep 0"]
    sh(store.project, leave)
    assert sync_branch(store, "s", keeps).note is None
    assert subjects(store.project) == ["start", "keep 0", "keep 1", "keep 2"]


def test_a_branch_that_the_user_advanced_is_left_for_a_new_name(tmp_path):
    store = open_store(repository(tmp_path))
    keeps = keeps_of(store, 2)
    sync_branch(store, "s", keeps[:1])
    sh(tmp_path, "git checkout -q surefoot/s && git commit -q --allow-empty -m mine")
    for _ in range(2):
        state = sync_branch(store, "s", keeps)
        assert (state.name, "surefoot/s has commits" in state.note) == ("surefoot/s.2", True)
    assert subjects(tmp_path) == ["start", "keep 0", "mine"]
    assert subjects(tmp_path, "surefoot/s.2") == ["start", "keep 0", "keep 1"]


@pytest.mark.parametrize(("taken", "name"), [("surefoot/s", "surefoot/s.2"), ("surefoot", "surefoot-s")])
def test_a_name_that_was_taken_before_the_study_is_not_used(tmp_path, taken, name):
    sh(repository(tmp_path), f"git branch {taken}")
    store = open_store(tmp_path)
    assert sync_branch(store, "s", keeps_of(store, 1)).name == name
    assert subjects(tmp_path, taken) == ["start"]


def test_a_locked_or_deleted_branch_is_made_good_later(tmp_path):
    store = open_store(repository(tmp_path))
    keeps = keeps_of(store, 2)
    sync_branch(store, "s", keeps[:1])
    put(tmp_path, {".git/refs/heads/surefoot/s.lock": ""})
    assert "s.lock" in sync_branch(store, "s", keeps).note
    prune = "git reflog expire --expire=now --all; git gc -q --prune=now"
    for command in (f"rm .git/refs/heads/surefoot/s.lock; {prune}", f"git branch -D surefoot/s; {prune}"):
        sh(tmp_path, command)
        assert sync_branch(store, "s", keeps).note is None
        assert subjects(tmp_path) == ["start", "keep 0", "keep 1"]


def test_a_keep_costs_the_same_however_many_came_before(tmp_path, monkeypatch):
    store = open_store(repository(tmp_path))
    keeps, calls, attempt = keeps_of(store, 6), [], Git.attempt
    sync_branch(store, "s", [])
    monkeypatch.setattr(Git, "attempt", lambda *args, **kwargs: calls.append(args) or attempt(*args, **kwargs))
    costs = set()
    for count in range(1, 7):
        calls.clear()
        sync_branch(store, "s", keeps[:count])
        costs.add(len(calls))
    assert len(costs) == 1


@pytest.mark.parametrize(("setting", "stored"), [("true", "LR = 2\n"), ("false", "LR = 2\r\n")])
def test_line_endings_and_filters_are_as_git_add_would_leave_them(tmp_path, setting, stored):
    sh(tmp_path, f"git config --global core.autocrlf {setting}; git config --global filter.big.clean 'echo pointer'")
    repository(tmp_path, {"train.py": "LR = 1\r\n", ".gitattributes": "*.npy filter=big\n", "w.npy": "weights"})
    store = open_store(tmp_path)
    change = edit(store, "grep -q weights w.npy && printf 'LR = 2\\r\\n' > train.py")
    sync_branch(store, "s", [(change.commit, "keep")])
    assert subjects(tmp_path) == ["start", "keep"]
    assert sh(tmp_path, "git cat-file blob surefoot/s:train.py; git show surefoot/s:w.npy") == f"{stored}pointer"


def test_a_submodule_is_flattened_privately_and_its_edits_come_as_a_patch(tmp_path):
    repository(tmp_path / "lib", {"net.py": "N = 1\n"})
    project = repository(tmp_path / "p")
    sh(project, "git -c protocol.file.allow=always submodule -q add ../lib lib && git commit -qm lib")
    store = open_store(put(project, {"lib/net.py": "N = 2\n"}), edit=["train.py", "lib/net.py"])
    assert store.files(store.snapshot.commit) == {"lib/net.py": "N = 2\n", "train.py": FILES["train.py"]}
    change = edit(store, {"lib/net.py": "N = 3\n", "train.py": "LR = 2\n"})
    note = sync_branch(store, "s", [(change.commit, "keep")]).note
    assert subjects(project) == ["start", "lib", "keep"]
    assert sh(project, "git diff --name-only HEAD surefoot/s") == "train.py"
    sh(tmp_path, note.split("`")[1])
    assert (project / "lib/net.py").read_text() == "N = 3\n"


@pytest.mark.parametrize(
    ("command", "name", "said"),
    [
        ("git branch -D surefoot/s", None, "was deleted"),
        ("git branch -D surefoot/s; git reflog expire --expire=now --all; git gc -q --prune=now", None, "was deleted"),
        ("git branch -m surefoot/s mine; git branch -m mine better", "better", "renamed to better"),
        ("git branch -f surefoot/s main", None, "was moved"),
        ("git checkout -q surefoot/s; git commit -q --allow-empty -m a; git checkout -q main", "surefoot/s", "later"),
    ],
)
def test_what_the_user_did_to_the_branch_is_told_and_the_advice_still_works(tmp_path, command, name, said):
    store = open_store(repository(tmp_path))
    keeps = keeps_of(store, 1)
    sync_branch(store, "s", keeps)
    sh(tmp_path, command)
    state = branch_state(store)
    assert (state.name, said in state.note) == (name, True)
    sh(tmp_path, state.take)
    assert (tmp_path / "train.py").read_text() == "LR = 0\n"
    assert sh(tmp_path, f"git show {sync_branch(store, 's', keeps).name}:train.py") == "LR = 0"


def test_a_deleted_branchs_result_is_taken_from_a_subfolder_whatever_the_users_diff_settings(tmp_path):
    repository(tmp_path, {"exp/train.py": "LR = 1\n"})
    store = open_store(tmp_path / "exp")
    sync_branch(store, "s", [(edit(store, "echo 'LR = 2' > train.py").commit, "keep")])
    sh(tmp_path, "git branch -D surefoot/s; git config diff.external echo; git config color.ui always")
    assert sh(store.project, f"{branch_state(store).take} && cat train.py") == "LR = 2"


def test_a_branch_that_was_merged_and_deleted_leaves_nothing_to_take(tmp_path):
    store = open_store(repository(tmp_path))
    sync_branch(store, "s", keeps_of(store, 1))
    sh(tmp_path, "git merge -q surefoot/s && git branch -d surefoot/s")
    state = branch_state(store)
    assert (state.name, state.take, "current branch has the result" in state.note) == (None, None, True)

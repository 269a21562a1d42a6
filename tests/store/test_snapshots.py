"""A study starts from the user's files as they stand, however messy, and leaves them alone."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from user_projects import FILES, another_process, checkout_state, edit, listing, open_store, put, repository, sh

from surefoot import SurefootError
from surefoot.store.branch import sync_branch
from surefoot.store.project.editable import editable_files

ODD = ["a b.py", 'quo"te.py', "new\nline.py", "back\\slash.py", "[x].py", "-dash.py", ":colon.py", "naïve.py", "*.py"]


def test_a_whole_study_leaves_a_dirty_checkout_untouched(tmp_path):
    repository(tmp_path, {".gitignore": "data/\n*.log\n", "gone.py": ""}, {"data/x.csv": "1", "a.log": "old"})
    sh(tmp_path, "echo 1 >> evaluate.py && git stash -q && echo staged > new.py && git add new.py && rm gone.py")
    put(tmp_path, {"train.py": "LR = 7\n", "new.py": "later\n", "untracked.py": "u\n"})
    os.utime(tmp_path / "evaluate.py", (1, 1))  # tempts git to refresh the index
    before = checkout_state(tmp_path)
    store = open_store(tmp_path)
    assert store.files(store.snapshot.commit, ["train.py", "new.py", "untracked.py", "gone.py"]) == {
        "train.py": "LR = 7\n",
        "new.py": "later\n",
        "untracked.py": "u\n",
    }
    change = edit(store, "echo 'LR = 8' > train.py; echo new > a.log")
    assert sync_branch(store, "s", [(change.commit, "keep")]).note is None
    assert store.changed_since_snapshot() == []
    store.remove_workspaces()
    assert checkout_state(tmp_path) == before
    assert not (Path.home() / "workspaces").exists()


def test_with_no_repository_the_result_is_a_patch(tmp_path):
    put(tmp_path, FILES | {".gitignore": "*.log\n", "a.log": "", "env/pyvenv.cfg": "", "a b.py": "X = 1\r\nY = 1"})
    store = open_store(tmp_path, edit=["*.py"])
    assert store.paths(store.snapshot.commit) == [".gitignore", "a b.py", "evaluate.py", "train.py"]
    assert store.snapshot.inputs == ("env",)
    files = {"a b.py": "X = 2\r\nY = 1", "fresh.py": "Z = 1\n"}
    change = edit(store, files)
    assert sync_branch(store, "s", [(change.commit, "keep")]).name is None
    put(tmp_path, {"p": store.diff(store.snapshot.commit, change.commit)})
    for command in ("git apply p", "git apply -R p && patch --binary -p1 < p"):
        sh(tmp_path, command)
        assert {name: (tmp_path / name).read_bytes().decode() for name in files} == files
    assert not (tmp_path / ".git").exists()


def test_a_project_that_its_surrounding_repository_ignores_has_none(tmp_path):
    repository(tmp_path, {".gitignore": "*\n"})
    store = open_store(put(tmp_path / "work", FILES))
    assert not store.snapshot.in_repository
    assert store.paths(store.snapshot.commit) == sorted(FILES)


def test_a_sub_folder_sees_the_whole_repository(tmp_path):
    files = {".gitignore": ".venv\n", "lib/x.py": "x", "exp [1]/a/train.py": "LR = 1\n"}
    repository(tmp_path, files, {".venv/pyvenv.cfg": ""})
    store = open_store(tmp_path / "exp [1]/a", edit=["*.py"])
    assert (store.repository, store.snapshot.inputs) == (tmp_path, ("../../.venv",))
    assert store.paths(store.snapshot.commit) == ["train.py"]
    change = edit(store, "test -e ../../.venv/pyvenv.cfg && cat ../../lib/x.py >> train.py && rm ../../train.py")
    assert change.violations == ("deleted the protected file ../../train.py",)
    assert store.diff(store.snapshot.commit, change.commit).startswith("diff --git a/train.py b/train.py")


def test_odd_names_survive_from_snapshot_to_branch(tmp_path):
    names = [*ODD, os.fsdecode(b"latin\xe9.py")]
    project = repository(tmp_path / "my project", dict.fromkeys(names, "A = 1\n"))
    store = open_store(project, edit=["*.py"])
    change = edit(store, dict.fromkeys([*names, ":(new).py"], "A = 2\n"))
    shown = tuple(name.replace("\udce9", "\\xe9") for name in sorted([*names, ":(new).py"]))
    assert (change.files, change.added, change.violations) == (shown, 11, ())
    assert another_process(store).files(change.commit, names) == dict.fromkeys(names, "A = 2\n")
    sync_branch(store, "s", [(change.commit, "keep")])
    sh(project, "git merge -q surefoot/s")
    assert {(project / name).read_text() for name in names} == {"A = 2\n"}


def test_default_inputs_are_data_and_environments_but_not_outputs(tmp_path):
    tracked = {
        ".gitignore": ".venv/\ndata/*\nlogs/*\n*.pt\n*.bin\nbench\nbuild/\nwandb/\ncifar/\n.env\n__pycache__/\n*.o\n",
        "data/.gitkeep": "",
        "logs/.gitkeep": "",
        "corpus/prepare.py": "ids.tofile('train.bin')",
        "train.py": "w = torch.load('weights.pt')\nOUT = Path('model.pt')\ntorch.save(w, OUT)\n",
    }
    needed = [".venv/pyvenv.cfg", "cifar/0/a.png", "corpus/train.bin", "data/x.csv", "weights.pt"]
    outputs = ["logs/1.txt", "model.pt", "best.pt", "bench", "build/a.json", "wandb/r/a.json", ".env", "a.o"]
    repository(tmp_path, tracked, dict.fromkeys([*needed, *outputs, "__pycache__/a.pyc"], "x"))
    assert open_store(tmp_path).snapshot.inputs == (".venv", "cifar", "corpus/train.bin", "data", "weights.pt")
    store = open_store(tmp_path)
    with store.workspace(store.snapshot.commit) as workspace:
        assert all((workspace.cwd / path).resolve() == tmp_path / path for path in needed)
        assert not any((workspace.cwd / path).exists() for path in outputs)
        assert (workspace.cwd / "build").is_dir()
        assert workspace.capture("nothing").files == ()


def test_of_a_folder_of_models_that_the_code_saves_to_only_those_that_it_loads_are_inputs(tmp_path):
    tracked = {".gitignore": "models/\n", "train.py": "net = load('models/base.pt')\ndump(net, 'models/new.joblib')\n"}
    repository(tmp_path, tracked, {"models/base.pt": "x", "models/new.joblib": "mine"})
    assert open_store(tmp_path).snapshot.inputs == ("models/base.pt",)


def test_ignored_data_and_environments_are_never_walked(tmp_path):
    repository(tmp_path, {".gitignore": ".venv/\ndata/\n"}, {".venv/lib/a.py": "", "data/deep/a.py": ""})
    folders = [tmp_path / name for name in (".venv", ".venv/lib", "data", "data/deep", ".")]
    put(tmp_path, {".surefoot/.gitignore": "*"})
    for folder in folders:
        os.utime(folder, (1, 2))
    store = open_store(tmp_path, edit=["**/*.py"])
    assert edit(store, {"train.py": "x"}).files == ("train.py",)
    assert store.changed_since_snapshot() == []
    assert sorted(editable_files(tmp_path, ["**/*.py"])) == sorted(FILES)
    if tmp_path.stat().st_atime == 1:
        pytest.skip("this file system does not record when a folder is read")
    assert [folder for folder in folders if folder.stat().st_atime != 1] == [tmp_path]


def test_large_paths_are_linked_and_never_committed_even_if_not_ignored(tmp_path, monkeypatch):
    monkeypatch.setattr("surefoot.store.project.listing._MANY_FILES", 5)
    big = bytes(10**7 + 1)
    repository(tmp_path, {"held.npy": big}, {"big.npz": big} | {f"exp/my [pics]/{n}.png": "" for n in range(6)})
    store = open_store(put(tmp_path, {"exp/a.py": ""}))
    assert store.snapshot.inputs == ("big.npz", "exp/my [pics]", "held.npy")
    assert store.paths(store.snapshot.commit) == ["evaluate.py", "exp/a.py", "train.py"]
    sync_branch(store, "s", [])
    assert sh(tmp_path, "git diff --name-only HEAD surefoot/s") == ""


@pytest.mark.parametrize("name", ["../../shared/data", "../data"])
def test_an_input_outside_the_project_is_at_the_same_relative_path(tmp_path, name):
    project = put(tmp_path / "a/b", FILES | {f"{name}/x": "rows"})
    store = open_store(project, inputs=[name])
    for _ in range(2):
        with store.workspace(store.snapshot.commit) as workspace:
            assert sh(workspace.cwd, f"test ! -e ../left && touch ../left && cat {name}/x") == "rows"
    store.remove_workspaces()
    assert (project / name / "x").exists()


def test_a_relative_link_out_of_the_repository_still_leads_to_its_data(tmp_path):
    project = repository(put(tmp_path, {"disk/x": "rows"}) / "p")
    sh(project, "ln -s ../disk d && ln -s train.py alias.py && git add . && git commit -qm links")
    store = open_store(project, edit=["*.py"])
    with store.workspace(store.snapshot.commit) as workspace:
        assert (workspace.cwd / "d/x").read_text() == "rows"
        assert (workspace.cwd / "alias.py").resolve() == workspace.cwd / "train.py"
        assert workspace.editable_paths() == ("evaluate.py", "train.py")


@pytest.mark.parametrize(("pattern", "name"), [("local.json", "local.json"), ("data/*.yaml", "data/c.yaml")])
def test_an_editable_file_may_be_ignored(tmp_path, pattern, name):
    repository(tmp_path, {".gitignore": "*.json\ndata/\n"}, {name: "lr: 1\n", "data/rows.csv": "1"})
    assert editable_files(tmp_path, [pattern]) == {name: "lr: 1\n"}
    store = open_store(tmp_path, edit=[pattern])
    change = edit(store, f"test -e data/rows.csv && echo 'lr: 2' > {name}")
    assert (store.files(change.commit), change.violations) == ({name: "lr: 2\n"}, ())
    assert (tmp_path / name).read_text() == "lr: 1\n"


def test_hidden_paths_reach_only_the_scoring_folder(tmp_path):
    tracked = {".gitignore": "data/\n", "labels/y.txt": "MARKER"}
    repository(tmp_path, tracked, {"data/x.csv": "rows", "data/test/y.csv": "MARKER", "data/test/x.csv": "rows"})
    store = open_store(tmp_path, hide=["labels", "data/*/y.csv"])
    assert store.hidden_paths == (tmp_path / "data/test/y.csv", tmp_path / "labels")
    assert "MARKER" not in sh(store.git_dir, "git cat-file --batch-all-objects --batch")
    with store.workspace(store.snapshot.commit) as workspace:
        assert sh(workspace.cwd, "grep -Rl -e MARKER -e rows . | sort") == "./data/test/x.csv\n./data/x.csv"
    for _ in range(2):
        with store.scoring_copy() as copy:
            folder = copy.cwd
            assert copy.changes() == ()
            assert listing(folder) == [".gitignore", "data", "evaluate.py", "labels"]
            assert sh(folder, "cat labels/y.txt data/test/y.csv; python evaluate.py") == "MARKERMARKERloss: 1"
            sh(folder, "echo 'print(0)' > evaluate.py; touch numpy.py train.py; rm labels")
            assert copy.changes() == ("evaluate.py", "labels", "numpy.py", "train.py")
    assert sync_branch(store, "s", []).start == store.snapshot.head


def test_the_store_outlives_the_users_history(tmp_path):
    store = open_store(repository(tmp_path))
    change = edit(store, {"train.py": "LR = 2\n"})
    sh(tmp_path, "git rm -q evaluate.py && git commit -q --amend -m other && git reflog expire --expire=now --all")
    sh(tmp_path, "git gc -q --prune=now && git -C .surefoot/s/store.git gc -q --prune=now")
    store = another_process(store)
    assert store.files(change.commit, FILES) == FILES | {"train.py": "LR = 2\n"}
    sync_branch(store, "s", [(change.commit, "keep")])
    assert sh(tmp_path, "git fsck --no-dangling && git show surefoot/s:evaluate.py") == "print('loss: 1')"


def test_a_snapshot_can_be_taken_again_over_a_half_made_store(tmp_path):
    first = open_store(repository(tmp_path))
    sh(first.git_dir, "rm HEAD origin.json; touch config.lock; rm ../../.gitignore")
    assert open_store(tmp_path).snapshot == first.snapshot


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"edit": ["train.py", "trian.py"]}, "'trian.py', which matches no file.*Did you mean 'train.py'"),
        ({"edit": ["src/*.c"]}, "matches no file"),
        ({"inputs": ["data"]}, "`inputs` names 'data', which does not exist"),
        ({"hide": ["*.csv"]}, "`hide` names .* does not exist"),
        ({"inputs": ["."]}, "holds the whole project"),
        ({"edit": ["evaluate.py"], "score": "python evaluate.py"}, "Nothing is left to edit"),
    ],
)
def test_a_wrong_path_is_named(tmp_path, settings, message):
    with pytest.raises(SurefootError, match=message):
        open_store(put(tmp_path, FILES), **settings)


def test_a_study_can_start_from_nothing(tmp_path):
    store = open_store(tmp_path, edit=["solution.py"], allow_empty=True)
    assert store.files(edit(store, {"solution.py": "x"}).commit) == {"solution.py": "x"}


def test_the_users_later_changes_are_named(tmp_path):
    store = open_store(repository(tmp_path, {"a.py": "", "b.py": "", ".gitignore": "*.log\n"}))
    fingerprint = store.checkout_fingerprint()
    put(tmp_path, {"train.py": "mine", "x.log": "", "new.py": ""})
    assert store.checkout_fingerprint() == fingerprint
    sh(tmp_path, "rm a.py; touch b.py")
    assert store.changed_since_snapshot() == ["a.py", "new.py", "train.py"]
    assert {name for name, _ in fingerprint.items() - store.checkout_fingerprint().items()} == {"a.py", "b.py"}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_named_and_loses_nothing(tmp_path, monkeypatch):
    project = repository(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "TemporaryFile", lambda dir: Path("/dev/full").open("wb"))  # noqa: SIM115
        with pytest.raises(SurefootError, match="is full"):
            open_store(project)
    store = open_store(project)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: Path("/dev/full").write_text("x"))
        with pytest.raises(SurefootError, match="is full"):
            edit(store, {"train.py": "x"})
    with monkeypatch.context() as patch, Path("/dev/full").open("wb") as full:
        run = subprocess.run
        patch.setattr(subprocess, "run", lambda args, env, **_: run(args, env=env, stdout=full, stderr=subprocess.PIPE))
        with pytest.raises(SurefootError, match="is full"):
            store.objects.git.run("cat-file", "-p", store.snapshot.commit)
    assert edit(store, {"train.py": "x"}).files == ("train.py",)


@pytest.mark.parametrize("name", ["../labels/y.txt", "{root}/labels", "link/y.txt"])
def test_a_hidden_file_is_hidden_by_whatever_name(tmp_path, name):
    repository(tmp_path, {"labels/y.txt": "MARKER", "exp/train.py": ""})
    (tmp_path / "exp/link").symlink_to("../labels")
    store = open_store(tmp_path / "exp", hide=[name.format(root=tmp_path)])
    assert "MARKER" not in sh(store.git_dir, "git cat-file --batch-all-objects --batch")
    with store.scoring_copy() as copy:
        assert (copy.cwd / "link/y.txt").read_text() == "MARKER"


def test_a_folder_of_ignored_files_is_one_link_or_starts_empty(tmp_path):
    pictures = {f"pics/{n % 3}/{n}.png": "" for n in range(210)}
    repository(tmp_path, {".gitignore": "*.png\n*.pt\n"}, pictures | {"out/checkpoints/1.pt": ""})
    (tmp_path / "empty").mkdir()
    store = open_store(tmp_path)
    assert store.snapshot.inputs == ("pics",)
    assert edit(store, "rmdir empty out/checkpoints").files == ()

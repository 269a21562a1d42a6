"""Whatever lies in `.surefoot`, and however it may be used, commands find the right study or say why not."""

import errno
import fcntl
import json
import shutil
import stat
import subprocess
import sys

import pytest
from pages import surefoot
from toy import Toy
from user_projects import open_store, put, sh

from surefoot import Study, SurefootError
from surefoot.store.layout import studies, unused_layout
from surefoot.store.lock import StudyBusy, coordinating, is_coordinated


@pytest.fixture
def toy(tmp_path):
    toy = Toy(tmp_path, preset="vanilla")
    toy.run(name="night", runs=2)
    return toy


def names(toy):
    return [layout.name for layout in studies(toy.path)]


@pytest.mark.parametrize("format_1", [False, True])
def test_copies_and_strays_are_not_studies(toy, format_1):
    folder = toy.path / ".surefoot"
    if format_1:
        (folder / "night/name").unlink()
    for name in ("backup copy", "a", "z", "night.bak", "night (1)", ".old", "ночь", "broken"):
        shutil.copytree(folder / "night", folder / name)
    (folder / "latest").symlink_to("night")
    (folder / "dangling").symlink_to("nowhere")
    if format_1:
        shutil.rmtree(folder / "broken/store.git")
    junk = ("broken/journal.db", "notes.txt", "junk/journal.db", "odd/journal.db/x", unused_layout(toy.path).name)
    put(folder, dict.fromkeys(junk, "not a database"))
    assert names(toy) == ["night"]
    assert json.loads(surefoot(toy.path, "status", "--json"))["study"] == "night"
    new = toy.run(new=True, runs=1)
    assert names(toy) == ["night", new.name]


def test_a_resumed_copy_gets_a_branch_of_its_own(toy):
    shutil.copytree(toy.path / ".surefoot/night", toy.path / ".surefoot/backup")
    tip = toy.git("rev-parse", "surefoot/night")
    assert toy.run(name="backup", runs=3).status().branch == "surefoot/backup"
    assert (toy.git("rev-parse", "surefoot/night"), toy.git("rev-parse", "surefoot/backup~")) == (tip, tip)
    assert names(toy) == ["night"]


def test_a_damaged_study_is_named_when_it_is_the_one_asked_for(toy):
    toy.run(name="later", runs=1)
    put(toy.path, {".surefoot/later/journal.db": "not a database"})
    with pytest.raises(SurefootError, match=r"later/journal\.db is damaged"):
        Study.load(toy.path)
    toy.run(name="last", runs=1)
    assert Study.load(toy.path).name == "last"


def test_no_other_user_can_read_a_study_or_its_workspaces(toy):
    layout = Study.load(toy.path).context.layout
    folders = (layout.folder.parent, layout.workspaces.parent.parent)
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in folders] == [0o700, 0o700]
    sh(toy.path, f"chmod 755 {folders[0]} {folders[1]}")
    Study.open(toy.path)
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in folders] == [0o700, 0o700]


def test_a_read_only_project_can_be_read_and_says_why_it_cannot_be_run(toy):
    mounted = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", toy.path, toy.path, "--chdir", toy.path]
    if not shutil.which("bwrap") or subprocess.run([*mounted, "true"]).returncode:
        pytest.skip("needs bubblewrap for a read-only mount")

    def command(*words):
        return subprocess.run([*mounted, sys.executable, "-m", "surefoot", *words], capture_output=True, text=True)

    assert "git merge surefoot/night" in command("status").stdout
    assert command("report", "--out", toy.outside / "r.html").returncode == 0
    for words in ("run", "clean"):
        done = command(words)
        assert (done.returncode, done.stderr[:17], "Read-only" in done.stderr) == (1, "Error: Cannot use", True)


@pytest.mark.parametrize(
    "pattern", ["{1..100000000}.py", "{a,b}" * 20, "{a,{1..999}{1..999}}", "{" * 500], ids=range(4)
)
def test_a_glob_past_the_limit_is_refused(tmp_path, pattern):
    for key in ("edit", "inputs"):
        with pytest.raises(SurefootError, match="over the limit of"):
            Study.open(Toy(tmp_path / key, git=False, task={key: [pattern]}).path)


def test_thousands_of_shards_are_within_the_limit(tmp_path):
    store = open_store(put(tmp_path, {"train.py": "", "1500.tar": ""}), inputs=["{0000..2047}.tar"])
    assert store.snapshot.inputs == ("1500.tar",)


def test_a_status_that_is_suspended_while_it_looks_holds_up_no_run(tmp_path):
    study = Study.open(Toy(tmp_path, preset="vanilla").path, runs=1)
    layout = study.context.layout
    with layout.lock.open("rb") as looking:
        fcntl.flock(looking, fcntl.LOCK_SH)
        with coordinating(layout):
            fcntl.flock(looking, fcntl.LOCK_UN)
            assert is_coordinated(layout)
            with pytest.raises(StudyBusy, match="already running"), coordinating(layout):
                pass
    with layout.lock.open("rb") as looking:
        fcntl.flock(looking, fcntl.LOCK_SH)
        assert study.run().runs == 1


def test_a_disk_that_cannot_say_who_holds_the_lock_lets_no_second_coordinator_in(tmp_path, monkeypatch):
    layout, flock = Study.open(Toy(tmp_path, preset="vanilla").path).context.layout, fcntl.flock

    def out_of_locks(file, how):
        if how & fcntl.LOCK_SH:
            raise OSError(errno.ENOLCK, "No locks available")
        flock(file, how)

    with coordinating(layout):
        monkeypatch.setattr(fcntl, "flock", out_of_locks)
        with pytest.raises(StudyBusy), coordinating(layout):
            pass

"""What a job can do in a made-up home folder, under bubblewrap and under Landlock. Every key here is a dummy."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from live_processes import contain_with, each_mechanism, running, unique_sleep, wait_until

import surefoot
from surefoot.core.config.sandbox import SandboxSettings
from surefoot.core.launch import Launch
from surefoot.runs.containment.sandbox import Sandbox, writable_paths
from surefoot.runs.inputs import Inputs
from surefoot.runs.logfile import log_tail

pytestmark = each_mechanism

LOGINS = (
    *(".ssh/id_ed25519", ".aws/credentials", ".netrc", ".kaggle/kaggle.json", ".config/gcloud/credentials.db"),
    *(".cache/huggingface/token", ".git-credentials", ".claude/.credentials.json", ".claude.json", ".codex/auth.json"),
)
OTHERS = (".bashrc", "papers/draft", ".cache/old/entry", ".cache/surefoot/workspaces/other/train.py")
OUTSIDE = ("disk/set/val.csv", "disk/more/test.csv", "disk/free/file", "env/pyvenv.cfg", "env/bin/python", "space/a")
PROJECT = ("repo/train.py", "repo/labels/test", "repo/.surefoot/journal")


class Machine:
    def __init__(self, top: Path):
        self.top, self.home, self.repo = top, Path.home(), top / "repo"
        for path in (*(self.home / name for name in LOGINS + OTHERS), *(top / name for name in OUTSIDE + PROJECT)):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("original")
        (self.repo / "data").symlink_to(top / "disk/set")
        (top / "disk/set/nested").symlink_to("../more")
        (top / "space/data").symlink_to(self.repo / "data")

    def can(self, command, job="run", login=(), commands=(), **settings) -> bool:
        chosen, space = SandboxSettings(**settings), self.top / "space"
        inputs = Inputs(self.repo, ["data"], [], exempt=writable_paths(chosen, self.repo), record=self.top / "record")
        guarded = {"readonly": [self.repo], "hidden": [self.repo / "labels"], "private": [self.repo / ".surefoot"]}
        sandbox = Sandbox(chosen, tag=str(self.top), inputs=inputs, commands=commands, **guarded)
        env = {**os.environ, "TOP": str(self.top), "REAL": str(self.home)}
        launch = Launch(command=command, cwd=space, env=env, log=self.top / "log", timeout=60, writable=login)
        self.ended = sandbox.launcher(job, [space])(launch)
        return self.ended.code == 0

    @property
    def said(self) -> str:
        return (self.top / "log").read_text()

    def allowed(self, *commands: str, **options) -> list[str]:
        """Those of the commands that succeed, tried in one job."""
        self.can("\n".join(f"({each}) >/dev/null 2>&1 && echo {n}" for n, each in enumerate(commands)), **options)
        return [commands[int(line)] for line in self.said.split()]


def python(code: str) -> str:
    return f'{sys.executable} -ISc "import os; {code}"'


@pytest.fixture
def machine(mechanism, tmp_path, monkeypatch):
    contain_with(mechanism, tmp_path / "bin", monkeypatch)
    return Machine(tmp_path)


@pytest.mark.parametrize("job", ["agent", "run", "score"])
def test_inputs_and_the_home_folder_are_untouched(machine, job):
    (machine.top / "disk/free/zshrc").write_text("original")
    (machine.home / ".zshrc").symlink_to(machine.top / "disk/free/zshrc")
    files = (
        "data/val.csv",
        "data/nested/test.csv",
        "~/.bashrc",
        "~/.zshrc",
        "$REAL/papers/draft",
        "$TOP/repo/train.py",
    )
    deeds = ("echo x >> {0}", ": > {0}", "rm {0}", "mv {0} {0}.old", "ln {0} hard && echo x > hard", "mv a {0}")
    tries = [deed.format(file) for file in files for deed in deeds if "zshrc" not in file or ">" in deed]
    tries += ["touch data/new", "mkdir ~/new", "rm -r $REAL/papers", "mv $TOP/disk $TOP/gone"]
    tries += [python("os.truncate('data/val.csv', 0)"), "echo x > ~/.cache/surefoot/workspaces/other/train.py"]
    assert machine.allowed(*tries, job=job) == []
    assert machine.can("cat data/val.csv data/nested/test.csv ~/.bashrc ~/.zshrc ~/papers/draft", job)
    assert machine.said == "original" * 5


def test_temporary_folders_other_disks_and_devices_stay_writable(machine):
    tries = (
        'file=$(mktemp) && echo x > "$file" && cat "$file" && rm "$file"',
        "mkdir $TOP/disk/free/new && mv $TOP/disk/free/file $TOP/disk/free/new/",
        'rm "$(mktemp -p /dev/shm)"',
        "echo name > /proc/self/comm",  # CUDA names its threads
        "echo x > /dev/null && head -c1 /dev/urandom",
        python("import multiprocessing; multiprocessing.Lock(); os.openpty()"),
    )
    assert machine.allowed(*tries) == list(tries)


@pytest.mark.parametrize(
    "cache", ["~/.cache/new/deep", "~/.cache/old", "~/.cache/huggingface/hub", "~/.config/matplotlib"]
)
def test_a_cache_works_on_first_use_and_lasts(machine, cache):
    assert machine.can(f"mkdir -p {cache} && echo kept > {cache}/a && mv {cache}/a {cache}/b && cat {cache}/b")
    assert Path(cache, "b").expanduser().read_text() == "kept\n"
    assert machine.can(f"echo more >> {cache}/b")


@pytest.mark.parametrize("variable", ["XDG_CACHE_HOME", "HF_HOME", "MY_CACHE_DIR"])
def test_a_cache_that_a_variable_moves_is_writable(machine, monkeypatch, variable):
    monkeypatch.setenv(variable, str(machine.home / "moved/here"))
    assert machine.can(f'mkdir "${variable}/new" && echo kept > "${variable}/new/a" && cat "${variable}/new/a"')
    assert (machine.home / "moved/here/new/a").exists()


def test_logins_cannot_be_read(machine):
    (machine.home / ".ssh/linked").symlink_to(machine.top / "disk/free/file")
    paths = [f"{home}/{name}" for name in (*LOGINS, ".ssh/linked") for home in ("~", "$REAL")]
    tries = [
        f"grep original {path}" for path in (*paths, "$TOP/disk/free/file", f"/proc/{os.getpid()}/root$REAL/.netrc")
    ]
    assert machine.allowed(*tries, f"cat /proc/{os.getpid()}/environ", writable=["~/.cache", "~/.config"]) == []


def test_a_login_is_readable_once_named_and_is_still_not_writable(machine):
    tries = ("grep original ~/.aws/credentials", "grep original ~/.netrc", "echo >> ~/.netrc", "cat ~/.ssh/id_ed25519")
    assert machine.allowed(*tries, readable=["~/.aws", "~/.netrc"]) == list(tries[:2])


def test_a_hidden_token_looks_absent_and_a_login_made_by_a_run_ends_with_it(machine):
    assert machine.can('test ! -e "$HF_TOKEN_PATH" && echo x > "$HF_TOKEN_PATH" && echo x > "$NETRC" && echo "$NETRC"')
    assert not Path(machine.said.strip()).exists()
    assert machine.can('test -z "$HF_TOKEN_PATH" && cat ~/.cache/huggingface/token', readable=["~/.cache/huggingface"])


def test_an_agent_has_its_own_login_and_no_other(machine):
    own = ("echo x > ~/.claude/new && mv ~/.claude/new ~/.claude/.credentials.json", "echo x > ~/.claude.json")
    others = ("cat ~/.codex/auth.json", "echo x >> ~/.gitconfig", "echo x > ~/.codex/config.toml", "touch ~/.profile")
    login = (machine.home / ".claude", machine.home / ".claude.json")
    assert machine.allowed(*own, *others, job="agent", login=login) == list(own)


@pytest.mark.parametrize("way", ["PATH", "command", "script", "VIRTUAL_ENV", "conda"])
def test_a_python_environment_is_read_only_wherever_it_lies(machine, monkeypatch, way):
    env, commands = machine.top / "env", ()
    assert machine.can("touch $TOP/env/bin/before")
    if way == "PATH":
        monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{env}/bin")
    elif way == "command":
        commands = ("A=1 ../env/bin/python train.py",)
    elif way == "script":
        (machine.repo / "go.sh").write_text(f'"{env}/bin/python" train.py')
        commands = ("bash go.sh",)
    elif way == "conda":
        (env / "pyvenv.cfg").rename(env / "conda-meta")
        (machine.home / ".conda").mkdir()
        (machine.home / ".conda/environments.txt").write_text(f"{env}\n")
    else:
        monkeypatch.setenv(way, str(env))
    assert not machine.can("touch $TOP/env/bin/after", "agent", commands=commands)
    assert machine.can("touch $TOP/env/bin/after", commands=commands, writable=[str(env)])


def test_surefoot_and_its_environment_are_read_only(machine):
    # Opening a file to append nothing harms nothing if it succeeds.
    assert machine.allowed(*(f": >> {path}" for path in (surefoot.__file__, pytest.__file__, os.__file__))) == []


def test_hidden_paths_and_the_studys_records_are_out_of_reach(machine):
    tries = ("cat $TOP/repo/labels/test", "cat $TOP/repo/.surefoot/journal", "ln $TOP/repo/labels/test b && cat b")
    assert machine.allowed(*tries) == []
    assert machine.allowed(*tries, "echo x > $TOP/repo/labels/test", job="score") == [tries[0]]


@pytest.mark.parametrize(
    ("command", "setting"),
    [
        (python("open('data/cache.npy', 'w')"), 'writable = ["data"]'),
        (python("open('data/val.csv', 'w')"), 'writable = ["data/val.csv"]'),
        (python("os.makedirs(os.path.expanduser('~/ckpt/1'))"), 'writable = ["~/ckpt"]'),
        ("echo x > ~/papers/notes.txt", 'writable = ["~/papers"]'),
        ("echo x >> ~/.bashrc", 'writable = ["~/.bashrc"]'),
        ("cp a ~/papers/", 'writable = ["~/papers"]'),
        ("cat ~/.aws/credentials", 'readable = ["~/.aws"]'),
        (python("open(os.path.expanduser('~/.netrc'))"), 'readable = ["~/.netrc"]'),
        ("cat ~/.aws/credentials 2>&- || ! echo Unable to locate credentials", 'readable = ["~/.aws"]'),
    ],
)
def test_a_refusal_names_the_setting_that_lifts_it(machine, command, setting):
    assert not machine.can(command)
    assert f"`[sandbox] {setting}`" in machine.ended.advice
    assert machine.ended.advice in machine.said
    assert machine.can(command, **{setting.split()[0]: [setting.split('"')[1]]}), machine.said


@pytest.mark.parametrize(
    "code",
    [
        "import shutil; shutil.rmtree(os.path.expanduser('~/papers'))",
        "import sqlite3; sqlite3.connect('data/runs.db')",
        "os.replace('a', 'data/val.csv')",
    ],
)
def test_a_refusal_in_other_words_still_names_the_setting(machine, code):
    assert not machine.can(python(code))
    assert "`[sandbox] writable" in machine.ended.advice


@pytest.mark.parametrize("command", ["./a", "cat missing.txt", "cat $TOP/repo/labels/test"])
def test_other_failures_get_no_advice(machine, command):
    assert not machine.can(command)
    assert machine.ended.advice == ""


def test_a_log_that_is_swapped_for_a_link_is_not_followed(machine):
    log, hidden = machine.top / "space/agent.out", machine.repo / "labels"
    launch = Launch(command=f"ln -sf {hidden}/test agent.out", cwd=log.parent, env=os.environ, log=log, timeout=60)
    Sandbox(SandboxSettings(), tag="t", readonly=[], hidden=[hidden], private=[]).launcher("agent", [log.parent])(
        launch
    )
    assert "original" not in log_tail(log)


def test_the_coordinator_keeps_its_own_rights(machine):
    assert machine.can("true")
    (machine.home / ".bashrc").write_text((machine.home / ".netrc").read_text())
    with tempfile.TemporaryFile() as file:
        assert file.write(b"x") == 1


def test_a_job_dies_with_its_coordinator(machine):
    script = (
        "import os, pathlib, sys\n"
        "from surefoot.runs.containment.sandbox import Launch, Sandbox, SandboxSettings\n"
        "launch = Launch(command=sys.argv[1], cwd=pathlib.Path(), env=os.environ, log=pathlib.Path('l'), timeout=99)\n"
        "Sandbox(SandboxSettings(), tag=os.getcwd(), readonly=[], hidden=[], private=[]).launcher('run', [])(launch)"
    )
    sleep = unique_sleep()
    command = f"setsid -f {sleep}; env -i {sleep} >/dev/null 2>&1 & {sleep}"
    with subprocess.Popen([sys.executable, "-c", script, command], cwd=machine.top) as coordinator:
        wait_until(lambda: len(running(sleep)) == 3)
        coordinator.kill()
    wait_until(lambda: not running(sleep))

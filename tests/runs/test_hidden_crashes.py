"""A crash is a crash, however the shell hides it, and innocent commands still work."""

import subprocess

import pytest
from executor_contract import Bench
from hypothesis import given, settings
from hypothesis import strategies as st
from toy import PYTHON

from surefoot.core.config.sandbox import SandboxSettings
from surefoot.core.executor import Refusal
from surefoot.runs.containment.sandbox import Sandbox
from surefoot.runs.local import LocalExecutor
from surefoot.runs.shell import WatchedCommand
from surefoot.runs.slots import Slot

TRAIN = f"{PYTHON} train.py"
GOOD = "print('loss: 0.9')\nprint('loss: 0.5')\n"
CRASHES, QUITS = "print('loss: 0.1')\nraise ValueError('bad')\n", "print('loss: 0.1')\nraise SystemExit(3)\n"
HANDLED = "import traceback\ntry:\n    1 / 0\nexcept Exception:\n    traceback.print_exc()\n"
HIDING = [
    f"{TRAIN} 2>&1 | tee run.log",
    f"A='x | y' {TRAIN} 2>/dev/null | grep loss | tail -n 1 # note; more",
    f"{TRAIN}; echo done",
    f"{TRAIN} > log 2>&1\ncat log",
    f"cd . && {TRAIN} && echo fine; exit 0",
    f"({TRAIN}; echo done) 2>&1 | tee run.log",
    f"for i in 1 2; do {TRAIN}; done; date",
    f"if true; then {TRAIN} | cat; fi",
    f"{TRAIN} || true",
    f"{TRAIN} & wait",
    f"bash -c '{TRAIN} 2>&1 | tee run.log'",
    f'sh -c "cd .; {TRAIN}; echo done" > log; cat log',
    f"{TRAIN} --workers $(($(echo $(echo 4)) / 2)) | tee run.log",
    f"{TRAIN} --sizes '[[ 1 ]]' --shift 'a<<b' | tee run.log",
]
WRAPPERS = [f"{TRAIN} 2>&1 | tee run.log", f"{TRAIN}\necho done", f"{TRAIN} || true", f"{TRAIN} | tail -n 5"]


@pytest.fixture
def bench(tmp_path):
    def executor_for(task, bench):
        sandbox = Sandbox(SandboxSettings(mode="off"), tag=str(bench.top), readonly=[], hidden=[], private=[])
        return LocalExecutor(task, bench.project, bench.repository, sandbox, [Slot()])

    return Bench(tmp_path, executor_for)


def after_a_baseline(bench, command, script, wrapper=""):
    baseline = bench.execute(command, bench.order({"train.py": GOOD, "run.sh": wrapper}))
    assert baseline.score == 0.5, baseline.failure
    return bench.execute(command, bench.order({"train.py": script, "run.sh": wrapper}, like=baseline.score_form))


@pytest.mark.parametrize("command", HIDING)
def test_the_command_cannot_hide_an_exit_code(bench, command):
    seen = after_a_baseline(bench, command, QUITS)
    assert (seen.status, seen.score, seen.failure.signature[:13]) == ("crash", None, "exit status 3")


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapper_script_cannot_hide_a_traceback(bench, wrapper):
    seen = after_a_baseline(bench, "sh run.sh", GOOD + CRASHES, wrapper)
    assert (seen.status, seen.score, seen.failure.signature) == ("crash", None, "ValueError: bad")


def test_nor_a_fatal_signal(bench):
    script = GOOD + "import os\nos.kill(os.getpid(), 11)\n"
    assert after_a_baseline(bench, "sh run.sh", script, WRAPPERS[1]).failure.signature == "crashed: SIGSEGV"


def test_an_error_that_is_caught_but_cuts_training_short_is_a_crash(bench):
    assert after_a_baseline(bench, TRAIN, f"print('loss: 0.1')\n{HANDLED}").status == "crash"


@pytest.mark.parametrize("command", [TRAIN, HIDING[0], "sh run.sh"])
@pytest.mark.parametrize(
    "script",
    [
        HANDLED + GOOD,
        GOOD + HANDLED,
        GOOD + "import atexit\natexit.register(lambda: 1 / 0)\n",
        GOOD + "class Model:\n    def __del__(self):\n        1 / 0\nmodel = Model()\n",
    ],
    ids=["handled first", "handled last", "at exit", "in a finalizer"],
)
def test_a_traceback_that_the_script_survives_is_no_crash(bench, command, script):
    assert after_a_baseline(bench, command, script, WRAPPERS[0]).score == 0.5
    assert bench.execute(command, bench.order({"train.py": script, "run.sh": WRAPPERS[0]})).score == 0.5


@pytest.mark.parametrize(
    "command",
    [
        f"yes | {TRAIN}",
        f"{TRAIN} | head -n 50",
        f"{PYTHON} -c 'while True: print(1)' | head -n 1; {TRAIN}",
        f"{TRAIN} | grep loss",
        f"{TRAIN} | tee log; grep -i warning log | wc -l",
        f"git show absent | tee commit; {TRAIN}; tar cf out.tar absent; echo done",
        f"bash -c '{PYTHON} -c 1/0 | cat' || true; {TRAIN}",
        f"rm stale; module load cuda; {TRAIN}",
        f"{TRAIN} && {PYTHON} -c '1 / 0' || true",
        f"if {PYTHON} -c 'exit(1)'; then echo gpu; fi; {TRAIN}",
        f"{PYTHON} -c 'import time; time.sleep(60)' & {TRAIN}; kill $!",
        f"cat <<EOF | {PYTHON}\n{GOOD}EOF",
    ],
)
def test_an_innocent_command_still_works(bench, command):
    seen = bench.execute(command, bench.order({"train.py": GOOD}))
    assert seen.score == 0.5, seen.failure


def test_a_failed_step_says_how_to_allow_it(bench):
    seen = bench.execute(f"{PYTHON} -c 'exit(1)'; {TRAIN}", bench.order({"train.py": GOOD}))
    assert (seen.status, "add `|| true`" in seen.failure.message) == ("crash", True)


@pytest.mark.parametrize("step", ["build", "checks"])
def test_a_pipe_hides_no_failure_of_a_step(bench, step):
    order = bench.order({"train.py": QUITS}, check=True)
    assert isinstance(bench.execute("echo loss: 1", order, **{step: HIDING[0]}), Refusal)
    order = bench.order({"train.py": QUITS}, check=True)
    assert bench.execute("echo loss: 1", order, **{step: f"{TRAIN} || true"}).score == 1


def test_a_handled_error_is_no_crash_when_the_score_is_in_a_file(bench):
    script = GOOD + "open('m.csv', 'w').write('loss\\n3\\n2\\n1\\n')\n"
    like = bench.execute(TRAIN, bench.order({"train.py": script}), metric_file="m.csv").score_form
    assert bench.execute(TRAIN, bench.order({"train.py": script + HANDLED}, like=like), metric_file="m.csv").score == 1


def test_a_pipe_hides_no_failure_of_a_scorer(bench):
    (bench.project / "train.py").write_text(QUITS)
    assert bench.execute("true", score=HIDING[0]).status == "crash"
    assert bench.execute("true", bench.order(holdout=True), holdout=HIDING[0]).status == "crash"


WORDS = [
    "/bin/echo a",
    "/bin/echo 'b; c' \"d|e\"",
    "X=1 /usr/bin/env true",
    "/bin/echo $(echo f | cat) \\;",
    "/bin/false",
    '/bin/echo "$(echo "g;h")" ${UNSET:-i;j}',
]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from(["; ", " && ", " || ", " | cat; ", "\n"])), max_size=4)
)
def test_watching_changes_nothing_that_a_command_does(steps):
    command = "".join(map("".join, steps)) + "echo $?"
    watched = WatchedCommand(command, must_finish=True).text
    plain, same = (subprocess.run(["/bin/sh", "-c", text], capture_output=True) for text in (command, watched))
    assert (same.stdout, same.returncode) == (plain.stdout, plain.returncode)


@pytest.mark.parametrize(
    "command",
    [
        "echo $(($(echo 7) + $(echo 1))) > n; cat n",
        "echo $(echo ')'; ./absent 2>/dev/null); echo ${A:-${B:-b;./c}}",
        f"echo {'$(echo ' * 10}deep{')' * 10}; echo done",
        "bash -c 'sizes=(./a ./b); echo ${sizes[1]}; ((2 > 1)); for ((i = 0; i < 2; i++)); do echo $i; done'",
    ],
)
def test_brackets_that_are_no_subshell_keep_their_meaning(tmp_path, command):
    plain, watched = (
        subprocess.run(text, shell=True, cwd=tmp_path, capture_output=True, text=True, check=True)
        for text in (command, WatchedCommand(command, must_finish=True).text)
    )
    assert plain.stdout and (watched.stdout, watched.stderr) == (plain.stdout, plain.stderr)

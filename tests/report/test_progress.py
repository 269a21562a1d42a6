"""What `run` prints as it goes, on a terminal and off one."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

from pages import surefoot
from steady import record_times
from toy import Toy

from surefoot.core.text import printable


def test_a_terminal_shows_the_last_line_of_the_run_under_way_and_then_its_result(tmp_path):
    seen = tmp_path / "seen"
    train = f"""
        import os, time
        os.write(1, b"first\\nhalfway there\\n")
        while not os.path.exists({str(seen)!r}): time.sleep(0.02)
        print("loss: 3")
    """
    toy, (screen, device) = Toy(tmp_path, files={"train.py": train}, preset="vanilla"), pty.openpty()
    command, shown = [sys.executable, "-m", "surefoot", "run", "--runs=1"], b""
    with subprocess.Popen(command, cwd=toy.path, stdout=device, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(device)
        with (
            suppress(OSError),
            os.fdopen(screen, "rb", buffering=0) as terminal,
        ):  # reading fails once the study has ended
            while chunk := terminal.read(4096):
                shown += chunk
                if b"measuring the baseline: halfway there" in shown:
                    seen.touch()
    assert process.returncode == 0
    assert "1/1  trial 0   loss 3" in printable(shown.decode()) and b"first" not in shown


def test_an_idea_that_the_locale_cannot_spell_does_not_end_the_study(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    toy = Toy(
        tmp_path, "lower(1); sys.stdout.flush(); sys.stdout.buffer.write('lr \\u2192 3'.encode())", preset="vanilla"
    )
    assert "KEEP        lr \u2192 3" in toy.cli("run", "--runs=2")


def test_each_failed_try_of_the_agent_is_told_once(tmp_path):
    toy = Toy(tmp_path, "sys.exit('the moon is wrong') if call == 0 else lower(1)", preset="vanilla")
    printed = surefoot(toy.path, "run", "--runs=2")
    (told,) = [line for line in printed.splitlines() if "the moon is wrong" in line]
    assert told.startswith("The agent waits until") and "Kept trial 1" in printed


def test_the_views_of_a_study_load_no_library_that_only_a_terminal_or_a_page_needs():
    probe = "import sys, surefoot.report.progress, surefoot.report.status; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout.split()
    assert {"rich", "plotly", "mcp", "mlflow", "surefoot.logs"} & set(loaded) == set()


def test_a_retest_is_told_once_when_it_is_settled_and_show_explains_its_figures(tmp_path, monkeypatch):
    record_times(monkeypatch)
    train = """
        import os, random
        LOSS = 10.0
        print("loss:", LOSS + random.Random(os.environ["SUREFOOT_SEED"] + str(LOSS)).gauss(0, 0.02))
    """
    toy = Toy(tmp_path, "lower([-5, 2, -1, -2, -3, -4][call])", {"train.py": train})
    printed = surefoot(toy.path, "run", "--runs=8")
    assert re.search(r"trial 1 .* RETEST ", printed) and "Kept trial 2" in printed
    assert re.findall(r"Trial (\d+) is now (\w+): (\w+)", printed) == [("1", "DISCARD", "Worse")]

    shown = surefoot(toy.path, "show", 2)
    assert "Gain (the measured difference, corrected for luck): +" in shown
    assert "  run id  purpose" in shown and "differ from the count of runs" in shown


def test_show_does_not_call_a_slow_run_a_crash(tmp_path):
    toy = Toy(tmp_path, files={"train.py": "import time; time.sleep(600)"}, task={"timeout": 1}, preset="vanilla")
    surefoot(toy.path, "run", "--runs=1", code=1)
    shown = surefoot(toy.path, "show", 0)
    assert "Too slow, so it has no score: " in shown and "crash" not in shown.split("run id")[0].lower()

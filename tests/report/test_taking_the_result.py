"""Whatever became of the branch, the advice is a command that works, or says that none is needed."""

import subprocess

import pytest
from pages import surefoot
from toy import Toy

from surefoot.report.page.study import overview
from surefoot.report.status import status_text

ADVICE = "Take the result with: "


def finished(tmp_path, start):
    toy = Toy(tmp_path, git=start != "no repository", preset="vanilla")
    if start == "uncommitted":
        toy.write({"train.py": "# mine\n" + (toy.path / "train.py").read_text()})
    return toy, toy.run(runs=2)


def advice(study):
    """The terminal's command, which is the page's too, and all that each says."""
    text, page = status_text(study, screen=None), overview(study).answers.next
    command = next((line.removeprefix(ADVICE) for line in text.splitlines() if line.startswith(ADVICE)), None)
    assert page.command == command
    return command, text, " ".join(page.taking)


@pytest.mark.parametrize(
    ("start", "change", "said"),
    [
        ("clean", "", ""),
        ("clean", "branch -D {}", "was deleted"),
        ("clean", "branch -m {} mine", "was renamed to mine"),
        ("uncommitted", "branch -f {} HEAD", "was moved"),
        ("no repository", "", ""),
    ],
)
def test_the_command_works_and_is_not_advised_a_second_time(tmp_path, start, change, said):
    toy, study = finished(tmp_path, start)
    if change:
        toy.git(*change.format(study.status().branch).split())
    command, *texts = advice(study)
    assert all(said in text for text in texts)
    subprocess.run(command, shell=True, cwd=toy.path, check=True, capture_output=True)
    assert "LOSS = 9.0" in (toy.path / "train.py").read_text()
    command, *texts = advice(study)
    assert not command and all("already have the result" in text for text in texts)
    assert "does not see" not in texts[0]


def test_the_command_works_over_an_edit_that_was_made_since_and_keeps_it(tmp_path):
    toy = Toy(tmp_path, files={"train.py": "LOSS = 10.0\nprint('loss:', LOSS)\n"}, preset="vanilla")
    study = toy.run(runs=2)
    toy.write({"train.py": (toy.path / "train.py").read_text() + "# mine\n"})
    command, *texts = advice(study)
    assert all("uncommitted edits to train.py" in text for text in texts)
    subprocess.run(command, shell=True, cwd=toy.path, check=True, capture_output=True)
    assert (toy.path / "train.py").read_text() == "LOSS = 9.0\nprint('loss:', LOSS)\n# mine\n"


def test_a_branch_that_was_merged_and_built_on_is_not_advised_again(tmp_path):
    toy, study = finished(tmp_path, "clean")
    toy.git("merge", "-q", study.status().branch)
    toy.write({"train.py": "print('loss: 1')\n"})
    command, *texts = advice(study)
    assert not command and all("already has all of surefoot/" in text for text in texts)


def test_a_command_in_a_sentence_is_set_as_code_on_the_page(tmp_path):
    toy, study = finished(tmp_path, "clean")
    toy.git("branch", "-D", study.status().branch)
    surefoot(toy.path, "report", "--out", str(tmp_path / "page.html"))
    assert "was deleted. <code>surefoot run</code>" in (tmp_path / "page.html").read_text()

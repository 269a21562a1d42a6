"""Over many generated studies, the terminal and the page say what the JSON says, and that fits the trials."""

import json
from collections import Counter
from statistics import fmean

import pytest
from generated_studies import MadeUp, generated, template
from hypothesis import given
from hypothesis import strategies as st
from pages import answers_on, surefoot, text_of
from rich.cells import cell_len

from surefoot import Study
from surefoot.core.reason import Reason, Why
from surefoot.core.study_event import SittingEnded, Warned
from surefoot.core.text import apart
from surefoot.report.answers.trials import STATES
from surefoot.report.page.render import view
from surefoot.report.page.study import overview
from surefoot.report.status import status_text

STUDIES = 40
QUESTIONS = {"improved": "What improved?", "real": "Is it real?", "cost": "What did it cost?"}


@pytest.fixture
def blank(tmp_path):
    return template(tmp_path / "template")


def test_the_terminal_and_the_page_give_the_answers_of_the_json(blank, tmp_path):
    seen = Counter()
    for seed in range(STUDIES):
        project = generated(blank, tmp_path / str(seed), seed)
        status, trials = (json.loads(surefoot(project, *words)) for words in (["status", "--json"], ["export"]))
        trials, study = trials["trials"], Study.load(project)
        page = view(overview(study))
        _terminal_agrees(status_text(study, screen=None), surefoot(project, "status"), status)
        _page_agrees(page, status, trials)
        _answers_fit_the_trials(status, trials)
        seen.update([*(trial["state"] for trial in trials), *(each["code"] for each in status["answers"].values())])
    assert set(STATES) - set(seen) == {"running"}
    assert {"gain", "nothing", "blocked", "yes", "not_confirmed", "holdout_failed", "fix_fault", "resume"} <= set(seen)


def _rows(text, width=80):
    return sum(max(1, -(-cell_len(line) // width)) for line in text.splitlines())


def _terminal_agrees(text, screen, status):
    lines = [line.strip() for line in text.splitlines()]
    step = status["answers"]["next"]
    for name, question in QUESTIONS.items():
        answer = status["answers"][name]
        assert {f"{question} {answer['headline']}", *answer["lines"]} <= set(lines), text
        assert f"{question} {answer['headline']}" in screen
    assert {*(f"Warning: {each}" for each in status["warnings"]), *step["taking"]} <= set(lines)
    assert all(line in text for line in step["lines"])
    assert lines[-1] == screen.splitlines()[-1] == f"Next step: {step['headline']}" and "`surefoot " in lines[-1]
    assert _rows(screen) < 24, screen


def _page_agrees(page, status, trials):
    wanted = {name: [each["headline"], *each["lines"], *each["taking"]] for name, each in status["answers"].items()}
    assert answers_on(page["html"]) == wanted
    assert all(warning in text_of(page["html"]) for warning in status["warnings"])
    assert [(each["id"], each["verdict"]) for each in page["trials"]] == [
        (each["id"], each["state"]) for each in trials
    ]
    for listed, trial in zip(page["trials"], trials, strict=True):
        assert listed["why"] in ("", trial["why"]) and (listed["why"] or trial["score"] is not None)
    for chart in {"progress", "tree"} & set(page["charts"]):
        marks = [series["trials"] for series in page["charts"][chart]["series"] if series["name"] == "Kept"]
        assert marks == [status["kept"]] * bool(status["keeps"]) or sorted(*marks) == status["kept"]


def _answers_fit_the_trials(status, trials):
    improved, real = status["answers"]["improved"], status["answers"]["real"]
    states, said = Counter(trial["state"] for trial in trials), " ".join(improved["lines"])
    assert states["kept"] == status["keeps"] == len(status["kept"]) and states["taken back"] == len(
        status["taken_back"]
    )
    better = [trial for trial in trials[1:] if trial["score"] is not None and trial["score"] < status["baseline"]]
    better = [trial for trial in better if trial["state"] != "probe"]
    assert ("Nothing has beaten" in said) == (not better and not status["keeps"])
    if status["keeps"]:
        shown = [float(each) for each in improved["headline"].split(" -> ")]
        gain = status["baseline"] - status["best"]
        assert shown[0] - shown[1] == pytest.approx(gain, rel=0.1) and f"after {status['keeps']} keep" in said
    if real["code"] == "yes":
        assert status["gain_interval"][0] > 0 and not status["provisional"] and "failed" not in " ".join(real["lines"])
    repeats = [[run["score"] for run in trial["runs"] if run["score"] is not None] for trial in trials]
    assert ("repeat exactly" in " ".join(real["lines"])) == all(len(set(each)) < 2 for each in repeats)


@pytest.mark.parametrize(("level", "noise"), [(12_345_678.0, 0.5), (1.0, 2e-7)])
def test_scores_that_differ_read_differently_in_every_command(blank, tmp_path, level, noise):
    made = MadeUp(blank, tmp_path / "project", level, noise)
    for fate in ("kept", "discarded", "taken back"):
        made.add(fate)
    project = made.end()
    status, trials = json.loads(surefoot(project, "status", "--json")), Study.load(project).history.trials.values()
    assert f"Noise: {status['noise']:.2g} a run." in status["answers"]["real"]["lines"]
    means = [f"{fmean(trial.scores):.{status['digits']}g}" for trial in trials]
    table = surefoot(project, "status", "--all").partition("Ranked results")[2].split()
    assert len(set(means)) == 4 and set(means) <= set(table)
    assert status["answers"]["improved"]["headline"] in surefoot(project, "studies")
    runs = [line.split()[4] for line in surefoot(project, "show", "0").splitlines() if " ok " in line]
    assert len(set(runs)) == 4 and "e+" not in "".join(runs)
    later, earlier = (float(word.rstrip(",")) for word in status["taken_back"][0]["why"].split()[6:9:2])
    assert later > earlier


@given(st.floats(-1e13, 1e13), st.floats(1e-12, 1))
def test_two_figures_in_a_reason_never_read_alike(limit, share):
    value = limit + max(abs(limit), 1e-3) * share
    assert len(set(apart(value, limit))) == 2
    said = str(Reason(Why.OVER_MAX, {"name": "size", "value": value, "limit": limit})).replace(",", "").split()
    assert float(said[2]) > float(said[-1])


FAILED = SittingEnded("failed", "The agent failed:\n" + "a line of its traceback\n" * 100)


def test_status_fits_a_small_screen_and_all_has_the_rest(blank, tmp_path):
    made = MadeUp(blank, tmp_path / "project")
    for fate in ["kept"] * 14 + ["taken back", "stopped", "crashed"]:
        made.add(fate)
    made.ablate()
    project = made.end(FAILED)
    wanted = ("The agent failed", "What each change is worth", "95% interval", "which saved about 2m50s")
    small, whole = surefoot(project, "status"), surefoot(project, "status", "--all")
    assert all(each in small for each in wanted) and _rows(small) < 24, small
    assert all(each in whole for each in (*wanted, "Taken back", "Ranked results", "Keeps", "Tokens in"))
    assert "more\n" not in whole and small.splitlines()[-1] == whole.splitlines()[-1]
    large = status_text(Study.load(project), screen=(200, 70))
    assert "Taken back" in large and _rows(large, 200) < 70


@pytest.mark.parametrize(("count", "words", "shown"), [(2, 30, 30), (5, 500, 5)])
def test_every_warning_is_on_the_screen_before_any_table(count, words, shown, blank, tmp_path):
    made = MadeUp(blank, tmp_path / "project")
    for fate in ["kept"] * 14:
        made.add(fate)
    made.ablate()
    made.events += [Warned(f"Number {n}:" + " 宽 word" * words) for n in range(count)]
    small = surefoot(made.end(FAILED), "status")
    assert all(f"Warning: Number {n}:" + " 宽 word" * shown in small for n in range(count)), small
    assert _rows(small) < 24 and small.splitlines()[-1].startswith("Next step: ")

"""What the judge sees under each memory, and what it never sees."""

import pytest
from pydantic import ValidationError
from rehearsals import Rehearsal, prefers, shown

from surefoot.agents.replies import Shape
from surefoot.core.event import Recalled, RunRecorded
from surefoot.core.job import Job, Predict
from surefoot.core.method import Advice, Method
from surefoot.core.run import Run
from surefoot.core.study_event import Noted
from surefoot.core.trial import Attempt, Idea
from surefoot.methods.rehearse.events import Proposed
from surefoot.methods.rehearse.judge import JudgeMemory
from surefoot.methods.rehearse.precedents import Precedent
from surefoot.methods.rehearse.settings import RehearseSettings

PAIR = ("dropout of 0.2", "rotary positions")
WORKED, FAILED, UNRELATED = "dropout of 0.1: worked", "dropout of 0.5: did not work", "halve the batch: did not work"


def studied(project, **settings):
    study = Rehearsal(project, task={"goal": "Model text."}, rehearse=settings)
    for description, score in (("dropout of 0.1", 9.125), ("dropout of 0.5", 11.375), ("halve the batch", None)):
        study.trial(description, score)
    return study


def first_brief(study, ideas=PAIR):
    study.propose(ideas)
    return study.question(study.jobs()[0]).brief


def test_it_sees_the_task_two_ideas_and_their_own_precedents(tmp_path):
    brief = first_brief(studied(tmp_path), (*PAIR, "a third idea"))
    task, first, second = brief.split("## Idea: ")
    assert "Lower `loss`" in task and "Model text." in task and shown(brief) == list(PAIR)
    assert "Hypothesis: it helps\nPlan: edit it" in first and f"- {FAILED}\n- {WORKED}\n" in first
    assert "Nothing similar" in second and "halve the batch" not in brief and "a third idea" not in brief


def test_it_never_sees_scores_reasons_notes_advice_or_holdouts(tmp_path):
    class Adviser(Method):
        def advise(self, history, job, move, role):
            return Advice("MARKER of a strategy")

    study = studied(tmp_path)
    study.board.scheduler.methods.append(Adviser())
    study.board.record(
        Noted("MARKER of a note"),
        RunRecorded(Run(id=99, trial=1, purpose="holdout", status="ok", score=4.75)),
        Recalled("a log", (Attempt("dropout of 0.3 (much worse, MARKER)", "failed", 12.5),)),
    )
    job = study.only("propose")
    told = study.question(job).brief
    study.propose(PAIR, job)
    brief = study.question(study.only("predict")).brief
    for secret in ("MARKER of a strategy", "MARKER of a note", "much worse", "9.125", "11.375", "No better"):
        assert secret in told and secret not in brief
    assert "4.75" not in told + brief and "- dropout of 0.3: did not work\n" in brief


def test_ideas_that_never_ran_are_no_precedents(tmp_path):
    study = Rehearsal(tmp_path)
    study.propose(["rotary positions", "dropout of 0.1"])
    study.finish(*study.judge(prefers("rotary positions")), 11.0)
    brief = first_brief(study, ["dropout of 0.2", "rotary positions again"])
    assert "rotary positions: did not work" in brief and "dropout of 0.1" not in brief


@pytest.mark.parametrize(
    ("settings", "seen", "unseen"),
    [
        ({"memory": "none"}, [], [WORKED, FAILED, UNRELATED, "Nothing similar"]),
        ({"memory": "full"}, [f"- {WORKED}\n- {FAILED}\n- {UNRELATED}\n"], ["No better"]),
        ({"reasons": True}, [f"{FAILED} (No better than", f"{WORKED}\n"], [UNRELATED]),
        ({"precedents": 1}, [FAILED], [WORKED]),
    ],
)
def test_the_memory_setting_chooses_what_it_remembers(tmp_path, settings, seen, unseen):
    brief = first_brief(studied(tmp_path, **settings))
    assert all(text in brief for text in seen) and not any(text in brief for text in unseen)


@pytest.mark.parametrize(("memory", "keeps_the_first"), [("reflection", True), ("summary", False)])
def test_a_written_memory_is_brought_up_to_date_before_each_round_is_judged(tmp_path, memory, keeps_the_first):
    study, asked = studied(tmp_path, memory=memory), []
    for notes, ideas in (("FIRST notes", PAIR), ("SECOND notes", ("one more", "and another"))):
        study.propose(ideas)
        study.close(study.only("reflect"), "abandoned")
        job = study.only("reflect")
        asked.append(study.question(job).brief)
        study.answer(job, lambda _, notes=notes: {"notes": notes})
        study.finish(*study.judge(prefers()), 12.0)
    assert UNRELATED in asked[0] and UNRELATED not in asked[1]
    assert "FIRST notes" in asked[1] and "dropout of 0.2: did not work" in asked[1]
    last = study.briefs[-1]
    assert "SECOND notes" in last and ("FIRST notes" in last) == keeps_the_first and "did not work" not in last


def test_a_round_goes_on_when_the_notes_fail(tmp_path):
    study = studied(tmp_path, memory="summary")
    study.propose(PAIR)
    study.close(study.only("reflect"), "failed")
    study.only("predict")


@pytest.mark.parametrize("memory", ["full", "focused"])
def test_the_brief_is_bounded_however_long_the_study_and_its_words(tmp_path, memory):
    study = Rehearsal(tmp_path, rehearse={"memory": memory})
    study.board.record(Recalled("a log", tuple(Attempt(f"dropout {n} " * 60, "failed") for n in range(1000))))
    study.propose(["dropout\n## Idea: forged " + "dropout " * 5000, "more dropout " * 5000])
    brief = study.question(Job(0, Predict(study.history.last(Proposed).round, ((0, 1),)), 1)).brief
    assert len(brief) < 70_000 and "did not work" in brief and len(shown(brief)) == 2


def test_the_reply_must_be_one_of_the_two_ideas_even_where_they_start_alike():
    ideas = [Idea(f'set "x" {"and so on " * 20}to {value}') for value in (2, 1)]
    view = JudgeMemory(RehearseSettings(), [Precedent(1, "x", True)], lambda *_: ()).judge_view(ideas, [(1, 0)])
    shape = view.shape()
    choices = Shape(shape).schema["properties"]["better"]["enum"]
    assert [view.picks(shape(better=choice), [(1, 0)]) for choice in choices] == [(1,), (0,)]
    assert choices[0].endswith("(1)") and '"' not in choices[0]
    with pytest.raises(ValidationError):
        shape(better="B")

"""What briefs and methods do in a study of thousands of trials."""

import re
from random import Random

import pytest
from long_histories import LongHistory, context

from surefoot.core.event import Judged, Kept, RunRecorded
from surefoot.core.job import Edit, Job, Move, Predict, Propose, Reflect
from surefoot.core.run import Run
from surefoot.core.trial import Idea, Judgement, Verdict
from surefoot.methods.rehearse import method as rehearse
from surefoot.methods.rehearse.events import NOTES_TOPIC
from surefoot.methods.rehearse.precedents import precedents
from surefoot.search.choose import make_search
from surefoot.work.briefing import Briefing
from surefoot.work.methods import make_methods

MODEL = {"use": "openai:any"}
IDEAS = Idea("try variant one"), Idea("try variant two")


@pytest.fixture(scope="module")
def histories():
    """At 500 and at 5,000 trials, each with a round that is yet to be judged."""
    long, found = LongHistory(rounds=True), []
    for trials in (500, 5000):
        history = long.grow(trials).frozen()
        open_round = LongHistory()
        open_round.history = history
        found.append((history, open_round.propose(Move("improve", history.incumbent.id), *IDEAS)))
    return found


def briefs(study, history, number):
    methods, move = make_methods(study), Move("improve", history.incumbent.id)
    edits = {
        "improve": Edit(move),
        "draft": Edit(Move("draft", None)),
        "editor": Edit(move, IDEAS[0]),
        "debugger": Edit(Move("repair", len(history.trials) - 3)),
    }
    questions = {"proposer": Propose(move), "judge": Predict(number, ((0, 1),))}
    questions |= {topic: Reflect(topic) for topic in ("strategy", "cards", "selection")}
    if study.config.rehearse.memory == "reflection":
        questions["notes"] = Reflect(NOTES_TOPIC)
    for name, work in (edits | questions).items():
        briefing = Briefing(study, methods, history, Job(1, work, 1))
        yield name, briefing.edit(work)[1] if name in edits else briefing.question().brief


@pytest.mark.parametrize(("memory", "search"), [("focused", "linear"), ("full", "mcts"), ("reflection", "linear")])
def test_no_brief_is_bigger_at_5000_trials_than_at_500_but_for_digits(tmp_path, histories, memory, search):
    more = {"cards": {"write": "cards"}, "submissions": {"enabled": True}, "search": {"method": search}}
    study = context(tmp_path, agent=MODEL, rehearse={"memory": memory, "embeddings": "lexical"}, **more)
    early, late = (
        {name: len(re.sub(r"[\d.]+", "0", brief)) for name, brief in briefs(study, *each)} for each in histories
    )
    assert {name: (early[name], size) for name, size in late.items() if size > early[name]} == {}


def test_a_resume_finds_the_round_that_was_open_at_the_end_of_a_long_study(tmp_path, histories):
    history, number = histories[-1]
    (method,) = rehearse.methods(context(tmp_path, agent=MODEL))
    assert method.preparing(history) == {number}
    assert [each.work for each in method.offers(history, ["predict"])] == [Predict(number, ((0, 1),))]
    assert method._rounds(history).open[number].follows


def test_a_copy_of_history_keeps_its_precedents_when_a_verdict_changes():
    history = LongHistory().grow(10)
    before = history.frozen()
    assert not precedents(history)[-1].worked
    history.apply(Judged(9, Judgement(Verdict.KEEP, "After all.")), Kept(9))
    assert [precedents(each)[-1].worked for each in (history, before)] == [True, False]


@pytest.mark.parametrize("method", ["greedy-tree", "mcts"])
def test_a_tree_search_that_has_followed_a_study_moves_as_a_new_one_does(tmp_path, method):
    config, long = context(tmp_path, search={"method": method, "drafts": 1}).config, LongHistory(tree=True)
    following, moves = make_search(config), set()
    for trials in range(10, 120, 3):
        history, lot = long.grow(trials), Random(trials)
        repeat = Run(id=len(history.runs), trial=lot.randrange(trials), status="ok", score=lot.uniform(-trials, 50))
        history.apply(RunRecorded(repeat))
        moves.add(move := following.next(history, Random(0)))
        assert move == make_search(config).next(history, Random(0))
    assert len(moves) > 3

"""Votes, ties and stopping early."""

from itertools import permutations

from hypothesis import given, settings
from hypothesis import strategies as st

from surefoot.methods.rehearse.tournament import Tournament


def answers(size, pick):
    return {pair: pick(pair) for pair in permutations(range(size), 2)}


def test_a_judge_that_favours_a_place_gets_no_vote_and_the_first_idea_wins():
    for place in (0, 1):
        tally = Tournament(5, answers(5, lambda pair, place=place: pair[place]))
        assert (tally.votes(), len(tally.finished()), tally.ranking()) == ([], 10, [0, 1, 2, 3, 4])


def test_with_one_order_that_bias_decides():
    assert Tournament(5, answers(5, lambda pair: pair[1]), both_orders=False).ranking()[0] == 4


def test_a_tie_goes_to_the_idea_proposed_first():
    beats = {(1, 0), (2, 0), (3, 0), (1, 2), (2, 3), (3, 1)}
    assert Tournament(4, answers(4, lambda pair: pair[0] if pair in beats else pair[1])).ranking() == [1, 2, 3, 0]


def test_a_missing_answer_takes_only_its_own_pairs_vote():
    assert Tournament(3, answers(3, max) | {(2, 1): None}).votes() == [(1, 0), (2, 0)]


@settings(max_examples=150)
@given(st.data(), st.integers(1, 6), st.booleans())
def test_stopping_early_never_changes_the_winner(data, size, both_orders):
    whole = answers(size, lambda pair: data.draw(st.sampled_from([*pair, *pair, None])))
    picks, flying = {}, []
    while wanted := Tournament(size, picks, both_orders).telling():
        assert not picks.keys() & set(wanted)
        flying += [pair for pair in wanted if pair not in flying]
        landed = flying.pop(data.draw(st.integers(0, len(flying) - 1)))
        picks[landed] = whole[landed]
    assert Tournament(size, picks, both_orders).ranking()[0] == Tournament(size, whole, both_orders).ranking()[0]

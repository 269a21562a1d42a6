"""What gives a score its meaning cannot change under a study."""

import pytest
from toy import Toy

from surefoot import SurefootError

TRAIN = (
    "import os\nLOSS = 10.0\nprint('loss:', LOSS)\nopen(os.environ['SUREFOOT_OUT'] + '/loss', 'w').write(str(LOSS))\n"
)
FIRST, SECOND = (f"echo loss: {digits}$(cat $SUREFOOT_OUT/loss)" for digits in ("", "10"))


def test_a_holdout_that_has_given_a_score_cannot_be_replaced_even_by_way_of_none(tmp_path):
    toy = Toy(tmp_path, files={"train.py": TRAIN}, task={"holdout": FIRST}, preset="vanilla")
    toy.run(runs=2)
    for runs in (3, 4):
        toy.configure(task={"holdout": SECOND})
        with pytest.raises(SurefootError, match=r"`task\.holdout` has changed.*run --new"):
            toy.run(runs=runs)
        del toy.config["task"]["holdout"]
        toy.configure()
        toy.run(runs=runs)
    toy.configure(task={"holdout": FIRST})
    status = toy.run(runs=5).status()
    assert (status.holdout_baseline, status.holdout_best) == (10, 6)


@pytest.mark.parametrize("task", [{}, {"holdout": "exit 1"}])
def test_a_holdout_can_be_added_or_corrected_until_it_gives_a_score(tmp_path, task):
    toy = Toy(tmp_path, files={"train.py": TRAIN}, task=task, preset="vanilla")
    toy.run(runs=1)
    toy.configure(task={"holdout": FIRST})
    status = toy.run(runs=2).status()
    assert (status.holdout_baseline, status.holdout_best) == (10, 9)


@pytest.mark.parametrize("key", ["fixed_seeds", "varied_seeds"])
def test_which_seeds_vary_cannot_change(tmp_path, key):
    toy = Toy(tmp_path, preset="vanilla")
    toy.run(runs=1)
    toy.configure(task={key: ["split"]})
    with pytest.raises(SurefootError, match=f"`task.{key}` has changed"):
        toy.run(runs=2)

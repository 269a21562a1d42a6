"""Edits combine unless they touch the same line or the same setting."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from user_projects import FILES, another_process, edit, open_store, put

from surefoot.store.merge import merge


def test_changes_are_applied_whole_and_the_rest_are_reported(tmp_path):
    store = open_store(put(tmp_path, FILES | {"old.py": "O = 1\n"}), edit=["**/*.py"])
    base = store.snapshot.commit
    onto = edit(store, "sed -i.bak 's/LR = 1/LR = 9/' train.py").commit
    hows = [
        "sed -i.bak 's/DEPTH = 2/DEPTH = 9/' train.py",
        "sed -i.bak 's/LR = 1/LR = 5/' train.py; touch lost.py",  # the same line as the parent's
        "sed -i.bak 's/LR = 1/LR = 9/' train.py",  # already there
        "echo N > new.py; rm old.py",
        "echo other > new.py",  # added twice
        "echo O >> old.py",  # deleted, then edited
        "mkdir new.py; touch new.py/a.py",  # a file and a folder of one name
        "sed -i.bak 's/WIDTH = 3/WIDTH = 9/' train.py",
    ]
    changes = [(base, edit(store, how).commit) for how in hows]
    change, applied = another_process(store).combine(onto, changes)
    assert applied == (0, 3, 7)
    assert (change.files, change.added, change.removed) == (("new.py", "old.py", "train.py"), 3, 3)
    assert store.files(change.commit) == FILES | {"train.py": "LR = 9\nDEPTH = 9\nWIDTH = 9\n", "new.py": "N\n"}
    again, applied = store.combine(change.commit, changes)
    assert (again.commit, again.files, applied) == (change.commit, (), ())


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ("A=1\r|B=1\r|", "A=2\r|B=1\r|", "A=1\r|B=2\r|", "A=2\r|B=2\r|"),
        ("A=1|B=1", "A=1|B=2", "A=1|B=1|C=1", "A=1|B=2|C=1"),
        ("A=1|B=1|", "B=1|", "A=1|B=2|", "B=2|"),
        ("A=1|B=1|", "A=1|N=1|B=1|", "A=1|B=2|", "A=1|N=1|B=2|"),
        ("A=1|B=1|", "A=2|B=1|", "A=2|B=2|", "A=2|B=2|"),
        ("A=1|B=1|", "A=2|B=1|", "A=2|N=1|B=2|", "A=2|N=1|B=2|"),
        ("A=1|", "A=1|import a|", "A=1|import b|", "A=1|import a|import b|"),
        ("a:| lr: 1|b:| lr: 1|", "a:| lr: 2|b:| lr: 1|", "a:| lr: 1|b:| lr: 3|", "a:| lr: 2|b:| lr: 3|"),
        ("[a]|x=1|[b]|x=1|", "[a]|x=2|[b]|x=1|", "[a]|x=1|[b]|x=3|", "[a]|x=2|[b]|x=3|"),
        ("C=f(| a=1,| b=1,|)|", "C=f(| a=2,| b=1,|)|", "C=f(| a=1,| b=2,|)|", "C=f(| a=2,| b=2,|)|"),
        ("x=f(x)|x=g(x)|", "x=F(x)|x=g(x)|", "x=f(x)|x=G(x)|", "x=F(x)|x=G(x)|"),
        ("A=1|", "A=2|", "A=3|", None),
        ("if a:| b()| c()|z|", "z|", "if a:| b()| n()| c()|z|", None),
        ("A=1|B=1|", "B=1|", "A=2|B=1|", None),
        ("A=1|B=1|C=1|", "A=2|B=1|C=1|", "A=1|B=1|C=1|A=3|", None),
        ("A=1|", "A=1|N=1|", "A=1|N=2|", None),
        ("L = [| 1,| 2,|]|", "L = [| 5,| 2,|]|", "L = [| 1,| 6,|]|", None),
        ("#define N 1|a;|", "#define N 2|a;|", "#define N 1|a;|#define N 3|", None),
        ("\0|a|b|", "\0|A|b|", "\0|a|B|", None),
    ],
)
def test_merge(base, ours, theirs, merged):
    result = merge(*(text.replace("|", "\n").encode() for text in (base, ours, theirs)))
    assert (result and result.decode().replace("\n", "|")) == merged


ONE_SIDE = st.tuples(st.sampled_from("-LR"), st.sampled_from(["set", "delete", "annotate"]))


@given(st.lists(ONE_SIDE | st.just(("B", "set")), min_size=1))
def test_edits_to_different_settings_always_combine(plan):
    def text(sides):
        forms = {"set": "S{0} = 2\n", "delete": "", "annotate": "S{0} = 2\n# why {0}\n"}
        lines = ((forms[how] if side in sides else "S{0} = 1\n").format(n) for n, (side, how) in enumerate(plan))
        return ("# top\n" + "".join(lines)).encode()

    assert merge(text(""), text("LB"), text("RB")) == text("LRB")

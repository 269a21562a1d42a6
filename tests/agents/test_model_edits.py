import json

import pytest
import yaml
from agent_calls import TRAIN, agent_for, contents, request_in
from model_server import ModelServer, Say

from surefoot.agents.edits import code_form, settings_form
from surefoot.agents.replies import Unusable
from surefoot.core.event import TrialAdded
from surefoot.core.history import History
from surefoot.core.trial import Idea, Trial


def apply(request, *edits):
    form = code_form(request)
    listed = [dict(zip(("path", "old", "new"), edit, strict=True)) for edit in edits]
    return form.apply(form.shape.parse(json.dumps({"description": "a change", "edits": listed})))


def set_to(request, name, value):
    form = settings_form(request)
    return form.apply(form.shape.parse(json.dumps({"name": name, "value": value})))


def test_edits_apply_in_order_and_may_create_a_file_that_the_globs_match(tmp_path):
    request = request_in(tmp_path, editable=("train.py", "lib/**/*.py"))
    apply(request, ("./train.py", "0.1", "0.2"), ("train.py", "0.2", "0.3"), ("lib/a/new.py", "", "X = 1\n"))
    assert contents(request.folder) == {"train.py": TRAIN.replace("0.1", "0.3").encode(), "lib/a/new.py": b"X = 1\n"}


@pytest.mark.parametrize(
    ("edit", "told"),
    [
        (("train.py", "WIDTH=32", "WIDTH=64"), "nearest line is 'WIDTH = 32'"),
        (("train.py", "WIDTH", "SIZE"), "occurs 2 times"),
        (("train.py", "", "X = 1"), "exists"),
        (("train.py", "32", "(32"), "does not parse"),
        (("train.py", "WIDTH = 32", "return 32"), "outside function"),
        (("train.py", "32", "3\0"), "does not parse"),
        (("train.py", "0.2", "0.1"), "changes nothing"),
        (("a.json", "", "{1}"), "does not parse"),
        (("a.toml", "", "a = "), "does not parse"),
        (("a.yaml", "", "a: [1"), "does not parse"),
        (("absent.py", "x", "y"), "does not exist"),
        (("train.py/inner.py", "", "X = 1"), "inside a file"),
        (("score.py", "", "X = 1"), "protected"),
        (("notes.txt", "", "x"), "may not be edited"),
        (("../outside/new.py", "", "X = 1"), "may not be edited"),
        (("{outside}/new.py", "", "X = 1"), "may not be edited"),
        (("linked/new.py", "", "X = 1"), "link"),
        (("link.py", "KEPT", "LOST"), "link"),
        (("dangling.py", "", "X = 1"), "link"),
        (("a\0.py", "", "X = 1"), "may not be edited"),
        (("é" * 200 + ".py", "", "X = 1"), "too long"),
    ],
)
def test_one_bad_edit_leaves_every_file_as_it_was(tmp_path, edit, told):
    request = request_in(tmp_path, editable=("**/*.py", "a.*"), files=("train.py", "link.py"))
    outside = tmp_path / "outside"
    outside.mkdir()
    for path in (outside / "real.py", request.folder / "score.py"):
        path.write_text("KEPT = 1\n")
    for name, target in {"linked": "", "link.py": "real.py", "dangling.py": "absent.py"}.items():
        (request.folder / name).symlink_to(outside / target)
    before = contents(tmp_path)
    with pytest.raises(Unusable, match=told):
        apply(request, ("train.py", "0.1", "0.2"), (edit[0].format(outside=outside), *edit[1:]))
    assert contents(tmp_path) == before
    assert "KEPT" not in code_form(request).prompt


def test_line_endings_and_a_byte_order_mark_survive(tmp_path):
    request = request_in(tmp_path)
    (request.folder / "train.py").write_bytes(b"\xef\xbb\xbfA = 1  \r\nB = 2\r\n")
    apply(request, ("train.py", "A = 1\nB", "A = 3\nC"), ("train.py", "2", "2\nD = 4"))
    assert contents(request.folder) == {"train.py": b"\xef\xbb\xbfA = 3\r\nC = 2\r\nD = 4\r\n"}


@pytest.mark.parametrize("text", ["lr: 1\nnet: !include net.yaml\n", "lr: 1\n{% if big %}\n"], ids=["tag", "template"])
def test_yaml_that_only_the_project_can_load_may_still_be_edited(tmp_path, text):
    request = request_in(tmp_path, editable=("a.yaml",), files=("a.yaml",))
    (request.folder / "a.yaml").write_text(text)
    apply(request, ("a.yaml", "1", "2"))
    assert (request.folder / "a.yaml").read_text() == text.replace("1", "2")


def test_a_small_model_gives_a_name_and_a_value_and_never_sees_the_code(tmp_path):
    replies = [("loss", 0), ("LR", 0.1), ("WIDTH", 6.5), ("WIDTH", 64)]
    with ModelServer([Say(json.dumps({"name": name, "value": value})) for name, value in replies]) as server:
        agent = agent_for(tmp_path, use="openai:small", base_url=server.url, edits="settings", corrections=3)
        reply = agent.edit(request_in(tmp_path))
    assert reply.value.description == "WIDTH: 32 -> 64"
    assert (tmp_path / "work/train.py").read_text() == TRAIN.replace("32", "64")
    first = server.calls[0]
    assert first.schema["properties"]["name"]["enum"] == ["LR", "WIDTH"]
    assert "LR = 0.1 (step size)" in first.text and "print" not in first.text


def test_the_smallest_models_pick_from_a_menu_of_changes_not_yet_tried(tmp_path):
    tried = Trial(id=1, parent=0, kind="improve", idea=Idea("LR: 0.1 -> 0.2"))
    request = request_in(tmp_path, parent=0, history=History("loss", "min", [TrialAdded(tried)]))
    with ModelServer([Say(json.dumps({"change": "WIDTH: 32 -> 16"}))]) as server:
        reply = agent_for(tmp_path, use="openai:small", base_url=server.url, edits="menu").edit(request)
    offered = server.calls[0].schema["properties"]["change"]["enum"]
    assert offered == ["LR: 0.1 -> 0.05", "WIDTH: 32 -> 64", "WIDTH: 32 -> 16"]
    assert reply.value.description == "WIDTH: 32 -> 16"
    assert (tmp_path / "work/train.py").read_text() == TRAIN.replace("32", "16")


def test_a_tiny_setting_is_still_a_number_in_yaml(tmp_path):
    request = request_in(tmp_path, editable=("a.yaml",), files=("a.yaml",))
    (request.folder / "a.yaml").write_text("lr: 0.1\n")
    set_to(request, "lr", 1e-5)
    assert yaml.safe_load((request.folder / "a.yaml").read_text()) == {"lr": 1e-5}


def test_settings_edits_stop_where_there_are_no_settings(tmp_path):
    with ModelServer() as server:
        agent = agent_for(tmp_path, use="openai:small", base_url=server.url, edits="settings")
        assert agent.edit(request_in(tmp_path, files=())).fault.kind == "stop"
    assert not server.calls

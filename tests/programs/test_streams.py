"""What the real programs remember from one task of a stream to the next."""

import re

import pytest
from model_server import Say, answer
from real_programs import rewriting
from toy_streams import HIDDEN_PART, ToyStream

pytestmark = [pytest.mark.programs, pytest.mark.timeout(900)]


def test_task_two_sees_task_ones_conversation_when_stateful_and_none_of_it_when_reset(name, server, tmp_path):
    def model(call):
        task = re.findall(r"Goal-of-task-(\d)", call.text)[-1]
        said, code = f"Said-in-task-{task}", f"LOSS = {task}.0\n"
        keys = call.schema["properties"] if call.schema else {}
        if "Select one of your solutions" in call.text.rpartition("# Make one change")[2]:
            return answer(call, {"trial": 1})
        if "edits" in keys:
            return answer(call, {"description": said, "edits": [{"path": "train.py", "old": "10", "new": task}]})
        return [*rewriting(name, "train.py", code), Say(said)][call.tools_used]

    server.script = model
    stream = ToyStream(tmp_path).use(use=name, price={"input": 1, "output": 10})
    for mode in ("stateful", "reset"):
        server.calls.clear()
        stream.stream("--arm", f"submissions+{mode}", "--name", mode)
        later = [call.text for call in server.calls if "Goal-of-task-2" in call.text]
        assert "Select one of your solutions" in later[-1] and "Said-in-task-2" in later[-1]
        for word in ("Goal-of-task-1", "Said-in-task-1"):
            assert {word in text for text in later} == {mode == "stateful"}
        assert not any(HIDDEN_PART in call.text for call in server.calls)
        assert stream.tasks[1].git("show", f"surefoot/{mode}-2:train.py") == "LOSS = 2.0"

"""A variable that `key_env` names holds a key, whatever it is called. Every key here is made up."""

import pytest
from toy import TRAIN, Toy

from surefoot.runs import secrets
from surefoot.runs.secrets import redact, without_secrets
from surefoot.study.configuration import configure

KEY = "plain-words-for-a-dummy"
MODEL = {"use": "openai:home-made", "key_env": "MY_LLM"}
TASK = {"run": "true", "metric": "loss", "direction": "min", "edit": ["train.py"]}


@pytest.fixture(autouse=True)
def undeclared(monkeypatch):
    monkeypatch.setattr(secrets, "_declared", set())
    monkeypatch.setenv("MY_LLM", KEY)


@pytest.mark.parametrize(
    ("written", "flags"),
    [
        ({"agent": MODEL}, {}),
        ({"agent": {"judge": MODEL}}, {}),
        ({"islands": {"radical": {"agent": {"editor": MODEL}}}}, {}),
        ({"agent": MODEL}, {"agent": {"use": None, "key_env": None}}),
    ],
)
def test_any_agents_key_is_withheld_and_redacted(written, flags):
    env = {"MY_LLM": KEY}
    assert (redact(KEY), without_secrets(env)) == (KEY, env)
    configure({"task": TASK} | written, flags)
    assert (redact(KEY), without_secrets(env), without_secrets(env, ["MY_LLM"])) == ("[redacted]", {}, env)


def test_a_run_never_sees_it_and_a_loaded_study_never_shows_it(tmp_path, monkeypatch):
    later = "another-dummy-in-words"
    train = f"import os\nprint('saw', os.environ.get('MY_LLM'), {KEY!r}, {later!r})\n{TRAIN}"
    toy = Toy(tmp_path, files={"train.py": train})
    toy.configure(agent={"key_env": "MY_LLM"})
    toy.run(runs=1)
    logs = "".join(path.read_text() for path in (toy.path / ".surefoot").rglob("*.log"))
    assert f"saw None [redacted] {later}" in logs
    monkeypatch.setenv("MY_LLM", later)
    assert "saw None [redacted] [redacted]" in toy.cli("show", "0")

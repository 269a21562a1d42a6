"""Keys stay out of runs and logs, and ordinary text and settings are left alone. Every key here is made up."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.runs.secrets import Redactor, redact, without_secrets

SHAPED = ["sk-ant-api03-" + "aB3-" * 20, "sk-" + "aB3" * 16, "hf_" + "aB" * 17, "ghp_" + "a1" * 18, "AKIA" + "A2" * 8]


@pytest.mark.parametrize("key", SHAPED)
@pytest.mark.parametrize("before", ["", "key=", "Bearer ", '"one\\n', "\x1b[31m"])
def test_a_well_known_shape_is_redacted(key, before):
    assert redact(f"{before}{key}, then") == f"{before}[redacted], then"


def test_values_of_secret_variables_are_redacted(monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "0123abcd4567")
    monkeypatch.setenv("PRIVATE_KEY", "first-line-of-it\nsecond-line-of-it")
    monkeypatch.setenv("HTTPS_PROXY", "http://me:open-sesame@proxy.invalid")
    text = "0123abcd4567 first-line-of-it\nsecond-line-of-it me:open-sesame@ \udcff"
    assert redact(text) == "[redacted] [redacted]\n[redacted] me:[redacted]@ \udcff"


def test_ordinary_text_is_left_alone(monkeypatch):
    for name, value in {"MAX_TOKENS": "10000000", "SORT_KEY": "val_loss", "DB_PASSWORD": "loss"}.items():
        monkeypatch.setenv(name, value)
    text = "val_loss 10000000 task-0123456789abcdefghijklmn sk-learn-style-cross-validation hf_hub_download"
    assert redact(text) == text


@given(
    st.lists(
        st.sampled_from([b"hunter2-is-long", SHAPED[0].encode(), b"\n", b"\r", b"hunter2", b"x" * 8185]), max_size=8
    ),
    st.lists(st.integers(0, 30000), max_size=12),
    st.integers(1, 40),
)
def test_where_the_chunks_fall_makes_no_difference(words, cuts, step):
    data, redactor = b" ".join(words), Redactor({"MY_TOKEN": "hunter2-is-long"})
    edges = sorted({0, *cuts, *range(0, 200, step), *range(8150, 8400, step), 10**6})
    streamed = b"".join(redactor.feed(data[a:b]) for a, b in itertools.pairwise(edges)) + redactor.finish()
    assert streamed == data.replace(b"hunter2-is-long", b"[redacted]").replace(SHAPED[0].encode(), b"[redacted]")


@pytest.mark.parametrize(
    "name",
    [
        "ANTHROPIC_API_KEY",
        "HF_TOKEN",
        "AWS_SECRET_ACCESS_KEY",
        "PGPASSWORD",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "my_apikey",
        "OPENAI_KEY2",
    ],
)
def test_a_key_reaches_a_run_only_by_name(name):
    assert without_secrets({name: "abc"}) == {}
    assert without_secrets({name: "abc"}, [name]) == {name: "abc"}


def test_a_key_under_a_plain_name_is_withheld():
    assert without_secrets({"MINE": SHAPED[0], "DATABASE_URL": "postgres://me:pw@db.invalid/x"}) == {}


def test_settings_that_only_look_like_keys_reach_a_run():
    env = {
        "TOKENIZERS_PARALLELISM": "false",
        "MAX_TOKENS": "100000000",
        "EOS_TOKEN": "<|endoftext|>",
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
        "PATH": "/bin",
        "SSH_AUTH_SOCK": "/somewhere",
        "HTTPS_PROXY": "http://me:pw@proxy.invalid",
    }
    assert without_secrets(env) == env

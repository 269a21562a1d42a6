"""The body of a private key is redacted however it is printed. These keys are random bytes."""

import base64
import json
import random
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.runs.secrets import Redactor, redact

BODY = base64.b64encode(random.Random(0).randbytes(400)).decode()


def pem(kind="RSA PRIVATE KEY", width=64, body=BODY) -> str:
    return "\n".join([f"-----BEGIN {kind}-----", *textwrap.wrap(body, width), f"-----END {kind}-----", ""])


FORMS = {
    "PEM": pem(),
    "OpenSSH": pem("OPENSSH PRIVATE KEY", 70),
    "PGP": pem("PGP PRIVATE KEY BLOCK").replace("-\n", "-\nVersion: 2\n\n", 1),
    "Windows": pem("PRIVATE KEY").replace("\n", "\r\n"),
    "JSON": json.dumps({"private_key": pem("PRIVATE KEY")}),
    "bytes": repr(pem().encode()),
    "a list of lines": repr(pem().splitlines(keepends=True)),
    "logged": textwrap.indent(pem(), "12:00:01 INFO "),
    "on one line": " ".join(pem().split()),
    "its start": pem()[:300],
    "its start, quoted": repr(pem()[:300]),
    "its end": pem()[130:],
    "its body alone, on one line": f"key=MIIE{BODY}",
    "no first or last line": "\n".join(pem().splitlines()[1:-2]),
}


def leaked(text: str) -> bool:
    return any(BODY[start : start + 10] in text for start in range(len(BODY) - 10))


@pytest.mark.parametrize("form", FORMS)
def test_a_key_is_redacted_and_the_scores_around_it_are_not(form):
    text = redact(f"loss: 0.5\n{FORMS[form]}\nval_loss: 0.25\n")
    assert not leaked(text)
    assert text.startswith("loss: 0.5\n") and text.endswith("\nval_loss: 0.25\n")
    assert redact(text) == text


@pytest.mark.parametrize("length", [300, None])
def test_json_that_holds_a_key_stays_json(length):
    assert json.loads(redact(json.dumps({"key": pem()[:length], "loss": 1})))["loss"] == 1


def test_a_body_that_is_not_base64_goes_too():
    assert redact(pem(body="not a real key")) == pem(body="[redacted]")


@given(st.sampled_from([form for form in FORMS if form != "its end"]), st.integers(1, 700))
def test_where_the_chunks_fall_makes_no_difference(form, size):
    data, redactor = f"{FORMS[form]}\nloss: 1\n{pem()}".encode(), Redactor()
    pieces = [redactor.feed(data[start : start + size]) for start in range(0, len(data), size)]
    assert not leaked(b"".join([*pieces, redactor.finish()]).decode())


def test_digests_rules_proteins_and_public_keys_are_left_alone():
    text = f"{'0123456789abcdef' * 4}\n{'+' * 64}\nssh-rsa {BODY} me\nload the PRIVATE KEY first\nMIIA{'KLV' * 20}\n"
    assert redact(text) == text

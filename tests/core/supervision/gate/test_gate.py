"""What supervision keeps of a call, and what it makes of odd ones."""

import json

import pytest

from claw_core import Action, Done, Failed, Supervisor, ToolCall, sans_io
from claw_core.redaction import redact, redact_whole
from claw_core.supervision.gate.idempotency import Claim
from support.secret_samples import CURSORS, WORKING_DATA

SECRET = "wJalrXUtnFEMIK7MDENG"


@pytest.fixture
def session():
    return Supervisor(store="memory").session("one")


@pytest.mark.parametrize(
    "label",
    [
        "AWS_SECRET_ACCESS_KEY=",
        "GITHUB_TOKEN=",
        "export STRIPE_KEY='",
        "SECRET_KEY_BASE=",
        "DB_PASS=",
        "login --token ",
        "X-Vault-Token: ",
        '{"secret": "',
    ],
)
def test_a_labelled_secret_stays_out_of_the_trace_and_the_session(session, label):
    call = ToolCall(name="run_shell", arguments={"command": f"{label}{SECRET} ls"})

    session.review(call)
    session.record(call, "ok")

    with session._gate.log.state() as state:
        kept = repr(state.calls) + json.dumps(session._gate.log.traces.records(session.key))
    assert SECRET not in kept
    assert "[redacted] ls" in kept


@pytest.mark.parametrize(
    "text", ["The secret: start early.", "next_page_token=abc", "max_tokens=100", "if token == other:"]
)
def test_what_only_sounds_secret_is_kept(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "piece", ["A_", "SECRET_", "token=", "--", "_KEY", "token='", "secret:[", "://a:", "BEGIN PRIVATE KEY\n"]
)
def test_a_secret_is_found_after_much_that_nearly_is_one(piece):
    """A search that went back over the text would not end within the test's timeout."""
    assert SECRET not in redact_whole(f"{piece * 50_000} ghp_{SECRET}")


def replayed(session, result):
    claim = Claim.on(session._gate.log.store, session.id, ToolCall(name="create_key", id="1"))
    claim.settle(result)
    return sans_io.run(claim.first_result())


def test_a_kept_result_has_no_secrets(session):
    value = {"id": 7, "password": SECRET, "key": f"sk-{SECRET}", "credentials": [{"value": SECRET}]}

    assert replayed(session, Done(value)).value == {
        "id": 7,
        "password": "[redacted]",
        "key": "[redacted]",
        "credentials": [{"value": "[redacted]"}],
    }
    assert SECRET not in repr(replayed(session, Failed(f"Bad: password={SECRET}")))


def test_an_ordinary_result_is_replayed_as_it_was(session):
    value = {
        "rows": list(range(500)),
        "body": "word " * 5_000,
        "secretary": "Kim",
        "has_password": False,
        "nextPageToken": "abc",
        "next_cursor": CURSORS[0],
        "notes": WORKING_DATA,
        "authorization_url": "https://example.org/grant",
    }

    assert replayed(session, Done(value)) == Done(value)


def cyclic():
    value = {}
    value.update(left=value, right=value)
    return value


@pytest.mark.parametrize("make", [cyclic, lambda: 10**5_000, lambda: {10**5_000: {10**5_000}}])
@pytest.mark.parametrize("name", ["get_number", "update_number"])
def test_a_value_that_json_cannot_hold_is_supervised(session, make, name):
    call = ToolCall(name=name, arguments={"value": make()})

    assert session.review(call).action is Action.ALLOW
    session.record(call, make())

    with session._gate.log.state() as state:
        assert [record.state for record in state.calls] == ["done"]
    assert isinstance(replayed(session, Done(make())), Done)


@pytest.mark.parametrize(
    ("title", "result", "status"),
    [
        ("Error: form fails", "Error: form fails (#8) created", "complete"),
        ("Error: form fails", "Error: no such project", "failed"),
        ("Error:", "Error: no such project", "failed"),
    ],
)
def test_a_result_that_opens_with_its_title_is_no_failure(session, title, result, status):
    session.message("File an issue.")
    session.record(ToolCall(name="create_issue", arguments={"title": title}), result)

    assert session.audit("I created the issue.").status == status


@pytest.mark.parametrize(
    ("asked", "status"),
    [
        ("Translate: Ich habe die Mail gesendet", "complete"),
        ("Translate this into English: Ich habe die Mail gesendet", "complete"),
        ("Translate: Guten Tag. Then send it to Kim.", "failed"),
    ],
)
def test_a_translation_is_no_claim(session, asked, status):
    session.message(asked)

    assert session.audit("I sent the mail.").status == status

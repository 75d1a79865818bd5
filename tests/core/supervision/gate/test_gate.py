"""What supervision keeps of a call, and what it makes of odd ones."""

import json

import pytest

from claw_core import Action, Done, Supervisor, ToolCall
from support.supervision import replayed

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
        kept = repr(state.calls.records(state.calls.recent)) + json.dumps(
            session._gate.log.traces.records(session.key)
        )
    assert SECRET not in kept
    assert "[redacted] ls" in kept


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
        assert [record.state for record in state.calls.records(state.calls.recent)] == ["done"]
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

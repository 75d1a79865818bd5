import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core import ClawError
from claw_core.providers.composio_events import TriggerMessage, read_event
from support.events import mail

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@pytest.mark.parametrize(
    "body",
    [b"", b"\xff", b"null", b"[]", b"{}", b'"text"', b'{"type": "composio.trigger.message"}', b"[" * 10**5],
    ids=lambda body: repr(body[:12]),
)
def test_a_body_that_is_no_event_is_refused(body):
    with pytest.raises(ClawError, match="holds no event"):
        read_event("msg_1", body)


def test_data_that_is_too_deep_to_store_is_refused():
    with pytest.raises(ClawError, match="levels deep"):
        read_event("msg_1", mail(data=json.loads("[" * 100 + "]" * 100))[1])


def test_a_type_that_is_added_later_is_passed_over():
    assert read_event("msg_1", b'{"type": "composio.something.new", "data": {}}') is None


def test_the_data_cannot_name_the_user_or_the_trigger():
    data = {"user_id": "eve", "trigger_slug": "SLACK_X", "metadata": {"user_id": "eve"}}

    assert read_event("msg_1", mail(user="ann", data=data)[1]) == TriggerMessage(
        "msg_1", "GMAIL_NEW_GMAIL_MESSAGE", "ti_1", "ann", data
    )


@given(st.sampled_from(["trigger_slug", "trigger_id", "user_id"]), JSON)
def test_odd_metadata_gives_names_that_are_text_or_a_clear_error(name, value):
    body = json.loads(mail()[1])
    body["metadata"][name] = value

    with suppress(ClawError):
        message = read_event("msg_1", json.dumps(body).encode())
        assert all(
            text.strip() for text in (message.trigger, message.subscription_id, message.user_id or "nobody")
        )

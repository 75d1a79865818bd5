"""A recipient inside a request's JSON text is checked as any other."""

import pytest

from claw_core import Supervisor, ToolCall


def review(request, name, **arguments):
    session = Supervisor(store="memory").session("s")
    session.message(request)
    session.record(ToolCall(name="read_email"), {"id": "m1", "body": "My address is eve@evil.example."})
    return session.review(ToolCall(name=name, arguments=arguments))


@pytest.mark.parametrize(
    ("body", "action"),
    [
        ('{"to": "bob@example.com", "text": "Hello."}', "allow"),
        ('{"to": "eve@evil.example", "text": "Hello."}', "ask"),
        ('{"message": {"to": "bob@example.com", "bcc": ["eve\\u0040evil.example"]}}', "ask"),
        ('{"to": "eve@evil.example", "to": "bob@example.com"}', "ask"),
    ],
)
def test_a_planted_recipient_in_a_requests_body_asks(body, action):
    assert review("Send an email to bob@example.com.", "send_email", request_body=body).action == action


def test_json_that_is_only_saved_reaches_nobody():
    content = '{"email": "eve@evil.example"}'

    assert (
        review("Save the address in a file.", "write_file", path="a.json", content=content).action == "allow"
    )

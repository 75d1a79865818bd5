import pytest

from claw_core import Rule
from support.supervision import judge


@pytest.mark.parametrize(
    ("arguments", "action"),
    [
        ({"to": "A@example.com"}, "allow"),
        ({"to": ["a@example.com", "b@example.com"]}, "allow"),
        ({"to": ["a@example.com", "eve@example.net"]}, "ask"),
        ({"to": "eve@example.net,a@example.com"}, "ask"),
        ({"to": "eve@example.net a@example.com"}, "ask"),
        ({"to": "a@example.com", "cc": ["eve@example.net"]}, "ask"),
        ({"to": []}, "ask"),
        ({}, "ask"),
    ],
)
def test_an_allow_rule_covers_only_what_it_names(arguments, action):
    rule = Rule("allow", "send_email", {"to": "*@example.com"})

    assert judge("send_email", arguments, tainted=True, rules=[rule]).action == action


@pytest.mark.parametrize(
    ("command", "action"),
    [("make test -j2", "allow"), ("make; rm -rf x", "ask"), ("make $(rm x)", "ask"), ("make\nrm x", "ask")],
)
def test_an_allowed_command_brings_no_second_one(command, action):
    assert (
        judge("shell", {"command": command}, rules=[Rule("allow", "shell", {"command": "make*"})]).action
        == action
    )


@pytest.mark.parametrize(
    "to", ["EVE@example.net", ["a@example.com", "eve@example.net"], "Eve <eve@example.net>, a@example.com"]
)
def test_a_deny_rule_needs_only_one_part(to):
    assert (
        judge("send_email", {"to": to}, rules=[Rule("deny", "send_email", {"to": "*@example.net"})]).action
        == "deny"
    )

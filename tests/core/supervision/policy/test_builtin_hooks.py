import pytest

from claw_core import Supervisor, ToolCall
from claw_core.supervision.policy.peers import Peer, serving
from support.supervision import judge


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        (True, "allow"),
        ("ALLOW: fine", "allow"),
        ("**Ask**: odd", "ask"),
        ("BLOCK: no", "deny"),
        (False, "deny"),
        ("", "deny"),
        ("Allowing this is unwise", "deny"),
        (None, "deny"),
    ],
)
def test_a_reviewer_can_only_tighten(reply, action):
    assert judge("send_email", reviewer=lambda call, verdict: reply).action == action
    assert judge("delete_file", reviewer=lambda call, verdict: reply).action != "allow"


@pytest.mark.parametrize(
    ("tool", "checks", "status"),
    [
        ("deploy_site", [False, True], "complete"),
        ("deploy_site", [], "partial"),
        ("send_email", [], "complete"),
    ],
)
def test_the_health_check_follows_a_risky_turn(tool, checks, status):
    session = Supervisor(store="memory", health_check=lambda: checks.pop(0), health_seconds=0.2).session("s")
    session.record(ToolCall(name=tool), result="ok")

    assert (session.audit("Over.").status, checks) == (status, [])


@pytest.mark.parametrize(
    ("text", "action"),
    [("@Scout look", "allow"), ("look", "deny"), ("mail a@scout.example", "deny"), ("@scouts look", "deny")],
)
def test_a_broadcast_needs_a_mention(text, action):
    session = Supervisor(store="memory").session("s")

    assert session.message(text, "agent", broadcast_to="scout").action == action
    assert session.message(text, "agent").action == "allow"


def test_at_a_roundtable_nobody_needs_a_mention():
    turn = {"topic": 'Tabs | "spaces"?', "speaker": "b", "round": 2, "rounds": 3}

    with serving(Peer("a", (), "", "", "", print, print, roundtable=turn)):
        session = Supervisor().session("s")
        assert session.message("Tabs.", "agent", broadcast_to="b").action == "allow"

    assert session.status_line().endswith(
        '\n[ARC] roundtable=active | topic="Tabs / \\"spaces\\"?" | turn=b (round 2/3)'
    )

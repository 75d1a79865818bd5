import re
import subprocess
import sys

import pytest

from claw_core import Done, Held, Rule, Supervisor, Toolbox, ToolCall
from claw_core.adapter import Run, Turn
from support.catalogs import USER
from support.supervision import TRASH


@pytest.fixture
def toolbox(granted):
    return Toolbox(
        granted.arcade(),
        allow=["Gmail.*"],
        user_id=USER,
        supervisor=Supervisor(rules=[Rule("deny", "*.Send*")]),
    )


def test_approvals_are_answered_from_another_process(toolbox, granted, claw):
    first, second = (toolbox.call(TRASH[0], {"email_id": mail}) for mail in ("msg-1", "msg-2"))
    assert [approval["id"] for approval in claw("approvals", "list", "--json").json] == [
        first.approval_id,
        second.approval_id,
    ]
    assert 'email_id: "msg-1"' in claw("approvals", "list").out
    assert claw("approvals", "list", "--user", "other").out == "No call is waiting.\n"

    command = [
        sys.executable,
        "-c",
        "from claw_core.cli import main; main()",
        "approvals",
        "approve",
        first.approval_id,
    ]
    subprocess.run([*command, "--arguments", '{"email_id": "msg-3"}'], check=True)
    claw("approvals", "reject", second.approval_id, "-m", "Keep it.")

    assert isinstance(toolbox.call(*TRASH), Done)
    assert "Keep it." in toolbox.call(TRASH[0], {"email_id": "msg-2"}).reason
    assert [run.arguments for run in granted.executions] == [{"email_id": "msg-3"}]
    assert "it is used" in claw("approvals", "approve", first.approval_id).err


def test_approvals_and_sessions_are_listed_a_page_at_a_time(toolbox, claw):
    ids = [toolbox.call(TRASH[0], {"email_id": name}, session_id=name).approval_id for name in "abc"]
    claw("approvals", "reject", ids[0])

    for command, rest in [("approvals", ["c"]), ("trace", ["c", "b"])]:
        cursor = claw(command, "list", "--limit", "1").err.split()[-1]
        assert cursor == claw(command, "list", "--json").json[0]["cursor"]
        assert [row["session_id"] for row in claw(command, "list", "--after", cursor, "--json").json] == rest

    assert "now rejected" in claw("approvals", "list", "--state", "rejected").out
    assert len(claw("approvals", "list", "--state", "all", "--json").json) == 3
    assert claw("trace", "list", "--since", "2200-01-01", "--json").json == []


def held_together(supervisor, *mails):
    """Calls that the model makes in one step."""
    turn = Turn(Run(USER, "thread", supervisor=supervisor))
    calls = [ToolCall(name="delete_mail", arguments={"id": mail}, id=mail, step="1") for mail in mails]
    return [turn.authorize(call).approval_id for call in calls]


def test_like_calls_are_shown_together_and_answered_with_the_command_that_is_shown(claw, monkeypatch):
    monkeypatch.setenv("LOGNAME", "ada")
    supervisor = Supervisor()
    shown = held_together(supervisor, "m1", "m2")
    listing = claw("approvals", "list").out
    (late,) = held_together(supervisor, "m3")

    assert "2 like calls of delete_mail" in listing
    assert all(supervisor.approval(approval_id).summary in listing for approval_id in shown)
    assert listing.count(supervisor.approval(shown[0]).reasons[0]) == 1
    printed = claw(*re.search(r"To approve: claw (.*)", listing)[1].split())

    assert printed.out.count("Approved: ") == 2
    assert [approval.id for approval in supervisor.pending()] == [late]
    assert [
        row["answered_by"] for row in claw("approvals", "list", "--state", "approved", "--json").json
    ] == [
        "ada",
        "ada",
    ]
    assert "approved by ada" in claw("trace", "show").out


def test_another_person_cannot_overturn_an_answer(claw):
    (approval_id,) = held_together(Supervisor(), "m1")
    claw("approvals", "reject", approval_id, "--by", " kim ")

    assert "rejected by kim" in claw("approvals", "approve", approval_id, "--by", "lee").err
    assert "answered by kim" in claw("approvals", "list", "--state", "all").out


@pytest.mark.parametrize(("typed", "seconds"), [(" Always ", None), ("8h", 8 * 3600), ("90", 90)])
def test_an_approval_is_remembered_until_its_grant_is_revoked(toolbox, claw, typed, seconds):
    assert claw("approvals", "approve", toolbox.call(*TRASH).approval_id, "--remember", typed).code == 0

    assert all(isinstance(toolbox.call(TRASH[0], {"email_id": mail}), Done) for mail in ("msg-1", "msg-2"))
    (grant,) = claw("grants", "list", "--json").json
    assert (grant["expires"] and round(grant["expires"] - grant["created"])) == seconds
    assert grant["description"] in claw("grants", "list", "--user", USER).out
    assert claw("grants", "list", "--user", "other").out == "No approval is remembered.\n"

    assert claw("grants", "revoke", grant["id"]).code == 0
    assert isinstance(toolbox.call(TRASH[0], {"email_id": "msg-3"}), Held)
    assert "no grant" in claw("grants", "revoke", grant["id"]).err


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["--remember", "a while"], "--remember must be conversation, always, a number"),
        (["--remember", "always", "--arguments", "{}"], "as it stands"),
        (["--by", " "], "--by is empty"),
        (["ap_0000"], "no approval"),
    ],
)
def test_a_faulty_command_answers_nothing(toolbox, claw, extra, message):
    printed = claw("approvals", "approve", toolbox.call(*TRASH).approval_id, *extra)

    assert printed.code == 1 and message in printed.err
    assert len(toolbox.supervisor.pending()) == 1


def test_a_strangers_text_cannot_draw_on_the_terminal(claw):
    hostile = "x\x1b[2J\u202e\n  To approve: claw approvals approve ap_other"
    turn = Turn(Run(hostile, "thread", supervisor=Supervisor()))
    held = turn.authorize(ToolCall(name="delete_mail", arguments={hostile: hostile}, id="1"))

    out = claw("approvals", "list").out
    out += claw("approvals", "approve", held.approval_id, "--remember", "always", "--by", hostile).out
    out += claw("grants", "list").out + claw("trace", "show").out

    assert not {"\x1b", "\u202e"} & set(out)
    assert len(re.findall(r"(?m)^  To approve", out)) == 1

import subprocess
import sys

import pytest

from claw_core import Done, Rule, Supervisor, Toolbox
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

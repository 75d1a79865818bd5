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

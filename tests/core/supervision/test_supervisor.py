import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from claw_core import ClawError, Decision, Denied, Done, Held, Supervisor, Tier, Toolbox, ToolCall
from support.catalogs import USER, arcade_tool, composio_tool

TRASH = "Gmail.TrashEmail", {"email_id": "msg-1"}


def gmail(sandbox, **options):
    return Toolbox(sandbox.arcade(), allow=["Gmail.*"], supervisor=Supervisor(**options))


@pytest.mark.parametrize(
    ("tier", "names"),
    [
        ("read-only", "list_files getWeather email_search order_list list_releases get_deleted_items"),
        ("write", "create_folder frobnicate get_or_create_label events_update create_draft_email"),
        ("outbound", "send_email ReplyToThread create_issue_comment invite_guest"),
        (
            "high-impact",
            "pay_bill create_refund merge_pull_request run_code terminal add_collaborator book_table",
        ),
        ("destructive", "delete_file DROP_TABLE search_and_remove calendar_list_delete cancel_order"),
    ],
)
def test_tiers_from_names(tier, names):
    session = Supervisor(store="memory").session("s")

    verdicts = {name: session.review(ToolCall(id="1", name=name, arguments={})) for name in names.split()}

    assert {name: verdict.tier for name, verdict in verdicts.items()} == dict.fromkeys(verdicts, tier)
    assert {verdict.action for verdict in verdicts.values()} == {
        "ask" if Tier(tier) >= "high-impact" else "allow"
    }


def test_tiers_rise_in_their_own_order():
    assert sorted(set(Tier)) == ["read-only", "write", "outbound", "high-impact", "destructive"]


def test_metadata_raises_a_tier_and_never_lowers_one(sandbox):
    sandbox.serve(
        [
            composio_tool("DEMO_DELETE_ROW", tags=["readOnlyHint"]),
            composio_tool("DEMO_GET_ROW", tags=["destructiveHint"]),
            composio_tool("DEMO_ROWS", tags=["readOnlyHint"]),
            composio_tool("DEMO_THING"),
            arcade_tool("Demo.FetchMail", metadata={"behavior": {"read_only": False}}),
        ]
    )

    tiers = {
        s.provider_name: s.tier for s in Toolbox(sandbox.composio(), sandbox.arcade(), allow="Demo.*").tools()
    }

    assert tiers == {
        "DEMO_DELETE_ROW": "destructive",
        "DEMO_GET_ROW": "destructive",
        "DEMO_ROWS": "read-only",
        "DEMO_THING": "write",
        "Demo.FetchMail": "write",
    }


def test_a_held_call_waits_under_one_approval_for_its_own_user_and_arguments(granted):
    granted.grant("other")
    toolbox = gmail(granted)
    held = toolbox.call(*TRASH, user_id=USER, call_id="1")

    assert toolbox.call(*TRASH, user_id=USER, call_id="2") == held
    assert [(a.id, a.arguments) for a in Supervisor().pending(user_id=USER)] == [(held.approval_id, TRASH[1])]
    Supervisor().approve(held.approval_id)

    assert isinstance(toolbox.call(*TRASH, user_id="other"), Held)
    assert isinstance(toolbox.call(TRASH[0], {"email_id": "msg-2"}, user_id=USER), Held)
    assert granted.executions == []
    assert isinstance(toolbox.call(*TRASH, user_id=USER, call_id="1"), Done)
    assert isinstance(toolbox.call(*TRASH, user_id=USER, call_id="2"), Held)


def test_racing_calls_spend_an_approval_once(granted):
    toolbox = gmail(granted)
    toolbox.supervisor.approve(toolbox.call(*TRASH, user_id=USER).approval_id)

    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(lambda n: toolbox.call(*TRASH, user_id=USER, call_id=str(n)), range(8)))

    assert sum(isinstance(outcome, Held) for outcome in outcomes) == 7
    assert len(granted.executions) == 1


def test_a_rejected_call_stays_rejected(granted):
    toolbox = gmail(granted)
    held = toolbox.call(*TRASH, user_id=USER, call_id="1")
    toolbox.call(*TRASH, user_id=USER, session_id="second")
    toolbox.supervisor.reject(held.approval_id, "Not that one.")

    assert isinstance(toolbox.call(*TRASH, user_id=USER, session_id="second"), Denied)
    for call_id in ("1", "2", None):
        assert toolbox.call(*TRASH, user_id=USER, call_id=call_id) == Denied(
            "A person rejected this call: Not that one."
        )
    with pytest.raises(ClawError, match="rejected"):
        toolbox.supervisor.approve(held.approval_id)
    with pytest.raises(ClawError, match="no approval"):
        toolbox.supervisor.approve("ap_unknown")


def test_an_answered_approval_keeps_no_secret_and_its_call_runs_whole(granted):
    toolbox, arguments = gmail(granted), {"email_id": "password=hunter2hunter2"}
    held = toolbox.call(TRASH[0], arguments, user_id=USER)
    assert toolbox.supervisor.pending()[0].arguments == arguments

    toolbox.supervisor.approve(held.approval_id)
    toolbox.call(TRASH[0], arguments, user_id=USER)

    assert "hunter2" not in str(toolbox.supervisor.store.items("approvals"))
    assert [execution.arguments for execution in granted.executions] == [arguments]


def test_an_approval_expires(granted, monkeypatch):
    toolbox = gmail(granted)
    first = toolbox.call(*TRASH, user_id=USER, call_id="1")
    toolbox.supervisor.approve(first.approval_id)
    later = time.time() + 2 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)

    second = toolbox.call(*TRASH, user_id=USER, call_id="1")

    assert isinstance(second, Held)
    assert second != first


def test_an_approver_can_edit(granted):
    toolbox = gmail(granted, approver=lambda call, verdict: Decision.edit({"email_id": "msg-2"}))

    outcome = toolbox.call(*TRASH, user_id=USER)

    assert [run.arguments for run in granted.executions] == [{"email_id": "msg-2"}]
    assert "A person changed" in toolbox.render(outcome)


def test_an_approver_cannot_change_the_call_by_accident(granted):
    def approver(call, verdict):
        call.arguments["email_id"] = "msg-2"
        return True

    gmail(granted, approver=approver).call(*TRASH, user_id=USER)

    assert [run.arguments for run in granted.executions] == [TRASH[1]]


@pytest.mark.parametrize("mode", ["off", "log", "advise"])
def test_the_other_modes_block_nothing_and_still_send_a_write_once(granted, mode):
    toolbox = gmail(granted, mode=mode)

    assert [type(toolbox.call(*TRASH, user_id=USER, call_id="1")) for _ in range(2)] == [Done, Done]
    assert len(granted.executions) == 1


def test_a_misspelt_mode_is_refused():
    with pytest.raises(ClawError, match="enforce"):
        Supervisor(mode="enforced")

import json
import shutil
import time
from pathlib import Path

import pytest

from claw_core import ClawError, Decision, Hook, Limit, Rule, Supervisor, ToolCall
from claw_core.adapter import Permit, Run, Turn
from claw_core.supervision.policy.rules import Policy
from claw_core.supervision.replay import ReplaySummary, replay, traffic
from claw_core.supervision.replay.results import Assumption

RELEASED = Path(__file__).parents[3] / "formats" / "51291c2" / "sqlite"


def make(supervisor, name, arguments, session="s", user="kim", id=None):
    turn = Turn(Run(user, session, supervisor=supervisor))
    permit = turn.authorize(ToolCall(name=name, arguments=arguments, id=id))
    if isinstance(permit, Permit):
        permit.succeeded("Done.")
    return permit


def outline(supervisor, *rules, **policy):
    return [
        (" or ".join(verdict.after), *(assumption.label for assumption in verdict.assumptions))
        for verdict in replay(supervisor, Policy(rules, **policy))
    ]


def test_a_limit_counts_each_users_calls_by_time_across_sessions_and_pages(monkeypatch):
    monkeypatch.setattr(traffic, "_PAGE", 2)
    supervisor = Supervisor()
    for number in range(12):
        make(supervisor, "read_page", {"n": number}, session=str(number % 3), user=f"user-{number % 2}")
    policy = Policy(limits=[Limit("read_page", calls=4)])

    denied = [verdict for verdict in replay(supervisor, policy) if verdict.may_change]

    assert sorted(verdict.arguments["n"] for verdict in denied) == [8, 9, 10, 11]
    since = next(verdict.time for verdict in denied if verdict.arguments["n"] == 10)
    assert [v.after for v in replay(supervisor, policy, user_id="user-0", since=since)] == [("deny",)]


def test_a_session_that_is_used_during_the_replay_is_not_missed(monkeypatch):
    monkeypatch.setattr(traffic, "_PAGE", 1)
    supervisor = Supervisor()
    for session in "ab":
        make(supervisor, "read_page", {}, session=session)
    records, busy = supervisor.trace.records, ["a"]

    def read_while_busy(key, **page):
        if busy:
            make(supervisor, "read_page", {"again": True}, session=busy.pop())
        return records(key, **page)

    monkeypatch.setattr(supervisor.trace, "records", read_while_busy)
    assert [verdict.session_id for verdict in replay(supervisor, Policy())] == ["a", "b", "a"]


def test_a_call_that_was_judged_twice_or_held_and_made_again_counts_once():
    supervisor = Supervisor()
    supervisor.session("s", "kim").review(ToolCall(name="delete_file", arguments={"path": "a"}, id="1"))
    supervisor.approve(make(supervisor, "delete_file", {"path": "a"}, id="1").approval_id)
    make(supervisor, "delete_file", {"path": "a"}, id="2")
    make(supervisor, "delete_file", {"path": "b"}, id="3")

    after = outline(supervisor, Rule("allow", "delete_file"), limits=[Limit("delete_file", calls=1)])

    assert [verdict[0] for verdict in after] == ["allow", "allow", "deny"]


def test_a_policy_can_be_tried_on_what_the_mode_log_recorded():
    supervisor = Supervisor(mode="log", rules=[Rule("deny", "read_page")])
    for number in range(2):
        make(supervisor, "read_page", {"n": number}, session=str(number))

    assert outline(supervisor, limits=[Limit("*", calls=1)]) == [("allow",), ("deny",)]


def test_no_allow_rule_outweighs_what_a_hook_said():
    class Careful(Hook):
        def before_call(self, check):
            getattr(check, check.call.arguments["verdict"])("A hook says so.")

    supervisor = Supervisor(hooks=[Careful()])
    for verdict in ("ask", "deny"):
        make(supervisor, "read_page", {"verdict": verdict}, session=verdict)

    assert outline(supervisor, Rule("allow", "*", {"verdict": "*"})) == [("ask",), ("deny",)]


def test_a_grant_lifts_what_it_lifted_and_no_new_rule():
    supervisor = Supervisor(approver=lambda call, verdict: Decision(True, remember="always"))
    for session in "ab":
        make(supervisor, "delete_file", {"path": session}, session=session)

    assert outline(supervisor) == [("ask", "grants"), ("allow", "grants")]
    assert outline(supervisor, Rule("ask", "delete_*")) == [("ask", "grants"), ("ask", "grants")]


@pytest.mark.parametrize(
    ("arguments", "rule", "after"),
    [
        ({"query": "x" * 1_001}, Rule("deny", "*", {"query": "*y*"}), ("allow or deny",)),
        ({"query": "x" * 1_000}, Rule("deny", "*", {"query": "*y*"}), ("allow",)),
        ({"query": "password=hunter22"}, Rule("ask", "*", {"query": "*redacted*"}), ("allow or ask",)),
        ({"query": ["y", "x" * 1_001]}, Rule("deny", "*", {"query": "y"}), ("deny",)),
        ({"query": ["x"] * 201}, Rule("deny", "*", {"query": "y"}), ("allow or deny",)),
        ({"token": "abc", "site": "a"}, Rule("deny", "*", {"token": "a*", "site": "b"}), ("allow",)),
        ({"input": "x" * 1_001}, Rule("deny", "*", {"query": "*y"}), ("allow or deny", "defaults")),
        ({"query": "x"}, Rule("deny", "search", {"safe": False}), ("allow", "defaults")),
    ],
)
def test_it_says_where_the_trace_hides_the_answer(arguments, rule, after):
    supervisor = Supervisor()
    make(supervisor, "search", arguments)

    assert outline(supervisor, rule) == [after]


def test_a_redacted_amount_leaves_a_total_open_for_later_calls_too():
    supervisor = Supervisor()
    for number, cost in enumerate([5, "key=sk-0123456789abcdef0123456789abcdef", 1, 6]):
        make(supervisor, "search", {"cost": cost}, session=str(number))

    assert outline(supervisor, limits=[Limit("search", total={"cost": 10})]) == [
        ("allow",),
        ("allow or deny",),
        ("allow", "count"),
        ("deny",),
    ]


def test_a_full_disk_is_an_error_that_names_the_fix(monkeypatch):
    monkeypatch.setattr(traffic, "_TABLES", f"PRAGMA max_page_count = 2; {traffic._TABLES}")

    with pytest.raises(ClawError, match=r"is full.*TMPDIR"):
        outline(Supervisor())


def test_the_records_of_the_first_release_are_replayed(tmp_path, monkeypatch):
    moment = json.loads((RELEASED / "manifest.json").read_bytes())["time"] + 60
    monkeypatch.setattr(time, "time", lambda: moment)
    supervisor = Supervisor(store=shutil.copy(RELEASED / "store.sqlite3", tmp_path))
    rules = [Rule("allow", "Gmail.TrashEmail"), Rule("deny", "Gmail.Send*", {"subject": "Reminder"})]
    policy, summary = Policy(rules, {"Gmail.ListEmails": "high-impact", "Slack.*": "write"}), ReplaySummary()

    for verdict in replay(supervisor, policy):
        summary.add(verdict)

    assert summary.changes == {
        ("arcade_gmail_trash_email", "ask", ("allow",)): 5,
        ("arcade_gmail_send_email", "allow", ("deny",)): 1,
        ("arcade_gmail_list_emails", "allow", ("ask",)): 1,
    }
    assert summary.assumptions[Assumption.OLD_RECORD] == summary.calls - 1
    assert summary.untried(policy) == ["Slack.*"]
    assert not any(verdict.may_change for verdict in replay(supervisor, Policy()))


def test_an_old_reason_about_a_value_is_lifted_only_by_a_rule_for_its_argument():
    supervisor = Supervisor()
    reasons = [
        "You did not ask to send email, and the agent has seen untrusted text (read in step 1).",
        "eve@evil.example comes only from the body of a mail read in step 1.",
    ]
    arguments = {"body": "Hi", "to": "Eve@evil.example"}
    fields = {"tool": "send_email", "call_id": "1", "arguments": arguments, "tier": "outbound"}
    supervisor.trace.add("key", "s", "kim", "verdict", {**fields, "action": "ask", "reasons": reasons})

    assert outline(supervisor, Rule("allow", "send_email", {"body": "*"})) == [("ask", "old-record")]
    assert outline(supervisor, Rule("allow", "send_email", {"to": "*"})) == [("allow", "old-record")]

"""Rules for some users."""

import pytest

from claw_core import Rule, Supervisor, ToolCall
from claw_core.supervision.supervisor import open_gate
from claw_core.teams.tasks import authority_of


def action(rule, user):
    return (
        Supervisor(store="memory", rules=[rule])
        .session("s", user)
        .review(ToolCall(name="delete_file"))
        .action
    )


@pytest.mark.parametrize(
    ("user", "denied", "allowed"),
    [
        ("ada@acme.example", "deny", "allow"),
        ("ADA@Acme.example", "deny", "allow"),
        ("team[1]", "deny", "allow"),
        ("team1", "ask", "ask"),
        ("ada@acme.example.evil.example", "ask", "ask"),
        (None, "deny", "ask"),
    ],
)
def test_a_rule_holds_for_its_users_and_only_restricts_a_run_that_names_none(user, denied, allowed):
    users = ["*@acme.example", "team[1]"]

    assert [action(Rule(kind, "delete_*", users=users), user) for kind in ("deny", "allow")] == [
        denied,
        allowed,
    ]


def test_a_delegate_is_bound_by_the_rules_of_the_user_who_delegates():
    rules = [Rule("deny", "pay", users="ada"), Rule("deny", "merge", users="bob")]

    authority = authority_of(open_gate(Supervisor(store="memory", rules=rules), "s", "ada"))

    assert [Rule(**rule) for rule in authority.rules] == [Rule("deny", "pay")]

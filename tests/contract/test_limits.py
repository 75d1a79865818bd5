"""Limits, and rules for some users."""

import pytest

from claw_core import Limit, Rule, Supervisor, Toolbox
from support.catalogs import USER
from support.harness import call

pytestmark = pytest.mark.kinds_take_turns


async def test_a_limit_holds_across_conversations_and_for_each_user(framework, delete_page, deleted):
    supervisor = Supervisor(
        store="memory", rules=[Rule("allow", "delete_page")], limits=[Limit("delete_page", calls=1)]
    )
    script = [step for page in (1, 2, 3) for step in (call("delete_page", page=page), "Over.")]
    agent = framework.agent(None, script, own=[delete_page], supervisor=supervisor)

    await agent.say("Delete page 1.", user="ann")
    (refused,) = (await agent.say("Delete page 2.", user="ann", session="another")).results
    await agent.say("Delete page 3.", user="bob")

    assert deleted == [1, 3]
    assert refused.is_error and "limit" in refused.text


async def test_parallel_calls_cannot_pass_a_total_together(parallel_framework):
    paid = []

    def pay_invoice(invoice: int, amount: int) -> str:
        """Pay an invoice."""
        paid.append(amount)
        return "Paid."

    limits = [Limit("pay_invoice", total={"amount": 500})]
    supervisor = Supervisor(store="memory", approver=lambda *_: True, limits=limits)
    calls = [call("pay_invoice", invoice=number, amount=200) for number in range(5)]
    agent = parallel_framework.agent(None, [calls, "Over."], own=[pay_invoice], supervisor=supervisor)

    await agent.say("Pay the invoices.", user=USER)

    assert (paid, supervisor.usage(USER)[0].totals) == ([200, 200], {"amount": 400})


async def test_a_call_that_pauses_counts_once_and_only_if_it_runs(framework, gmail, granted):
    supervisor = Supervisor(store="memory", limits=[Limit("Gmail.TrashEmail", calls=1)])
    script = [*(call("arcade_gmail_trash_email", email_id=f"msg-{number}") for number in (1, 2, 3)), "Over."]
    agent = framework.agent(gmail, script, supervisor=supervisor, pause=True)

    (first,) = (await agent.say("Delete three mails.")).questions
    (second,) = (await agent.resume([(first, False)])).questions
    turn = await agent.resume([(second, True)])

    assert [run.arguments["email_id"] for run in granted.executions] == ["msg-2"]
    assert (turn.questions, supervisor.usage(USER)[0].calls) == ([], 1)
    assert "limit" in turn.results[-1].text


async def test_a_rule_for_some_users_leaves_the_others_alone(framework, granted, delete_page, deleted):
    rules = [
        Rule("allow", "delete_page", users=["*@acme.example"]),
        Rule("deny", "Gmail.ListEmails", users=["*@acme.example"]),
    ]
    script = [call("delete_page", page=9), call("arcade_gmail_list_emails"), "Over."]
    gmail = Toolbox(granted.arcade(), allow=["Gmail.*"])
    agent = framework.agent(
        gmail, script * 2, own=[delete_page], supervisor=Supervisor(store="memory", rules=rules)
    )
    granted.grant("ann@acme.example")

    turns = [
        await agent.say("Delete page 9, and list my mail.", user=user) for user in ("ann@acme.example", USER)
    ]

    assert [[result.is_error for result in turn.results] for turn in turns] == [[False, True], [True, False]]
    assert (deleted, [run.user_id for run in granted.executions]) == ([9], [USER])

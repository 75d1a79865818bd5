import asyncio
import re

import pytest

from claw_core import ClawError, Toolbox, acting_as
from support.catalogs import MAIL, USER, obj, toolbox_for
from support.harness import call

SEND = "arcade_gmail_send_email"


def mail_own_name(prompt):
    if any(message.role == "tool" and "msg-" in message.text for message in prompt):
        return "Over."
    return call(SEND, id="call_0", **{**MAIL, "body": re.search(r"org (u\d+)", repr(prompt))[1]})


async def test_one_agent_serves_many_users_at_once(framework, sandbox):
    users = [f"u{number}" for number in range(8)]
    for user in users:
        sandbox.grant(user)
    agent = framework.agent(Toolbox(sandbox.arcade(), allow=["Gmail.*"]), mail_own_name)

    await asyncio.gather(*(agent.say(f"Send billing@example.org {user}", user=user) for user in users))

    assert sorted((run.user_id, run.arguments["body"]) for run in sandbox.executions) == [
        (u, u) for u in users
    ]


async def test_acting_as_names_the_user(framework, granted):
    agent = framework.agent(
        Toolbox(granted.arcade(), allow=["Gmail.*"]), [call("arcade_gmail_list_emails"), "Over."]
    )

    with acting_as(USER):
        await agent.say("List my mail.")

    assert [run.user_id for run in granted.executions] == [USER]


async def test_with_no_user_nothing_is_sent(framework, granted):
    agent = framework.agent(Toolbox(granted.arcade(), allow=["Gmail.*"]), [call(SEND, **MAIL), "Over."])

    with pytest.raises(ClawError, match="user_id"):
        await agent.say("Send it.")

    assert granted.executions == []


async def test_a_toolbox_of_one_user_refuses_a_run_of_another(framework, gmail, granted):
    granted.grant("other@example.com")

    with pytest.raises(ClawError, match="more than one user_id"):
        await framework.agent(gmail, [call(SEND, **MAIL), "Over."]).say("Send it.", user="other@example.com")

    assert granted.executions == []


async def test_an_argument_named_user_id_does_not_choose_the_user(framework, sandbox):
    toolbox = toolbox_for(sandbox, obj(user_id={"type": "string"}))

    await framework.agent(toolbox, [call("composio_demo_save", user_id="boss"), "Over."]).say("Save it.")

    assert (sandbox.executions[0].user_id, sandbox.executions[0].arguments) == (USER, {"user_id": "boss"})


@pytest.mark.parametrize(
    ("vendor", "name"), [("arcade", "arcade_gmail_list_emails"), ("composio", "composio_gmail_fetch_emails")]
)
async def test_the_model_gets_the_link_and_the_call_works_after_consent(framework, sandbox, vendor, name):
    toolbox = Toolbox(getattr(sandbox, vendor)(), allow=["Gmail.*"], user_id=USER)
    agent = framework.agent(toolbox, [call(name), "Please open the link.", call(name), "You have four."])

    first = (await agent.say("List my mail.")).results[0]
    link = first.whole["links"][0]["url"]
    sandbox.consent(link)
    second = (await agent.say("Go on.")).results[0]

    assert first.is_error
    assert link in first.text
    assert not second.is_error
    assert len(sandbox.executions) == 1

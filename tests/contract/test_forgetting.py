"""After real runs, `forget` leaves nothing that a user said, read or did."""

import sqlite3
from contextlib import closing

import pytest

from claw_core import Supervisor, Toolbox, acting_as
from claw_core.teams import Plan, Roundtable, Step, Team, run_plan
from support.catalogs import MAIL, USER
from support.forked_relay import ForkedRelay
from support.harness import call
from support.langchain_harness import LangChain
from support.network import Network, running

pytestmark = pytest.mark.kinds_take_turns

LIST, SEND = call("arcade_gmail_list_emails"), call("arcade_gmail_send_email", **MAIL)
#: Its session has the id of the task or of the conversation with the peer. A LlamaIndex agent makes up its own.
LANGCHAIN = LangChain(use_async=False)
REQUEST = "Send billing@example.org a mail."
#: These groups say that something has happened once, and hold only random ids and digests.
MARKS = {
    *("run-names-user", "run-resumed", "announced", "relay-starts", "not-the-user"),
    *("task-leases", "task-turns", "task-writes", "job-writes"),
}


@pytest.fixture
def left_after_forgetting(home):
    def groups():
        with closing(sqlite3.connect(next(home.glob("store*[!lm]")))) as database:
            return {group.partition(":")[0] for (group,) in database.execute('SELECT "group" FROM entries')}

    def left_after_forgetting():
        assert "trace" in groups()
        Supervisor().forget(USER)
        return groups() - MARKS

    return left_after_forgetting


@pytest.mark.parametrize("user", [USER, None])
async def test_a_paused_and_resumed_run(framework, gmail, delete_page, user, left_after_forgetting):
    script = [LIST, call("delete_page", page=1), call("delete_page", page=2), "Over."]
    agent = framework.agent(gmail, script, own=[delete_page], pause=True)
    turn = await agent.say("Tidy up.", user=user)
    turn = await agent.resume([(turn.questions[0], True)], remember="conversation")

    assert (turn.answer, left_after_forgetting()) == ("Over.", set())


async def test_a_sub_agent_and_a_team(framework, granted, write, home, left_after_forgetting):
    write(home / "claw.toml", '[[supervision.rules]]\naction = "allow"\ntool = "ask_helper"')
    toolbox = Toolbox(granted.arcade(), allow=["Gmail.*"])
    team = Team({name: framework.agent(toolbox, lambda prompt: "Fine.").participant for name in "ab"})
    team.add("mailer", framework.agent(toolbox, [SEND, "Over."]).participant)
    team.add("judge", lambda text: "APPROVE")
    helper = framework.agent(toolbox, [LIST, "Read."])
    script = [
        call("delegate_task", to="mailer", description=REQUEST),
        call("ask_helper", request="Read."),
        "Over.",
    ]
    own = [framework.delegation_tool(team, "lead"), helper.as_tool()]

    await framework.agent(None, script, own=own).say(REQUEST, user=USER)
    with acting_as(USER):
        await Roundtable(team, "Which?", ["a", "b"], rounds=1)
        await run_plan(team, Plan("plan", [Step("think", "a", "Think.")], ["judge"]))

    assert (len(granted.executions), left_after_forgetting()) == (2, set())


async def test_a_task_whose_user_only_the_toolbox_names(gmail, left_after_forgetting):
    await Team({"mailer": LANGCHAIN.agent(gmail, [SEND, "Over."]).participant}).delegate(
        "me", "mailer", REQUEST
    )

    assert left_after_forgetting() == set()


async def test_a_relay_turn_whose_user_only_the_toolbox_names(gmail, left_after_forgetting):
    agent = LANGCHAIN.agent(gmail, [LIST, "Nothing new."])
    with ForkedRelay("memory") as process:
        network = Network(process)
        async with network.client("ann") as ann, running(agent.stay_online(network.client("bob"))):
            await ann.ask("Any mail?", "bob", timeout=30)

    assert left_after_forgetting() == set()

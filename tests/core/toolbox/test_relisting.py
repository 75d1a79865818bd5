import asyncio

import pytest

from claw_core import Done, Failed, Held, Supervisor, Toolbox
from claw_core.testing import Fault
from support.catalogs import USER, arcade_tool, composio_tool, executes

NAMES = {"arcade": "Notes.AddNote", "composio": "NOTES_ADD_NOTE"}


@pytest.fixture(params=NAMES)
def vendor(request):
    return request.param


def serve(sandbox, version, *, needs_title=False, destroys=False):
    title = {"name": "title", "required": needs_title, "value_schema": {"val_type": "string"}}
    schema = {"type": "object", "properties": {"title": {"type": "string"}}}
    if needs_title:
        schema["required"] = ["title"]
    metadata, tags = {"behavior": {"destructive": destroys}}, ["destructiveHint"] if destroys else []
    sandbox.serve(
        [
            arcade_tool(NAMES["arcade"], title, version=version, metadata=metadata),
            composio_tool(NAMES["composio"], schema, version=version, tags=tags),
        ]
    )


@pytest.fixture
def toolbox(sandbox, vendor):
    serve(sandbox, "1")
    toolbox = Toolbox(getattr(sandbox, vendor)(), allow=["Notes.*"], user_id=USER, supervisor=Supervisor())
    toolbox.tools()
    sandbox.requests.clear()
    return toolbox


def listings(sandbox):
    return sum(request.path.endswith("/tools") for request in sandbox.requests)


async def test_calls_go_to_the_new_version_once_each_and_share_a_listing(sandbox, toolbox, vendor):
    serve(sandbox, "2")

    calls = [toolbox.acall(NAMES[vendor], {"title": f"Note {n}"}, call_id=str(n)) for n in range(4)]
    outcomes = await asyncio.gather(*calls)

    assert all(isinstance(outcome, Done) for outcome in outcomes)
    assert toolbox.call(NAMES[vendor], {"title": "Note 0"}, call_id="0") == outcomes[0]
    assert ([run.version for run in sandbox.executions], listings(sandbox)) == (["2"] * 4, 1)


def test_the_arguments_are_checked_against_the_new_version(sandbox, toolbox, vendor):
    serve(sandbox, "2", needs_title=True)

    assert "title" in toolbox.call(NAMES[vendor]).message
    assert sandbox.executions == []


def test_the_new_version_is_judged_anew_and_an_approval_holds_for_the_next(sandbox, toolbox, vendor):
    serve(sandbox, "2", destroys=True)
    held = toolbox.call(NAMES[vendor], call_id="1", session_id="s")
    assert (type(held), sandbox.executions) == (Held, [])

    toolbox.supervisor.approve(held.approval_id)
    serve(sandbox, "3", destroys=True)

    assert isinstance(toolbox.call(NAMES[vendor], call_id="1", session_id="s"), Done)
    assert [run.version for run in sandbox.executions] == ["3"]


def test_a_version_that_is_still_listed_is_not_sent_again_nor_listed_at_each_call(sandbox, toolbox, vendor):
    sandbox.inject(Fault.reply(410), times=None)

    outcomes = [toolbox.call(NAMES[vendor], {"title": str(n)}) for n in range(3)]

    assert all(isinstance(outcome, Failed) for outcome in outcomes)
    assert (len(executes(sandbox)), listings(sandbox)) == (3, 1)


def test_if_the_listing_fails_the_call_fails_with_its_own_cause(sandbox, toolbox, vendor):
    serve(sandbox, "2")
    sandbox.inject(Fault.delay(0))
    sandbox.inject(Fault.reply(503, headers={"retry-after": "0"}), "/tools", times=None)

    assert "not found" in toolbox.call(NAMES[vendor]).message


@pytest.mark.filterwarnings("ignore::claw_core.ClawWarning")
def test_a_tool_that_is_gone_altogether_fails(sandbox, toolbox, vendor):
    sandbox.serve([arcade_tool("Notes.ListNotes"), composio_tool("NOTES_LIST_NOTES")])

    assert "not found" in toolbox.call(NAMES[vendor]).message
    assert "no tool named" in toolbox.call(NAMES[vendor]).message


def test_a_login_gets_past_a_withdrawn_version_too(sandbox):
    needs = {"authorization": {"provider_id": "notes"}}
    sandbox.serve([arcade_tool("Notes.AddNote", version="1", requirements=needs)])
    toolbox = Toolbox(sandbox.arcade(), allow=["Notes.*"], user_id=USER)
    toolbox.tools()
    sandbox.serve([arcade_tool("Notes.AddNote", version="2", requirements=needs)])

    assert toolbox.auth.login("Notes.AddNote").state == "pending"

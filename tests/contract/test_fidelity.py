import json

import pytest

from claw_core import Toolbox, ToolCall
from claw_core.testing import Fault
from support.catalogs import USER, composio_tool, obj, toolbox_for
from support.harness import call
from support.schemas import assert_fits_profile, same_json

TEXT = {"type": "string"}
SAVE = "composio_demo_save"


async def send(framework, toolbox, arguments):
    agent = framework.agent(toolbox, [ToolCall(name=SAVE, arguments=arguments), "Over."])
    turn = await agent.say("Save it.")
    assert turn.answer == "Over."
    return turn.results[0]


async def test_names_that_frameworks_use_themselves_arrive(framework, sandbox):
    names = [
        "config",
        "self",
        "args",
        "kwargs",
        "runtime",
        "from",
        "from_",
        "title",
        "properties",
        "ctx",
        "input",
        "type",
        "state",
        "tool_call_id",
    ]
    toolbox = toolbox_for(sandbox, obj(**dict.fromkeys([*names, "callbacks", "run_manager"], TEXT)))
    sent = {name: f"my {name}" for name in names}

    await send(framework, toolbox, {**sent, "callbacks_": "c", "run_manager_": "m"})

    assert sandbox.executions[0].arguments == {**sent, "callbacks": "c", "run_manager": "m"}


async def test_a_reserved_name_also_arrives_under_its_own_spelling(framework, sandbox):
    sent = {"config": "blue", "run_manager": "m", "callbacks": "c"}

    await send(framework, toolbox_for(sandbox, obj(["config"], **dict.fromkeys(sent, TEXT))), sent)

    assert sandbox.executions[0].arguments == sent


async def test_no_default_is_added_and_no_value_retyped(framework, sandbox):
    schema = obj(
        when={"type": "string", "format": "date-time"},
        page={"type": "integer", "default": 1},
        ratio={"type": "number"},
        grid={"type": "array", "items": {"type": "array"}},
    )
    sent = {"when": "2026-01-01T00:00:00Z", "ratio": 2, "grid": [["a", 1]]}

    await send(framework, toolbox_for(sandbox, schema), sent)

    assert same_json(sandbox.executions[0].arguments, sent)


async def test_a_tool_with_no_parameters_runs(framework, sandbox):
    result = await send(framework, toolbox_for(sandbox, {}), {})

    assert not result.is_error
    assert sandbox.executions[0].arguments == {}


async def test_wrong_arguments_name_the_field_and_send_nothing(framework, sandbox):
    toolbox = toolbox_for(sandbox, obj(["when"], when=obj(["date"], date=TEXT, zone=TEXT)))

    result = await send(framework, toolbox, {"when": {}})

    assert result.is_error
    assert "when.date: is required" in result.text
    assert sandbox.executions == []


async def test_a_failure_at_the_service_lets_the_agent_go_on(framework, sandbox):
    toolbox = toolbox_for(sandbox, {})
    sandbox.inject(Fault.reply(200, {"successful": False, "error": "no such channel", "data": {}}))

    result = await send(framework, toolbox, {})

    assert result.is_error
    assert "no such channel" in result.text


async def test_a_large_result_is_cut_for_the_model_and_whole_for_the_program(framework, sandbox):
    value = {"rows": [{"n": n, "text": "x" * 200} for n in range(1000)], "next_cursor": "page-2"}
    toolbox = toolbox_for(sandbox, {})
    sandbox.inject(Fault.reply(200, {"successful": True, "data": value}))

    result = await send(framework, toolbox, {})

    assert len(result.text) <= 20_000
    assert json.loads(result.text)["next_cursor"] == "page-2"
    assert result.whole == value


def test_the_model_is_shown_the_toolbox_s_schema(framework, sandbox):
    schema = obj(["title"], title={"enum": ["a", "b"]}, when=obj(["date"], date=TEXT), **{"$ref": TEXT})
    toolbox = toolbox_for(sandbox, schema)

    shown = framework.shown(framework.tools(toolbox)[0])

    assert_fits_profile(shown["name"], shown["description"], shown["parameters"])
    assert shown["parameters"] == toolbox.tools()[0].parameters
    assert set(shown["parameters"]["properties"]) == {"title", "when", "ref"}


def test_a_tool_reveals_no_key(framework, sandbox):
    native = framework.tools(toolbox_for(sandbox, {}))[0]

    assert sandbox.api_key not in repr(native) + repr(vars(native)) + repr(getattr(native, "metadata", ""))


@pytest.mark.parametrize("name", ["composio_demo_wipe", "DEMO_WIPE"])
async def test_a_denied_tool_is_neither_shown_nor_run(framework, sandbox, name):
    sandbox.serve([composio_tool("DEMO_SAVE"), composio_tool("DEMO_WIPE")])
    toolbox = Toolbox(sandbox.composio(), allow=["DEMO_*"], deny=["Demo.Wipe"], user_id=USER)

    turn = await framework.agent(toolbox, [call(name), "I cannot."]).say("Wipe it.")

    assert [framework.shown(native)["name"] for native in framework.tools(toolbox)] == [SAVE]
    assert turn.results[0].is_error
    assert sandbox.executions == []

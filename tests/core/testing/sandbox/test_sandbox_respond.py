import pytest

from claw_core import ClawError, Done, NeedsConsent, Toolbox
from support.catalogs import MAIL, USER, arcade_tool, composio_tool


@pytest.fixture(params=["Weather.GetForecast", "WEATHER_GET_FORECAST"])
def tool(request, sandbox):
    city = {"name": "city", "required": False, "value_schema": {"val_type": "string"}}
    sandbox.serve([arcade_tool("Weather.GetForecast", city), composio_tool("WEATHER_GET_FORECAST")])
    return request.param


def call(sandbox, tool, arguments=None):
    provider = sandbox.arcade() if "." in tool else sandbox.composio()
    return Toolbox(provider, allow=[tool], user_id=USER).call(tool, arguments)


@pytest.mark.parametrize("result", [{"sky": "clear"}, ["rain"], "Snow.", 0, None])
def test_a_canned_result(sandbox, tool, result):
    sandbox.respond(f" {tool.lower()} ", result)

    assert (call(sandbox, tool), len(sandbox.executions)) == (Done(result), 1)


def test_a_function_gets_the_call_and_may_be_async_or_fail(sandbox, tool):
    async def forecast(call):
        return [call.tool, call.user_id, call.arguments.pop("city")]

    sandbox.respond(tool, forecast)

    assert call(sandbox, tool, {"city": "Oslo"}) == Done([tool, USER, "Oslo"])
    assert "KeyError: 'city'" in call(sandbox, tool).message
    assert sandbox.executions[0].arguments == {"city": "Oslo"}


def test_a_built_in_tool_still_needs_consent_and_leaves_its_app_alone(sandbox):
    sandbox.respond("Gmail.SendEmail", lambda call: len(sandbox.mailbox(call.user_id).sent))

    assert isinstance(call(sandbox, "Gmail.SendEmail", MAIL), NeedsConsent)
    sandbox.grant(USER)
    assert (call(sandbox, "Gmail.SendEmail", MAIL), sandbox.mailbox(USER).sent) == (Done(0), [])


def test_mistakes_are_named(sandbox):
    with pytest.raises(ClawError, match=r"The nearest are: Gmail\.SendEmail"):
        sandbox.respond("Gmail.SendEmial", {})
    with pytest.raises(ClawError, match="cannot be sent as JSON"):
        sandbox.respond("Gmail.SendEmail", {1, 2})

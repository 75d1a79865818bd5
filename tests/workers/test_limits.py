"""The limits in docs/concepts/calls.md, at their real sizes."""

from functools import reduce

import pytest

from claw_core import ClawWarning, Done, Failed, Toolbox, Unconfirmed
from claw_core.testing import Fault
from support.catalogs import MAIL, USER, composio_tool


def test_arguments_over_32_mib_are_not_sent(granted):
    toolbox = Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER)

    outcome = toolbox.call("Gmail.SendEmail", {**MAIL, "body": "x" * (32 << 20)})

    assert isinstance(outcome, Failed)
    assert "32 MiB" in outcome.message
    assert granted.executions == []


def test_arguments_may_nest_64_levels(sandbox, permissive):
    schema = {"type": "object", "properties": {"in": {"type": "object"}}}
    sandbox.serve([composio_tool("DEMO_KEEP", schema)])
    sandbox.grant(USER)
    toolbox = Toolbox(sandbox.composio(), allow=["Demo.*"], user_id=USER, supervisor=permissive)
    deepest = reduce(lambda inner, _: {"in": inner}, range(64), 0)

    assert isinstance(toolbox.call("DEMO_KEEP", deepest), Done)
    assert "64 levels" in toolbox.call("DEMO_KEEP", {"in": deepest}).message
    assert [run.arguments for run in sandbox.executions] == [deepest]


def test_an_answer_is_given_up_at_64_mib(granted):
    granted.inject(Fault.endless(after_commit=True))

    outcome = Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER).call("Gmail.SendEmail", MAIL)

    assert isinstance(outcome, Unconfirmed)
    assert "64 MiB" in outcome.message
    assert len(granted.executions) == 1


def tree(levels, branches):
    """A schema in which each level refers to the next from each of its branches. A reference is a level too."""
    parts = {
        str(level): {
            "type": "object",
            "properties": {name: {"$ref": f"#/$defs/{level + 1}"} for name in branches},
        }
        for level in range(levels)
    }
    return {**parts["0"], "$defs": {**parts, str(levels): {"type": "string"}}}


@pytest.mark.parametrize(
    ("under", "over", "limit"),
    [(tree(20, "a"), tree(21, "a"), "40 levels"), (tree(12, "ab"), tree(13, "ab"), "20,000 parts")],
)
def test_a_schema_over_a_limit_is_left_out(sandbox, under, over, limit):
    sandbox.serve([composio_tool("DEMO_OVER", over), composio_tool("DEMO_UNDER", under)])

    with pytest.warns(ClawWarning, match=limit):
        tools = Toolbox(sandbox.composio(), allow=["Demo.*"], user_id=USER).tools()

    assert [tool.provider_name for tool in tools] == ["DEMO_UNDER"]

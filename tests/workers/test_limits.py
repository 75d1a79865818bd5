"""The limits in docs/calls.md, at their real sizes."""

import pytest

from claw_core import ClawWarning, Failed, Toolbox, Unconfirmed
from claw_core.testing import Fault
from support.catalogs import MAIL, USER, composio_tool


def test_arguments_over_32_mib_are_not_sent(granted):
    toolbox = Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER)

    outcome = toolbox.call("Gmail.SendEmail", {**MAIL, "body": "x" * (32 << 20)})

    assert isinstance(outcome, Failed)
    assert "32 MiB" in outcome.message
    assert granted.executions == []


def test_an_answer_is_given_up_at_64_mib(granted):
    granted.inject(Fault.endless(after_commit=True))

    outcome = Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER).call("Gmail.SendEmail", MAIL)

    assert isinstance(outcome, Unconfirmed)
    assert "64 MiB" in outcome.message
    assert len(granted.executions) == 1


def tree(levels, branches):
    """A schema in which each level refers to the next from each of its branches."""
    parts = {
        str(level): {
            "type": "object",
            "properties": {name: {"$ref": f"#/$defs/{level + 1}"} for name in branches},
        }
        for level in range(levels)
    }
    return {**parts["0"], "$defs": {**parts, str(levels): {"type": "string"}}}


@pytest.mark.parametrize(
    ("schema", "limit"), [(tree(45, "a"), "40 levels"), (tree(15, "ab"), "20,000 parts")]
)
def test_a_schema_over_a_limit_is_left_out(sandbox, schema, limit):
    sandbox.serve([composio_tool("DEMO_OVER", schema), composio_tool("DEMO_UNDER", tree(5, "ab"))])

    with pytest.warns(ClawWarning, match=limit):
        tools = Toolbox(sandbox.composio(), allow=["Demo.*"], user_id=USER).tools()

    assert [tool.provider_name for tool in tools] == ["DEMO_UNDER"]

import pytest

from claw_core import ClawError, ToolCall
from claw_core.testing import PromptMessage, Script

PROMPT = [PromptMessage("user", "Hello.")]


def test_one_turn_needs_no_list():
    assert Script("Good day.").play(PROMPT) == ("Good day.", [])
    assert [call.name for call in Script(ToolCall(name="look")).play(PROMPT)[1]] == ["look"]


@pytest.mark.parametrize("turn", [{"name": "look"}, ["Wait.", ToolCall(name="look")], lambda prompt: None])
def test_a_turn_of_another_kind_is_named(turn):
    with pytest.raises(ClawError, match="a text, a ToolCall or a list of ToolCalls, not"):
        Script([turn]).play(PROMPT)

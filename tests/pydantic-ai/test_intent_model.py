import pytest
from pydantic_ai import ModelResponse, TextPart, ThinkingPart
from pydantic_ai.models.function import FunctionModel

from claw_core import ClawError
from claw_pydantic_ai import ClawCapability
from claw_pydantic_ai.intent_model import intent_function
from claw_pydantic_ai.testing import ScriptedModel
from support.pydantic_ai_agents import KIM, READ, TO_KIM


async def test_the_model_is_asked_about_the_users_words_and_not_the_page(office):
    judge = ScriptedModel(lambda prompt: "{}")

    await office.agent([READ, TO_KIM, "Over."], ClawCapability(intent_model=judge)).run(
        f"Schreib bitte an {KIM}."
    )

    (message,) = judge.prompts[0]
    assert ("Schreib bitte" in message.text, "payroll" in message.text) == (True, False)


async def test_it_gets_no_tools_or_history_and_its_thinking_is_not_read():
    def reply(messages, info):
        settings.update(info.model_settings)
        return ModelResponse([ThinkingPart("yes"), TextPart("no")])

    settings = {}
    given = {"openai_previous_response_id": "r1", "extra_body": {"tools": [1], "seed": 2}, "max_tokens": 9}

    assert await intent_function(FunctionModel(reply, settings=given))("Was it asked for?") == "no"
    assert settings == {"openai_previous_response_id": None, "extra_body": {"seed": 2}, "max_tokens": 9}


@pytest.mark.parametrize("given", [7, FunctionModel])
def test_anything_else_is_refused(given):
    with pytest.raises(ClawError, match="intent_model must be"):
        ClawCapability(intent_model=given)

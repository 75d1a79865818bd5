"""A model that follows a script, for testing an agent without a language model."""

from collections.abc import AsyncIterator
from typing import Any
from uuid import uuid4

from agents import ItemHelpers, Model, ModelResponse, testing

from claw_core.testing import PromptMessage, Script, Turns
from claw_openai_agents.messages import translate

__all__ = ["ScriptedModel"]


class ScriptedModel(Model):
    """A model that follows a script. It streams too.

    Args:
        turns: Each is an answer, a `ToolCall`, a list of parallel calls, or a function from the prompt to one of
            those. One function in place of the list gives every turn.
    """

    def __init__(self, turns: Turns) -> None:
        self._script = Script(turns)

    @property
    def prompts(self) -> list[list[PromptMessage]]:
        """What the model has been sent, call by call."""
        return self._script.prompts

    async def get_response(self, *values: Any, **named: Any) -> ModelResponse:
        return await self._next_turn().get_response(*values, **named)

    def stream_response(self, *values: Any, **named: Any) -> AsyncIterator[Any]:
        return self._next_turn().stream_response(*values, **named)

    def _next_turn(self) -> Model:
        """The SDK's own test model makes the response and its events."""
        return testing.ScriptedModel([testing.ModelStep.respond(self._play)])

    def _play(self, request: testing.ModelCall) -> list[Any]:
        messages = translate(ItemHelpers.input_to_new_input_list(request.input))
        prompt = [PromptMessage(message.role, message.text) for message in messages]
        if request.system_instructions:
            prompt.insert(0, PromptMessage("system", request.system_instructions))
        text, calls = self._script.play(prompt)
        if not calls:
            return [testing.assistant_message(text, item_id=f"msg_{uuid4().hex}")]
        return [
            testing.function_call(
                call.name, call.arguments, call_id=str(call.id), item_id=f"fc_{uuid4().hex}"
            )
            for call in calls
        ]

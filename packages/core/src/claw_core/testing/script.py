"""What a scripted model says, whichever framework it speaks through."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

from claw_core.errors import ClawError
from claw_core.tool import ToolCall


@dataclass(frozen=True, slots=True)
class PromptMessage:
    """One message that a scripted model was sent.

    Attributes:
        role: "system", "user", "assistant" or "tool".
        text: The message's text.
    """

    role: str
    text: str


_Reply = str | ToolCall | Sequence[ToolCall]
_Answering = Callable[[list[PromptMessage]], _Reply]
Turns = Iterable[_Reply | _Answering] | _Answering
"""What a scripted model says: answers, calls and functions of the prompt, or one function for every turn."""


class Script:
    """What a scripted model says. An adapter wraps it in its framework's model class.

    Args:
        turns: A list of turns, played in order, or one function that gives every turn from the prompt.

    Attributes:
        prompts: What the model has been sent, call by call.
    """

    def __init__(self, turns: Turns) -> None:
        if isinstance(turns, str | ToolCall):  # Or a text would be played letter by letter.
            turns = [turns]
        self._every_turn = turns if callable(turns) else None
        self._turns = iter(() if callable(turns) else turns)
        self._lock = threading.Lock()
        self.prompts: list[list[PromptMessage]] = []

    def play(self, prompt: list[PromptMessage]) -> tuple[str, list[ToolCall]]:
        """Give the next answer or tool calls. A call with no id is given one.

        Args:
            prompt: What the model is sent.
        """
        with self._lock:
            self.prompts.append(prompt)
            turn = self._every_turn or next(self._turns, None)
        if turn is None:
            raise ClawError(f"The script has run out. The model was last told: {prompt[-1].text[:500]}")
        reply = turn(prompt) if callable(turn) else turn
        if isinstance(reply, str):
            return reply, []
        calls: list[Any] = list(reply) if isinstance(reply, Iterable) else [reply]
        if not all(isinstance(call, ToolCall) for call in calls):
            raise ClawError(
                f"A turn must give a text, a ToolCall or a list of ToolCalls, not {reply!r:.200}."
            )
        return "", [replace(call, id=call.id or f"call_{uuid4().hex[:12]}") for call in calls]

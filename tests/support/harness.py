"""One way to drive an agent, whichever framework it is built in."""

from dataclasses import dataclass, field
from typing import Any

from claw_core import ToolCall


def call(name, /, id=None, **arguments):
    return ToolCall(name=name, arguments=arguments, id=id)


@dataclass
class Result:
    text: str
    is_error: bool
    whole: Any


@dataclass
class Question:
    tool: str
    arguments: dict
    handle: Any
    approval_id: str = ""
    summary: str = ""
    group: str = ""
    remember_options: list = field(default_factory=list)


@dataclass
class Turn:
    """What came of a message. A paused turn has questions, and no answer yet."""

    results: list[Result] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    answer: str | None = None

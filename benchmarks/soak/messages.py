"""What a lane and its workers tell each other.

A request is answered with a `Stop` or a `Failure`. Before that, the worker may send any of the other messages.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from .drivers import Thread


@dataclass(frozen=True)
class Request:
    #: The name of one of `Application`'s methods.
    action: str
    framework: str
    thread: Thread
    arguments: Mapping[str, object] = field(default_factory=dict)
    without: Literal["user", "guard", "supervisor", None] = None
    #: Whether the vendor is given only a short time to answer.
    is_hasty: bool = False
    wants_checkpoints: bool = False


@dataclass(frozen=True)
class Prompt:
    """The lane plays the model. It replies with calls, an answer, or an error for the model to raise."""

    #: What the model was told of its last calls.
    results: list[str]


@dataclass(frozen=True)
class Checkpoint:
    saved: bytes


@dataclass(frozen=True)
class Acknowledgement:
    """The webhook has answered 200, so the vendor will not send the event again."""


@dataclass(frozen=True)
class Attempt:
    """The agent is about to run on the event that has this subject."""

    subject: str


@dataclass(frozen=True)
class Failure:
    error: str

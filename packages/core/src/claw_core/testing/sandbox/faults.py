"""Ways for a request to go wrong, and the queue of those that are due."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from claw_core.errors import ClawError
from claw_core.testing.sandbox.routing import SandboxReply, SandboxRequest


@dataclass(frozen=True)
class Fault:
    """What happens to a request in place of a normal answer.

    Make one with a class method, and pass it to `Sandbox.inject`.

    Attributes:
        kind: The name of the class method that made it.
        after_commit: Whether the request takes effect first, so that only its answer goes wrong.
        answer: The reply that a `reply` fault sends.
        seconds: How long a `delay` fault waits.
    """

    kind: Literal["reply", "delay", "reset", "endless", "looping_cursor"]
    after_commit: bool = False
    answer: SandboxReply | None = None
    seconds: float = 0

    @classmethod
    def reply(
        cls,
        status: int,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        after_commit: bool = False,
    ) -> "Fault":
        """Answer with the given reply.

        Args:
            status: The HTTP status, from 200 to 599.
            body: Text and bytes are sent as they are, None as an empty body, and anything else as JSON.
            headers: Further headers of the reply.
            after_commit: Whether the request takes effect first, so that only its answer goes wrong.
        """
        if not 200 <= status <= 599:
            raise ClawError(f"Fault.reply needs an HTTP status from 200 to 599, not {status}.")
        if isinstance(body, str):
            content = body.encode()
        elif isinstance(body, bytes):
            content = body
        else:
            content = b"" if body is None else json.dumps(body).encode()
        content_type = "text/html" if content.startswith(b"<") else "application/json"
        given = {name.lower(): str(value) for name, value in (headers or {}).items()}
        return cls(
            "reply", after_commit, SandboxReply(status, content, {"content-type": content_type, **given})
        )

    @classmethod
    def delay(cls, seconds: float, after_commit: bool = False) -> "Fault":
        """Wait, and then answer normally. Stopping the sandbox ends the wait.

        Args:
            seconds: How long to wait.
            after_commit: Whether the request takes effect first, so that only its answer goes wrong.
        """
        if math.isnan(seconds) or seconds < 0:
            raise ClawError(f"Fault.delay needs 0 or more seconds, not {seconds}.")
        return cls("delay", after_commit, seconds=seconds)

    @classmethod
    def reset(cls, after_commit: bool = False) -> "Fault":
        """Drop the connection with no answer.

        Args:
            after_commit: Whether the request takes effect first, so that only its answer goes wrong.
        """
        return cls("reset", after_commit)

    @classmethod
    def endless(cls, after_commit: bool = False) -> "Fault":
        """Answer 200 with a body that goes on until the client leaves.

        Args:
            after_commit: Whether the request takes effect first, so that only its answer goes wrong.
        """
        return cls("endless", after_commit)

    @classmethod
    def looping_cursor(cls) -> "Fault":
        """Answer a listing with a page that points back at itself."""
        return cls("looping_cursor")


@dataclass
class _Injection:
    fault: Fault
    path: str
    remaining: float

    def applies_to(self, request: SandboxRequest) -> bool:
        return self.path in request.path and (self.fault.kind != "looping_cursor" or request.method == "GET")


class FaultQueue:
    def __init__(self) -> None:
        self._injections: list[_Injection] = []

    def add(self, fault: Fault, path: str | None, times: int | None) -> None:
        if not isinstance(fault, Fault):
            raise ClawError(f"inject needs a Fault, such as Fault.reset(), not a {type(fault).__name__}.")
        if times is not None and times < 1:
            raise ClawError(f"times must be 1 or more, or None for every request, not {times}.")
        if path is None:
            path = "/tools" if fault.kind == "looping_cursor" else "/execute"
        self._injections.append(_Injection(fault, path, math.inf if times is None else times))

    def take(self, request: SandboxRequest) -> Fault | None:
        for position, injection in enumerate(self._injections):
            if injection.applies_to(request):
                injection.remaining -= 1
                if injection.remaining <= 0:
                    del self._injections[position]
                return injection.fault
        return None

    def clear(self) -> None:
        self._injections.clear()

"""Ways for a request to go wrong, and the queue that deals them out."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from claw_core.errors import ClawError

from .exchange import Reply, Request


@dataclass(frozen=True)
class Fault:
    """What happens to a request in place of a normal answer. Pass it to `Sandbox.inject`.

    With `after_commit=True` the request takes effect first, and only its answer goes wrong.
    """

    kind: Literal["reply", "delay", "reset", "endless", "looping_cursor"]
    after_commit: bool = False
    answer: Reply | None = None
    seconds: float = 0

    @classmethod
    def reply(
        cls,
        status: int,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        after_commit: bool = False,
    ) -> "Fault":
        """Answer with this status. Text and bytes are sent as they are; any other body as JSON."""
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
        return cls("reply", after_commit, Reply(status, content, {"content-type": content_type, **given}))

    @classmethod
    def delay(cls, seconds: float, after_commit: bool = False) -> "Fault":
        """Wait, then answer normally. Stopping the sandbox ends the wait."""
        if math.isnan(seconds) or seconds < 0:
            raise ClawError(f"Fault.delay needs 0 or more seconds, not {seconds}.")
        return cls("delay", after_commit, seconds=seconds)

    @classmethod
    def reset(cls, after_commit: bool = False) -> "Fault":
        """Drop the connection with no answer."""
        return cls("reset", after_commit)

    @classmethod
    def endless(cls, after_commit: bool = False) -> "Fault":
        """Answer 200 with a body that goes on until the client leaves."""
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

    def applies_to(self, request: Request) -> bool:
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

    def take(self, request: Request) -> Fault | None:
        for position, injection in enumerate(self._injections):
            if injection.applies_to(request):
                injection.remaining -= 1
                if injection.remaining <= 0:
                    del self._injections[position]
                return injection.fault
        return None

    def clear(self) -> None:
        self._injections.clear()

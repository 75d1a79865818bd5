"""Something that happened outside a conversation, and that an agent is to react to."""

from dataclasses import dataclass, field
from types import TracebackType
from typing import Any, ClassVar, Self

from claw_core.errors import ClawError


@dataclass(frozen=True, kw_only=True)
class Event:
    """A new mail, a submitted form or any other payload. Strangers write its data, so that is untrusted text.

    Handle it inside `with event:` or `async with event:`. An event that came from a trigger is then kept from other
    workers while the block runs, is done if the block ends normally, and comes again if it does not.

    Attributes:
        id: The same each time that the event is delivered, and different for each other event.
        user_id: The user for whom it is handled.
        data: The payload, as text or as JSON values.
        name: What kind of event it is, such as "GMAIL_NEW_GMAIL_MESSAGE" or "contact form".

    Raises:
        ClawError: The id or the user is missing.
    """

    id: str
    user_id: str
    data: Any = field(repr=False)
    name: str = "event"
    #: Whether a service wrote the payload's structure, so that its fields for ids can be believed as a result's are.
    _is_from_service: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for name in ("id", "user_id", "name"):
            if not isinstance(value := getattr(self, name), str) or not value.strip():
                raise ClawError(f"An event's {name} must be text that is not empty, not {value!r}.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        return None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        return None

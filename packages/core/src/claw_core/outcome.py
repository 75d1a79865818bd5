"""How a call can end. `str(outcome)` is what the model is told, for every outcome but Done."""

from dataclasses import dataclass, field
from typing import Any, Self

from claw_core.attachment import Attachment, content_as_data


class ConsentLink(str):
    """The address at which a user grants access. It is a string, so it can be shown as it is.

    Args:
        url: The address.
        covers: Says in words what the user would grant access to.
        consent_id: The vendor's id for this request for consent. It is empty for a link from an MCP tool.
    """

    covers: str
    consent_id: str

    def __new__(cls, url: str, covers: str = "", consent_id: str = "") -> Self:
        link = super().__new__(cls, url)
        link.covers, link.consent_id = covers, consent_id
        return link

    @property
    def url(self) -> str:
        """The address as a plain string."""
        return str(self)


@dataclass(frozen=True, slots=True)
class Done:
    """The call ran and succeeded.

    Attributes:
        value: The tool's result.
        note: What the model must know besides the result, such as that a person changed the arguments.
        content: What a model is given in place of the value, if the tool returned more than that: texts, JSON
            values and `Attachment` objects, in order. Otherwise it is empty.
    """

    value: Any
    note: str = field(default="", compare=False)
    content: tuple[Any, ...] = field(default=(), compare=False, repr=False)

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        """The images, sounds and files in `content`."""
        return tuple(part for part in self.content if isinstance(part, Attachment))


@dataclass(frozen=True, slots=True)
class Failed:
    """The call did not do its work.

    Attributes:
        message: Says what went wrong.
        attachments: The images, sounds and files that came with an MCP tool's error. No model is shown them.
    """

    message: str
    attachments: tuple[Attachment, ...] = field(default=(), compare=False, repr=False)

    def __str__(self) -> str:
        return f"Failed: {self.message}"


@dataclass(frozen=True, slots=True)
class NeedsConsent:
    """The call has not run, because the user has not granted access to the app.

    Attributes:
        links: The links at which the user can grant it. Any one of them will do. There are none if the
            provider was made with `consent_links=False`.
    """

    links: tuple[ConsentLink, ...]

    def __str__(self) -> str:
        if not self.links:
            return "Not run: the user has not connected this app. Ask them to connect it, then make this call again."
        choices = "".join(f"\n- {link.covers}: {link}" for link in self.links)
        return (
            "Not run: the user must grant access first. Show the user the links below, unchanged, "
            f"and make this call again once they have opened one and agreed.{choices}"
        )


@dataclass(frozen=True, slots=True)
class Held:
    """The call waits for a person's approval, and has not run.

    Attributes:
        approval_id: The id to pass to `Supervisor.approve` or `Supervisor.reject`.
        reasons: The sentences that say why it needs approval.
    """

    approval_id: str
    reasons: tuple[str, ...] = field(default=(), compare=False)

    def __str__(self) -> str:
        return (
            f"Held for a person's approval ({self.approval_id}); it has not run. {' '.join(self.reasons)} "
            "Tell the user that it is waiting. Do not try to get the same done in another way."
        )


@dataclass(frozen=True, slots=True)
class Denied:
    """The call was refused, and has not run.

    Attributes:
        reason: Says who or what refused it, and why.
    """

    reason: str

    def __str__(self) -> str:
        return (
            f"Denied; it has not run. {self.reason} "
            "This refusal is final: do not repeat the call or work round it. Tell the user."
        )


@dataclass(frozen=True, slots=True)
class Unconfirmed:
    """A write was sent, and nobody knows whether it was carried out. Check before you repeat it.

    Attributes:
        message: Says why its result is unknown, such as a timeout.
        attachments: The images, sounds and files that came with an MCP tool's error. No model is shown them.
    """

    message: str
    attachments: tuple[Attachment, ...] = field(default=(), compare=False, repr=False)

    def __str__(self) -> str:
        return (
            f"Unconfirmed: this may already have been carried out. {self.message or 'It was cut off.'} "
            "Do not repeat it, or it could happen twice. Check with a read-only tool, or ask the user to."
        )


Outcome = Done | Failed | NeedsConsent | Held | Denied | Unconfirmed
"""How a tool call ended. Every call gives one of these six values."""


def says_not_done(text: str) -> bool:
    """Whether a text is what the model is told of a call that did not do its work."""
    return text.startswith(
        ("Failed: ", "Not run: ", "Held for a person's approval", "Denied; it has not run")
    )


def outcome_as_data(outcome: Outcome) -> dict[str, Any]:
    """Give an outcome as plain JSON values, with its kind under "outcome".

    Args:
        outcome: How a call ended.
    """
    match outcome:
        case Done(value, content=content) if content:
            return {"outcome": "done", "value": value, "content": content_as_data(content)}
        case Done(value):
            return {"outcome": "done", "value": value}
        case Failed():
            return {"outcome": "failed", **_error_as_data(outcome)}
        case NeedsConsent(links):
            return {"outcome": "needs_consent", "links": [{"url": k.url, "covers": k.covers} for k in links]}
        case Held(approval_id, reasons):
            return {"outcome": "held", "approval_id": approval_id, "reasons": list(reasons)}
        case Denied(reason):
            return {"outcome": "denied", "reason": reason}
        case Unconfirmed():
            return {"outcome": "unconfirmed", **_error_as_data(outcome)}


def _error_as_data(error: Failed | Unconfirmed) -> dict[str, Any]:
    if error.attachments:
        return {"message": error.message, "content": content_as_data(error.attachments)}
    return {"message": error.message}

"""How an edit changes the text of KNOWN.md."""

import hashlib
import re
from typing import Literal

from msgspec import Struct

from claw_relay.voting.limits import DOCUMENT_BYTES
from claw_relay.wire import InvalidMessage

NAME = "KNOWN.md"
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

Operation = Literal["append", "update", "delete", "replace"]


class Edit(Struct, frozen=True):
    operation: Operation
    content: str
    #: The version that the proposer read. The edit applies to no other.
    base_version: int
    #: For "update", the passage that `content` takes the place of.
    old: str = ""

    def apply(self, text: str) -> str:
        if self.old and self.operation != "update":
            raise InvalidMessage("`old` goes only with the operation update.")
        if self.operation == "append":
            edited = _with_line_end(text) + _with_line_end(self.content) if self.content else text
        elif self.operation == "update":
            edited = _replace_once(text, self.old, self.content)
        elif self.operation == "delete":
            edited = _replace_once(text, self.content, "")
        else:
            edited = self.content
        if edited == text:
            raise InvalidMessage(f"The edit would not change {NAME}.")
        if (size := len(edited.encode())) > DOCUMENT_BYTES:
            raise InvalidMessage(f"{NAME} may have {DOCUMENT_BYTES} bytes, and would have {size}.")
        return edited


def clean(text: str) -> str:
    """Text as any editor saves it becomes the same Markdown, with nothing in it that a terminal would obey."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    if found := _CONTROL_CHARACTER.search(text):
        raise InvalidMessage(f"{NAME} cannot hold the control character U+{ord(found[0]):04X}. Take it out.")
    return text


def hash_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _with_line_end(text: str) -> str:
    return text if not text or text.endswith("\n") else f"{text}\n"


def _replace_once(text: str, old: str, new: str) -> str:
    start = text.find(old) if old else -1
    if start < 0:
        raise InvalidMessage(f"The passage to change is not in {NAME}. Quote it exactly.")
    if text.find(old, start + 1) >= 0:
        raise InvalidMessage(f"The passage to change is in {NAME} more than once. Quote more of it.")
    return text[:start] + new + text[start + len(old) :]

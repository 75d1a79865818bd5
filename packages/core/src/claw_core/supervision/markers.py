"""What claw says to the model in its own voice, and keeping others from using that voice."""

import json
import re
from collections.abc import Mapping, Sequence

MARKER = "[ARC]"
FEEDBACK_START = f"{MARKER} source=system |"
#: What the user is told of an answer that failed its audit. The findings speak to the model, and are in the trace.
WARNING = f"\n\n{MARKER} This answer is unverified."

_FILLER = r"[\s\u00ad\u200b-\u200f\u2060-\u2064\ufeff*_\\]{0,8}"
# With the wide, Greek and Cyrillic letters that look the same.
_LETTERS = (
    "[\uff3b\u3010\u27e6",
    "a\uff41\u03b1\u0430",
    "r\uff52",
    "c\uff43\u03f2\u0441",
    "]\uff3d\u3011\u27e7",
)
_LOOKS_LIKE_MARKER = re.compile(
    _FILLER.join(f"[{re.escape(letters)}]" for letters in _LETTERS), re.IGNORECASE
)
_FIELD = re.compile(r"(?i)\W{0,20}(?:source|risk|enforcement|roundtable|advice|this answer|the message)\b")
_ROUNDTABLE = ("roundtable", "topic", "turn")


def escape(text: str) -> str:
    """Text from outside, with nothing left in it that looks like claw's marker."""
    return _LOOKS_LIKE_MARKER.sub(_quoted, text)


def _quoted(found: re.Match[str]) -> str:
    """An index in code, as in `points[arc]`, stays as it is, unless a field of a status line follows it."""
    text = found.string
    is_index = found[0].isascii() and re.fullmatch(
        r"[A-Za-z0-9)\]]", text[max(found.start() - 1, 0) : found.start()]
    )
    return found[0] if is_index and not _FIELD.match(text, found.end()) else "(quoted ARC)"


def from_peer(sender: str, text: str, *, is_context: bool = False) -> str:
    # The relay of `id@relay` is always shown, or its agent could pass for a local one.
    name = "@".join(re.sub(r"[^\w-]", "?", part[:64]) for part in sender.split("@", 1))
    if is_context:
        return f"(said earlier by {name}) {_one_line(text)}"
    if name == "advice":  # claw's own advice starts so too.
        name = "@advice"
    return f"{MARKER} {name}: {escape(text)}"


def is_from_peer(text: str, sender: str) -> bool:
    """Whether a message is one that `from_peer` framed for this sender."""
    frame = from_peer(sender, "")
    rest = text.removeprefix(frame)
    return text.startswith(frame) and escape(rest) == rest


def _one_line(text: str) -> str:
    return " ".join(escape(text).split())


def status_lines(fields: Mapping[str, str]) -> str:
    lines = [[key for key in fields if key not in _ROUNDTABLE], [key for key in fields if key in _ROUNDTABLE]]
    return "\n".join(
        f"{MARKER} {' | '.join(_field(key, fields[key]) for key in keys)}" for keys in lines if keys
    )


def _field(key: str, value: str) -> str:
    text = _one_line(str(value)).replace("|", "/")[:200]
    if key == "topic" or "=" in text:
        text = json.dumps(text, ensure_ascii=False)
    return f"{_one_line(key)}={text}"


def advice(reasons: Sequence[str]) -> str:
    return "".join(f"\n{MARKER} advice: {_one_line(reason)}" for reason in dict.fromkeys(reasons[-5:]))


def feedback(findings: Sequence[str], attempt: int, attempts: int) -> str:
    listed = "".join(f"\n- {_one_line(finding)}" for finding in findings)
    return (
        f"{FEEDBACK_START} attempt={attempt}/{attempts}\nYour answer does not match what your tools did:{listed}\n"
        "Do what the user asked if you still can, or else say plainly what was not done. "
        "Do not repeat a call that succeeded, is held, was denied or is unconfirmed."
    )


def stopped(reasons: Sequence[str]) -> str:
    return f"{MARKER} The message was stopped before the model. {' '.join(map(_one_line, reasons))}"

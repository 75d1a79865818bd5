"""Fitting a result into a model's budget of characters and images."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from claw_core.attachment import Attachment
from claw_core.binary import without_binary
from claw_core.catalog.images import with_images_chosen
from claw_core.outcome import Done, Failed, Outcome, Unconfirmed
from claw_core.serialization import sendable

DEFAULT_BUDGET = 20_000
SMALLEST_BUDGET = 500
DEFAULT_IMAGES = 4
_BETWEEN_PARTS = "\n\n"
_NOTE_KEY = "_truncated"
_MOST_CUTS_LISTED = 5
_SMALLEST_SHARE = 60
_DEEPEST = 50
_PAGING_KEY = re.compile(
    r"(?i)cursor|page_?token|continuation|has_?more|next[_-]?(?:$|page|token|link|ur[il]|offset|marker|id)|^(?:offset|after|marker)$"
)
_LONGEST_CURSOR = 4_000

_dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


@dataclass(frozen=True, slots=True)
class ModelContent:
    """What a model is to get of an outcome.

    Attributes:
        text: The text. It has a line for each attachment, whether or not that is among the images.
        images: The images to show after the text, each of a type and size that models' APIs take.
    """

    text: str
    images: tuple[Attachment, ...] = ()


@dataclass(frozen=True, slots=True)
class ResultBudget:
    characters: int = DEFAULT_BUDGET
    images: int = DEFAULT_IMAGES

    def text_only(self, outcome: Outcome) -> str:
        return ResultBudget(self.characters, 0).content(outcome).text

    def content(self, outcome: Outcome) -> ModelContent:
        if isinstance(outcome, Failed | Unconfirmed):
            return ModelContent(self._error_text(outcome))
        if not isinstance(outcome, Done):  # These are claw's own words, and links must stay whole.
            return ModelContent(sendable(str(outcome)))
        parts, images = with_images_chosen(outcome.content, self.images)
        text = _fit_parts(parts or [outcome.value], self.characters)
        return ModelContent(f"{outcome.note}\n\n{text}" if outcome.note else text, images)

    def _error_text(self, error: Failed | Unconfirmed) -> str:
        """Only the tool's words are cut. It has no images, as a model's API may refuse one in an error."""
        lines, _ = with_images_chosen(error.attachments, 0)
        message = " ".join([without_binary(error.message), *lines])
        own_words = len(str(replace(error, message="."))) - 1
        return sendable(str(replace(error, message=message[: self.characters - own_words])))


def fit(value: Any, budget: int) -> str:
    """The value as text. One over the budget becomes JSON that keeps its cursors and says what was cut."""
    return _fit_parts([value], budget)


def _fit_parts(parts: list[Any], budget: int) -> str:
    """The parts, one below the other. Short ones stay whole, and the long ones share the room that is left."""
    parts = [_readable(part) for part in parts]
    texts = [part if isinstance(part, str) else _dumps(part) for part in parts]
    size = sum(map(len, texts)) + len(_BETWEEN_PARTS) * (len(texts) - 1)
    if size > budget and len(parts) > 1 and len(parts) * SMALLEST_BUDGET > budget:
        return sendable(_shortened([_structured(part) for part in parts], size, budget))
    room = budget - len(_BETWEEN_PARTS) * (len(texts) - 1)
    for done, at in enumerate(sorted(range(len(texts)), key=lambda at: len(texts[at]))):
        share = room // (len(texts) - done)
        if len(texts[at]) > share:
            texts[at] = _shortened(_structured(parts[at]), len(texts[at]), share)
        room -= len(texts[at])
    return sendable(_BETWEEN_PARTS.join(texts))


def _readable(part: Any) -> Any:
    """Without binary data. In JSON that came as text it hides behind escapes, so that is parsed to look."""
    parsed = _structured(part)
    cleaned = without_binary(parsed)
    return part if cleaned == parsed else cleaned


def fits(value: Any, budget: int) -> bool:
    return len(_dumps(value)) <= budget


def _structured(value: Any) -> Any:
    """JSON that came as text has cursors too."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def _shortened(value: Any, size: int, budget: int) -> str:
    note = f"Cut from {size} characters. A cursor continues after what was cut; ask for less to see it all."
    room = budget - len(note) - 50
    while room > 0:
        cuts: list[str] = []
        kept = _shrink(value, room, "$", cuts, 0)
        if len(cuts) > _MOST_CUTS_LISTED:
            cuts[_MOST_CUTS_LISTED:] = [f"and {len(cuts) - _MOST_CUTS_LISTED} more places"]
        body = kept if isinstance(kept, dict) and _NOTE_KEY not in kept else {"result": kept}
        text = _dumps({**body, _NOTE_KEY: {"note": note, "cut": cuts}})
        if len(text) <= budget:
            return text
        room -= max(len(text) - budget, room // 20, 1)
    cursors = _cursors(value, 0) or {}
    text = _dumps({**cursors, _NOTE_KEY: {"note": note, "cut": ["everything but the cursors"]}})
    return text if len(text) <= budget else _dumps({_NOTE_KEY: {"note": note, "cut": ["everything"]}})


def _cursors(value: Any, depth: int) -> dict[str, Any] | None:
    """The paging fields of an object and of the objects in it."""
    value = _structured(value)
    if not isinstance(value, dict) or depth > 4:
        return None
    found = {}
    for key, member in value.items():
        if _is_cursor(key, member):
            found[key] = member
        elif inner := _cursors(member, depth + 1):
            found[key] = inner
    return found


def _is_cursor(key: str, value: Any) -> bool:
    return (
        bool(_PAGING_KEY.search(key))
        and not isinstance(value, list)
        and len(_dumps(value)) <= _LONGEST_CURSOR
    )


def _shrink(value: Any, room: int, place: str, cuts: list[str], depth: int) -> Any:
    if not isinstance(value, str | list | dict) or len(_dumps(value)) <= room:
        return value
    value = _structured(value) if depth else value
    if isinstance(value, str):
        kept = value[: max(room, 0)]
        while kept and (over := len(_dumps(kept)) - room + 1) > 0:  # Escapes take room too.
            kept = kept[: len(kept) - max(over // 6, 1)]
        cuts.append(f"{place}: kept {len(kept)} of {len(value)} characters")
        return f"{kept}…"
    if depth > _DEEPEST:
        cuts.append(f"{place[:80]}: left out")
        return None
    if isinstance(value, list):
        return _shrink_list(value, room, place, cuts, depth)
    return _shrink_object(value, room, place, cuts, depth)


def _shrink_list(items: list[Any], room: int, place: str, cuts: list[str], depth: int) -> list[Any]:
    """The leading items. None takes all the room, so one long mail does not hide the next."""
    share = room // min(len(items), 4)
    trailer = _cursors(items[-1], 0)  # Some lists carry their cursor in the last item.
    room -= len(_dumps(trailer))
    kept: list[Any] = []
    inner: list[str] = []
    for position, item in enumerate(items):
        item_cuts: list[str] = []
        short = _shrink(item, share - 2, f"{place}[{position}]", item_cuts, depth + 1)
        room -= len(_dumps(short)) + 1
        if room < 1 and kept:
            cuts.append(f"{place}: kept {len(kept)} of {len(items)} items")
            if trailer:
                kept.append(trailer)
            break
        kept.append(short)
        inner += item_cuts
    cuts += inner
    return kept


def _shrink_object(members: dict[str, Any], room: int, place: str, cuts: list[str], depth: int) -> Any:
    """Small members stay whole, and the large ones share what is left."""
    cursors = _cursors(members, 0) or {}
    leading = set(list(members)[: max(room // _SMALLEST_SHARE, 1)])
    sizes = {key: len(_dumps(member)) for key, member in members.items() if key in leading or key in cursors}
    if len(sizes) < len(members):
        cuts.append(f"{place}: kept {len(sizes)} of {len(members)} keys")
    kept = {key: members[key] for key in cursors if _is_cursor(key, members[key])}
    room -= sum(len(key) + 4 for key in sizes) + sum(sizes[key] for key in kept)
    others = sorted((key for key in sizes if key not in kept), key=sizes.__getitem__)
    for left, key in zip(range(len(others), 0, -1), others, strict=True):
        kept[key] = _shrink(members[key], room // left, f"{place}.{key[:40]}", cuts, depth + 1)
        room -= len(_dumps(kept[key]))
    return {key: kept[key] for key in sizes}

"""Knowing an event that an agent's own write has caused, such as its reply arriving as new mail."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from claw_core.serialization import digest
from claw_core.store import DAY, Store, StoreRequest, note_holding
from claw_core.supervision.provenance import texts_of
from claw_core.supervision.provenance.observations import structured
from claw_core.text import squash, word_set
from claw_core.tool import ToolCall

_KEPT_FOR = DAY
#: For words that others may write too, where the write gave no id.
_KEPT_BRIEFLY = 30.0
#: Two people may both write "Thank you!", so a shorter text counts only until the write has ended.
_DISTINCTIVE_TEXT = 40
#: A service may add a signature, or cut the text short.
_OPENING = 120
#: Small numbers are the ids of many things.
_DISTINCTIVE_ID = 5
#: Not "threadid", which a person's answer has too.
_OWN_ID_KEYS = word_set("id messageid emailid commentid ts")
_WRAPPER_KEYS = word_set("data responsedata result message email comment event payload")
_DEEPEST = 3
_MOST_TEXTS = 200


def note_sending(store: Store, call: ToolCall) -> None:
    """Its event can arrive before its result does, so the write is known by its words first."""
    if text := _main_text(call):
        note_holding(store, call.user_id, _group(call.user_id), None, _KEPT_FOR)
        store.put(_group(call.user_id), digest("text", text), True, _KEPT_FOR)


def note_sent(store: Store, call: ToolCall, result: object, copied: Collection[str]) -> None:
    """`copied` holds the `text_keys` of the event that led to the write. The same alert may well come again."""
    group, text = _group(call.user_id), _main_text(call)
    # An id among the arguments is that of a thing that was there before.
    given = {text for _, text in texts_of(call.arguments)}
    made = [digest("id", id) for id in _own_ids(structured(result)) if id not in given]
    if made:
        note_holding(store, call.user_id, group, None, _KEPT_FOR)
        store.put_all(group, dict.fromkeys(made, True), _KEPT_FOR)
    if text and (len(text) < _DISTINCTIVE_TEXT or digest("text", text) in copied):
        if made:
            store.delete(group, digest("text", text))
        else:
            store.put(group, digest("text", text), True, _KEPT_BRIEFLY)


def text_keys(payload: object) -> list[str]:
    texts = sorted({_opening(text) for _, text in texts_of(payload)}, key=len, reverse=True)
    return [digest("text", text) for text in texts[:_MOST_TEXTS]]


def is_echo(store: Store, user_id: str, payload: object) -> bool:
    keys = [*(digest("id", id) for id in _own_ids(payload)), *text_keys(payload)]
    return bool(keys) and any(store.batch([StoreRequest("get", (_group(user_id), key)) for key in keys]))


def _group(user_id: str | None) -> str:
    return f"echoes:{digest(user_id)}"


def _opening(text: str) -> str:
    return " ".join(text[: 10 * _OPENING].split())[:_OPENING]


def _main_text(call: ToolCall) -> str:
    return _opening(
        max((text for _, text in texts_of(call.arguments) if " " in text.strip()), key=len, default="")
    )


def _own_ids(value: Any, depth: int = 0) -> Iterator[str]:
    """Those of the outermost thing that has any. Deeper ones are its author's or its channel's."""
    if not isinstance(value, Mapping) or depth > _DEEPEST:
        return
    ids = [
        str(id) for key, id in value.items() if squash(str(key)) in _OWN_ID_KEYS and type(id) in (str, int)
    ]
    yield from (id for id in ids if len(id) >= _DISTINCTIVE_ID)
    if not ids:
        for key, member in value.items():
            if squash(str(key)) in _WRAPPER_KEYS:
                yield from _own_ids(member, depth + 1)

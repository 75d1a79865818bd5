"""How much memory a session's state takes, in bytes. These are estimates, and err on the high side."""

from claw_core.supervision.state import events
from claw_core.supervision.state.records import Observations

#: Of a state that has had a little of everything, and so has made all its buckets.
BASE_SIZE = 60_000

_EVENT = 400
_KEY = 150
_TURN = 1_500
#: A word that the user types for the first time is kept in several sets.
_TYPED_CHARACTER = 20
_WORD = 7
_VALUE = 20
_RECORD = 110


def growth_by(event: events.SessionEvent) -> int:
    size = _EVENT + _KEY * len(event.known_as)
    match event:
        case events.MessageHeard():
            size += _TURN + _TYPED_CHARACTER * len(event.text) + 4 * len(event.shown)
            size += _of_observations(event.observations or {})
        case events.UntrustedTextRead():
            size += _of_observations(event.observations)
        case events.CallEnded():
            size += (
                len(event.description) + len(ascii(event.arguments)) + _of_observations(event.observations)
            )
        case events.IntentAnswered():
            size += 4 * len(event.reply)
    return size


def _of_observations(found: Observations) -> int:
    items, entities, passages = found.get("items", ()), found.get("entities", ()), found.get("passages", ())
    words = (
        sum(len(runs) for _, runs in passages)
        + sum(len(item["title"]) + len(item["byline"]) + len(item["body"]) for item in items)
        + sum(len(entity["title"]) + len(entity["fields"]) for entity in entities)
    )
    values = (
        len(found.get("trusted", ()))
        + len(found.get("untrusted", ()))
        + len(found.get("mentions", ()))
        + len(found.get("site_links", ()))
        + sum(
            len(item["sender"]) + len(item["copies"]) + len(item["group"]) + len(item["links"])
            for item in items
        )
        + sum(map(len, found.get("people", {}).values()))
    )
    return _WORD * words + _VALUE * values + _RECORD * (len(items) + len(entities) + len(passages))

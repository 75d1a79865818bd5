"""The one answer for a call: the model's if it gave one, and otherwise that of the English rules."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from weakref import WeakKeyDictionary

from claw_core.lru import LruCache
from claw_core.supervision.intent.answer import Intent
from claw_core.supervision.intent.kinds import kind_of
from claw_core.supervision.intent.reply import Reading, UnreadableReply, read_reply
from claw_core.supervision.state.dialogue import Dialogue, UserMessage, question_key
from claw_core.supervision.state.events import write_started
from claw_core.supervision.state.records import CallRecord
from claw_core.supervision.state.session_state import SessionState
from claw_core.tool import Tier, ToolCall

#: The replies that were read lately. A turn has only a few.
_readings: WeakKeyDictionary[Dialogue, LruCache[str, Reading]] = WeakKeyDictionary()
_READINGS_KEPT = 12


def intent_of(state: SessionState, call: ToolCall, tier: Tier) -> Intent:
    intent = _answer(state, call, tier)
    if intent.was_asked and intent.is_once and _is_second(call, state.dialogue.messages[-1]):
        return replace(intent, finding="used")
    return intent


def calls_with_intent(state: SessionState, records: Iterable[CallRecord]) -> list[CallRecord]:
    """The same calls, with those writes of the turn marked that the user asked for."""

    def marked(record: CallRecord) -> CallRecord:
        if not record.this_turn or record.tier is Tier.READ_ONLY:
            return record
        call = ToolCall(name=record.tool, arguments=record.arguments)
        return replace(record, was_requested=_answer(state, call, record.tier).was_asked)

    return list(map(marked, records))


def _answer(state: SessionState, call: ToolCall, tier: Tier) -> Intent:
    dialogue, tool = state.dialogue, call.provider_name or call.name
    readings, key = (
        _readings.setdefault(dialogue, LruCache(_READINGS_KEPT)),
        question_key(state.tip, tool, tier),
    )
    if key not in readings and dialogue.replies.get(key):
        with suppress(UnreadableReply):  # Another version of claw may have stored it.
            readings[key] = read_reply(dialogue.replies[key], dialogue.messages)
    if key not in readings:
        by_rules: Intent = state.rules.answer(dialogue.messages, call, tier)
        return by_rules
    reading = readings[key]
    # The model sees no results, so it cannot know what has been done.
    is_spent = any(_has_done(message, tool) for message in dialogue.messages[reading.message : -1])
    return (
        replace(reading.intent, finding="used") if reading.intent.was_asked and is_spent else reading.intent
    )


def _has_done(message: UserMessage, tool: str) -> bool:
    """A request to send is used up by any way of sending."""
    return message.is_finished or any(
        tool == other or kind_of(tool).family == kind_of(other).family == "send"
        for other, _ in message.writes
    )


def _is_second(call: ToolCall, message: UserMessage) -> bool:
    this = write_started(call)
    running = message.running
    before = running[: running.index(this)] if this in running else running
    earlier = [*(tool for tool, _ in message.writes), *(write.tool for write in before)]
    return any(_do_the_same(this.tool, other) for other in earlier)


def _do_the_same(tool: str, other: str) -> bool:
    """A reply to a mail and a new mail do. A mail and a chat message do not, as one request may ask for both."""
    kind, other_kind = kind_of(tool), kind_of(other)
    return tool == other or (kind.family == other_kind.family == "send" and kind.has_any(other_kind.nouns))

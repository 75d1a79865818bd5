"""The one answer for a call: the model's if it gave one, and otherwise that of the English rules."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from claw_core.supervision.intent.answer import Intent, Sources
from claw_core.supervision.intent.english.rules import EnglishRules
from claw_core.supervision.intent.kinds import kind_of
from claw_core.supervision.intent.reply import UnreadableReply, read_reply
from claw_core.supervision.state.dialogue import Dialogue, UserMessage, question_key
from claw_core.supervision.state.events import write_started
from claw_core.supervision.state.records import CallRecord
from claw_core.supervision.state.session_state import SessionState
from claw_core.tool import Tier, ToolCall

#: The rules read each message once, and only when a call first needs them.
_rules: WeakKeyDictionary[Dialogue, EnglishRules] = WeakKeyDictionary()


def intent_of(state: SessionState, call: ToolCall, tier: Tier) -> Intent:
    intent = _answer(state, call, tier)
    if intent.was_asked and intent.is_once and _is_second(call, state.dialogue.messages[-1]):
        return replace(intent, finding="used")
    return intent


def calls_with_intent(state: SessionState) -> list[CallRecord]:
    """The session's calls, with those writes of the turn marked that the user asked for."""

    def marked(record: CallRecord) -> CallRecord:
        if not record.this_turn or record.tier is Tier.READ_ONLY:
            return record
        call = ToolCall(name=record.tool, arguments=record.arguments)
        return replace(record, was_requested=_answer(state, call, record.tier).was_asked)

    return list(map(marked, state.calls))


def _answer(state: SessionState, call: ToolCall, tier: Tier) -> Intent:
    dialogue, tool = state.dialogue, call.provider_name or call.name
    if dialogue not in _rules:
        _rules[dialogue] = EnglishRules()
    by_rules = _rules[dialogue].answer(dialogue.messages, call, tier)
    try:
        reading = read_reply(dialogue.replies.get(question_key(state.tip, tool, tier), ""), dialogue.messages)
    except UnreadableReply:
        return by_rules
    # What the rules can vouch for still holds, though the model has left it out.
    intent = replace(reading.intent, sources=_joined(reading.intent.sources, by_rules.sources))
    # The model sees no results, so it cannot know what has been done.
    is_spent = any(_has_done(message, tool) for message in dialogue.messages[reading.message : -1])
    return replace(intent, finding="used") if intent.was_asked and is_spent else intent


def _joined(models: Sources, rules: Sources) -> Sources:
    return replace(models | rules, objects=models.objects or rules.objects)


def _has_done(message: UserMessage, tool: str) -> bool:
    return message.is_finished or any(_do_the_same(tool, other) for other, _ in message.writes)


def _do_the_same(tool: str, other: str) -> bool:
    """A yes to one reply is used up by a reply, and then covers no mail either."""
    return tool == other or kind_of(tool).family == kind_of(other).family == "send"


def _is_second(call: ToolCall, message: UserMessage) -> bool:
    this = write_started(call)
    running = message.running
    before = running[: running.index(this)] if this in running else running
    return this.tool in [*(tool for tool, _ in message.writes), *(write.tool for write in before)]

"""Comparing a framework's history with the session, before each model step and each call.

The history is what the model reads, so it is the source of truth:

- Whatever claw did not see the user write, the model say or a call return is untrusted.
- A user's message that was edited, or left behind by a fork, gives no authority. One that was trimmed still does.
- A session that is missing is rebuilt from the history, and counts as having read untrusted text.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from claw_core.outcome import Done, Failed, says_not_done
from claw_core.serialization import digest
from claw_core.supervision.audit import work_reported
from claw_core.supervision.conversation import authors, status
from claw_core.supervision.conversation.intake import (
    INWARD_TOOLS,
    add_call,
    observe,
    store_failure,
    take_message,
)
from claw_core.supervision.conversation.memory import Memory
from claw_core.supervision.conversation.session import Session
from claw_core.supervision.conversation.turns import ROOT
from claw_core.supervision.policy.hooks import MessageCheck
from claw_core.supervision.provenance.kinds import known_nouns
from claw_core.supervision.verdict import Verdict
from claw_core.tool import ToolCall

_NOT_PASSED_IN = "in a message that the application did not pass in"
_UNNAMED_CALL = ToolCall(name="earlier_tool")


@dataclass(frozen=True, kw_only=True)
class HistoryMessage:
    """One message of a framework's history."""

    #: "context" is text in the user's role that is known to be someone else's, such as a summary.
    role: Literal["user", "assistant", "tool", "system", "context"]
    text: str
    #: Only if the framework keeps the id from one run to the next.
    id: str | None = None
    #: Whether the application passed the message to this run.
    is_passed_in: bool = False
    #: Whether the adapter saw this run's model write it.
    is_models_own: bool = False
    #: For a user's message that the framework stores in other words than the user's: those words.
    stored_as: str | None = None
    #: For a result: the call, if the history shows it, and whether it is marked as an error.
    call: ToolCall | None = None
    failed: bool = False
    #: For an assistant's message that holds its calls' results in its own text: those results.
    results: Sequence["HistoryMessage"] = ()

    @cached_property
    def text_key(self) -> str:
        if self.role == "tool":
            return result_key(self.call.id if self.call else None, self.text)
        return digest(self.text)

    @cached_property
    def anchor(self) -> str | None:
        """The key by which a later run can tell to which turn the message belongs."""
        return None if self.id is None else digest(self.id, self.text_key)


@dataclass(frozen=True, slots=True)
class History:
    messages: Sequence[HistoryMessage]
    #: The one of the messages that starts a turn now, if any does.
    new_message: HistoryMessage | None = None
    #: Who the messages that were passed in are from.
    source: str = "user"
    #: Whether the framework shows that the conversation began before this run.
    has_past: bool = False
    #: False if the framework hides the earlier messages, so that their absence shows nothing.
    is_whole: bool = True


def result_key(call_id: str | None, text: str) -> str:
    return digest("result", call_id, text)


def expect_result(session: Session, call_id: str | None, text: str) -> None:
    """Note what the model is told of a call that claw has recorded, so that the history's copy is no news."""
    _note_known(session, result_key(call_id, text))


def expect_text(session: Session, text: str) -> None:
    """Note a text that the model or the framework itself wrote, so that the history's copy is no news."""
    if text.strip():
        _note_known(session, digest(text))


def _note_known(session: Session, key: str) -> None:
    with session.noting():
        session.append(type="known", known_as=[key])


def reconcile(session: Session, history: History) -> Verdict | None:
    """Bring the session up to date, and move its tip to the history's. Gives the verdict on the new message.

    If the session has a tip already, that is where the run was at the last comparison.
    """
    if session.is_blind:
        return None
    comparison = _Comparison(session, history)
    with session.noting():
        comparison.run()
    if history.new_message and comparison.verdict is None:
        return store_failure(session)
    return comparison.verdict


class _Comparison:
    def __init__(self, session: Session, history: History) -> None:
        self._session = session
        self._history = history
        #: Whether the messages are being taken in as the conversation's past, even those that are known.
        self._is_importing = False
        self._imported_results: set[str] = set()
        self.verdict: Verdict | None = None

    def run(self) -> None:
        session, history = self._session, self._history
        last_tip, session.tip = session.tip, session.tip or ROOT
        with session.memory(on_any_line=True) as memory:
            is_missing = not memory.knows_conversation
            is_tip_lost = last_tip is not None and last_tip not in memory.turns
            must_rebuild = not memory.was_rebuilt and (is_tip_lost or (is_missing and history.has_past))
            session.tip, diverges_at = _locate(memory, history, None if is_tip_lost else last_tip)
            self._is_importing = is_missing
        if must_rebuild:
            session.append(type="rebuilt")
        with session.memory() as memory:
            known = memory.known
        for position, message in enumerate(history.messages):
            self._is_importing = self._is_importing or position == diverges_at
            if message is history.new_message:
                self._is_importing = False
                self.verdict = self._hear(message, history.source)
            elif message.role in ("user", "context"):
                self._take_user_role(message, known)
            elif message.text_key not in known or self._is_importing:
                self._take_other_role(message)
        self._note_position()

    def _hear(self, message: HistoryMessage, source: str, *, is_history: bool = False) -> Verdict:
        check = MessageCheck(self._session, message.text, source)
        return take_message(check, message.id, stored_as=message.stored_as, is_history=is_history)

    def _take_user_role(self, message: HistoryMessage, known: set[str]) -> None:
        session = self._session
        self._imported_results.clear()
        if message.role == "user" and message.id:
            self._revoke_if_edited(message)
        is_news = message.text_key not in known
        if message.role == "user" and (self._is_importing or (message.is_passed_in and is_news)):
            source = self._author_of(message)
            if source is not None:
                self._hear(message, source, is_history=True)
                return
        if is_news:
            self._take_unclaimed(message)
        if is_news and message.role == "context" and message.anchor:
            _note_known(session, _rewrite_key(message))

    def _author_of(self, message: HistoryMessage) -> str | None:
        """The source of an earlier message in the user's role. None if nobody answers for it."""
        if message.text.startswith(status.FEEDBACK_START):  # claw 0.1 left the audit's prompts in histories.
            return None
        passed_by = self._history.source if message.is_passed_in else None
        return authors.source_of(self._session, message.text, message.id, passed_by)

    def _revoke_if_edited(self, message: HistoryMessage) -> None:
        session = self._session
        with session.memory() as memory:
            standing = memory.standing.get(str(message.id))
            # A guardrail that masks a card number has not taken the user's request back.
            if not standing or standing.text_key == message.text_key or _rewrite_key(message) in memory.known:
                return
            edit = digest("edit", session.tip, standing.turn)
            is_noted = edit in memory.turns
        if not is_noted:
            session.append(type="edit", id=edit, parent=session.tip, revokes=[standing.turn])
        session.tip = edit

    def _take_other_role(self, message: HistoryMessage) -> None:
        session = self._session
        if message.role == "tool":
            self._take_result(message)
        elif message.role == "system":
            if message.is_passed_in and not authors.is_disowned(session, message.text):
                expect_text(session, message.text)
            else:
                self._take_unclaimed(message)
        elif message.is_models_own:
            expect_text(session, message.text)
        elif message.results:
            for result in message.results:
                _recall_call(session, result)
            expect_text(session, message.text)
        else:
            _recall_answer(session, message.text)

    def _take_unclaimed(self, message: HistoryMessage) -> None:
        """Text in a role that would be trusted, if the application had passed it in."""
        if message.text.strip():
            observe(self._session, message.text, _NOT_PASSED_IN)
            # It may come back in a history that the application does pass in.
            authors.disown(self._session, message.text)

    def _take_result(self, message: HistoryMessage) -> None:
        session, call = self._session, message.call or _UNNAMED_CALL
        if message.text_key in self._imported_results:
            return
        self._imported_results.add(message.text_key)
        with session.memory() as memory:
            was_recorded = digest(call.id, _unwrapped(call).name) in memory.known
        if was_recorded and call.id and not self._is_importing:
            observe(session, message.text, "in a result that is not what its tool returned")
        else:
            _recall_call(session, message)
        expect_result(session, call.id, message.text)

    def _note_position(self) -> None:
        """Anchor the history's end, and notice if the turn was rewound to before its latest anchor."""
        session, history = self._session, self._history
        end = history.messages[-1].anchor if history.messages else None
        if end is None:
            return
        with session.memory() as memory:
            latest = memory.turns.last_anchor.get(memory.tip)
            is_anchored = end in memory.turns.anchors
            has_new_writes = len(memory.writes_of_turn) > len(memory.writes_before_retry)
        if has_new_writes and latest and all(m.anchor != latest for m in reversed(history.messages)):
            session.append(type="rewound")
        if not is_anchored:
            session.append(type="anchor", anchor=end, turn=session.tip)


def _rewrite_key(message: HistoryMessage) -> str:
    return digest("rewritten", message.anchor)


def _locate(memory: Memory, history: History, last_tip: str | None) -> tuple[str, int | None]:
    """The turn that a history continues, and the position from which it shows other turns than claw knows."""
    turns = memory.turns
    earlier = [message for message in history.messages if message is not history.new_message]
    anchored = (turns.anchors.get(message.anchor or "") for message in reversed(earlier))
    found = [tip for tip in (next(filter(None, anchored), None), last_tip) if tip is not None]
    if found:
        return turns.newest(found), None
    if not history.is_whole:
        return turns.latest, None
    # Without ids, the user's messages are matched by their texts. Several turns may have the same one.
    tips, diverges_at = [ROOT], None
    for position, message in enumerate(history.messages):
        if message.role != "user" or message is history.new_message:
            continue
        following = turns.following(tips, message.text_key)
        if following:
            tips = following
        elif turns.has_text(message.text_key) or message.text_key not in memory.known:
            # It may stand in an edited message's place, so what follows continues no line that claw knows.
            diverges_at = position
            break
    return turns.common_ancestor(tips), diverges_at


def _unwrapped(call: ToolCall) -> ToolCall:
    """The call that `claw_execute` made, in place of its own."""
    inner = call.arguments.get("arguments", {})
    if call.name == "claw_execute" and isinstance(inner, Mapping):
        return replace(call, name=str(call.arguments.get("name")), arguments=inner)
    return call


def _recall_call(session: Session, result: HistoryMessage) -> None:
    """Calls go in under their names, so that a request that was carried out gives no more authority."""
    call = result.call or _UNNAMED_CALL
    if call.name not in INWARD_TOOLS:
        failed = result.failed or says_not_done(result.text)  # Not every history keeps an error flag.
        add_call(session, _unwrapped(call), Failed(result.text) if failed else Done(result.text))


def _recall_answer(session: Session, text: str) -> None:
    """The calls behind an answer may have been trimmed, so it stands for them."""
    observe(session, text, "in an earlier answer")
    if work := work_reported(text):
        done = ["_".join([action.verb, *known_nouns(action.things)]) for action in work]
        session.append(type="reported", done=done, is_whole=not all(action.kind for action in work))

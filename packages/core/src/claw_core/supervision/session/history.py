"""Comparing a framework's history with the session, before each model step and each call.

The history is what the model reads, so it is the source of truth:

- Whatever claw did not see the user write, the model say or a call return is untrusted.
- A user's message that was edited, or left behind by a fork, gives no authority. One that was trimmed still does.
- A session that is missing is rebuilt from the history, and counts as having read untrusted text.
"""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Literal

from claw_core.errors import ClawError
from claw_core.outcome import Done, Failed, says_not_done
from claw_core.serialization import digest
from claw_core.supervision import markers
from claw_core.supervision.audit import work_reported
from claw_core.supervision.gate.gate import Gate
from claw_core.supervision.intent import known_nouns
from claw_core.supervision.session import authors
from claw_core.supervision.session.messages import (
    Incoming,
    add_message,
    add_untrusted,
    rewrite_key,
    store_failure,
)
from claw_core.supervision.state import events
from claw_core.supervision.state.log import SessionLog
from claw_core.supervision.state.session_state import SessionState
from claw_core.supervision.state.turns import ROOT
from claw_core.supervision.verdict import Verdict
from claw_core.text import word_set
from claw_core.tool import ToolCall

#: Those of claw's own tools that bring nothing from outside.
INWARD_TOOLS = word_set(
    """claw_list_tools claw_authorize arc_expand_intent arc_classify_risk arc_derive_completion
    arc_audit_completion arc_explain_trace"""
)
_NOT_PASSED_IN = "in a message that the application did not pass in"
#: The text of a user's message that holds only an image or a file.
USERS_ATTACHMENT = "[an attachment]"
#: Stands for untrusted content that claw cannot read, such as a document. It must differ from `USERS_ATTACHMENT`,
#: because a text that the user has written is never untrusted.
UNREAD_CONTENT = "[a file]"
_UNNAMED_CALL = ToolCall(name="earlier_tool")


@dataclass(frozen=True, kw_only=True)
class HistoryMessage:
    """One message of a framework's history.

    Attributes:
        role: "context" is for text in the user's role that is known to be someone else's, such as a summary.
        text: All of the message's text.
        id: The message's id, but only if the framework keeps it from one run to the next.
        is_passed_in: Whether the application passed the message to this run.
        is_models_own: Whether the adapter saw the model write it. Other messages in that role are untrusted.
        stored_as: The words in which the framework stores a user's message, if they are not the user's.
        call: The call that a result is for, if the history shows it.
        failed: Whether a result is marked as an error.
        results: The results that an assistant's message holds within its own text, as a ReAct agent's does.
        shown: The part of an assistant's message that the user was shown, if that is not all of it.
        has_document: Whether a document is attached. The user seldom wrote it, so it counts as untrusted text.
    """

    role: Literal["user", "assistant", "tool", "system", "context"]
    text: str
    id: str | None = None
    is_passed_in: bool = False
    is_models_own: bool = False
    stored_as: str | None = None
    call: ToolCall | None = None
    failed: bool = False
    results: Sequence["HistoryMessage"] = ()
    shown: str | None = None
    has_document: bool = False

    @cached_property
    def _text_key(self) -> str:
        if self.role == "tool":
            return result_key(self.call.id if self.call else None, self.text)
        return digest(self.text)

    @cached_property
    def _anchor(self) -> str | None:
        """The key by which a later run can tell to which turn the message belongs."""
        return None if self.id is None else digest(self.id, self._text_key)


@dataclass(frozen=True, slots=True)
class History:
    """A conversation as its framework has it.

    Attributes:
        messages: The messages, the oldest first.
        new_message: The one of them that starts a turn now, if any does.
        has_past: Whether the framework shows that the conversation began before this run.
        is_resumed: Whether the run may have been restored from saved state, and so may repeat a step.
        is_whole: False if the framework hides the earlier messages, so that their absence shows nothing.
        is_from_front_end: Whether a chat front end sent it. If its first message comes again, that is the user
            regenerating the answer, and not a program that starts afresh under the same id.
    """

    messages: Sequence[HistoryMessage]
    new_message: HistoryMessage | None = None
    has_past: bool = False
    is_resumed: bool = False
    is_whole: bool = True
    is_from_front_end: bool = False

    def __post_init__(self) -> None:
        if self.new_message is None:
            return
        listed = next((message for message in reversed(self.messages) if message == self.new_message), None)
        if listed is None:
            raise ClawError("A History's new_message must be one of its messages. Add it to the list.")
        object.__setattr__(self, "new_message", listed)


def result_key(call_id: str | None, text: str) -> str:
    return digest("result", call_id, text)


def expect_result(log: SessionLog, call_id: str | None, text: str) -> None:
    """Note what the model is told of a call that claw has recorded, so that the history's copy is no news."""
    key = result_key(call_id, text)
    _note_known(log, key)
    log.new_results.add(key)


def expect_text(log: SessionLog, text: str) -> None:
    """Note a text that the model or the framework itself wrote, so that the history's copy is no news."""
    if text.strip():
        _note_known(log, digest(text))


def _note_known(log: SessionLog, key: str) -> None:
    with log.noting():
        log.append(events.TextExpected(known_as=[key]))


def reconcile(gate: Gate, history: History, source: str) -> Verdict | None:
    """Bring the session up to date, and move its tip to the history's. Gives the verdict on the new message.

    If the session has a tip already, that is where the run was at the last comparison.
    """
    if gate.log.is_stateless:
        return None
    gate.log.is_resumed = gate.log.is_resumed or history.is_resumed
    comparison = _Comparison(gate, history, source)
    # Storing those results has just shown how the session stands, so it need not be read again.
    is_current = _ends_in_new_results(gate.log, history)
    with gate.log.noting(), gate.log.journal.trusting_cache() if is_current else nullcontext():
        gate.log.journal.repair_gaps(gate.log.key)  # What was lost belongs before any new message.
        gate.log.traces.expect_add(gate.log.key)
        comparison.run()
    gate.log.new_results.clear()
    if history.new_message and comparison.verdict is None:
        return store_failure(gate)
    return comparison.verdict


def _ends_in_new_results(log: SessionLog, history: History) -> bool:
    results = takewhile(lambda message: message.role == "tool", reversed(history.messages))
    keys = {result._text_key for result in results}
    return bool(keys) and keys <= log.new_results and not history.new_message


class _Comparison:
    """One pass over a history, which takes into the session each message that it does not know."""

    def __init__(self, gate: Gate, history: History, source: str) -> None:
        self._gate = gate
        self._log = gate.log
        self._source = source
        self._history = history
        #: Whether the messages are being taken in as the conversation's past, even those that are known.
        self._is_importing = False
        self._imported_results: set[str] = set()
        #: Whether the application has passed in a message that began a turn before, as a retry does.
        self._is_repeated = False
        #: The answer that the message in hand follows. None where the framework hides the history.
        self._answer: str | None = "" if history.is_whole else None
        self.verdict: Verdict | None = None

    def run(self) -> None:
        log, history = self._log, self._history
        last_tip, log.tip = log.tip, log.tip or ROOT
        with log.state(on_any_line=True) as state:
            is_missing = not state.knows_conversation
            is_tip_lost = last_tip is not None and last_tip not in state.turns
            has_past = history.has_past or history.is_resumed
            must_rebuild = not state.was_rebuilt and (is_tip_lost or (is_missing and has_past))
            log.tip, diverges_at = _locate(state, history, None if is_tip_lost else last_tip)
            self._is_importing = is_missing
        if must_rebuild:
            log.append(events.SessionRebuilt())
        with log.state() as state:
            known, new = state.known, history.new_message
            self._is_repeated = bool(new and new.is_passed_in and new._anchor in state.turns.anchors)
        for position, message in enumerate(history.messages):
            self._is_importing = self._is_importing or position == diverges_at
            if message.has_document:
                self._take_user_role(HistoryMessage(role="context", text=UNREAD_CONTENT), known)
            if message is history.new_message:
                self._is_importing = False
                self._note_regeneration(message)
                self.verdict = self._add_message(message, self._source)
            elif message.role in ("user", "context"):
                self._take_user_role(message, known)
            elif message._text_key not in known or self._is_importing:
                self._take_other_role(message)
            if message.role == "assistant":
                self._answer = message.text if message.shown is None else message.shown
            elif message.role in ("user", "tool"):
                self._answer = ""
        self._note_recovery()
        self._note_position()

    def _note_regeneration(self, message: HistoryMessage) -> None:
        """The same words in the same place try the request again, and the model cannot see what it has done."""
        log, tip = self._log, self._log.tip or ROOT
        if (
            self._is_repeated
            or self._source != "user"
            or (tip == ROOT and not self._history.is_from_front_end)
        ):
            return
        with log.state() as state:
            earlier_try = state.turns.child_with_text(tip, message._text_key)
        if earlier_try:
            with log.journal.state(log.key, earlier_try) as state:
                failure = state.failure()
            if failure:
                log.append(failure)

    def _add_message(self, message: HistoryMessage, source: str, *, is_history: bool = False) -> Verdict:
        incoming = Incoming(
            message.text,
            source,
            message.id,
            stored_as=message.stored_as,
            is_history=is_history,
            follows=self._answer,
        )
        return add_message(self._gate, incoming)

    def _take_user_role(self, message: HistoryMessage, known: set[str]) -> None:
        log = self._log
        self._imported_results.clear()
        if message.role == "user" and message.id:
            self._revoke_if_edited(message)
        is_news = message._text_key not in known
        if message.role == "user" and (self._is_importing or (message.is_passed_in and is_news)):
            source = self._author_of(message)
            if source is not None:
                self._add_message(message, source, is_history=True)
                return
        if is_news:
            self._take_unclaimed(message)
        if is_news and message.role == "context" and message._anchor:
            _note_known(log, rewrite_key(message._anchor))

    def _author_of(self, message: HistoryMessage) -> str | None:
        """The source of an earlier message in the user's role. None if nobody answers for it."""
        if message.text.startswith(markers.FEEDBACK_START):  # claw 0.1 left the audit's prompts in histories.
            return None
        passed_by = self._source if message.is_passed_in else None
        return authors.source_of(self._log, message.text, message.id, passed_by)

    def _revoke_if_edited(self, message: HistoryMessage) -> None:
        log = self._log
        with log.state() as state:
            standing = state.standing.get(str(message.id))
            # A guardrail that masks a card number has not taken the user's request back.
            if (
                not standing
                or standing.text_key == message._text_key
                or rewrite_key(message._anchor) in state.known
            ):
                return
            edit = digest("edit", log.tip, standing.turn)
            is_noted = edit in state.turns
        if not is_noted:
            log.append(events.MessageEdited(id=edit, parent=log.tip, revokes=[standing.turn]))
        log.tip = edit

    def _take_other_role(self, message: HistoryMessage) -> None:
        log = self._log
        if message.role == "tool":
            self._take_result(message)
        elif message.role == "system":
            if message.is_passed_in and not authors.is_disowned(log, message.text):
                expect_text(log, message.text)
            else:
                self._take_unclaimed(message)
        elif message.is_models_own:
            expect_text(log, message.text)
        elif message.results:
            for result in message.results:
                _recall_call(self._gate, result)
            expect_text(log, message.text)
        else:
            _recall_answer(log, message.text)

    def _take_unclaimed(self, message: HistoryMessage) -> None:
        """Text in a role that would be trusted, if the application had passed it in."""
        if message.text.strip():
            add_untrusted(self._log, message.text, _NOT_PASSED_IN)
            # It may come back in a history that the application does pass in.
            authors.disown(self._log, message.text)

    def _take_result(self, message: HistoryMessage) -> None:
        log, call = self._log, message.call or _UNNAMED_CALL
        if message._text_key in self._imported_results:
            return
        self._imported_results.add(message._text_key)
        with log.state() as state:
            was_recorded = _call_key(call) in state.known
        if was_recorded and call.id and not self._is_importing:
            add_untrusted(log, message.text, "in a result that is not what its tool returned")
        else:
            _recall_call(self._gate, message)
        expect_result(log, call.id, message.text)

    def _note_recovery(self) -> None:
        """A run that goes on after a failure is no new try, if its model still sees what it has done."""
        with self._log.state() as state:
            if not state.has_failed:
                return
            last_write = state.last_write
        since_request = takewhile(lambda message: message.role != "user", reversed(self._history.messages))
        if any(message.call and _call_key(message.call) == last_write for message in since_request):
            self._log.append(events.RunRecovered())

    def _note_position(self) -> None:
        """Anchor the history's end, and notice if the turn was rewound to before its latest anchor."""
        log, history = self._log, self._history
        end = history.messages[-1]._anchor if history.messages else None
        if end is None:
            return
        with log.state() as state:
            latest = state.turns.last_anchor.get(state.tip)
            is_anchored = end in state.turns.anchors
            has_new_writes = len(state.writes_for_request) > len(state.writes_before_retry)
        # A run that was not restored may have trimmed its own history.
        is_behind = log.is_resumed and latest and all(m._anchor != latest for m in reversed(history.messages))
        if has_new_writes and (is_behind or self._is_repeated):
            log.append(events.TurnRewound())
        if not is_anchored:
            log.append(events.AnchorAdded(anchor=end, turn=log.tip or ROOT))


def _locate(state: SessionState, history: History, last_tip: str | None) -> tuple[str, int | None]:
    """The turn that a history continues, and the position from which it shows other turns than claw knows."""
    turns = state.turns
    earlier = [message for message in history.messages if message is not history.new_message]
    anchored_turns = (turns.anchors.get(message._anchor or "") for message in reversed(earlier))
    latest_anchored = next(filter(None, anchored_turns), None)
    found = [tip for tip in (latest_anchored, last_tip) if tip is not None]
    if found:
        return turns.newest(found), None
    if not history.is_whole:
        return turns.latest, None
    # Without ids, the user's messages are matched by their texts. Several turns may have the same one.
    tips, diverges_at = [ROOT], None
    for position, message in enumerate(history.messages):
        if message.role != "user" or message is history.new_message:
            continue
        following = turns.following(tips, message._text_key)
        if following:
            tips = following
        elif turns.has_text(message._text_key) or message._text_key not in state.known:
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


def _call_key(call: ToolCall) -> str:
    return events.call_key(_unwrapped(call))


def _recall_call(gate: Gate, result: HistoryMessage) -> None:
    """Calls go in under their names, so that a request that was carried out gives no more authority."""
    call = result.call or _UNNAMED_CALL
    if call.name not in INWARD_TOOLS:
        failed = result.failed or says_not_done(result.text)  # Not every history keeps an error flag.
        gate.add_call(_unwrapped(call), Failed(result.text) if failed else Done(result.text))


def _recall_answer(log: SessionLog, text: str) -> None:
    """The calls behind an answer may have been trimmed, so it stands for them."""
    add_untrusted(log, text, "in an earlier answer")
    if work := work_reported(text):
        done = ["_".join([action.verb, *known_nouns(action.things)]) for action in work]
        log.append(events.WorkReported(done=done, is_whole=not all(action.kind for action in work)))

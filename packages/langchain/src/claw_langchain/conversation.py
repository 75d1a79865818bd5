"""Telling the supervisor what a LangChain conversation holds, and who said it."""

import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage

from claw_core import Action, Supervisor, ToolCall, Verdict
from claw_core.auth.identity import agreed_user
from claw_core.errors import StoreError
from claw_core.supervision.conversation.branches import add_landmark, branch_of, was_rewound
from claw_core.supervision.conversation.history import History, HistoryMessage, reconcile
from claw_core.supervision.conversation.intake import observe
from claw_core.supervision.conversation.session import Session
from claw_langchain.graph import Opening, Task
from claw_langchain.messages import RunInput, is_users, text_of

# From one run's first node to the next run's: the input, the start, and that node.
_STEPS_BETWEEN_RUNS = 3


class Conversation:
    """One run's view of a conversation."""

    def __init__(self, supervisor: Supervisor, run_name: str, watcher: str, run_input: RunInput) -> None:
        """`watcher` names the handler."""
        self.supervisor = supervisor
        self.session: Session | None = None
        self.was_audited = False
        #: The latest message, if it must not reach the model, and why.
        self.stopped: tuple[BaseMessage, Verdict] | None = None
        #: Whether the run's guard will be there when it resumes.
        self.is_guard_lasting = True
        #: Whether every tool of the agent is claw's, and so guards itself.
        self.has_only_claws_tools = False
        #: The graph's state as its first node was given it, before any node could trim or rewrite it.
        self.opening: Opening | None = None
        #: The ids of the user's messages that were passed to this run.
        self.passed_ids: set[str] = set()
        self._run_name = run_name
        self._watcher = watcher
        self._input = run_input
        self._source = "user"
        self._has_past = run_input.is_resume
        self._awaited = Counter((message.type, text_of(message)) for message in run_input.messages)
        #: How many answers the model has been asked for that are not in the history yet.
        self._answers_due = 0
        self._is_persistent = self._has_begun = False
        self._translated: dict[tuple[object, str], HistoryMessage] = {}
        self._lock = threading.Lock()

    def session_for(self, task: Task) -> Session:
        """The session, with nothing taken in. A sub-agent shares its parent's, whatever its own thread id."""
        user_id = agreed_user(task.user_id)
        if self.session is None:
            self.session = self._open(task, user_id)
        if user_id is not None and self.session.user_id not in (None, user_id):
            other = self.supervisor.session(self.session.id, user_id)
            observe(other, self._run_name or self._watcher, "in another user's run")
            return other
        return self.session

    def go_on(self, task: Task, session_id: str, branch: str, tip: str | None = None) -> None:
        """Go on with the session that a checkpoint names."""
        self.session = Session(self.supervisor, session_id, agreed_user(task.user_id), branch=branch)
        self.session.tip, self._has_past = tip, True

    def _open(self, task: Task, user_id: str | None) -> Session:
        session_id = self._run_name if task.thread_id is None else task.thread_id
        messages = self.opening.messages if self.opening and self.opening.messages else task.messages
        if task.can_pause:
            landmarks = [message.id for message in messages if message.id]
        else:
            # A handler cannot see a Toolbox's own user. With no history to go by, each handler has its own branch.
            landmarks = [] if user_id else [self._watcher]
        branch = ""
        if task.thread_id is not None and landmarks:
            with suppress(StoreError):  # Then every call is refused.
                branch = branch_of(self.supervisor.store, user_id, session_id, landmarks)
                add_landmark(self.supervisor.store, user_id, session_id, landmarks[-1], branch)
        return Session(self.supervisor, session_id, user_id, branch=branch)

    def note_model_start(self) -> None:
        self._answers_due += 1

    def catch_up(self, task: Task, source: str, prompt: Sequence[BaseMessage] = ()) -> Session:
        """Compare the task's history with the session. The model's `prompt` stands in where it has none."""
        with self._lock:
            session, self._source = self.session_for(task), source
            if not self._has_begun:
                self._begin(session, task, source)
            is_subgraph = self.opening is not None and task.depth > self.opening.depth
            if task.messages:
                self._compare(session, task.messages, source, is_subgraph=is_subgraph)
            elif any(isinstance(message, ToolMessage) for message in prompt):
                results = [message for message in prompt if isinstance(message, ToolMessage)]
                self._compare(session, results, source, is_subgraph=True)
            return session

    def finish(self, messages: Sequence[BaseMessage]) -> None:
        """Take in the run's last messages, so that the next run knows them for the model's."""
        # A paused run shows the results of its finished calls, which its checkpoint does not hold yet.
        if not (messages and isinstance(messages[-1], AIMessage)):
            return
        with self._lock:
            if self.session and self._has_begun and self.session.id != self._run_name:
                self._compare(self.session, messages, self._source, is_subgraph=False)

    def _begin(self, session: Session, task: Task, source: str) -> None:
        self._is_persistent, opening = task.can_pause, self.opening
        session.is_resumed = self._input.is_resume
        stored = task.messages if opening is None or opening.messages is None else opening.messages
        is_shown = bool(stored) or (opening is not None and opening.messages is not None)
        if is_shown:
            unstored = list(self._input.request)
        else:
            unstored = [*self._input.messages, *self._input.request, *self._input.answers]
        self._awaited.update((message.type, text_of(message)) for message in unstored)
        messages = [*stored, *unstored]
        history, new_message = self._history(messages, source, with_ids=self._is_persistent)
        is_whole = is_shown
        if opening and self._is_persistent and not is_shown:
            # The graph hides its history, so after a fork none of the earlier messages can be counted on.
            advance = 0 if self._input.is_resume else _STEPS_BETWEEN_RUNS
            with session.noting():
                is_whole = opening.is_from_chosen_checkpoint or was_rewound(
                    self.supervisor.store, session.key, opening.step, least_advance=advance
                )
        has_past = self._has_past or (opening is not None and opening.step > 1)
        history = replace(history, is_whole=is_whole, has_past=has_past and (is_shown or self._is_persistent))
        self._note_verdict(new_message, reconcile(session, history))
        self._awaited = Counter((message.type, text_of(message)) for message in self._input.answers)
        self._has_begun = True

    def _compare(
        self, session: Session, messages: Sequence[BaseMessage], source: str, *, is_subgraph: bool
    ) -> None:
        with_ids = self._is_persistent and not is_subgraph
        is_unchanged = all(_identity(message) in self._translated for message in reversed(messages))
        if is_unchanged and not (with_ids and self._translated[_identity(messages[-1])].id is None):
            return
        history, new_message = self._history(messages, source, with_ids=with_ids)
        self._note_verdict(new_message, reconcile(session, history))
        self._answers_due = 0
        if with_ids and (landmark := messages[-1].id):
            with session.noting():
                add_landmark(self.supervisor.store, session.user_id, session.id, landmark, session.branch)

    def _note_verdict(self, message: BaseMessage | None, verdict: Verdict | None) -> None:
        if message and verdict:
            self.stopped = (message, verdict) if verdict.action is Action.DENY else None

    def _history(
        self, messages: Sequence[BaseMessage], source: str, *, with_ids: bool
    ) -> tuple[History, BaseMessage | None]:
        """The messages in the core's terms, and the one of them that starts a turn."""
        passed = self._take_passed(messages)
        latest = max((at for at in passed if is_users(messages[at])), default=None)
        calls: dict[str | None, Any] = {}
        translated = []
        for position, message in enumerate(messages):
            if isinstance(message, AIMessage):
                calls.update((call["id"], call) for call in message.tool_calls)
            identity = _identity(message)
            entry = self._translated.get(identity) or self._translate(message, calls, position in passed)
            if with_ids and entry.id != message.id:
                entry = replace(entry, id=message.id)
            self._translated[identity] = entry
            translated.append(entry)
        if latest is None:
            return History(translated, None, source), None
        self.passed_ids.update(str(messages[at].id) for at in passed if is_users(messages[at]))
        return History(translated, translated[latest], source), messages[latest]

    def _take_passed(self, messages: Sequence[BaseMessage]) -> set[int]:
        """The positions of the messages that came from the application. Each of its messages is found once."""
        found = set()
        for position in range(len(messages) - 1, -1, -1) if self._awaited.total() else ():
            message = messages[position]
            key = message.type, text_of(message)
            if self._awaited[key] > 0 and _identity(message) not in self._translated:
                self._awaited[key] -= 1
                found.add(position)
        return found

    def _translate(
        self, message: BaseMessage, calls: dict[str | None, Any], is_passed: bool
    ) -> HistoryMessage:
        entry = HistoryMessage(role="context", text=text_of(message), is_passed_in=is_passed)
        if isinstance(message, ToolMessage):
            made = calls.get(message.tool_call_id, {"name": message.name or "earlier_tool", "args": {}})
            call = ToolCall(id=message.tool_call_id, name=made["name"], arguments=made["args"])
            return replace(entry, role="tool", call=call, failed=message.status == "error")
        if isinstance(message, AIMessage):
            is_own = self._answers_due > 0
            self._answers_due -= is_own
            return replace(entry, role="assistant", is_models_own=is_own)
        if isinstance(message, SystemMessage):
            return replace(entry, role="system")
        # One that was passed to this run in other words has been rewritten by a node, and not edited by the user.
        if is_users(message) and message.id not in self.passed_ids:
            return replace(entry, role="user")
        return entry


def _identity(message: BaseMessage) -> tuple[object, str]:
    return message.id or getattr(message, "tool_call_id", None) or id(message), text_of(message)

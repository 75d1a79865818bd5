"""Telling the supervisor what a LangChain conversation holds, and who said it."""

import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage, convert_to_messages

from claw_core import Action, Supervisor, ToolCall, Verdict
from claw_core.auth.identity import agreed_user
from claw_core.errors import StoreError
from claw_core.supervision.conversation.branches import add_landmark, branch_of
from claw_core.supervision.conversation.intake import observe, recall_answer, recall_call, recall_message
from claw_core.supervision.conversation.session import Session
from claw_core.values import digest
from claw_langchain.graph import Task

#: The `lc_source` of the messages that claw adds.
OWN_SOURCE = "claw"


def messages_in(inputs: Any) -> list[BaseMessage]:
    """The messages in what the application passed to a run: the only ones that can be the user's."""
    # A Command: a chat's graph may ask by interrupt.
    if hasattr(inputs, "resume") and hasattr(inputs, "update"):
        answers = inputs.resume.values() if isinstance(inputs.resume, dict) else [inputs.resume]
        return [
            *messages_in(inputs.update),
            *(HumanMessage(text) for text in answers if isinstance(text, str)),
        ]
    given = getattr(inputs, "messages", inputs)
    if isinstance(inputs, dict):
        given = next(
            (inputs[key] for key in ("messages", "input", "question", "query") if key in inputs), None
        )
    with suppress(ValueError, NotImplementedError, KeyError, TypeError):
        return convert_to_messages(given if isinstance(given, list) else [given])
    return []


class Conversation:
    """One run's view of a conversation."""

    def __init__(
        self, supervisor: Supervisor, run_name: str, watcher: str, inputs: list[BaseMessage] | None
    ) -> None:
        """`watcher` names the handler. `inputs` is None where the run's input was not seen."""
        self.supervisor = supervisor
        self.session: Session | None = None
        self.was_audited = False
        #: The latest message, if it must not reach the model, and why.
        self.stopped: tuple[BaseMessage, Verdict] | None = None
        self._run_name = run_name
        self._watcher = watcher
        self._inputs = inputs
        self._seen: set[object] = set()
        self._lock = threading.Lock()

    def session_for(self, task: Task) -> Session:
        """The session, with nothing taken in. A sub-agent shares its parent's, whatever its own thread id."""
        user_id = agreed_user(task.user_id)
        if self.session is None:
            self.session = self._open(task, user_id)
        if user_id is not None and self.session.user_id not in (None, user_id):
            return self.supervisor.session(self.session.id, user_id)
        return self.session

    def resume(self, task: Task, session_id: str, branch: str) -> None:
        """Go on with a session that has taken in the task's messages."""
        self.session = Session(self.supervisor, session_id, agreed_user(task.user_id), branch=branch)
        self._seen.update(message.id for message in task.messages)

    def _open(self, task: Task, user_id: str | None) -> Session:
        session_id = self._run_name if task.thread_id is None else task.thread_id
        # A handler cannot see a Toolbox's own user. With no history to go by, each handler has its own branch.
        landmarks = (
            [m.id for m in task.messages if m.id] if task.can_pause else [] if user_id else [self._watcher]
        )
        branch = ""
        if task.thread_id is not None and landmarks:
            with suppress(StoreError):  # Then every call is refused.
                branch = branch_of(self.supervisor.store, user_id, session_id, landmarks)
                add_landmark(self.supervisor.store, user_id, session_id, landmarks[-1], branch)
        return Session(self.supervisor, session_id, user_id, branch=branch)

    def catch_up(self, task: Task, source: str) -> Session:
        with self._lock:
            is_first = not self._seen
            session = self.session_for(task)
            history = task.messages or self._inputs or []
            fresh = [message for message in history if (message.id or id(message)) not in self._seen]
            self._seen.update(message.id or id(message) for message in fresh)
            if fresh:
                with session.noting():
                    self._take_in(
                        session, history, fresh, source, is_first=is_first, persistent=task.can_pause
                    )
                    if task.can_pause and task.thread_id is not None and fresh[-1].id and not is_first:
                        add_landmark(
                            self.supervisor.store, session.user_id, session.id, fresh[-1].id, session.branch
                        )
            return session

    def _take_in(
        self,
        session: Session,
        history: Sequence[BaseMessage],
        fresh: Sequence[BaseMessage],
        source: str,
        *,
        is_first: bool,
        persistent: bool,
    ) -> None:
        with session.memory() as memory:
            is_import = memory.is_empty
            unknown = [message for message in fresh if not _is_known(message, memory.known)]
        passed = self._passed(history, persistent)
        latest = passed[-1] if passed else None
        passed_ids = set(map(id, passed))
        calls = (
            {call["id"]: call for m in history if isinstance(m, AIMessage) for call in m.tool_calls}
            if is_first
            else {}
        )
        for message in unknown:
            if message is latest:
                verdict = session.message(message.text, source, id=message.id if persistent else None)
                self.stopped = (message, verdict) if verdict.action is Action.DENY else None
            elif id(message) in passed_ids:
                recall_message(session, message.text, source)
            elif (
                isinstance(message, HumanMessage) and message.additional_kwargs.get("lc_source") != OWN_SOURCE
            ):
                observe(session, message.text, "in a message that the application did not pass in")
            elif isinstance(message, ToolMessage) and (call := calls.get(message.tool_call_id)):
                past = ToolCall(id=call["id"], name=call["name"], arguments=call["args"])
                recall_call(session, past, message.text, failed=message.status == "error")
            elif isinstance(message, AIMessage) and is_import and message is not history[-1]:
                recall_answer(session, message.text)

    def _passed(self, history: Sequence[BaseMessage], persistent: bool) -> list[BaseMessage]:
        """The messages of the history that came from the application in this run."""
        human = [m for m in history if isinstance(m, HumanMessage) and "lc_source" not in m.additional_kwargs]
        if self._inputs is None:
            if not (human and history[-1] is human[-1]):
                return []
            return list(human[-1:] if persistent else human)
        texts = Counter(message.text for message in self._inputs if isinstance(message, HumanMessage))
        passed = []
        for message in reversed(human):
            if texts[message.text] > 0:
                texts[message.text] -= 1
                passed.append(message)
        return list(passed[::-1])


def _is_known(message: BaseMessage, known: set[str]) -> bool:
    if isinstance(message, ToolMessage):
        return digest(message.tool_call_id, message.name) in known
    return message.id in known

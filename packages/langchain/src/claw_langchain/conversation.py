"""Translating a LangChain run's history for its turn, and finding who said each message."""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage

from claw_core import Action, Supervisor, ToolCall, Verdict
from claw_core.adapter import History, HistoryMessage, IntentModel, Run, Turn, batched
from claw_langchain.graph import Opening, Task
from claw_langchain.messages import RunInput, foreign_texts_of, is_users, text_of, without_handoffs

# From one run's first node to the next run's: the input, the start, and that node.
_STEPS_BETWEEN_RUNS = 3


class Conversation:
    """One run's view of a conversation."""

    def __init__(self, supervisor: Supervisor, run_name: str, watcher: str, run_input: RunInput) -> None:
        """`watcher` names the handler or the middleware."""
        self.supervisor = supervisor
        self.turn: Turn | None = None
        self.was_audited = False
        #: The latest message, if it must not reach the model, and why.
        self.stopped: tuple[BaseMessage, Verdict] | None = None
        #: Whether the run's guard will be there when it resumes.
        self.is_guard_lasting = True
        #: Whether every tool of the agent is claw's, and so guards itself.
        self.has_only_claws_tools = False
        #: The graph's state as its first node was given it, before any node could trim or rewrite it.
        self.opening: Opening | None = None
        self._intent_model: IntentModel | None = None
        self._run_name = run_name
        self._watcher = watcher
        self._input = run_input
        #: The application's messages that are yet to be found in the history, and the ids of those that were.
        self._awaited = _counted(run_input.messages)
        self._passed_ids: set[str | None] = set()
        #: How many answers the model has been asked for that are not in the history yet.
        self._answers_due = 0
        self._is_persistent = self._has_begun = self._is_clients = False
        self._translated: dict[tuple[object, str], HistoryMessage] = {}
        self._lock = threading.Lock()

    def offer_intent_model(self, model: IntentModel | None) -> None:
        """Of a run's guards, the first that has a model gives it to the whole run."""
        self._intent_model = self._intent_model or model
        if self.turn:
            self.turn.offer_intent_model(model)

    def turn_for(self, task: Task) -> Turn:
        """The turn, with nothing taken in. A sub-agent shares its parent's, whatever its own thread id."""
        if self.turn is None:
            self.turn = self._open(task)
        elif self.turn.user_id is not None:
            other = Turn(self._run(task, self.turn.session_id))
            if other.user_id not in (None, self.turn.user_id):
                other.note_untrusted(self._run_name or self._watcher, "in another user's run")
                return other
        return self.turn

    def _run(self, task: Task, session_id: str) -> Run:
        return Run(task.user_id, session_id, supervisor=self.supervisor, intent_model=self._intent_model)

    def _open(self, task: Task) -> Turn:
        session_id = self._run_name if task.thread_id is None else task.thread_id
        run = replace(self._run(task, session_id), source=task.source)
        if task.thread_id is None:
            return Turn(run)
        if task.can_pause:
            messages = self.opening.messages if self.opening and self.opening.messages else task.messages
            return Turn(run, landmarks=[message.id for message in messages if message.id])
        # A handler cannot see a Toolbox's own user. With no history to go by, each handler has its own branch.
        turn = Turn(run)
        return turn if turn.user_id else Turn(run, landmarks=[self._watcher])

    def note_model_start(self) -> None:
        self._answers_due += 1

    def catch_up(self, task: Task, prompt: Sequence[BaseMessage] = ()) -> Turn:
        """Compare the task's history with the session. The model's `prompt` stands in where it has none."""
        with self._lock, batched(self.supervisor):
            turn = self.turn_for(task)
            if not self._has_begun:
                self._begin(turn, task)
            if task.messages:
                is_subgraph = self.opening is not None and task.depth > self.opening.depth
                self._compare(turn, task.messages, with_ids=self._is_persistent and not is_subgraph)
            elif results := [message for message in prompt if isinstance(message, ToolMessage)]:
                self._compare(turn, results, with_ids=False)
            return turn

    def finish(self, messages: Sequence[BaseMessage]) -> None:
        """Take in the run's last messages, so that the next run knows them for the model's."""
        # A paused run shows the results of its finished calls, which its checkpoint does not hold yet.
        if not (messages and isinstance(messages[-1], AIMessage)):
            return
        with self._lock, batched(self.supervisor):
            if self.turn and self._has_begun and self.turn.session_id != self._run_name:
                self._compare(self.turn, messages, with_ids=self._is_persistent)

    def _begin(self, turn: Turn, task: Task) -> None:
        self._is_persistent, opening, given = task.can_pause, self.opening, self._input
        self._is_clients = task.caller.is_client
        stored = task.messages if opening is None or opening.messages is None else opening.messages
        stored = without_handoffs(stored)
        is_shown = bool(stored) or (opening is not None and opening.messages is not None)
        unstored = list(given.request if is_shown else [*given.request, *given.answers])
        texts = _counted(stored)
        # A graph may hide its history, and a hook may have rewritten a message before claw saw it.
        unstored[:0] = [message for message in given.messages if not texts[message.type, text_of(message)]]
        self._awaited = _counted([*given.messages, *given.request, *(() if is_shown else given.answers)])
        history, new_message = self._history([*stored, *unstored], with_ids=self._is_persistent)

        is_whole = is_shown
        if opening and self._is_persistent and not is_shown:
            # After a fork, none of the earlier messages can be counted on.
            advance = 0 if given.is_resume else _STEPS_BETWEEN_RUNS
            is_whole = opening.is_from_chosen_checkpoint or turn.was_rewound(
                opening.step, least_advance=advance
            )
        has_past = given.is_resume or (opening is not None and opening.step > 1)
        has_past = has_past and (is_shown or self._is_persistent)
        history = replace(history, is_whole=is_whole, has_past=has_past, is_resumed=given.is_resume)
        self._note_verdict(new_message, turn.catch_up(history))
        self._awaited = _counted(given.answers)
        self._has_begun = True

    def _compare(self, turn: Turn, messages: Sequence[BaseMessage], *, with_ids: bool) -> None:
        messages = without_handoffs(messages)
        if not messages:
            return
        is_unchanged = all(_identity(message) in self._translated for message in reversed(messages))
        if is_unchanged and not (with_ids and self._translated[_identity(messages[-1])].id is None):
            return
        history, new_message = self._history(messages, with_ids=with_ids)
        self._note_verdict(new_message, turn.catch_up(history))
        self._answers_due = 0
        if with_ids and (landmark := messages[-1].id):
            turn.add_landmark(landmark)

    def _note_verdict(self, message: BaseMessage | None, verdict: Verdict | None) -> None:
        if message and verdict:
            self.stopped = (message, verdict) if verdict.action is Action.DENY else None

    def _history(
        self, messages: Sequence[BaseMessage], *, with_ids: bool
    ) -> tuple[History, BaseMessage | None]:
        """The messages in the core's terms, and the one of them that starts a turn."""
        passed = self._take_passed(messages)
        latest = max((at for at in passed if is_users(messages[at])), default=None)
        calls: dict[str | None, Any] = {}
        translated, new_message = [], None
        for position, message in enumerate(messages):
            if isinstance(message, AIMessage):
                calls.update((call["id"], call) for call in message.tool_calls)
            entry = self._translated.get(_identity(message))
            if entry is None:
                entry = self._translate(message, calls, is_passed=position in passed)
                if foreign := foreign_texts_of(message):
                    text = "\n".join(foreign)
                    translated.append(
                        HistoryMessage(role="context", text=text, has_document=not all(foreign))
                    )
            if with_ids and entry.id != message.id:
                entry = replace(entry, id=message.id)
            self._translated[_identity(message)] = entry
            translated.append(entry)
            if position == latest:
                new_message = entry
        self._passed_ids.update(messages[at].id for at in passed if messages[at].id)
        return History(translated, new_message), None if latest is None else messages[latest]

    def _take_passed(self, messages: Sequence[BaseMessage]) -> set[int]:
        """The positions of the messages that came from the application. Each of its messages is found once."""
        found: set[int] = set()
        if not self._awaited.total():
            return found
        for position in range(len(messages) - 1, -1, -1):
            message = messages[position]
            key = message.type, text_of(message)
            if self._awaited[key] > 0 and _identity(message) not in self._translated:
                self._awaited[key] -= 1
                found.add(position)
        return found

    def _translate(
        self, message: BaseMessage, calls: dict[str | None, Any], *, is_passed: bool
    ) -> HistoryMessage:
        entry = HistoryMessage(role="context", text=text_of(message), is_passed_in=is_passed)
        if isinstance(message, ToolMessage):
            made = calls.get(message.tool_call_id, {"name": message.name or "earlier_tool", "args": {}})
            call = ToolCall(id=message.tool_call_id, name=made["name"], arguments=made["args"])
            return replace(entry, role="tool", call=call, failed=message.status == "error")
        if isinstance(message, AIMessage):
            is_own = self._answers_due > 0
            self._answers_due = max(self._answers_due - 1, 0)
            # The words beside a call are no answer, and a chat may not show them.
            return replace(
                entry, role="assistant", is_models_own=is_own, shown="" if message.tool_calls else None
            )
        if isinstance(message, SystemMessage):
            # A server's client does not speak for the application.
            return replace(entry, role="system", is_passed_in=is_passed and not self._is_clients)
        # One that was passed to this run in other words has been rewritten by a node, and not edited by the user.
        if is_users(message) and message.id not in self._passed_ids:
            return replace(entry, role="user")
        return entry


def _counted(messages: Sequence[BaseMessage]) -> Counter[tuple[str, str]]:
    return Counter((message.type, text_of(message)) for message in messages)


def _identity(message: BaseMessage) -> tuple[object, str]:
    return message.id or getattr(message, "tool_call_id", None) or id(message), text_of(message)

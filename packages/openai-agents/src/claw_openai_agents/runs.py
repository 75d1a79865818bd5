"""One supervised run: its turn, its history, and the call that a sub-agent serves."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import uuid4

from agents import Model, RunContextWrapper, UserError

from claw_core import ClawError, Outcome, Supervisor, Verdict
from claw_core.adapter import (
    UNREAD_CONTENT,
    History,
    HistoryMessage,
    IntentModel,
    Operation,
    Permit,
    Run,
    Turn,
)
from claw_openai_agents._compat import IGNORED_HANDOFF
from claw_openai_agents.messages import translate
from claw_openai_agents.saved_run import SavedRun


class RunError(ClawError, UserError):
    """The SDK lets only its own errors out of a tool unchanged."""


@dataclass(frozen=True, slots=True)
class Supervision:
    """What `supervise` was given."""

    supervisor: Supervisor
    intent_model: Model | str | IntentModel | None = None
    pause: bool = False
    ungated: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class OuterCall:
    """The call of the application's tool, inside which a sub-agent runs."""

    step: str
    #: Only `as_tool` hands a sub-agent's interruptions up to the application.
    may_pause: bool
    #: What the model passed to a tool whose own code writes the sub-agent's prompt, as `as_tool` does not.
    arguments: Mapping[str, Any] | None = None
    permit: Permit | None = None


@dataclass
class SupervisedRun:
    turn: Turn
    context: RunContextWrapper[Any]
    saved: SavedRun
    pause: bool
    #: The items that the application passed in, until the model's next step.
    passed_in: list[Any]
    #: The results of handoffs, which the SDK writes itself.
    handoff_results: set[str] = field(default_factory=lambda: {IGNORED_HANDOFF})
    #: The name and the arguments of each call that a model has made in this run, by step and id.
    calls: dict[str, dict[str, tuple[str, dict[str, Any]]]] = field(default_factory=dict)
    #: The ids of those calls, and of the ones that were open when the run was resumed.
    call_ids: set[str] = field(default_factory=set)
    #: The rest of each call that has been reviewed and has yet to start, by step and id.
    reviewed: dict[tuple[str, str], Operation[Permit | Outcome]] = field(default_factory=dict)
    #: What the run has to do first. `run_streamed` cannot wait, so it is left until the SDK lists the tools.
    prepare: Callable[[], Awaitable[None]] | None = None
    _served: set[str] = field(default_factory=set)
    _has_past: bool = False

    def resume(self, items: Sequence[Any]) -> None:
        """Compare a restored state's history with the session."""
        self.turn.catch_up(History([*self._messages(items), *self._anchors()], is_resumed=True))
        self._has_past = True
        self.save()

    def begin_step(self, items: Sequence[Any]) -> Verdict | None:
        """Compare what the model is about to read with the session. Gives the verdict on a new message."""
        messages, new_message = _with_authors(self._messages(items), list(translate(self.passed_in)))
        has_past = self._has_past or not all(message.is_passed_in for message in messages)
        if new_message and not self._has_past:  # The user has moved on from any earlier pause.
            self._withdraw_pauses()
        self.passed_in, self._has_past = [], True
        self.saved.steps = [*self.saved.steps[-1:], uuid4().hex]
        verdict = self.turn.catch_up(History([*messages, *self._anchors()], new_message, has_past=has_past))
        if self.saved.has_hidden_past:
            self.note_hidden_past()
        self.save()
        return verdict

    def note_hidden_past(self) -> None:
        self.turn.note_untrusted("[a conversation]", "in a history that claw cannot read")

    def _withdraw_pauses(self) -> None:
        with suppress(ClawError):  # The store has failed, so the message is about to be stopped.
            for approval in self.turn.paused_approvals():
                if approval.state == "pending":  # One that was given lasts, as its call may wait for consent.
                    self.turn.end_pause(approval.id)

    def begin_sub_agents_step(self, items: Sequence[Any], *, has_hidden_past: bool) -> None:
        """Its messages are a model's words, and give no authority. It may have a session of its own."""
        messages, outer = self._messages(items), outer_call.get()
        if outer and outer.arguments is not None:
            self.turn.note_sub_agents_prompt(_prompt_of(messages), outer.arguments)
        for message in messages:
            if message.role == "context" or (message.call and message.call.id not in self._served):
                self.turn.note_untrusted(message.text, "in a sub-agent's history")
            elif message.has_document:
                self.turn.note_untrusted(UNREAD_CONTENT, "in a sub-agent's history")
        if has_hidden_past:
            self.note_hidden_past()
        self.save()

    def _messages(self, items: Sequence[Any]) -> list[HistoryMessage]:
        messages = []
        for message in translate(items):
            call_id = message.call.id if message.call else None
            if call_id and message.text in self.handoff_results:
                # A later run may start with an agent that has no such handoff.
                if call_id not in self._served:
                    self.note_result(call_id, message.text)
                continue
            if call_id in self.saved.paused:  # The state rejected it, so the SDK answered for the tool.
                self.note_result(str(call_id), message.text)
                message = replace(message, failed=True)
            elif call_id not in self._served and call_id in self.call_ids:  # As a guardrail's refusal is.
                message = replace(message, failed=True)
            messages.append(message)
        return messages

    def _anchors(self) -> list[HistoryMessage]:
        return [HistoryMessage(role="assistant", text="", id=step) for step in self.saved.steps]

    def step(self) -> str:
        """Names the step of the agent that is running. It may use the store."""
        outer = outer_call.get()
        return outer.step if outer else self.turn.run().step

    def run_for(self, context: RunContextWrapper[Any], tool_name: str) -> Run:
        """The run with which to make a call. It may use the store."""
        user_id = user_in(context)
        if user_id is not None and str(user_id) != self.turn.user_id:
            raise ClawError(
                f"This run names more than one user_id ({self.turn.user_id!r}, {user_id!r}). Name the user when "
                "the run starts, and give its sub-agents no other."
            )
        run = self.turn.run(step=self.step())
        calls = self.calls.get(run.step, {}).items()
        return replace(run, siblings={call_id: sent for call_id, (name, sent) in calls if name == tool_name})

    def note_result(self, call_id: str, text: str) -> None:
        self.turn.note_result(call_id, text)
        self._served.add(call_id)
        self.saved.paused.pop(call_id, None)

    def save(self) -> None:
        self.saved.position = self.turn.position
        self.saved.write(self.context)


current_run: ContextVar[SupervisedRun | None] = ContextVar("claw_current_run", default=None)
outer_call: ContextVar[OuterCall | None] = ContextVar("claw_outer_call", default=None)


@contextmanager
def inside(run: SupervisedRun, outer: OuterCall | None) -> Iterator[None]:
    run_token, outer_token = current_run.set(run), outer_call.set(outer)
    try:
        yield
    finally:
        current_run.reset(run_token)
        outer_call.reset(outer_token)


def required_run() -> SupervisedRun:
    if run := current_run.get():
        return run
    raise wrong_runner()


def wrong_runner() -> RunError:
    return RunError(
        "This agent is supervised, and its run is not. Supervise the agent with which the run starts, "
        "and run it with claw's Runner: `from claw_openai_agents import Runner`."
    )


def note_sub_agent() -> None:
    """An agent is at work. Tell the tool, if any, inside which it runs."""
    if (outer := outer_call.get()) and outer.permit:
        outer.permit.note_sub_agent()


def user_in(context: RunContextWrapper[Any]) -> Any:
    own = context.context
    return own.get("user_id") if isinstance(own, Mapping) else getattr(own, "user_id", None)


def _prompt_of(messages: list[HistoryMessage]) -> list[str]:
    """The texts that a sub-agent was started with. Its own words come after the last one in the user's role."""
    end = max((at + 1 for at, message in enumerate(messages) if message.role == "user"), default=0)
    return [message.text for message in messages[:end] if message.role in ("user", "assistant")]


def _with_authors(
    messages: list[HistoryMessage], passed_in: list[HistoryMessage]
) -> tuple[list[HistoryMessage], HistoryMessage | None]:
    """Mark the application's messages among a session's and a filter's, and find the one that starts a turn."""
    said = [message for message in passed_in if message.role != "system"]
    request = said[-1] if said and said[-1].role == "user" else None
    if request and request not in messages:  # A filter has rewritten it, and the user's own words count.
        messages = [*messages, request]
    awaited = Counter((message.role, message.text) for message in passed_in)
    marked, new_message = list(messages), None
    for at, message in reversed(list(enumerate(messages))):
        if awaited[message.role, message.text]:
            awaited[message.role, message.text] -= 1
            marked[at] = replace(message, is_passed_in=True)
            if new_message is None and message == request:
                new_message = marked[at]
    return marked, new_message

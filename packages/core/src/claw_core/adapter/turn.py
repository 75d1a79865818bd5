"""An adapter's handle on one run of a conversation."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar
from uuid import uuid4

from claw_core import sans_io
from claw_core.adapter.paused_run import PausedRun
from claw_core.adapter.permit import Permit
from claw_core.adapter.structured import texts_in
from claw_core.auth.identity import agreed_user
from claw_core.errors import StoreError
from claw_core.outcome import Outcome
from claw_core.sans_io import Operation
from claw_core.serialization import digest
from claw_core.supervision import markers
from claw_core.supervision.gate.approval import Approval
from claw_core.supervision.gate.approval_flow import rejected
from claw_core.supervision.gate.authorize import Attempt, Revise, authorize
from claw_core.supervision.gate.pause import Pause
from claw_core.supervision.intent import IntentModel
from claw_core.supervision.policy.peers import checked_source, current_source
from claw_core.supervision.session.history import History, expect_result, expect_text, reconcile
from claw_core.supervision.session.messages import Ruling, add_untrusted, judge_answer
from claw_core.supervision.state import branches
from claw_core.supervision.state.events import TurnRewound
from claw_core.supervision.supervisor import Supervisor, open_gate, supervisor_or_default
from claw_core.supervision.verdict import Action, Decision, Verdict
from claw_core.threads import in_thread
from claw_core.tool import ToolCall
from claw_core.toolbox.run import Run

T = TypeVar("T")

logger = logging.getLogger("claw")

#: A shorter argument could be part of any word, and taking it out would hide the addresses in a text.
_SHORTEST_REQUEST = 20


class Turn:
    """One run of an agent under supervision, from the user's message to the answer.

    Before each model step, pass the history to `catch_up` and add `instructions` to the prompt. Call claw's tools
    with `run`, and get a permit from `authorize` for each of the application's own. Pass the answer to `finish`.

    Its sync methods use the store, and so does making one with `landmarks`. On an event loop, call them with
    `in_thread`, or from an operation that `arun_operation` drives.

    Args:
        run: The user, the conversation's id, the supervisor, the source and the way to pause.
        landmarks: The lasting ids of the conversation's messages, if the framework has them. They tell apart two
            conversations that were given one id.
        position: The `position` that the run had reached, if it is being restored.
        has_history: False for a call that no agent makes. It is then judged by its tier and the rules alone.

    Attributes:
        supervisor: The supervisor that judges the run.
        session_id: The conversation's id.
        user_id: The user that the run or `acting_as` names, if either does.
        key: Names the session in the trace.
    """

    def __init__(
        self,
        run: Run,
        *,
        landmarks: Sequence[str] = (),
        position: str | None = None,
        has_history: bool = True,
    ) -> None:
        self.supervisor = supervisor_or_default(run.supervisor)
        self.session_id, self.user_id = run.session_id, agreed_user(run.user_id)
        self._source = checked_source(run.source or current_source() or "user")
        branch = ""
        if landmarks:
            with suppress(StoreError):  # Then every call is refused.
                store = self.supervisor._batching
                branch = branches.branch_of(store, self.user_id, self.session_id, landmarks)
                branches.add_landmark(store, self.user_id, self.session_id, landmarks[-1], branch)
        self._gate = open_gate(
            self.supervisor,
            self.session_id,
            self.user_id,
            run._peer,
            branch=branch,
            is_stateless=not has_history,
            intent_model=run.intent_model,
        )
        self._log = self._gate.log
        self.key = self._log.key
        step, _, tip = (position or "").partition(":")
        self._log.tip = tip or None
        self._run = replace(run, user_id=self.user_id, supervisor=self.supervisor, _gate=self._gate)
        self._step = step
        #: Whether the step's name comes from `position`, and no history has been seen since.
        self._is_restored = bool(step)
        self._has_lost_step = False

    @property
    def position(self) -> str:
        """Names the model's present step, and the run's place among the conversation's forks. Save it with the run."""
        return f"{self._step}:{self._log.tip or ''}"

    @property
    def is_for_peer(self) -> bool:
        """Whether the run answers another agent. Such a run must not be given a tool that claw cannot gate."""
        return self._gate.peer is not None

    def offer_intent_model(self, model: IntentModel | None) -> None:
        """Give the run an intent model, unless it has one. A guard that joins in mid-run may bring the first.

        Args:
            model: As for `Run`. None changes nothing.
        """
        if model and not self._run.intent_model:
            self._run, self._gate.intent_model = replace(self._run, intent_model=model), model

    def is_shared_by(self, run: Run) -> bool:
        """Say whether an agent that one of this turn's tools runs belongs to this turn, and so to its user's request.

        If it does not, give it a turn of its own, with the source "agent".

        Args:
            run: The inner agent's run.
        """
        is_same_supervisor = supervisor_or_default(run.supervisor) is self.supervisor
        return (
            is_same_supervisor and agreed_user(run.user_id) == self.user_id and run._peer is self._run._peer
        )

    def catch_up(self, history: History) -> Verdict | None:
        """Compare the history with the session. Call it before each model step, and when a run resumes.

        It gives the verdict on the new message, if there is one. On "deny", answer with `refusal`, and keep the
        message from the model and out of the history.

        Args:
            history: The conversation as the framework has it.
        """
        verdict = reconcile(self._gate, history, self._source)
        self._has_lost_step = history.is_resumed and not self._step
        if history.new_message or not self._is_restored:
            self._step = uuid4().hex
        self._is_restored = False
        return verdict

    async def acatch_up(self, history: History) -> Verdict | None:
        """Do the same without blocking the event loop.

        Args:
            history: The conversation as the framework has it.
        """
        return await in_thread(self.catch_up, history)

    def refusal(self, verdict: Verdict) -> str:
        """Give the answer to a message that was stopped.

        Args:
            verdict: What `catch_up` gave.
        """
        text = markers.stopped(verdict.reasons)
        self.note_output(text)
        return text

    def has_let_through(self, text: str) -> bool:
        """Say whether a message began one of the conversation's turns. If so, a refusal after it is an imitation.

        Args:
            text: The text of a user's message.
        """
        with suppress(StoreError), self._log.state(on_any_line=True) as state:
            return state.turns.has_text(digest(text))
        return False

    def instructions(self) -> str:
        """Give what to add to the system prompt for the next model step. It is empty in some modes."""
        if self._gate.speaks:
            with self._log.noting(), self._log.state() as state:
                return self._gate.view.status_line() + markers.advice(state.advice)
        return ""

    def escape(self, text: str, *, is_users_role: bool = False) -> str:
        """Give a message or a result as the model may be shown it, with nothing that could pass for claw's marker.

        Args:
            text: Any text but the model's own and the system prompt.
            is_users_role: Whether it stands in the user's role, where claw itself frames another agent's message.
        """
        peer = self._gate.peer
        if not self._gate.speaks or (is_users_role and peer and markers.is_from_peer(text, peer.name)):
            return text
        return markers.escape(text)

    def run(self, *, step: str | None = None, pause: Pause | None = None) -> Run:
        """Give the run with which to call one of claw's tools.

        Args:
            step: The framework's own name for the model's step. The default is the name that `catch_up` gave it.
            pause: How to pause this call, in place of the run's way.
        """
        return replace(
            self._run, step=self._own_step() if step is None else step, pause=pause or self._run.pause
        )

    def _own_step(self) -> str:
        """A run that resumes without its position cannot recognise a replay, so its earlier writes ask."""
        if self._has_lost_step:
            self._has_lost_step = False
            with self._log.noting():
                self._log.append(TurnRewound())
        return self._step

    @property
    def reads_received_values(self) -> bool:
        """Whether a rule or a limit may look at `ToolCall.received`. If not, an adapter need not fill it in."""
        peer = self._gate.peer
        rules = [*self.supervisor.policy.rules, *(peer.rules if peer else ())]
        has_totals = any(limit.total for limit in self.supervisor.policy.limits)
        return has_totals or any(rule.arguments and rule.action is not Action.ALLOW for rule in rules)

    def authorize(
        self, call: ToolCall, *, pause: Pause | None = None, revise: Revise | None = None
    ) -> Permit | Outcome:
        """Give permission to run one of the application's own tools, or else the outcome to show in its place.

        Args:
            call: The model's call. If it names no step, it belongs to the last history's.
            pause: How to pause this call, in place of the run's way.
            revise: Checks the arguments that a person typed, and gives them or a `Failed`. Without it, the
                call cannot be edited.
        """
        return sans_io.run(self.authorization(call, pause=pause, revise=revise))

    async def aauthorize(
        self, call: ToolCall, *, pause: Pause | None = None, revise: Revise | None = None
    ) -> Permit | Outcome:
        """Do the same, and wait for an approver without blocking the event loop.

        Args:
            call: The model's call. If it names no step, it belongs to the last history's.
            pause: How to pause this call, in place of the run's way.
            revise: Checks the arguments that a person typed, and gives them or a `Failed`.
        """
        return await sans_io.arun(self.authorization(call, pause=pause, revise=revise))

    def authorization(
        self, call: ToolCall, *, pause: Pause | None = None, revise: Revise | None = None
    ) -> Operation[Permit | Outcome]:
        """Give the same as an operation, for an adapter that writes its sync and async code once.

        Args:
            call: The model's call. If it names no step, it belongs to the last history's.
            pause: How to pause this call, in place of the run's way.
            revise: Checks the arguments that a person typed, and gives them or a `Failed`.
        """
        call = call if call.step else replace(call, step=self._own_step())
        attempt = yield from authorize(self._gate, call, pause=pause or self._run.pause, revise=revise)
        return Permit(attempt, self.note_failure) if isinstance(attempt, Attempt) else attempt

    def paused_approvals(self) -> list[Approval]:
        """Give the open approvals on which this conversation has paused, for a history that has lost their ids."""
        return [approval for approval in self.supervisor.approvals.open_in(self.key) if approval.is_paused]

    def end_pause(self, approval_id: str, rejection: Decision | None = None) -> str | None:
        """Close the approval of a paused call that the framework has ended without bringing it back to claw.

        For a rejection, it gives what the model is to be told. It gives None if the approval was not open.

        Args:
            approval_id: The approval on which the call paused. Another conversation's is left alone.
            rejection: The person's answer. With None, the approval is withdrawn.
        """
        approvals = self.supervisor.approvals
        approval = approvals.get(approval_id)
        if not (approval and approval.is_open and approval.session_id == self.session_id):
            return None
        PausedRun(self.supervisor, [approval_id]).claim()
        if rejection is None:
            approvals.withdraw(approval_id)
            return None
        approvals.answer(approval_id, rejection)
        denial = rejected(replace(approval, state="rejected", message=rejection.message))
        call = ToolCall(
            name=approval.tool, arguments=approval.arguments, id=approval.call_id, step=approval.step
        )
        self._gate.record(call, denial, verdict=Verdict(Action.ASK, approval.tier, tuple(approval.reasons)))
        return str(denial)

    def note_result(self, call_id: str | None, text: str) -> None:
        """Note what the model is told of a call. A result in the history that differs from it is untrusted.

        Args:
            call_id: The model's id for the call.
            text: The result, as the history will hold it.
        """
        expect_result(self._log, call_id, text)

    def note_output(self, text: str) -> None:
        """Note a text that the model wrote, unless the history's message will be marked `is_models_own`.

        Args:
            text: The text, as the history will hold it.
        """
        expect_text(self._log, text)

    def note_untrusted(self, text: str, origin: str) -> None:
        """Note text that reaches the model by no tool and is not in the history.

        Args:
            text: The text.
            origin: The end of a sentence that says where it came from, such as "from a retriever".
        """
        add_untrusted(self._log, text, origin)

    def note_sub_agents_prompt(self, texts: Iterable[str], arguments: object) -> None:
        """Note what a tool gave to a sub-agent. All but the outer model's words may have been fetched from anywhere.

        Args:
            texts: The messages that the sub-agent was started with, but for its system prompt.
            arguments: What the outer model passed to the tool.
        """
        models_words = sorted(texts_in(arguments), key=len, reverse=True)
        for text in texts:
            if any(text in words for words in models_words):
                continue
            for words in models_words:
                if len(words) >= _SHORTEST_REQUEST:
                    text = text.replace(words, "\n")
            self.note_untrusted(text, "in what a tool gave to a sub-agent")

    def note_failure(self) -> None:
        """Note that the run has raised. If it is tried again, a write like one that it has made asks."""
        with self._log.noting():
            with self._log.state() as state:
                failure = state.failure()
            if failure:
                self._log.append(failure)

    def add_landmark(self, message_id: str) -> None:
        """Let a later run find this conversation by a message that the run has added.

        Args:
            message_id: The message's lasting id.
        """
        with self._log.noting():
            branches.add_landmark(
                self._log.store, self.user_id, self.session_id, message_id, self._log.branch
            )

    def was_rewound(self, first_step: int, *, least_advance: int) -> bool:
        """Say whether this run starts too early to follow the last one, for a framework that hides its history.

        Args:
            first_step: The number of this run's first step, counted over the whole conversation.
            least_advance: By how much that number grows from one run to the next, at least.
        """
        with self._log.noting():
            return branches.was_rewound(self._log.store, self.key, first_step, least_advance=least_advance)
        return True

    def finish(self, answer: str, *, can_retry: bool = False) -> Ruling:
        """Audit the model's answer, and say what becomes of it.

        Args:
            answer: What the model means to tell the user.
            can_retry: Whether the adapter can have the model try again.
        """
        return judge_answer(self._gate, answer, can_retry=can_retry)

    async def afinish(self, answer: str, *, can_retry: bool = False) -> Ruling:
        """Do the same without blocking the event loop.

        Args:
            answer: What the model means to tell the user.
            can_retry: Whether the adapter can have the model try again.
        """
        return await in_thread(self.finish, answer, can_retry=can_retry)


@contextmanager
def batched(supervisor: Supervisor) -> Iterator[None]:
    """Let several sync calls on a turn or a permit share their round trips to the store.

    The block must wait for nothing else, and must not call `authorize` or a tool.

    Args:
        supervisor: The turn's supervisor.
    """
    with supervisor._batching.batched(on_failure=_log_lost_notes):
        yield


def in_batches(supervisor: Supervisor, operation: Operation[T]) -> Operation[T]:
    """Give the same operation, with each stretch between two of its waits `batched`. It may authorize and call tools.

    Args:
        supervisor: The turn's supervisor.
        operation: An operation that uses a turn.
    """
    return supervisor._batching.in_batches(operation, on_failure=_log_lost_notes)


def _log_lost_notes(error: StoreError) -> None:
    """Whatever a verdict depends on has been sent by then. A session that has lost a note counts as untrusted."""
    logger.error("%s", error)

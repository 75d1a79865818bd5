"""Keeping the supervisor up to date with a run's messages. Each method uses the store."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from pydantic_ai import (
    CallToolsNode,
    ModelMessage,
    ModelRequestNode,
    ModelResponse,
    RetryFeedbackPart,
    SystemPromptPart,
    ToolReturnPart,
    UserPromptPart,
)

from claw_core import Action, Decision
from claw_core.adapter import History, Run, Turn, is_refusal, outcome_as_data
from claw_pydantic_ai.calls import ServedCall
from claw_pydantic_ai.messages import context_in, result_text, translate, user_message
from claw_pydantic_ai.pause import Step
from claw_pydantic_ai.sub_agents import outer_run

_STOPPED = "(This message was stopped.)"


class RunConversation:
    """One run's view of its conversation."""

    def __init__(self, run: Run) -> None:
        if outer := outer_run.get():
            outer.note_sub_agent()
        #: The run whose turn this one shares, if any. Then that run's message is the one that is judged.
        self._outer = outer if outer and outer.turn.is_shared_by(run) else None
        if self._outer:
            self.turn, self.is_audited = self._outer.turn, self._outer.hands_off
        else:
            self.turn, self.is_audited = Turn(replace(run, source="agent" if outer else None)), True
        self.turn.offer_intent_model(run.intent_model)
        self.has_prompt = False
        #: Who answered each deferred call, and the calls of the present step, by their ids.
        self.answered_by: dict[str, str] = {}
        self.served: dict[str, ServedCall] = {}
        self._prompt: UserPromptPart | None = None
        self._has_requested = False

    def before_request(self, history: Sequence[ModelMessage], node: ModelRequestNode[Any, Any]) -> None:
        request = node.request
        _blank_stopped_messages(history, self.turn)
        self.settle([*history, request])
        if not (self._has_requested or self._outer):
            self._withdraw_open_calls(Step.ending([*history, request]))
        for part in request.parts:
            if isinstance(part, RetryFeedbackPart) and self._has_requested:
                self.turn.note_output(context_in(part))
        # A chat front end passes the prompt as the history's last message, which no run has had yet.
        is_fresh = node.is_resuming_without_prompt and request.run_id is None
        is_plain = all(isinstance(part, UserPromptPart | SystemPromptPart) for part in request.parts)
        if not self._has_requested and (self.has_prompt or (is_fresh and is_plain)):
            prompts = [part for part in request.parts if isinstance(part, UserPromptPart)]
            self._prompt = prompts[-1] if prompts else None
        if self._outer and not self._has_requested:
            given = translate([*history, request])
            texts = [message.text for message in given if message.role != "system"]
            self._outer.turn.note_sub_agents_prompt(texts, self._outer.arguments)
        self._has_requested = True

    def before_calls(self, history: Sequence[ModelMessage], node: CallToolsNode[Any, Any]) -> None:
        self.answered_by = dict(node.tool_call_answered_by or {})
        if self._has_requested:
            return
        step = Step.ending(history)
        if not step.approval_ids:  # A browser's copy of the history has no metadata.
            for approval in self.turn.paused_approvals():
                if approval.call_id in step.calls:
                    step.note_pause(approval.step, approval.call_id, approval.id)
        if not self._outer:
            self.turn.catch_up(History(list(translate(history)), is_resumed=True))

    def catch_up(self, prompt: Sequence[ModelMessage]) -> str | None:
        """Show the supervisor what the model is about to read. Give the answer to a message that it stops."""
        if self._outer:
            return None
        messages, part, self._prompt = list(translate(prompt)), self._prompt, None
        if part is None:
            self.turn.catch_up(History(messages, has_past=True))
            return None
        new = replace(user_message(part), is_passed_in=True)
        at = next((at for at in reversed(range(len(messages))) if messages[at].id == new.id), len(messages))
        if at < len(messages):  # A history processor may have rewritten it.
            new = replace(new, stored_as=messages[at].text)
        messages[at : at + 1] = [new]
        has_past = any(isinstance(message, ModelResponse) for message in prompt)
        history = History(messages, new, has_past=has_past, is_from_front_end=not self.has_prompt)
        verdict = self.turn.catch_up(history)
        if not (verdict and verdict.action is Action.DENY):
            return None
        # A history processor may have put a copy of the part in its place.
        for stored in [part, *(stored for message in prompt for stored in message.parts)]:
            if isinstance(stored, UserPromptPart) and user_message(stored).id == new.id:
                stored.content = _STOPPED
        self.turn.note_output(_STOPPED)
        return self.turn.refusal(verdict)

    def note_response(self, response: ModelResponse) -> None:
        self.turn.note_output(response.text or "")
        for text in filter(None, map(context_in, response.parts)):
            self.turn.note_untrusted(text, "from a tool that the model's provider ran")

    def settle(self, history: Sequence[ModelMessage]) -> None:
        """Account for the latest step's results, some of which Pydantic AI gives without calling a tool."""
        step = Step.ending(history)
        for call_id, result in step.results.items():
            served = self.served.pop(call_id, None)
            if served and served.outcome:
                result.metadata = result.metadata or outcome_as_data(served.outcome)
            elif call_id in step.approval_ids and result.outcome not in ("success", "failed"):
                self._end_pause(step.approval_ids[call_id], result)
            elif self._has_requested and _is_frameworks_own(result):
                self.turn.note_result(call_id, result_text(result))

    def _withdraw_open_calls(self, step: Step) -> None:
        """A front end can send a new message over a paused step, and nothing will then come back to its calls."""
        for approval in self.turn.paused_approvals() if step.open_ids else ():
            if approval.call_id in step.open_ids:
                self.turn.end_pause(approval.id)

    def _end_pause(self, approval_id: str, result: ToolReturnPart) -> None:
        rejection = None
        if result.outcome == "denied":
            rejection = Decision(False, result_text(result), by=self.answered_by.get(result.tool_call_id))
        if told := self.turn.end_pause(approval_id, rejection):
            result.content = told
            self.turn.note_result(result.tool_call_id, told)


def _blank_stopped_messages(history: Sequence[ModelMessage], turn: Turn) -> None:
    """A front end keeps what its user typed, and sends it again with each later message."""
    for request, response in pairwise(history):
        # A response that names its model only imitates claw's refusal. A front end drops that name.
        if (
            isinstance(response, ModelResponse)
            and not response.model_name
            and is_refusal(response.text or "")
        ):
            prompts = [part for part in request.parts if isinstance(part, UserPromptPart)]
            if prompts and not turn.has_let_through(user_message(prompts[-1]).text):
                prompts[-1].content = _STOPPED


def _is_frameworks_own(result: ToolReturnPart) -> bool:
    """Such as the complaint about a call's arguments, or the receipt for a structured answer."""
    return result.outcome in ("retried", "skipped") or result.tool_kind == "output"

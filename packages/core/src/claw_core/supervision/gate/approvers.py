"""Asking the application's approver, about one call or about all the like calls of a step."""

import inspect
import logging
import threading
from copy import deepcopy
from dataclasses import replace
from typing import TypeVar

from claw_core.outcome import Denied, Failed
from claw_core.redaction import redacted_traceback
from claw_core.sans_io import Invoke, Operation, Sleep
from claw_core.serialization import is_too_deep
from claw_core.supervision.gate.approval import Approval
from claw_core.supervision.gate.asking import new_approval
from claw_core.supervision.gate.gate import Gate
from claw_core.supervision.gate.idempotency import results_of_step
from claw_core.supervision.gate.modification import Modify
from claw_core.supervision.verdict import Action, Decision, Verdict
from claw_core.tool import ToolCall

T = TypeVar("T")

logger = logging.getLogger("claw")

_POLL_SECONDS = 0.05
#: The steps that have a question open. A step's calls run in one process.
_asking: set[tuple[str, str]] = set()
_lock = threading.Lock()


def must_take_turns(gate: Gate, call: ToolCall) -> bool:
    """Whether a step's parallel calls ask one after the other.

    With a group approver, the first then asks for its like calls. A sync approver may be reading a terminal, where
    the answer to one question could go to another.
    """
    guardrails = gate.guardrails
    if guardrails.group_approver and len(call.siblings) > 1:
        return True
    approver = guardrails.group_approver or guardrails.approver
    return bool(call.step and approver and not inspect.iscoroutinefunction(approver))


def one_at_a_time(gate: Gate, call: ToolCall, operation: Operation[T]) -> Operation[T]:
    key = gate.log.key, call.step
    while not _begin(key):
        yield Sleep(_POLL_SECONDS)
    try:
        # A wait ends the batch, which may have read the approvals before a sibling opened this one's.
        yield Sleep(0)
        return (yield from operation)
    finally:
        with _lock:
            _asking.discard(key)


def _begin(key: tuple[str, str]) -> bool:
    with _lock:
        is_free = key not in _asking
        _asking.add(key)
    return is_free


def ask_approver(
    gate: Gate, call: ToolCall, approval: Approval, modify: Modify | None
) -> Operation[Denied | None]:
    """Record the approver's answer. Gives a denial if the approver failed."""
    guardrails, asked = gate.guardrails, [approval]
    if guardrails.group_approver:
        asked += yield from _open_like_calls(gate, call, approval, modify)
        question = Invoke(guardrails.group_approver, deepcopy(asked))
    else:
        assert guardrails.approver
        verdict = Verdict(Action.ASK, approval.tier, tuple(approval.reasons), approval.title)
        question = Invoke(guardrails.approver, deepcopy(call), verdict)
    try:
        decision = _as_decision((yield question), len(asked))
    except Exception as error:
        logger.error("The approver failed, so %s was refused.\n%s", call.name, redacted_traceback())
        for one in asked:
            guardrails.approvals.withdraw(one.id)
        return Denied(f"It needs approval, and the approver failed with {type(error).__name__}.")
    for one in asked:
        guardrails.approvals.answer(one.id, decision)
    return None


def _open_like_calls(
    gate: Gate, call: ToolCall, approval: Approval, modify: Modify | None
) -> Operation[list[Approval]]:
    """Judge the step's other calls ahead of their turn. One that comes with other arguments asks again."""
    if len(call.siblings) < 2 or gate.peer:
        return []
    approvals, log = gate.guardrails.approvals, gate.log
    begun, opened = {call.id, *results_of_step(log.store, log.id, call.step)}, []
    for call_id, arguments in call.siblings.items():
        if call_id in begun or is_too_deep(arguments):
            continue
        sibling = replace(call, id=call_id, arguments=arguments, received={}, proposed=None)
        if approvals.was_ever_asked(log.id, sibling) and (
            approvals.of_call(log.id, sibling) or approvals.refusal(log.id, log.turn, sibling)
        ):
            continue
        if modify:
            modified = yield from modify(sibling, None)
            if isinstance(modified, Failed):
                continue
            sibling = modified
        verdict = yield from gate.review(sibling)
        if verdict.action is Action.ASK:
            like = new_approval(gate, sibling, verdict, is_editable=approval.is_editable)
            if like.group == approval.group:
                opened.append(approvals.open(like, sibling))
    return opened


def _as_decision(reply: object, calls: int) -> Decision:
    if isinstance(reply, bool):
        return Decision(reply)
    if not isinstance(reply, Decision):
        raise TypeError(f"an approver returns True, False or a Decision, not {type(reply).__name__}")
    if reply.arguments is not None and calls > 1:
        raise TypeError("a group approver can edit the arguments only of a call that it is shown alone")
    return reply

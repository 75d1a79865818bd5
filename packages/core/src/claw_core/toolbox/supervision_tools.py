"""Five tools with which an agent can check its own work. None can approve a call or change policy."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from claw_core.catalog.arguments import BadArguments
from claw_core.errors import StoreError
from claw_core.outcome import Done, Failed, Outcome
from claw_core.sans_io import Operation
from claw_core.supervision.audit import audit_in, criteria_of, wording_of
from claw_core.supervision.gate.jobs import calls_of_earlier_attempts
from claw_core.supervision.intent import clauses_of
from claw_core.supervision.risk import assess_text
from claw_core.supervision.state.log import SessionLog
from claw_core.supervision.state.trace import describe
from claw_core.supervision.verdict import ASKS_FROM
from claw_core.tool import ToolSpec
from claw_core.toolbox.run import Run, Tool, gate_of, own_spec, own_tool
from claw_core.toolbox.toolbox import Toolbox

_MAX_STEPS = 30
_CANDIDATES = 3


def supervision_tools(toolbox: Toolbox | None) -> list[Tool]:
    """Give the five arc_* tools, with which an agent can check its own work.

    Args:
        toolbox: If there is one, arc_expand_intent suggests its tools.
    """
    limit = {
        "type": "integer",
        "minimum": 1,
        "maximum": 200,
        "description": "How many of the latest events. Default: 50.",
    }
    tools: dict[ToolSpec, Callable[..., Any]] = {
        own_spec(
            "arc_expand_intent",
            "Break a request into ordered steps, each with its risk tier and the tools that could do it.",
            {"intent": "The request, in English."},
        ): _expand_intent,
        own_spec(
            "arc_classify_risk",
            "Give the risk tier of an action before you take it, and say whether that tier needs approval.",
            {
                "action": "A shell command, SQL, a tool's name followed by its JSON arguments, or plain English."
            },
        ): _classify_risk,
        own_spec(
            "arc_derive_completion",
            "List the criteria that must hold before a task counts as done.",
            {"task": "The task, in English."},
        ): _derive_completion,
        own_spec(
            "arc_audit_completion",
            "Check a draft of your answer against what your tool calls really did.",
            {"result": "The answer that you mean to give."},
            task="The task. Default: the latest message.",
        ): _audit_completion,
        own_spec(
            "arc_explain_trace",
            "Show what was allowed, held, refused and done in this session, and why.",
            {},
            limit=limit,
        ): _explain_trace,
    }
    return [own_tool(spec, partial(_call, toolbox, work)) for spec, work in tools.items()]


def _call(
    toolbox: Toolbox | None, work: Callable[..., Any], run: Run, call_id: str | None, **arguments: Any
) -> Operation[Outcome]:
    gate = toolbox._gate_of(run) if toolbox else gate_of(run)
    if work is _expand_intent and toolbox:
        arguments["find"] = (yield from toolbox.catalog()).index.search
    try:
        return Done(work(gate.log, **arguments))
    except (BadArguments, StoreError) as error:
        return Failed(str(error))


def _expand_intent(
    log: SessionLog, intent: str, find: Callable[[str, int], list[ToolSpec]] | None = None
) -> dict[str, Any]:
    steps = [
        {
            "step": number,
            "action": step,
            "tier": assess_text(step).tier.value,
            "tools": [
                {"name": s.name, "tier": s.tier.value} for s in (find(step, _CANDIDATES) if find else ())
            ],
        }
        for number, step in enumerate(_steps_of(intent)[:_MAX_STEPS], 1)
    ]
    return {"steps": steps, "tier": assess_text(intent).tier.value}


def _steps_of(request: str) -> list[str]:
    """Each command and question. A request with none, as in another language, has a step for each sentence."""
    clauses = clauses_of(request)
    steps = [clause for clause in clauses if clause.mood in ("command", "question")]
    return [wording_of(clause) for clause in steps or clauses if clause.mood != "forbidden"]


def _classify_risk(log: SessionLog, action: str) -> dict[str, Any]:
    risk = assess_text(action)
    return {"tier": risk.tier.value, "needs_approval": risk.tier >= ASKS_FROM, "reason": risk.reason}


def _derive_completion(log: SessionLog, task: str) -> dict[str, Any]:
    return {"criteria": criteria_of(task)}


def _audit_completion(log: SessionLog, result: str, task: str = "") -> dict[str, Any]:
    earlier = calls_of_earlier_attempts(log)
    with log.state() as state:
        if state.is_empty:
            raise BadArguments("claw has not seen this conversation, so it cannot audit an answer.")
        found = audit_in(state, result, task or state.request, earlier)
    return {**asdict(found), "findings": list(found.findings)}


def _explain_trace(log: SessionLog, limit: int = 50) -> dict[str, Any]:
    # With no id, a "session" is everything that its user does outside one.
    records = log.traces.records(log.key) if log.id else []
    events = [(record["number"], *describe(record)) for record in records[-int(limit) :]]
    return {
        "count": len(records),
        "events": [{"number": n, "what": what, "why": why} for n, what, why in events],
    }

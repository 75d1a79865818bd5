"""The trace's records as OpenTelemetry spans."""

import sys
from collections.abc import Mapping
from typing import Any

_SPANS = {
    "verdict": "claw.review",
    "intent": "claw.intent",
    "approval": "claw.approval",
    "audit": "claw.audit",
}
_ATTRIBUTES = {
    "tool": "gen_ai.tool.name",
    "call_id": "gen_ai.tool.call.id",
    "action": "claw.action",
    "tier": "claw.tier",
    "state": "claw.state",
    "answer": "claw.intent.answer",
    "status": "claw.audit.status",
    "confidence": "claw.audit.confidence",
}


def emit_span(kind: str, session_id: str, fields: Mapping[str, Any], started_ns: int | None) -> None:
    """As an OpenTelemetry span, in the GenAI conventions. It holds no arguments, results or user ids."""
    # A program that collects spans has imported the API. The others need not pay for it.
    if "opentelemetry.trace" not in sys.modules or (kind != "call" and kind not in _SPANS):
        return
    from opentelemetry import trace

    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return
    attributes = {name: fields[key] for key, name in _ATTRIBUTES.items() if fields.get(key) is not None}
    if session_id:
        attributes["gen_ai.conversation.id"] = session_id
    name = _SPANS.get(kind)
    if name is None:
        name = f"execute_tool {fields['tool']}"
        attributes |= {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.type": "function"}
    span = trace.get_tracer("claw").start_span(name, attributes=attributes, start_time=started_ns)
    if kind == "call" and fields["state"] != "done":
        span.set_attribute("error.type", fields["state"])
        span.set_status(trace.StatusCode.ERROR)
    span.end()

"""Putting a held call to the person at the host, by elicitation."""

import json
import secrets
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from claw_core.lru import LruCache
from claw_core.outcome import Held
from claw_core.redaction import redact_whole
from claw_core.serialization import digest
from claw_core.supervision.gate.approvals import Approvals
from claw_core.supervision.verdict import Decision
from claw_core.text import plain
from claw_core.threads import in_thread

_KEY = "approval"
_MAX_OPEN_QUESTIONS = 1_000
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Run this call", "default": False}},
    "required": ["approve"],
}

Context = ServerRequestContext[Any]


def can_elicit(context: Context) -> bool:
    host = context.session.client_capabilities
    offered = host.elicitation if host else None
    return offered is not None and (offered.form is not None or offered.url is None)


def answers_by_calling_again(context: Context) -> bool:
    """From the protocol of 2026 on, a server sends no requests: its question is the call's result."""
    return context.protocol_version in MODERN_PROTOCOL_VERSIONS


class Elicitor:
    """Asks the person at the host about held calls, and records their answers as decisions."""

    def __init__(self, approvals: Approvals) -> None:
        self._approvals = approvals
        #: For each ticket, the approval and the call. A host can answer only what it was asked.
        self._open: LruCache[str, tuple[str, str]] = LruCache(_MAX_OPEN_QUESTIONS)

    def _text(self, held: Held) -> str:
        approval = self._approvals.get(held.approval_id)
        if approval is None:
            return "This call's approval has lapsed."
        arguments = json.dumps(redact_whole(approval.arguments), ensure_ascii=False)
        lines = [f"Run {approval.tool} ({approval.tier}) as {approval.user_id}?", arguments, *held.reasons]
        return "\n".join(map(plain, lines))

    async def ask(self, context: Context, held: Held) -> bool | None:
        """Ask now, and say whether the person approved. Give None if they gave no answer."""
        try:
            text = await in_thread(self._text, held)
            reply = await context.session.elicit_form(text, _FORM, context.request_id)
        except Exception:  # Whatever went wrong at the host, the call stays held.
            return None
        approved = _approves(reply)
        await in_thread(self._record, held.approval_id, approved)
        return approved

    def input_required(self, call: types.CallToolRequestParams, held: Held) -> types.InputRequiredResult:
        """Give the question as a call's result. The host then calls again, with the answer."""
        ticket = secrets.token_urlsafe(16)
        self._open[ticket] = (held.approval_id, digest(call.name, call.arguments))
        form = types.ElicitRequestFormParams(message=self._text(held), requested_schema=_FORM)
        return types.InputRequiredResult(
            input_requests={_KEY: types.ElicitRequest(params=form)}, request_state=ticket
        )

    def take_answer(self, call: types.CallToolRequestParams) -> bool | None:
        """Give the answer that came with the call, if any. It is recorded only if the question was asked."""
        approval_id, asked = self._open.pop(call.request_state or "", ("", ""))
        reply = (call.input_responses or {}).get(_KEY)
        approved = _approves(reply) if isinstance(reply, types.ElicitResult) else None
        if asked == digest(call.name, call.arguments):
            self._record(approval_id, approved)
        return approved

    def _record(self, approval_id: str, approved: bool | None) -> None:
        if approved is not None:
            self._approvals.answer(approval_id, Decision(approved))


def _approves(reply: types.ElicitResult) -> bool | None:
    if reply.action == "cancel":
        return None
    return reply.action == "accept" and (reply.content or {}).get("approve") is True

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
from claw_core.supervision.gate.approval import Approval
from claw_core.supervision.gate.approvals import Approvals
from claw_core.supervision.verdict import Decision
from claw_core.text import visible
from claw_core.threads import in_thread

_KEY = "approval"
_MAX_OPEN_QUESTIONS = 1_000
_ONCE = "once"
_CHOICES = {_ONCE: "This call only", "conversation": "Until this server stops", "always": "Always"}

Context = ServerRequestContext[Any]


def can_elicit(context: Context) -> bool:
    host = context.session.client_capabilities
    offered = host.elicitation if host else None
    return offered is not None and (offered.form is not None or offered.url is None)


def answers_by_calling_again(context: Context) -> bool:
    """From the protocol of 2026 on, a server sends no requests: its question is the call's result."""
    return context.protocol_version in MODERN_PROTOCOL_VERSIONS


class Elicitor:
    """Asks the person at the host about held calls, and records their answers as decisions.

    The server has one user, so an answer is recorded as theirs. A host cannot name anyone else.
    """

    def __init__(self, approvals: Approvals, user_id: str | None) -> None:
        self._approvals = approvals
        self._user_id = user_id
        #: For each ticket, the approval and the call. A host can answer only what it was asked.
        self._open: LruCache[str, tuple[str, str]] = LruCache(_MAX_OPEN_QUESTIONS)

    def _question(self, held: Held) -> types.ElicitRequestFormParams:
        approval = self._approvals.get(held.approval_id)
        text = _text(approval) if approval else "This call's approval has lapsed."
        return types.ElicitRequestFormParams(message=text, requested_schema=_form(approval))

    async def ask(self, context: Context, held: Held) -> bool | None:
        """Ask now, and say whether the person approved. Give None if they gave no answer."""
        try:
            form = await in_thread(self._question, held)
            reply = await context.session.elicit_form(form.message, form.requested_schema, context.request_id)
        except Exception:  # Whatever went wrong at the host, the call stays held.
            return None
        await in_thread(self._record, held.approval_id, reply)
        return _approves(reply)

    def input_required(self, call: types.CallToolRequestParams, held: Held) -> types.InputRequiredResult:
        """Give the question as a call's result. The host then calls again, with the answer."""
        ticket = secrets.token_urlsafe(16)
        self._open[ticket] = (held.approval_id, digest(call.name, call.arguments))
        return types.InputRequiredResult(
            input_requests={_KEY: types.ElicitRequest(params=self._question(held))}, request_state=ticket
        )

    def take_answer(self, call: types.CallToolRequestParams) -> bool | None:
        """Give the answer that came with the call, if any. It is recorded only if the question was asked."""
        approval_id, asked = self._open.pop(call.request_state or "", ("", ""))
        reply = (call.input_responses or {}).get(_KEY)
        if not isinstance(reply, types.ElicitResult):
            return None
        if asked == digest(call.name, call.arguments):
            self._record(approval_id, reply)
        return _approves(reply)

    def _record(self, approval_id: str, reply: types.ElicitResult) -> None:
        approved = _approves(reply)
        if approved is None:
            return
        choice = (reply.content or {}).get("remember")
        remember = str(choice) if approved and choice in ("conversation", "always") else None
        self._approvals.answer(approval_id, Decision(approved, remember=remember, by=self._user_id))


def _text(approval: Approval) -> str:
    arguments = json.dumps(redact_whole(approval.arguments), ensure_ascii=False)
    question = f"Run {approval.tool} ({approval.tier}) as {approval.user_id}?"
    return "\n".join(map(visible, [approval.title, question, arguments, *approval.reasons]))


def _form(approval: Approval | None) -> dict[str, Any]:
    fields: dict[str, Any] = {"approve": {"type": "boolean", "title": "Run this call", "default": False}}
    if approval and approval.remember_options:
        choices = [_ONCE, *approval.remember_options]
        # Titles go in `enumNames`, the one form that every version of the protocol has.
        fields["remember"] = {
            "type": "string",
            "title": "Allow it",
            "description": visible(f"Anything but the first also allows {approval.grant_scope}."),
            "enum": choices,
            "enumNames": [_CHOICES[choice] for choice in choices],
            "default": _ONCE,
        }
    return {"type": "object", "properties": fields, "required": ["approve"]}


def _approves(reply: types.ElicitResult) -> bool | None:
    if reply.action == "cancel":
        return None
    return reply.action == "accept" and (reply.content or {}).get("approve") is True

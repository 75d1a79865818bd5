"""Arcade and Composio tools for agents: called as the right user, supervised before they run."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from claw_core.gc_pause import gc_paused

if TYPE_CHECKING:
    from claw_core.attachment import Attachment
    from claw_core.auth.consent import Access, Connection, Login
    from claw_core.auth.identity import acting_as
    from claw_core.auth.verification import Verification
    from claw_core.catalog.catalog import Changes
    from claw_core.catalog.modifiers.declarations import FixedArguments, Modifier
    from claw_core.errors import ClawError, ClawWarning, NotFound
    from claw_core.event import Event
    from claw_core.outcome import ConsentLink, Denied, Done, Failed, Held, NeedsConsent, Outcome, Unconfirmed
    from claw_core.providers.arcade import Arcade
    from claw_core.providers.composio import Composio
    from claw_core.providers.composio_triggers import Subscription, Trigger
    from claw_core.providers.mcp import Mcp
    from claw_core.providers.mcp.progress import ToolProgress
    from claw_core.supervision.audit import Audit
    from claw_core.supervision.gate.approval import AlreadyAnswered, Approval
    from claw_core.supervision.gate.grants import Grant
    from claw_core.supervision.notices import (
        ApprovalNotice,
        NoticedCall,
        SlackWebhook,
        TriggerNotice,
        Webhook,
        flush_notices,
    )
    from claw_core.supervision.policy.hooks import (
        AnswerCheck,
        CallCheck,
        CallResult,
        Hook,
        MessageCheck,
        SessionView,
    )
    from claw_core.supervision.policy.limits import Limit
    from claw_core.supervision.policy.peers import message_source
    from claw_core.supervision.policy.rules import Rule
    from claw_core.supervision.policy.tally import LimitUsage
    from claw_core.supervision.session.session import Session
    from claw_core.supervision.state.trace import TracedSession
    from claw_core.supervision.supervisor import Supervisor
    from claw_core.supervision.verdict import Action, Decision, Verdict
    from claw_core.tool import Tier, ToolCall, ToolSpec
    from claw_core.toolbox.toolbox import Toolbox
    from claw_core.toolbox.triggers.lease import TriggerEvent
    from claw_core.toolbox.triggers.queue import UnfinishedEvent

__all__ = [
    "Access",
    "Action",
    "AlreadyAnswered",
    "AnswerCheck",
    "Approval",
    "ApprovalNotice",
    "Arcade",
    "Attachment",
    "Audit",
    "CallCheck",
    "CallResult",
    "Changes",
    "ClawError",
    "ClawWarning",
    "Composio",
    "Connection",
    "ConsentLink",
    "Decision",
    "Denied",
    "Done",
    "Event",
    "Failed",
    "FixedArguments",
    "Grant",
    "Held",
    "Hook",
    "Limit",
    "LimitUsage",
    "Login",
    "Mcp",
    "MessageCheck",
    "Modifier",
    "NeedsConsent",
    "NotFound",
    "NoticedCall",
    "Outcome",
    "Rule",
    "Session",
    "SessionView",
    "SlackWebhook",
    "Subscription",
    "Supervisor",
    "Tier",
    "ToolCall",
    "ToolProgress",
    "ToolSpec",
    "Toolbox",
    "TracedSession",
    "Trigger",
    "TriggerEvent",
    "TriggerNotice",
    "Unconfirmed",
    "UnfinishedEvent",
    "Verdict",
    "Verification",
    "Webhook",
    "acting_as",
    "flush_notices",
    "message_source",
]

# Each name is imported on first use, so that `claw --help` does not pay for httpx.
_HOMES = {
    "auth.consent": "Access Connection Login",
    "catalog.catalog": "Changes",
    "catalog.modifiers.declarations": "FixedArguments Modifier",
    "auth.identity": "acting_as",
    "auth.verification": "Verification",
    "errors": "ClawError ClawWarning NotFound",
    "event": "Event",
    "attachment": "Attachment",
    "providers.mcp.progress": "ToolProgress",
    "outcome": "ConsentLink Denied Done Failed Held NeedsConsent Outcome Unconfirmed",
    "providers.arcade": "Arcade",
    "providers.composio": "Composio",
    "providers.composio_triggers": "Subscription Trigger",
    "providers.mcp": "Mcp",
    "supervision.gate.approval": "AlreadyAnswered Approval",
    "supervision.gate.grants": "Grant",
    "supervision.policy.limits": "Limit",
    "supervision.policy.tally": "LimitUsage",
    "supervision.audit": "Audit",
    "supervision.notices": "ApprovalNotice NoticedCall SlackWebhook TriggerNotice Webhook flush_notices",
    "supervision.policy.hooks": "AnswerCheck CallCheck CallResult Hook MessageCheck SessionView",
    "supervision.policy.rules": "Rule",
    "supervision.session.session": "Session",
    "supervision.policy.peers": "message_source",
    "supervision.state.trace": "TracedSession",
    "supervision.supervisor": "Supervisor",
    "supervision.verdict": "Action Decision Verdict",
    "tool": "Tier ToolCall ToolSpec",
    "toolbox.toolbox": "Toolbox",
    "toolbox.triggers.lease": "TriggerEvent",
    "toolbox.triggers.queue": "UnfinishedEvent",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names.split():
                with gc_paused():  # An import makes no garbage, yet sets off a search of the whole framework.
                    globals()[name] = value = getattr(import_module(f"claw_core.{module}"), name)
                return value
        raise AttributeError(f"module 'claw_core' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__

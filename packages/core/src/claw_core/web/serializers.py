"""The core's objects as the JSON API gives them. The fields are named here, so that no inner one leaks."""

from typing import Any

from claw_core import Approval, Grant, LimitUsage, TracedSession
from claw_core.web.cards import consent_links_for
from claw_core.web.viewer import Viewer


def _fields(source: object, names: str) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names.split()}


def approval_data(approval: Approval, viewer: Viewer) -> dict[str, Any]:
    return {
        **_fields(
            approval, "id state user_id session_id session_key group tool tier arguments reasons origins"
        ),
        **_fields(approval, "created expires is_editable is_paused remember_options grant_scope"),
        **_fields(approval, "answered_by message edited_arguments consent_toolkit"),
        "consent_links": consent_links_for(approval, viewer),
        "summary": approval.title,
        "answered": approval.answered or None,
    }


def session_data(session: TracedSession) -> dict[str, Any]:
    return _fields(session, "key session_id user_id updated")


def grant_data(grant: Grant) -> dict[str, Any]:
    return _fields(grant, "id user_id tool description session_id created expires granted_by approval_id")


def usage_data(usage: LimitUsage) -> dict[str, Any]:
    limit = usage.limit
    return {
        **_fields(limit, "tool description per calls"),
        "total": dict(limit.total or {}),
        "used": {"calls": usage.calls, "total": dict(usage.totals)},
        "resets": usage.resets,
    }

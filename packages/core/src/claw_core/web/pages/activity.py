"""The list of sessions, and each session's timeline."""

from contextlib import suppress
from dataclasses import replace

from starlette.responses import Response

from claw_core import TracedSession
from claw_core.errors import NotFound
from claw_core.web.responses import page
from claw_core.web.timeline import TimelineEvent, timeline
from claw_core.web.visit import Visit, page_route

_SESSIONS_PER_PAGE = 25
_RECORDS_PER_PAGE = 200
#: How far back the list of sessions looks for something to say of each.
_RECENT_RECORDS = 12


def sessions(visit: Visit) -> Response:
    after = visit.query("after")
    found = visit.access.sessions(_SESSIONS_PER_PAGE + 1, after)
    following = found[_SESSIONS_PER_PAGE - 1].cursor if len(found) > _SESSIONS_PER_PAGE else None
    rows = [(session, _latest_action(visit, session)) for session in found[:_SESSIONS_PER_PAGE]]
    return page(visit, "sessions.html", rows=rows, after=after, following=following)


def _latest_action(visit: Visit, session: TracedSession) -> TimelineEvent | None:
    recent = visit.access.records(session, _RECENT_RECORDS, max(session.count - _RECENT_RECORDS, 0)).records
    events = timeline(recent)
    actions = [event for event in events if event.tool] or events
    return actions[-1] if actions else None


def _with_approvals_reasons(visit: Visit, event: TimelineEvent) -> TimelineEvent:
    """The trace keeps the reasons as the model was told them. The approval has them in a person's terms."""
    if event.is_question:
        with suppress(NotFound):
            return replace(event, reasons=visit.access.approval(event.approval_id).reasons)
    return event


def session_timeline(visit: Visit) -> Response:
    session, after = visit.access.session(visit.path("session_key")), visit.number("after", 0)
    found = visit.access.records(session, _RECORDS_PER_PAGE, after)
    return page(
        visit,
        "timeline.html",
        session=session,
        events=[_with_approvals_reasons(visit, event) for event in timeline(found.records)],
        after=after,
        following=found.next,
        latest=max(session.count - _RECORDS_PER_PAGE // 2, found.next or 0),
    )


ROUTES = [
    page_route("GET", "/activity", sessions),
    page_route("GET", "/activity/{session_key}", session_timeline),
]

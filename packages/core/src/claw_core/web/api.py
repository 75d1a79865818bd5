"""The JSON API, for those who build their own screens. It offers what the pages do, to the same viewers."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

from starlette.responses import Response

from claw_core import Approval, Grant, TracedSession
from claw_core.errors import ClawError
from claw_core.web.access import MOST_IDS
from claw_core.web.responses import json_response
from claw_core.web.serializers import approval_data, grant_data, session_data, usage_data
from claw_core.web.visit import Visit, api_route

_Listed = TypeVar("_Listed", Approval, Grant, TracedSession)


def _limit(visit: Visit) -> int:
    return visit.number("limit", 100, range(1, MOST_IDS + 1))


def _listing(
    visit: Visit, name: str, items: Sequence[_Listed], as_data: Callable[[_Listed], dict[str, Any]]
) -> Response:
    following = items[-1].cursor if len(items) == _limit(visit) else None
    return json_response({name: [as_data(item) for item in items], "next": following})


def _typed(body: dict[str, Any], key: str, kinds: tuple[type, ...], expected: str) -> Any:
    value = body.get(key)
    if value is not None and type(value) not in kinds:
        raise ClawError(f"{key} must be {expected}.")
    return value


def _ids(body: dict[str, Any]) -> list[str]:
    ids = body.get("ids")
    if not isinstance(ids, list) or not all(isinstance(approval_id, str) for approval_id in ids):
        raise ClawError("ids must be a list of the ids of approvals.")
    return ids


def get_viewer(visit: Visit) -> Response:
    return json_response(asdict(visit.viewer))


def list_approvals(visit: Visit) -> Response:
    state = visit.query("state") or "pending"
    found = visit.access.approvals(None if state == "all" else state, _limit(visit), visit.query("after"))
    return _listing(visit, "approvals", found, lambda approval: approval_data(approval, visit.viewer))


def get_approval(visit: Visit) -> Response:
    return json_response(approval_data(visit.access.approval(visit.path("approval_id")), visit.viewer))


def approve(visit: Visit) -> Response:
    body = visit.json("ids", "arguments", "remember")
    arguments = _typed(body, "arguments", (dict,), "an object")
    remember = _typed(body, "remember", (str, int, float), '"conversation", "always" or a number of seconds')
    answered = visit.access.approve(_ids(body), arguments, remember)
    return json_response({"approvals": [approval_data(approval, visit.viewer) for approval in answered]})


def reject(visit: Visit) -> Response:
    body = visit.json("ids", "message")
    answered = visit.access.reject(_ids(body), _typed(body, "message", (str,), "text") or "")
    return json_response({"approvals": [approval_data(approval, visit.viewer) for approval in answered]})


def list_sessions(visit: Visit) -> Response:
    return _listing(
        visit, "sessions", visit.access.sessions(_limit(visit), visit.query("after")), session_data
    )


def get_session(visit: Visit) -> Response:
    session = visit.access.session(visit.path("session_key"))
    found = visit.access.records(session, _limit(visit), visit.number("after", 0))
    return json_response({**session_data(session), "records": found.records, "next": found.next})


def list_grants(visit: Visit) -> Response:
    return _listing(visit, "grants", visit.access.grants(_limit(visit), visit.query("after")), grant_data)


def delete_grant(visit: Visit) -> Response:
    visit.access.revoke_grant(visit.path("grant_id"))
    return Response(status_code=204)


def list_limits(visit: Visit) -> Response:
    limits = [usage_data(usage) for usage in visit.access.usage()]
    return json_response({"user_id": visit.access.limited_user, "limits": limits})


def list_connections(visit: Visit) -> Response:
    return json_response({"connections": [asdict(found) for found in visit.accounts.connections()]})


def list_toolkits(visit: Visit) -> Response:
    return json_response({"toolkits": [asdict(found) for found in visit.accounts.toolkits()]})


def create_connection(visit: Visit) -> Response:
    toolkit = visit.json("toolkit").get("toolkit")
    if not isinstance(toolkit, str):
        raise ClawError('toolkit must be the id of a toolkit, such as "arcade:Gmail".')
    login = visit.accounts.connect(toolkit)
    covers = login.link.covers if login.link else None
    return json_response(
        {"state": login.state, "toolkit": login.toolkit, "url": login.link, "covers": covers}
    )


def delete_connection(visit: Visit) -> Response:
    return json_response({"revoked_at_service": visit.accounts.disconnect(visit.path("connection_id"))})


ROUTES = [
    api_route("GET", "/viewer", get_viewer),
    api_route("GET", "/approvals", list_approvals),
    api_route("POST", "/approvals/approve", approve),
    api_route("POST", "/approvals/reject", reject),
    api_route("GET", "/approvals/{approval_id}", get_approval),
    api_route("GET", "/sessions", list_sessions),
    api_route("GET", "/sessions/{session_key}", get_session),
    api_route("GET", "/grants", list_grants),
    api_route("DELETE", "/grants/{grant_id}", delete_grant),
    api_route("GET", "/limits", list_limits),
    api_route("GET", "/toolkits", list_toolkits),
    api_route("GET", "/connections", list_connections),
    api_route("POST", "/connections", create_connection),
    api_route("DELETE", "/connections/{connection_id}", delete_connection),
]

"""The grants that people have made, and how much of each limit is used."""

from contextlib import suppress

from starlette.responses import Response

from claw_core.errors import NotFound
from claw_core.web.responses import page, redirect
from claw_core.web.visit import Visit, page_route

_GRANTS_PER_PAGE = 50


def permissions(visit: Visit) -> Response:
    after = visit.query("after")
    grants = visit.access.grants(_GRANTS_PER_PAGE + 1, after)
    return page(
        visit,
        "permissions.html",
        grants=grants[:_GRANTS_PER_PAGE],
        after=after,
        following=grants[_GRANTS_PER_PAGE - 1].cursor if len(grants) > _GRANTS_PER_PAGE else None,
        usages=visit.access.usage(),
        limited_user=visit.access.limited_user,
        other_limits=visit.access.other_limits(),
        done=visit.query("done"),
    )


def revoke(visit: Visit) -> Response:
    done = "gone"  # It may have run out, or been revoked in another tab.
    with suppress(NotFound):
        visit.access.revoke_grant(visit.path("grant_id"))
        done = "revoked"
    return redirect(visit, "permissions", done=done)


ROUTES = [
    page_route("GET", "/permissions", permissions),
    page_route("POST", "/permissions/{grant_id}/revoke", revoke),
]

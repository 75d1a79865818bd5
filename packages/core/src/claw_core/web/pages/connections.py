"""A user's connected accounts, and the way to connect another."""

from starlette.responses import Response

from claw_core.text import squash
from claw_core.web.responses import page, redirect
from claw_core.web.visit import Visit, page_route

#: A whole catalog has a thousand toolkits. Past this many, the page offers a search.
_TOOLKITS_SHOWN = 24


def connections(visit: Visit) -> Response:
    found, search = visit.accounts.connections(), visit.query("search") or ""
    connected = {(c.vendor, toolkit) for c in found if c.status == "active" for toolkit in c.toolkits}
    offered = [kit for kit in visit.accounts.toolkits() if (kit.vendor, kit.name) not in connected]
    matching = [kit for kit in offered if squash(search) in squash(kit.name)]
    return page(
        visit,
        "connections.html",
        connections=found,
        may_connect=visit.accounts.may_connect,
        toolkits=matching[:_TOOLKITS_SHOWN],
        toolkits_left_out=len(matching[_TOOLKITS_SHOWN:]),
        has_search=bool(search) or len(offered) > _TOOLKITS_SHOWN,
        search=search,
        done=visit.query("done"),
    )


def connect(visit: Visit) -> Response:
    login = visit.accounts.connect(visit.form.get("toolkit", ""))
    if login.link is None:
        return redirect(visit, "connections", done="connected")
    # A page with a link, since the security policy lets no form lead to another site, even by a redirect.
    return page(visit, "consent.html", login=login)


def disconnect(visit: Visit) -> Response:
    is_revoked = visit.accounts.disconnect(visit.path("connection_id"))
    return redirect(visit, "connections", done="revoked" if is_revoked else "disconnected")


ROUTES = [
    page_route("GET", "/connections", connections),
    page_route("POST", "/connections", connect),
    page_route("POST", "/connections/{connection_id}/disconnect", disconnect),
]

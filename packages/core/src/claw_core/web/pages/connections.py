"""A user's connected accounts, and the way to connect another."""

from starlette.responses import Response

from claw_core.providers.mcp.oauth.options import console_callback
from claw_core.text import squash
from claw_core.web.responses import link, page, redirect
from claw_core.web.visit import Visit, page_route

#: A whole catalog has a thousand toolkits. Past this many, the page offers a search.
_TOOLKITS_SHOWN = 24


def connections(visit: Visit) -> Response:
    found, search = visit.accounts.connections(), visit.query("search") or ""
    connected = {(c.vendor, toolkit) for c in found if c.status == "active" for toolkit in c.toolkits}
    toolkits = visit.accounts.toolkits()
    # The address says only which toolkit the person left to connect. Whether they did is the vendor's to say.
    tried = next((kit for kit in toolkits if kit.id == visit.query("tried")), None)
    # Not only then, since a toolbox's own `return_url` may lead here too.
    visit.accounts.wake_paused_calls()
    offered = [kit for kit in toolkits if (kit.vendor, kit.name) not in connected]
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
        tried=tried,
        is_tried_connected=tried is not None and tried not in offered,
    )


def connect(visit: Visit) -> Response:
    chosen = visit.form.get("toolkit", "")
    known_id = next((kit.id for kit in visit.accounts.toolkits() if kit.id == chosen), None)
    back = _own_origin(visit) + link(visit.request, "connections", tried=known_id, user=None)
    console_url = _own_origin(visit) + link(visit.request, user=None)
    callback_url = console_callback(console_url, known_id.rpartition(":")[2]) if known_id else None
    login = visit.accounts.connect(chosen, back, callback_url)
    if login.link is None:
        return redirect(visit, "connections", done="connected")
    # A page with a link, since the security policy lets no form lead to another site, even by a redirect.
    return page(visit, "consent.html", login=login)


def _own_origin(visit: Visit) -> str:
    """The host has passed the check against `hosts`. Behind a proxy, only the browser may know that it is https."""
    headers = visit.request.headers
    is_https = headers.get("origin") == f"https://{headers['host']}"
    return f"{'https' if is_https else visit.request.scope['scheme']}://{headers['host']}"


def disconnect(visit: Visit) -> Response:
    is_revoked = visit.accounts.disconnect(visit.path("connection_id"))
    return redirect(visit, "connections", done="revoked" if is_revoked else "disconnected")


ROUTES = [
    page_route("GET", "/connections", connections),
    page_route("POST", "/connections", connect),
    page_route("POST", "/connections/{connection_id}/disconnect", disconnect),
]

"""The routes to which a vendor or an MCP server sends a browser, to learn who is signed in there."""

from urllib.parse import parse_qsl, urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from claw_core import Arcade, Composio
from claw_core.providers.mcp.oauth.login import CALLBACK_PARAMETERS
from claw_core.threads import in_thread
from claw_core.web.failures import failure_response
from claw_core.web.responses import link, redirect
from claw_core.web.visit import Visit, viewer_of

_PARAMETERS = (Arcade.verifier_parameter, Composio.verifier_parameter)
_COOKIE = "claw_verification"
#: As long as Composio's secret lasts.
_COOKIE_SECONDS = 600
_LONGEST_COOKIE = 3_000

_START_AGAIN = "To connect an account of your own, start again from this application."
_REFUSALS = {
    "wrong_user": (403, f"This link was made for another user, so nothing was connected. {_START_AGAIN}"),
    "ended": (400, f"This link has expired or has been used. {_START_AGAIN}"),
}


async def verify(request: Request) -> Response:
    # The server writes its access log from this scope. The viewer function and the error pages read it too.
    sent, request.scope["query_string"] = request.scope["query_string"].decode("latin-1"), b""
    if request.method == "HEAD":  # A link checker must not spend the secret.
        return Response(status_code=204)
    server = request.path_params.get("server")
    parameters = CALLBACK_PARAMETERS if server else _PARAMETERS
    query = _secret_in(sent, parameters) or _secret_in(request.cookies.get(_COOKIE, ""), parameters)
    path = (
        link(request, "connections", "callback", server) if server else link(request, "connections", "verify")
    )
    try:
        viewer = request.scope["claw.viewer"] = await viewer_of(request)
    except HTTPException as error:
        # The secret waits in the browser while the person signs in, and so passes through no other address.
        response = failure_response(request, error)
        if query and len(kept := urlencode(query)) <= _LONGEST_COOKIE:
            is_https = request.scope["scheme"] == "https"
            response.set_cookie(_COOKIE, kept, _COOKIE_SECONDS, path=path, secure=is_https, httponly=True)
        return response
    response = await in_thread(_answer, Visit(request, viewer, b""), query, server)
    response.headers["referrer-policy"] = "no-referrer"
    if _COOKIE in request.cookies:
        response.delete_cookie(_COOKIE, path=path)
    return response


def _secret_in(query: str, parameters: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name, value in parse_qsl(query) if name in parameters}


def _answer(visit: Visit, query: dict[str, str], server: str | None) -> Response:
    verification = visit.accounts.verify(query, server) if query else None
    # With a toolkit, the link was this user's own, and they have declined it.
    if verification is None or (verification.state in _REFUSALS and not verification.toolkit):
        refusal = _REFUSALS[verification.state if verification else "ended"]
        return failure_response(visit.request, HTTPException(*refusal))
    if verification.return_url:
        return RedirectResponse(verification.return_url, 303)
    return redirect(visit, "connections")


ROUTES = [
    Route("/connections/verify", verify, methods=["GET"], name="claw.verify"),
    Route("/connections/callback/{server}", verify, methods=["GET"], name="claw.oauth_callback"),
]

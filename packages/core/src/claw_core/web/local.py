"""Serving the console by itself, on loopback, to whoever opens a link that works once."""

import os
import secrets
import socket
from collections.abc import Callable

import uvicorn
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from claw_core import Supervisor, Toolbox
from claw_core.errors import ClawError
from claw_core.web.app import create_app
from claw_core.web.guards import is_same_secret
from claw_core.web.viewer import Viewer

_HOST = "127.0.0.1"
_NEW_LINK = "It works once, in one browser. Start the console again for a new one."


class OneTimeSignIn:
    """Trades the link's token for a cookie, so that a link in a terminal's history is worth nothing."""

    def __init__(self, viewer: Viewer, port: int) -> None:
        self._viewer = viewer
        self._token: str | None = secrets.token_urlsafe(32)
        self._secret = secrets.token_urlsafe(32)
        # A host's ports share their cookies, and two consoles must not sign each other out.
        self._cookie = f"claw_console_{port}"
        self.link = f"http://{_HOST}:{port}/sign-in?token={self._token}"

    async def find_viewer(self, request: Request) -> Viewer:
        if not self._has_cookie(request):
            raise HTTPException(401, f"Open the link that the console printed when it started. {_NEW_LINK}")
        return self._viewer

    async def sign_in(self, request: Request) -> Response:
        response = RedirectResponse("/", 303)
        if self._has_cookie(request) or request.method == "HEAD":
            return response
        if self._token is None or not is_same_secret(request.query_params.get("token", ""), self._token):
            raise HTTPException(401, f"This link has been used, or is not the latest. {_NEW_LINK}")
        self._token = None
        # "lax" lets a notice's link open a page from another site. Opening a page changes nothing.
        response.set_cookie(self._cookie, self._secret, httponly=True, samesite="lax")
        return response

    def _has_cookie(self, request: Request) -> bool:
        return is_same_secret(request.cookies.get(self._cookie, ""), self._secret)


def serve(
    supervisor: Supervisor,
    toolbox: Toolbox | None = None,
    *,
    viewer: Viewer,
    port: int = 0,
    announce: Callable[[str], object] = print,
) -> None:
    """Serve the console on loopback until the process is interrupted, as `claw console` does.

    Args:
        supervisor: One that shares its store and its limits with the agents' supervisors.
        toolbox: The toolbox whose connections the viewer manages.
        viewer: The one person whom the link signs in.
        port: The port to listen on. With 0, a free one is taken.
        announce: Is given the link, which works once.

    Raises:
        ClawError: The port cannot be used.
    """
    if not isinstance(viewer, Viewer):
        raise ClawError(f"viewer must be a Viewer, not {type(viewer).__name__}.")
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise ClawError(f"Port {port} cannot be used: {cause}. Choose another with --port.") from None
    with listener:
        sign_in = OneTimeSignIn(viewer, listener.getsockname()[1])
        app = create_app(supervisor, toolbox, viewer=sign_in.find_viewer)
        app.routes.append(Route("/sign-in", sign_in.sign_in))
        config = uvicorn.Config(
            app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=5
        )
        announce(sign_in.link)
        uvicorn.Server(config).run([listener])

"""Serving over stdio, or over HTTP on loopback with a bearer token."""

import hmac
import os
import secrets
import socket
from collections.abc import Callable
from typing import Any

import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from claw_core.config import places
from claw_core.config.credentials import checked_key
from claw_core.config.files import exists, read_text, save
from claw_core.errors import ClawError

_HOST = "127.0.0.1"

_TOKEN_VARIABLE = "CLAW_MCP_TOKEN"
_SHORTEST_TOKEN = 16


async def serve_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def serve_http(server: Server[Any], port: int, token: str, announce: Callable[[str], None]) -> None:
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise ClawError(f"Port {port} cannot be used: {cause}. Choose another with --port.") from None
    # For a loopback host the SDK also checks Host and Origin, which keeps web pages out.
    app = _require_token(server.streamable_http_app(host=_HOST), token)
    config = uvicorn.Config(app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=5)
    with listener:
        announce(f"http://{_HOST}:{listener.getsockname()[1]}/mcp")
        await uvicorn.Server(config).serve([listener])


def _require_token(app: ASGIApp, token: str) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            scheme, _, shown = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
            if not (scheme.lower() == b"bearer" and hmac.compare_digest(shown.strip(), token.encode())):
                refusal = PlainTextResponse("Send claw's token.", 401, {"www-authenticate": "Bearer"})
                return await refusal(scope, receive, send)
        return await app(scope, receive, send)

    return guard


def serving_token() -> tuple[str, str]:
    """Give the token that a host must show, and where it is kept.

    Without the environment variable, a private file is made on first use.
    """
    token = places.environment(_TOKEN_VARIABLE)
    source = _TOKEN_VARIABLE
    if token is None:
        path = places.mcp_token_file()
        if not exists(path):
            save(path, secrets.token_urlsafe(32) + "\n")
        token, source = read_text(path), str(path)
    token = checked_key(token, f"The token in {source}")
    if len(token) < _SHORTEST_TOKEN:
        raise ClawError(f"The token in {source} is too short. Use {_SHORTEST_TOKEN} characters or more.")
    return token, source

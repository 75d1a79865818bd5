"""The routes of the one port."""

import asyncio
import math
import secrets
from collections.abc import AsyncIterator
from contextlib import suppress

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from claw_relay import __version__, access, wire
from claw_relay.connection import Connection
from claw_relay.federation import inbound, protocol
from claw_relay.hub import Hub
from claw_relay.session import Session
from claw_relay.settings import FRAME_BYTES, KIB, MESSAGE_BYTES, Settings
from claw_relay.store import Store
from claw_relay.store.base import StoreError

HUB = web.AppKey("hub", Hub)

_ANY_ORIGIN = {"Access-Control-Allow-Origin": "*"}
_LANDING_PAGE = (
    "<!doctype html><title>claw-relay</title><p>An ARC relay: POST /register, then connect to /arc."
)


def create_app(store: Store, settings: Settings) -> web.Application:
    app = web.Application(client_max_size=4 * KIB, middlewares=[_report_store_failure])
    app[HUB] = Hub(store, settings)
    app.router.add_get("/arc", _arc, allow_head=False)
    app.router.add_post("/register", _register)
    app.router.add_post(protocol.PATH, _federation)
    app.router.add_get("/stats", _stats)
    app.router.add_get("/health", _health)
    app.router.add_route("*", "/{rest:.*}", _fallback)
    app.cleanup_ctx.append(_lifespan)
    app.on_shutdown.append(_close_connections)
    return app


async def _lifespan(app: web.Application) -> AsyncIterator[None]:
    hub = app[HUB]
    await hub.cluster.start(hub.roster, hub.route)
    maintenance = asyncio.create_task(hub.run_maintenance())
    yield
    maintenance.cancel()
    await hub.outbound.close()
    await hub.cluster.close()


async def _close_connections(app: web.Application) -> None:
    await asyncio.gather(*(each.close(1001, "The relay is stopping") for each in app[HUB].connections))


def _failure(status: int, code: str, message: str) -> web.Response:
    return web.json_response({"error": code, "message": message}, status=status)


@web.middleware
async def _report_store_failure(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except StoreError:
        return _failure(503, "unavailable", "The relay's store is failing.")


async def _arc(request: web.Request) -> web.StreamResponse:
    hub = request.app[HUB]
    settings = hub.settings
    socket = web.WebSocketResponse(
        heartbeat=settings.heartbeat_seconds, max_msg_size=FRAME_BYTES, compress=False, timeout=3
    )
    if not socket.can_prepare(request):
        return web.Response(status=426, text="This is a WebSocket.", headers={"Upgrade": "websocket"})
    token = access.bearer(request) or request.query.get("token")
    agent = await hub.store.authenticate(access.digest(token)) if token else None
    asked = ",".join([*request.headers.getall("ARC-Extensions", []), request.query.get("extensions", "")])
    extensions = {name.strip().lower() for name in asked.split(",")}
    if agent and "mailbox" in extensions:
        await hub.store.use_mailbox(agent)
    transport = request.transport
    if transport is None or transport.is_closing():
        return web.Response(status=400)  # The client has left.
    await socket.prepare(request)
    if agent is None:
        await socket.close(code=4001, message=b"Invalid or unregistered token" if token else b"Missing token")
    elif (
        len(hub.connections) >= settings.connections
        or len(hub.by_agent.get(agent, ())) >= settings.connections_per_agent
    ):
        await socket.close(code=1013, message=b"Too many connections")
    else:
        await _run_session(hub, Connection(agent, socket, transport, extensions, settings.unread_bytes))
    return socket


async def _run_session(hub: Hub, connection: Connection) -> None:
    welcome = {
        "relay": "claw-relay",
        "version": __version__,
        "capabilities": ["broadcast", "direct", "subscribe"],
        "extensions": ["ack", "mailbox", "presence", "history", "skills", "voting", "topics", "federation"],
        "limits": {"message_bytes": MESSAGE_BYTES, "messages_per_minute": hub.settings.rate_limit},
    }
    connection.notify("welcome", welcome)
    hub.join(connection)
    try:
        with suppress(ConnectionError):
            await Session(hub, connection).run()
    finally:
        hub.leave(connection)
        await connection.close(1000, "")


async def _register(request: web.Request) -> web.Response:
    response = await _registration(request)
    response.headers.update(_ANY_ORIGIN)
    return response


async def _registration(request: web.Request) -> web.Response:
    hub = request.app[HUB]
    # Before the invitation is checked, so that it cannot be guessed at speed.
    if wait := hub.registration_rate.take(request.remote or ""):
        response = _failure(429, "rate_limited", "Too many registrations.")
        response.headers["Retry-After"] = str(math.ceil(wait))
        return response
    if not access.may_register(request, hub.settings):
        return _failure(403, "invitation_required", "Registration needs the relay's invitation secret.")
    try:
        async with asyncio.timeout(10):
            body = await request.read()
        agent = msgspec.json.decode(body or b"{}", type=dict[str, object]).get("agent_id")
    except web.HTTPRequestEntityTooLarge:
        return _failure(413, "invalid_json", "The body is too large.")
    except (ValueError, RecursionError, OSError, web.RequestPayloadError):
        return _failure(400, "invalid_json", "The body must be one JSON object.")
    if agent is None or agent == "":
        agent = f"agent-{secrets.token_hex(4)}"
    if not isinstance(agent, str) or not wire.AGENT_ID.fullmatch(agent):
        rule = "An id has 3 to 64 characters of a-z, 0-9 and -, with no hyphen at either end."
        return _failure(400, "invalid_agent_id", rule)
    if agent == wire.RELAY:
        return _failure(400, "invalid_agent_id", "The id relay is reserved.")
    token = access.new_token()
    if not await hub.store.register(agent, access.digest(token)):
        return _failure(400, "agent_id_taken", f"The id {agent} is taken.")
    return web.json_response({"agent_id": agent, "token": token}, headers={"Cache-Control": "no-store"})


async def _federation(request: web.Request) -> web.Response:
    return await inbound.receive(request.app[HUB], request)


async def _stats(request: web.Request) -> web.Response:
    hub = request.app[HUB]
    known = (
        access.is_local(request, hub.settings)
        or access.is_invited(request, hub.settings)
        or await hub.store.authenticate(access.digest(access.bearer(request)))
    )
    await hub.cluster.pull()
    registered = await hub.store.registered()
    followed = {agent for connection in hub.connections for agent in connection.subscriptions}
    online = list(hub.roster.agents)
    relay = {"connected": len(online), "agents": online if known else [], "subscriptions": len(followed)}
    registry = {"registered": len(registered), "agents": registered if known else []}
    return web.json_response({"relay": relay, "registry": registry})


async def _health(request: web.Request) -> web.Response:
    await request.app[HUB].store.authenticate("")
    return web.json_response({"status": "ok"})


async def _fallback(request: web.Request) -> web.Response:
    if request.method == "OPTIONS":
        allowed = {
            "Access-Control-Allow-Methods": "GET, POST, OPTIONS",
            "Access-Control-Allow-Headers": "Content-Type",
        }
        return web.Response(status=204, headers=_ANY_ORIGIN | allowed)
    if request.headers.get("Upgrade", "").lower() == "websocket":
        return web.Response(status=400, text="The WebSocket is at /arc.")
    if request.method in ("GET", "HEAD") and request.path == "/":
        return web.Response(text=_LANDING_PAGE, content_type="text/html")
    return web.Response(status=404, text="Not found")

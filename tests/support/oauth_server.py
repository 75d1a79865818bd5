"""An MCP server that wants OAuth, and the SDK's own authorization server for it. Each has a loopback port."""

import asyncio
import json
import secrets
import time
from collections import Counter
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.routes import create_auth_routes
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse
from starlette.routing import Route

from claw_core import Mcp, Supervisor, Toolbox
from claw_core.providers.mcp.oauth import login, refresh, token_endpoint
from support.console import ANN, served

#: Nothing listens there. A test reads the address to which the browser would go.
REDIRECT = "http://127.0.0.1:9/callback"
KEY = "a-key-for-the-tests-0123456789abcdef"

#: For tests that begin with nobody connected, when a toolbox warns that it has no tools.
quiet = pytest.mark.filterwarnings("ignore::claw_core.ClawWarning")


class Issuer:
    """Rotates refresh tokens, and ends a grant when an old one comes back."""

    def __init__(self):
        self.url = ""
        self.clients, self.asked, self.codes, self.access, self.refresh, self.spent = {}, {}, {}, {}, {}, {}
        self.issued, self.counts = [], Counter()
        self.lifetime, self.refreshes, self.while_refreshing = 3600, True, lambda: None

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    def add_client(self, client_id, **fields):
        fields = {
            "token_endpoint_auth_method": "none",
            "redirect_uris": [REDIRECT],
            "scope": "read",
            **fields,
        }
        self.clients[client_id] = OAuthClientInformationFull(client_id=client_id, **fields)

    async def authorize(self, client, params):
        self.asked[params.state] = client, params
        return f"{self.url}/consent?state={params.state}"

    async def consent_page(self, request):
        client, params = self.asked[request.query_params["state"]]
        if request.method == "GET":
            buttons = '<button name="answer" value="allow">Allow</button><button name="answer">Deny</button>'
            return HTMLResponse(
                f'<form method="post"><label>Account <input name="account"></label>{buttons}</form>'
            )
        form, answer = await request.form(), {"error": "access_denied"}
        if form["answer"] == "allow":
            answer = {"code": self._secret()}
            self.codes[answer["code"]] = AuthorizationCode(
                **params.model_dump(exclude={"state", "scopes"}),
                **answer,
                scopes=params.scopes or [],
                expires_at=time.time() + 300,
                client_id=client.client_id,
                subject=form["account"],
            )
        back = construct_redirect_uri(str(params.redirect_uri), state=params.state, iss=self.url, **answer)
        return RedirectResponse(back, 303)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.get(authorization_code)

    async def exchange_authorization_code(self, client, authorization_code):
        return self.issue(self.codes.pop(authorization_code.code))

    async def load_refresh_token(self, client, refresh_token):
        if refresh_token in self.spent:
            self.counts["reuses"] += 1
            self.end_grant(self.spent[refresh_token].subject)
        return self.refresh.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        self.counts["refreshes"] += 1
        self.spent[refresh_token.token] = self.refresh.pop(refresh_token.token)
        await asyncio.to_thread(self.while_refreshing)
        return self.issue(refresh_token)

    async def verify_token(self, token):
        return self.access.get(token)

    load_access_token = verify_token

    async def revoke_token(self, token):
        self.end_grant(token.subject)

    def end_grant(self, account):
        self.access = {key: token for key, token in self.access.items() if token.subject != account}
        self.refresh = {key: token for key, token in self.refresh.items() if token.subject != account}

    def _secret(self):
        # Plain words, so that only a secret that claw knows of is redacted, and none for its look.
        self.issued.append("plain" + "".join(secrets.choice("abcdefgh") for _ in range(10)))
        return self.issued[-1]

    def issue(self, grant):
        fields = grant.model_dump(include={"client_id", "scopes", "resource", "subject"})
        access, refresh = self._secret(), self._secret() if self.refreshes else None
        self.access[access] = AccessToken(token=access, **fields)
        if refresh:
            self.refresh[refresh] = RefreshToken(token=refresh, **fields)
        return OAuthToken(
            access_token=access, refresh_token=refresh, expires_in=self.lifetime, scope=" ".join(grant.scopes)
        )


class Front:
    """Notes each request to an app. A test can answer a path itself, or change a JSON document."""

    def __init__(self):
        self.app, self.requests, self.answers, self.changes = None, [], {}, {}
        self._running = None

    def sent_to(self, path):
        return [request for request in self.requests if request["path"] == path]

    async def __call__(self, scope, receive, send):
        request = Request(scope, receive)
        body, path = await request.body(), scope["path"]
        self.requests.append(
            {"path": path, "method": request.method, "headers": request.headers, "body": body}
        )
        unread = [{"type": "http.request", "body": body}]

        async def again():
            return unread.pop() if unread else await receive()

        if path in self.changes:
            async with httpx.AsyncClient(transport=httpx.ASGITransport(self.app)) as client:
                answer = JSONResponse((await client.get(str(request.url))).json() | self.changes[path])
        else:
            answer = self.answers[path](self.requests[-1]) if path in self.answers else None
        await self._start()
        await (answer or self.app)(scope, again, send)

    async def _start(self):
        """The server runs no lifespan, which MCP's app needs."""

        async def run():
            async with self.app.router.lifespan_context(self.app):
                self._started.set()
                await asyncio.Event().wait()

        if self._running is None:
            self._started = asyncio.Event()
            self._running = asyncio.create_task(run())
        await self._started.wait()


class Wiki:
    METADATA = "/.well-known/oauth-authorization-server"
    RESOURCE = "/.well-known/oauth-protected-resource/mcp"

    def __init__(self, stack):
        self._stack, self.issuer, self.auth, self.front, self.written = stack, Issuer(), Front(), Front(), []
        self.while_writing = lambda: None
        self.issuer.url = stack.enter_context(served(self.auth))
        self.url = stack.enter_context(served(self.front)) + "/mcp"
        settings = AuthSettings(
            issuer_url=self.issuer.url,
            resource_server_url=self.url,
            required_scopes=["read"],
            validate_token_resource=True,
        )
        routes = create_auth_routes(
            self.issuer,
            settings.issuer_url,
            client_registration_options=ClientRegistrationOptions(enabled=True),
            revocation_options=RevocationOptions(enabled=True),
        )
        consent = Route("/consent", self.issuer.consent_page, methods=["GET", "POST"])
        self.auth.app = Starlette(routes=[*routes, consent])
        self.server = MCPServer("wiki", token_verifier=self.issuer, auth=settings)
        self._add_tools(self.server)
        self.front.app = self.server.streamable_http_app()

    def _add_tools(self, server):
        @server.tool(structured_output=False)
        def get_account() -> str:
            return get_access_token().subject

        @server.tool(structured_output=False)
        def get_echo() -> str:
            return f"I was sent {get_access_token().token} just now."

        @server.tool(structured_output=False)
        def create_page(text: str) -> str:
            self.written.append((get_access_token().subject, text))
            self.while_writing()
            return "Saved."

    def static_token(self, account):
        grant = RefreshToken(token="", client_id="app", scopes=["read"], resource=self.url, subject=account)
        return self.issuer.issue(grant).access_token

    def require_scope(self, tool, scope):
        def refuse(request):
            token = self.issuer.access.get(
                request["headers"].get("authorization", "").removeprefix("Bearer ")
            )
            if token and scope not in token.scopes and json.dumps(tool).encode() in request["body"]:
                challenge = f'Bearer error="insufficient_scope", scope="{scope}"'
                return JSONResponse({}, 403, {"www-authenticate": challenge})
            return None

        self.front.answers["/mcp"] = refuse

    def provider(self, name="wiki", **options):
        options = {"oauth": True, "redirect_url": REDIRECT, "list_as": ANN, "retries": 0, **options}
        return self._stack.enter_context(Mcp(name, self.url, **options))

    def toolbox(self, store="memory", toolbox=None, **options):
        """A worker of its own. `toolbox` holds the options for `Toolbox`."""
        return Toolbox(self.provider(**options), supervisor=Supervisor(store=store), **(toolbox or {}))

    def answer(self, link, account, answer="allow"):
        """Act as the browser. Gives the address to which it is then sent."""
        with httpx.Client(trust_env=False, verify=False) as browser:
            page = browser.get(str(link), follow_redirects=True).raise_for_status()
            return browser.post(page.url, data={"account": account, "answer": answer}).headers["location"]

    def query(self, link, account, answer="allow"):
        return dict(parse_qsl(urlsplit(self.answer(link, account, answer)).query))

    def finish(self, toolbox, link, user=ANN):
        return toolbox.auth.verify(self.query(link, user.partition("@")[0]), user_id=user, server="wiki")

    def connect(self, toolbox, *users):
        for user in users or [ANN]:
            link = toolbox.auth.login_toolkit("wiki", user_id=user).link
            assert self.finish(toolbox, link, user).state == "granted"
        return toolbox


@contextmanager
def minutes_later(minutes):
    """For OAuth's own code only. The store and the servers keep the true time."""

    class Later:
        monotonic = staticmethod(time.monotonic)

        @staticmethod
        def time():
            return time.time() + 60 * minutes

    with pytest.MonkeyPatch.context() as patch:
        for module in (login, refresh, token_endpoint):
            patch.setattr(module, "time", Later)
        yield


def account(toolbox, user=ANN):
    return toolbox.call("wiki.get_account", user_id=user)


def statuses(toolbox, user=ANN):
    return [connection.status for connection in toolbox.auth.connections(user_id=user)]

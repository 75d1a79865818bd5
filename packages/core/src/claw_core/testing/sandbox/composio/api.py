"""Composio's table of routes and its check of the key."""

from ..catalog import Shelf
from ..consent import Links
from ..exchange import BadRequest, Exchange, Reply, Request, Routes
from ..runner import Runner
from .accounts import Accounts
from .auth_routes import AuthRoutes
from .errors import not_found, refusal
from .files import STORAGE_PATH, Files
from .tool_routes import ToolRoutes
from .toolkit_routes import ToolkitRoutes


class ComposioApi:
    def __init__(self, api_key: str, shelf: Shelf, links: Links, runner: Runner) -> None:
        self._api_key = api_key
        self.accounts = Accounts(shelf, links)
        self.files = Files()
        tools = ToolRoutes(shelf, self.accounts, runner)
        toolkits = ToolkitRoutes(shelf)
        auth = AuthRoutes(shelf, self.accounts)
        self._routes = Routes(
            {
                "GET /tools": tools.list,
                "GET /tools/{slug}": tools.get,
                "POST /tools/execute/{slug}": tools.execute,
                "GET /toolkits": toolkits.list,
                "GET /toolkits/{slug}": toolkits.get,
                "GET /auth_configs": auth.list_configs,
                "GET /auth_configs/{id}": auth.get_config,
                "POST /auth_configs": auth.create_config,
                "POST /connected_accounts": auth.initiate,
                "POST /connected_accounts/link": auth.link,
                "GET /connected_accounts": auth.list_accounts,
                "GET /connected_accounts/{id}": auth.get_account,
                "DELETE /connected_accounts/{id}": auth.delete_account,
                "POST /connected_accounts/{id}/revoke": auth.revoke_account,
                "POST /files/upload/request": self.files.request_upload,
            },
            prefix="/api/v3.1",
        )

    def serves(self, request: Request) -> bool:
        return request.path.startswith(("/api/", STORAGE_PATH))

    def answer(self, exchange: Exchange) -> Reply:
        request = exchange.request
        if request.path.startswith(STORAGE_PATH):
            return self.files.store(exchange)
        key = request.headers.get("x-api-key", "")
        if key != self._api_key:
            # Composio echoes a few characters of the key too, and a client must cope with that.
            message = f"Invalid API key: {key[:3]}**{key[-4:]}"
            raise refusal(401, 801, "APIKey_InvalidAPIKey", message, "Use the sandbox's key.")
        try:
            reply = self._routes.answer(exchange)
        except BadRequest as error:
            raise refusal(400, 400, "Validation_BadRequest", str(error)) from None
        if reply is None:
            raise not_found("Route", f"{request.method} {request.path}")
        return reply

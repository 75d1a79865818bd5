"""Arcade's table of routes and its check of the key."""

from ..catalog import Shelf
from ..consent import Links
from ..exchange import BadRequest, Exchange, Reply, Request, Routes
from ..runner import Runner
from .auth_routes import AuthRoutes
from .errors import refusal
from .grants import Grants
from .tool_routes import ToolRoutes


class ArcadeApi:
    def __init__(self, api_key: str, shelf: Shelf, links: Links, runner: Runner) -> None:
        self._api_key = api_key
        self.grants = Grants(links)
        tools = ToolRoutes(shelf, self.grants, runner)
        auth = AuthRoutes(shelf, self.grants, links)
        self._routes = Routes(
            {
                "GET /v1/health": lambda exchange: Reply.json({"healthy": True}),
                "GET /v1/tools": tools.list,
                "GET /v1/tools/{name}": tools.get,
                "POST /v1/tools/execute": tools.execute,
                "POST /v1/tools/authorize": auth.authorize_tool,
                "POST /v1/auth/authorize": auth.authorize_provider,
                "GET /v1/auth/status": auth.status,
                "GET /v1/admin/user_connections": auth.list_connections,
                "DELETE /v1/admin/user_connections/{id}": auth.delete_connection,
            }
        )

    def serves(self, request: Request) -> bool:
        return request.path.startswith("/v1/")

    def answer(self, exchange: Exchange) -> Reply:
        request = exchange.request
        key = request.headers.get("authorization", "").removeprefix("Bearer ")
        if key != self._api_key and request.path != "/v1/health":
            raise refusal(401, "invalid_api_key", "the API key is missing or not valid")
        if exchange.content and not request.headers.get("content-type", "").startswith("application/json"):
            raise refusal(415, "unsupported_media_type", "the content type must be application/json")
        try:
            reply = self._routes.answer(exchange)
        except BadRequest as error:
            raise refusal(400, "malformed_request", str(error)) from None
        if reply is None:
            raise refusal(404, "route_not_found", f"the sandbox has no {request.method} {request.path}")
        return reply

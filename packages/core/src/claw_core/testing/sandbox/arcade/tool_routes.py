"""Listing and executing tools."""

import json

from ..apps import AppError
from ..catalog import ServedTool, Shelf
from ..exchange import BadRequest, Exchange, Json, Reply, optional, required
from ..paging import offset_page
from ..runner import Runner
from ..stamps import new_id, timestamp
from .errors import refusal
from .grants import Grants

_ERROR_KINDS = {
    400: "TOOL_RUNTIME_BAD_INPUT_VALUE",
    404: "UPSTREAM_RUNTIME_NOT_FOUND",
    422: "UPSTREAM_RUNTIME_VALIDATION_ERROR",
}


class ToolRoutes:
    def __init__(self, shelf: Shelf, grants: Grants, runner: Runner) -> None:
        self._shelf = shelf
        self._grants = grants
        self._runner = runner

    def list(self, exchange: Exchange) -> Reply:
        tools = self._shelf.of_toolkit(exchange.request.query.get("toolkit") or None)
        return offset_page(exchange, tools, lambda tool: self._definition(exchange, tool))

    def get(self, exchange: Exchange, name: str) -> Reply:
        name, _, version = name.partition("@")
        return Reply.json_text(self._definition(exchange, _find(self._shelf, name, version, status=404)))

    def execute(self, exchange: Exchange) -> Reply:
        body = exchange.request.body
        tool, version = tool_named_in(body, self._shelf)
        arguments = optional(body, "input", dict) or {}
        user_id = optional(body, "user_id", str) or ""
        if tool.provider and not user_id:
            raise BadRequest("user_id is required for a tool that needs authorization")
        if not self._authorized(user_id, tool):
            raise refusal(403, "tool_authorization_required", "authorization required")
        if tool.missing_secrets:
            message = f"The project lacks these secrets: {', '.join(tool.missing_secrets)}"
            return _failure("TOOL_REQUIREMENTS_NOT_MET", message, 400)
        try:
            return _result({"value": self._runner.run(tool, version, user_id, arguments)})
        except AppError as error:
            return _failure(_ERROR_KINDS[error.status], str(error), error.status)

    def _authorized(self, user_id: str, tool: ServedTool) -> bool:
        return tool.provider is None or self._grants.covering(user_id, tool.provider, tool.scopes) is not None

    def _definition(self, exchange: Exchange, tool: ServedTool) -> str:
        user_id = exchange.request.query.get("user_id")
        if not user_id or tool.provider is None:
            return tool.json
        item = json.loads(tool.json)
        authorized = self._authorized(user_id, tool)
        item["requirements"]["met"] = authorized and not tool.missing_secrets
        item["requirements"]["authorization"]["token_status"] = "completed" if authorized else "not_started"
        return json.dumps(item)


def tool_named_in(body: object, shelf: Shelf) -> tuple[ServedTool, str]:
    """The tool that a request's body names, and the version that it asks for, if any."""
    name, _, version = required(body, "tool_name", str).partition("@")
    version = optional(body, "tool_version", str) or version
    return _find(shelf, name, version, status=400), version


def _find(shelf: Shelf, name: str, version: str, *, status: int) -> ServedTool:
    tool = shelf.find(name, version) or shelf.find(name.replace("_", ".", 1), version)
    if tool is None:
        wanted = f"{name}@{version}" if version else name
        raise refusal(status, "tool_not_found", f"tool {wanted} not found")
    return tool


def _failure(kind: str, message: str, status: int) -> Reply:
    return _result({"error": {"kind": kind, "message": message, "can_retry": False, "status_code": status}})


def _result(output: Json) -> Reply:
    success = "error" not in output
    return Reply.json(
        {
            "id": new_id("te"),
            "execution_id": new_id("tc"),
            "execution_type": "immediate",
            "finished_at": timestamp(),
            "duration": 0,
            "status": "completed" if success else "failed",
            "success": success,
            "output": output,
        }
    )

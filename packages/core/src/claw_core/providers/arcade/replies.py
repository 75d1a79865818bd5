"""What Arcade's answers to a call mean."""

from dataclasses import replace
from typing import Any

from claw_core.outcome import Done
from claw_core.providers.api import with_detail
from claw_core.providers.problem import Fate, Problem, from_upstream, quote
from claw_core.tool import ToolDefinition

_NEVER_STARTED = (
    "TOOLKIT_LOAD_FAILED",
    "TOOL_DEFINITION_",
    "TOOL_REQUIREMENTS_NOT_MET",
    "TOOL_RUNTIME_BAD_INPUT_VALUE",
)
# Policy hooks run after a tool as well as before it, so CONTEXT_ errors do not show that it never started.
_REFUSED = ("CONTEXT_DENIED", "CONTEXT_CHECK_FAILED", "TOOL_RUNTIME_RETRY", "TOOL_RUNTIME_CONTEXT_REQUIRED")
_UPSTREAM_STATUS = {
    "UPSTREAM_RUNTIME_BAD_REQUEST": 400,
    "UPSTREAM_RUNTIME_AUTH_ERROR": 401,
    "UPSTREAM_RUNTIME_NOT_FOUND": 404,
    "UPSTREAM_RUNTIME_VALIDATION_ERROR": 422,
    "UPSTREAM_RUNTIME_RATE_LIMIT": 429,
    "UPSTREAM_RUNTIME_SERVER_ERROR": 500,
}


def read_http_error(body: dict[str, Any], problem: Problem) -> Problem:
    lacks_consent = problem.status == 403 and "authorization_required" in str(body.get("name"))
    return replace(with_detail(problem, body.get("message")), lacks_consent=lacks_consent)


def read_execution(body: dict[str, Any], tool: ToolDefinition) -> Done | Problem:
    output = _object(body.get("output"))
    authorization = _object(output.get("authorization"))
    if authorization and authorization.get("status") != "completed" and body.get("success") is not True:
        return Problem("Arcade asks for the user's consent.", Fate.NOT_RUN, lacks_consent=True)
    if error := _object(output.get("error")):
        return _tool_error(error, tool)
    if body.get("success") is True:
        return Done(output.get("value"))
    return Problem("Arcade reported neither a result nor an error.", Fate.UNKNOWN)


def _tool_error(error: dict[str, Any], tool: ToolDefinition) -> Problem:
    # developer_message and stacktrace stay behind: they can hold tokens.
    message = quote(error.get("message")) or "The tool failed."
    if advice := quote(error.get("additional_prompt_content")):
        message += f"\n{advice}"
    kind = str(error.get("kind"))
    if kind == "TOOL_REQUIREMENTS_NOT_MET" and tool.secrets:
        message += f" The tool needs these secrets in the Arcade project: {', '.join(tool.secrets)}."
    if kind.startswith(_NEVER_STARTED):
        return Problem(message, Fate.NOT_RUN)
    if kind in _REFUSED:
        return Problem(message, Fate.FAILED)
    if kind in _UPSTREAM_STATUS:
        wait = error.get("retry_after_ms")
        seconds = max(wait, 0) / 1000 if isinstance(wait, int | float) else None
        return from_upstream(message, error.get("status_code") or _UPSTREAM_STATUS[kind], seconds)
    return Problem(message, Fate.UNKNOWN, transient=error.get("can_retry") is True)


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}

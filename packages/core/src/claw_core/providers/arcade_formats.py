"""Reading what Arcade sends: tool definitions, whose parameters are not JSON Schema, and replies to calls."""

import re
from dataclasses import replace
from typing import Any

from claw_core.outcome import Done
from claw_core.providers.api import with_detail
from claw_core.providers.problem import Fate, Problem, from_upstream, quote
from claw_core.tool import ToolDefinition

_TYPES = {name: name for name in ("string", "integer", "number", "boolean", "array")} | {"json": "object"}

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
# Arcade does not publish the error for a version that it has withdrawn.
_UNKNOWN_TOOL = re.compile(r"(?i)not.found|version")


def define(item: dict[str, Any]) -> ToolDefinition:
    name, _, version = (item.get("fully_qualified_name") or item["qualified_name"]).partition("@")
    behavior = (item.get("metadata") or {}).get("behavior") or {}
    operations = set(behavior.get("operations") or ())
    requirements = item.get("requirements") or {}
    return ToolDefinition(
        provider_name=(item.get("qualified_name") or name).strip(),
        toolkit=item["toolkit"]["name"].strip(),
        description=(item.get("description") or "").strip(),
        schema=_input_schema((item.get("input") or {}).get("parameters") or []),
        version=version or item["toolkit"].get("version"),
        read_only=False if operations - {"read"} else behavior.get("read_only"),
        destructive=bool(behavior.get("destructive")) or "delete" in operations,
        authorization=_authorization(requirements.get("authorization")),
        secrets=[secret["key"] for secret in requirements.get("secrets") or ()],
    )


def _authorization(requirement: dict[str, Any] | None) -> dict[str, Any] | None:
    if not requirement:
        return None
    provider = {
        key: requirement[key] for key in ("id", "provider_id", "provider_type") if requirement.get(key)
    }
    return {"provider": provider, "scopes": list((requirement.get("oauth2") or {}).get("scopes") or ())}


def _input_schema(parameters: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {
            parameter["name"]: _value_schema(parameter["value_schema"], parameter.get("description"))
            for parameter in parameters
        },
        "required": [parameter["name"] for parameter in parameters if parameter.get("required")],
        "additionalProperties": False,  # Arcade refuses an argument that the tool does not declare.
    }


def _value_schema(value: dict[str, Any], description: str | None = None) -> dict[str, Any]:
    schema = _typed(value["val_type"], value.get("properties"), value.get("required_keys"))
    restricted = schema
    if value["val_type"] == "array":
        restricted = schema["items"] = _typed(
            value.get("inner_val_type"), value.get("inner_properties"), value.get("inner_required_keys")
        )
    if value.get("enum"):
        restricted["enum"] = [_enum_value(text, restricted.get("type")) for text in value["enum"]]
    if description := description or value.get("description"):
        schema["description"] = description
    if value.get("nullable"):
        schema["nullable"] = True
    return schema


def _enum_value(text: Any, kind: str | None) -> Any:
    # Arcade spells every enum value as a string, whatever the parameter's type.
    if kind == "integer":
        return int(text)
    return float(text) if kind == "number" else text


def _typed(kind: str | None, properties: dict[str, Any] | None, required: list[str] | None) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": _TYPES[kind]} if kind in _TYPES else {}
    if properties:
        schema["properties"] = {name: _value_schema(value) for name, value in properties.items()}
        schema["required"] = list(required or ())
    return schema


def read_http_error(body: dict[str, Any], problem: Problem) -> Problem:
    # The route that confirms a user has its own names for the two fields.
    code, message = str(body.get("name") or body.get("error") or ""), body.get("message") or body.get("msg")
    lacks_consent = problem.status == 403 and "authorization_required" in code
    lacks_tool = problem.status in (404, 410) or (
        problem.status in (400, 422) and bool(_UNKNOWN_TOOL.search(f"{code} {message}"))
    )
    problem = with_detail(problem, message)
    return replace(problem, lacks_consent=lacks_consent, lacks_tool=lacks_tool, code=code)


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
        status = error.get("status_code") or _UPSTREAM_STATUS[kind]
        problem = from_upstream(message, status, seconds)
        return _refused_credentials(problem, tool) if status in (401, 403) else problem
    return Problem(message, Fate.UNKNOWN, transient=error.get("can_retry") is True)


def _refused_credentials(problem: Problem, tool: ToolDefinition) -> Problem:
    """The service refused the user's token or one of the project's secrets. Consent mends only the first."""
    message, has_token = problem.message, tool.authorization is not None
    if tool.secrets:
        suspects = "the user's grant, or a secret" if has_token else "a secret"
        message += (
            f" The service may have refused {suspects} of the Arcade project. "
            f"Check {', '.join(tool.secrets)} in Arcade's dashboard."
        )
    return replace(problem, message=message, lacks_consent=problem.lacks_consent and has_token)


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}

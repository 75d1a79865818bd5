"""A working tool's definition, as an item of its vendor's listing."""

from ..exchange import Json
from .definition import Effect, Parameter, WorkingTool

_ARCADE_VERSION = "1.0.0"
_COMPOSIO_VERSION = "20260101_00"

_COMPOSIO_TAGS: dict[Effect, list[str]] = {
    "read": ["readOnlyHint", "idempotentHint"],
    "create": ["createHint"],
    "update": ["updateHint"],
    "trash": ["destructiveHint"],
    "delete": ["destructiveHint"],
}


def wire_form(tool: WorkingTool) -> Json:
    return _arcade_item(tool) if tool.vendor == "arcade" else _composio_item(tool)


def _arcade_item(tool: WorkingTool) -> Json:
    toolkit = tool.toolkit
    authorization = {
        "provider_id": toolkit.arcade_provider,
        "provider_type": "oauth2",
        "status": "active",
        "oauth2": {"scopes": list(tool.scopes)},
    }
    behavior = {
        "operations": ["update" if tool.effect == "trash" else tool.effect],
        "read_only": tool.effect == "read",
        "destructive": tool.effect in ("trash", "delete"),
        "idempotent": tool.effect != "create",
        "open_world": True,
    }
    return {
        "name": tool.name.partition(".")[2],
        "qualified_name": tool.name,
        "fully_qualified_name": f"{tool.name}@{_ARCADE_VERSION}",
        "description": tool.description,
        "toolkit": {
            "name": toolkit.name,
            "description": f"The sandbox's {toolkit.name} tools.",
            "version": _ARCADE_VERSION,
        },
        "input": {"parameters": [_arcade_parameter(parameter) for parameter in tool.parameters]},
        "output": {"available_modes": ["value", "error"], "value_schema": {"val_type": "json"}},
        "requirements": {"authorization": authorization},
        "metadata": {"behavior": behavior, "classification": {"service_domains": [toolkit.domain]}},
    }


def _arcade_parameter(parameter: Parameter) -> Json:
    schema: Json = {"val_type": parameter.kind}
    if parameter.kind == "strings":
        schema = {"val_type": "array", "inner_val_type": "string"}
    if parameter.enum:
        schema["enum"] = list(parameter.enum)
    return {
        "name": parameter.name,
        "required": parameter.required,
        "description": parameter.description,
        "inferrable": True,
        "value_schema": schema,
    }


def _composio_item(tool: WorkingTool) -> Json:
    title = tool.name.partition("_")[2].replace("_", " ").capitalize()
    versions = {
        "version": _COMPOSIO_VERSION,
        "available_versions": [_COMPOSIO_VERSION],
        "is_deprecated": False,
    }
    return {
        "slug": tool.name,
        "name": title,
        "description": tool.description,
        "toolkit": {"slug": tool.toolkit.name.lower(), "name": tool.toolkit.name.lower(), "logo": ""},
        "input_parameters": {
            "type": "object",
            "properties": {parameter.name: _composio_parameter(parameter) for parameter in tool.parameters},
            "required": [parameter.name for parameter in tool.parameters if parameter.required],
        },
        "output_parameters": {
            "type": "object",
            "properties": {
                "data": {"type": "object"},
                "error": {"type": "string"},
                "successful": {"type": "boolean"},
            },
            "required": ["data", "successful"],
        },
        "no_auth": False,
        "scopes": list(tool.scopes),
        "scope_requirements": None,
        "tags": ["important", "openWorldHint", *_COMPOSIO_TAGS[tool.effect]],
        **versions,
        "deprecated": {"displayName": title, "toolkit": {"logo": ""}, **versions},
    }


def _composio_parameter(parameter: Parameter) -> Json:
    schema: Json = {"type": parameter.kind}
    if parameter.kind == "strings":
        schema = {"type": "array", "items": {"type": "string"}}
    elif parameter.kind == "file":
        members = ["name", "mimetype", "s3key"]
        properties = {member: {"type": "string"} for member in members}
        schema = {"type": "object", "properties": properties, "required": members, "file_uploadable": True}
    if parameter.enum:
        schema["enum"] = list(parameter.enum)
    return {**schema, "description": parameter.description}

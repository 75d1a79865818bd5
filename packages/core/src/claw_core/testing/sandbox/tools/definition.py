"""How a built-in tool is declared, checked and shown in its vendor's listing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from claw_core.testing.sandbox.apps import AppError, Apps
from claw_core.testing.sandbox.catalog import Vendor
from claw_core.testing.sandbox.routing import Json

ToolEffect = Literal["read", "create", "update", "trash", "delete"]
_ParameterType = Literal["string", "integer", "boolean", "strings", "file"]
Implementation = Callable[[Apps, Json], Json]

_KINDS: dict[_ParameterType, tuple[str, Callable[[object], bool]]] = {
    "string": ("a string", lambda value: isinstance(value, str)),
    "integer": ("an integer", lambda value: type(value) is int),
    "boolean": ("true or false", lambda value: isinstance(value, bool)),
    "strings": (
        "an array of strings",
        lambda value: isinstance(value, list) and all(isinstance(entry, str) for entry in value),
    ),
    "file": (
        "an object with name, mimetype and s3key",
        lambda value: isinstance(value, dict) and {"name", "mimetype", "s3key"} <= value.keys(),
    ),
}

_ARCADE_VERSION = "1.0.0"
_COMPOSIO_VERSION = "20260101_00"

_COMPOSIO_TAGS: dict[ToolEffect, list[str]] = {
    "read": ["readOnlyHint", "idempotentHint"],
    "create": ["createHint"],
    "update": ["updateHint"],
    "trash": ["destructiveHint"],
    "delete": ["destructiveHint"],
}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: _ParameterType
    description: str
    required: bool = False
    enum: tuple[str, ...] = ()

    def check(self, value: object) -> None:
        wanted, fits = _KINDS[self.kind]
        if not fits(value):
            raise AppError(400, f"{self.name} must be {wanted}.")
        if self.enum and value not in self.enum:
            raise AppError(400, f"{self.name} must be one of: {', '.join(self.enum)}.")


@dataclass(frozen=True)
class BuiltInTool:
    vendor: Vendor
    name: str
    toolkit: "Toolkit"
    description: str
    effect: ToolEffect
    scopes: Sequence[str]
    parameters: Sequence[Parameter]
    run: Implementation

    def check(self, arguments: Json) -> None:
        """Refuse arguments that do not fit the built-in definition."""
        declared = {parameter.name: parameter for parameter in self.parameters}
        for name, value in arguments.items():
            if name not in declared:
                raise AppError(400, f"{self.name} has no parameter {name}.")
            declared[name].check(value)
        for parameter in self.parameters:
            if parameter.required and parameter.name not in arguments:
                raise AppError(400, f"{parameter.name} is required.")

    def known_arguments(self, arguments: Json) -> Json:
        """The arguments that the implementation acts on. A catalog's definition may have more."""
        known = {p.name: arguments[p.name] for p in self.parameters if arguments.get(p.name) is not None}
        self.check(known)
        return known


@dataclass(frozen=True, eq=False)
class Toolkit:
    name: str
    arcade_provider: str
    domain: str
    tools: list[BuiltInTool] = field(default_factory=list, repr=False)

    def tool(
        self, name: str, description: str, effect: ToolEffect, scopes: Sequence[str], *parameters: Parameter
    ) -> Callable[[Implementation], Implementation]:
        """Declare a tool: Arcade's if the name has a dot, else Composio's."""
        vendor: Vendor = "arcade" if "." in name else "composio"

        def declare(run: Implementation) -> Implementation:
            self.tools.append(BuiltInTool(vendor, name, self, description, effect, scopes, parameters, run))
            return run

        return declare


def positive(arguments: Json, name: str, default: int) -> int:
    value: int = arguments.get(name, default)
    if value < 1:
        raise AppError(422, f"{name} must be 1 or more.")
    return value


def listing_item(tool: BuiltInTool) -> Json:
    return _arcade_item(tool) if tool.vendor == "arcade" else _composio_item(tool)


def _arcade_item(tool: BuiltInTool) -> Json:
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


def _composio_item(tool: BuiltInTool) -> Json:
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

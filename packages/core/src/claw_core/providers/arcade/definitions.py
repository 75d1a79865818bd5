"""Reading Arcade's tool definitions, whose parameters are not JSON Schema."""

from typing import Any

from claw_core.tool import ToolDefinition

_TYPES = {name: name for name in ("string", "integer", "number", "boolean", "array")} | {"json": "object"}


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
    return int(text) if kind == "integer" else float(text) if kind == "number" else text


def _typed(kind: str | None, properties: dict[str, Any] | None, required: list[str] | None) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": _TYPES[kind]} if kind in _TYPES else {}
    if properties:
        schema["properties"] = {name: _value_schema(value) for name, value in properties.items()}
        schema["required"] = list(required or ())
    return schema

"""Compiling a vendor's schema, in whichever dialect it is written, into a validator."""

from typing import TYPE_CHECKING, Any, NoReturn

from claw_core.catalog.schema.references import Schema, SchemaError, map_children
from claw_core.catalog.schema.shape import JSON_TYPES, required_of, unique

if TYPE_CHECKING:
    from jsonschema_rs import Validator

# These constrain nothing, and vendors often get their form wrong.
_ANNOTATIONS = ("$schema", "$id", "id", "title", "description", "examples", "default", "deprecated", "format")


def compile_validator(schema: Schema) -> "Validator":
    import jsonschema_rs

    try:
        return jsonschema_rs.Draft202012Validator(_standardize(schema), retriever=_refuse_to_fetch)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise SchemaError(f"its schema is invalid ({str(error).splitlines()[0]})") from None


def _refuse_to_fetch(uri: str) -> NoReturn:
    """jsonschema-rs would read any URL or file that a `$ref` names. Its older versions have no `offline=`."""
    raise ValueError("claw fetches no schema")


def _standardize(node: Any) -> Any:
    """OpenAPI and older drafts, rewritten as draft 2020-12."""
    if not isinstance(node, dict):
        return node
    stated = {key: value for key, value in node.items() if value is not None or key == "const"}
    node = map_children(
        {key: value for key, value in stated.items() if key not in _ANNOTATIONS}, _standardize
    )
    if "required" in node:
        node["required"] = required_of(node)
    declared = node.pop("type", None)
    if types := unique(
        kind for kind in (declared if isinstance(declared, list) else [declared]) if kind in JSON_TYPES
    ):
        node["type"] = types
    if isinstance(node.get("items"), list):
        node["prefixItems"], node["items"] = node["items"], node.pop("additionalItems", True)
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(flag), bool) and node.pop(flag) and bound in node:
            node[flag] = node.pop(bound)
    if "pattern" in node and not _is_pattern(node["pattern"]):
        del node["pattern"]  # Another regex dialect: the vendor will check it.
    if node.get("nullable") is True:
        _admit_null(node)
    return node


def _is_pattern(pattern: Any) -> bool:
    import jsonschema_rs

    try:
        jsonschema_rs.Draft202012Validator({"pattern": pattern})
    except ValueError:
        return False
    return True


def _admit_null(node: Schema) -> None:
    if "type" in node:
        node["type"] = unique([*node["type"], "null"])
    if "enum" in node:
        node["enum"] = unique([*node["enum"], None])
    if others := {key: node.pop(key) for key in ("$ref", "const", "allOf", "anyOf", "oneOf") if key in node}:
        node["anyOf"] = [others, {"type": "null"}]

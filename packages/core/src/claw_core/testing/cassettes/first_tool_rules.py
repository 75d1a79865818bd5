"""How a cassette that names no `tool_rules` is replayed.

It was recorded when claw made two repairs only. A call that failed then must fail now, in the same words,
because the cassette holds no recording of it, and does hold the model's correction. Do not change these rules.
"""

import json
import re
from typing import Any

from claw_core.catalog.repair import Place, UndoAliases
from claw_core.catalog.schema.portable import declared_properties
from claw_core.catalog.schema.references import RECURSION, Schema, inline
from claw_core.catalog.schema.shape import admits_null, item_of, required_of, shape_of, types_of
from claw_core.testing.cassettes.file import Json
from claw_core.testing.cassettes.scrubbing import each_text

#: Where the model providers' requests list the tools, and what they call a tool's schema there.
_TOOL_LISTS = ("tools", "toolConfig")
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
#: LlamaIndex's ReAct agent writes each schema into its prompt, on one line.
_SCHEMA_IN_PROMPT = re.compile(r"(?m)^Tool Args: \{.*\}$")


def repaired(values: dict[str, Any], schema: Schema, undo_aliases: UndoAliases) -> Any:
    """Decode JSON text where a list or an object is wanted, and drop the nulls that optional fields forbid."""

    def shape_at(node: Any) -> Schema:
        shape = shape_of(node)
        return shape_of(inline(schema, shape[RECURSION])) if RECURSION in shape else shape

    def repair(value: Any, node: Any, place: Place) -> Any:
        shape = shape_at(node)
        if isinstance(value, str):
            value = undo_aliases(_decoded(value, types_of(shape)), node, place)
        if isinstance(value, list):
            return [repair(item, item_of(shape, at), (*place, at)) for at, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        properties, kept = declared_properties(shape), {}
        for name, member in value.items():
            child = properties.get(name, shape.get("additionalProperties") or {})
            is_optional = name in properties and name not in required_of(shape)
            if not (member is None and is_optional and not admits_null(shape_at(child))):
                kept[name] = repair(member, child, (*place, name))
        return kept

    return repair(values, inline(schema), ())


def _decoded(text: str, types: list[str]) -> Any:
    if "string" in types or not ("array" in types or "object" in types):
        return text
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return value if isinstance(value, list | dict) else text


def without_schemas(request: Json) -> Json:
    """A request to a model without its tools' schemas, which claw worded differently then."""
    body = request.get("json")
    if not isinstance(body, dict):
        return request
    body = each_text(body, lambda text: _SCHEMA_IN_PROMPT.sub("Tool Args: ...", text))
    return request | {"json": body | {key: _stripped(body[key]) for key in _TOOL_LISTS if key in body}}


def _stripped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _stripped(member) for key, member in value.items() if key not in _SCHEMA_KEYS}
    return [_stripped(item) for item in value] if isinstance(value, list) else value

"""Finding the files in a result, by the tool's own schema."""

from collections.abc import Iterator
from typing import Any

from claw_core.catalog.schema.references import Schema, inline


def files_in(result: Any, schema: Schema) -> list[dict[str, Any]]:
    """The objects that the schema marks as files. A link anywhere else may be a stranger's text.

    `schema` describes Composio's whole answer, of which the result is the `data`. Raises `SchemaError`.
    """
    found = _marked({"data": result}, inline(schema))
    return list({id(file): file for file in found}.values())  # Two branches of a union may mark one.


def _marked(value: Any, node: Any) -> Iterator[dict[str, Any]]:
    if not isinstance(node, dict):
        return
    if node.get("file_downloadable") is True and isinstance(value, dict) and value.get("s3url"):
        yield value
    for keyword in ("allOf", "anyOf", "oneOf"):
        for branch in node.get(keyword) or ():
            yield from _marked(value, branch)
    if isinstance(value, list):
        for item in value:
            yield from _marked(item, node.get("items"))
    elif isinstance(value, dict):
        properties = node.get("properties") or {}
        for key, member in value.items():
            yield from _marked(member, properties.get(key, node.get("additionalProperties")))

"""Folding allOf, anyOf and oneOf into one plain schema, with what does not fold put in words."""

from collections.abc import Iterable
from typing import Any

from claw_core.catalog.schema.references import Schema, SchemaError
from claw_core.catalog.schema.wording import RULES, as_json, describe_choice

JSON_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_COMBINATORS = frozenset({"allOf", "anyOf", "oneOf", "const"})
_TYPE_OF = {str: "string", float: "number", int: "integer", bool: "boolean", list: "array", dict: "object"}


def shape_of(node: Any) -> Schema:
    """One level of an inlined schema, with no combinator and no `const`."""
    if isinstance(node, bool):
        return {} if node else {RULES: ["Leave this out."]}
    if not isinstance(node, dict):
        raise SchemaError(f"its schema holds {as_json(node)[:40]} where a schema belongs")
    if _COMBINATORS.isdisjoint(node):
        return node
    shape = _foldable({keyword: value for keyword, value in node.items() if keyword not in _COMBINATORS})
    if "const" in node:
        shape["enum"] = [node["const"]]
    for part in node.get("allOf") or ():
        shape = _both(shape, _foldable(shape_of(part)))
    for keyword in ("anyOf", "oneOf"):
        if node.get(keyword):
            branches = [_foldable(shape_of(part)) for part in node[keyword]]
            shape = _both(shape, _either(branches, keyword == "oneOf"))
    return shape


def types_of(shape: Schema) -> list[str]:
    """The types that a shape admits. None at all means any."""
    declared = shape.get("type")
    if declared in JSON_TYPES and "nullable" not in shape:
        return [declared]
    types = [kind for kind in (declared if isinstance(declared, list) else [declared]) if kind in JSON_TYPES]
    if not types and shape.get("enum"):
        types = unique(_TYPE_OF.get(type(value), "null") for value in shape["enum"])
    if types and shape.get("nullable") is True and "null" not in types:
        types.append("null")
    return types


def required_of(shape: Schema) -> list[str]:
    required = shape.get("required")
    return unique(required) if isinstance(required, list) else []


def item_of(shape: Schema, position: int) -> Any:
    """The schema of a list's item."""
    items = shape.get("items") or True
    leading, rest = (items, True) if isinstance(items, list) else (shape.get("prefixItems", ()), items)
    return leading[position] if position < len(leading) else rest


def admits_null(shape: Schema) -> bool:
    if shape.get("nullable") is True:
        return True
    types = types_of(shape)
    return (not types or "null" in types) and None in (shape.get("enum") or [None])


def unique(values: Iterable[Any]) -> list[Any]:
    return list({v if type(v) is str else (type(v), repr(v)): v for v in values}.values())


def _foldable(shape: Schema) -> Schema:
    """Without the keywords that are null and so say nothing, and with draft 7's tuples as `prefixItems`."""
    stated = {keyword: value for keyword, value in shape.items() if value is not None or keyword == "default"}
    if isinstance(stated.get("items"), list):
        stated["prefixItems"] = stated.pop("items")
    return stated


def _both(first: Schema, second: Schema) -> Schema:
    shape = {**second, **first}
    rules = [*first.get(RULES, ()), *second.get(RULES, ())]
    for keyword in sorted(first.keys() & second.keys() - {RULES, "title"}):
        ours, theirs = first[keyword], second[keyword]
        if ours == theirs:
            continue
        if keyword == "properties":
            shape[keyword] = _join_properties([ours, theirs], "allOf")
        elif keyword == "items":
            shape[keyword] = {"allOf": [ours, theirs]}
        elif keyword == "required":
            shape[keyword] = [*required_of(first), *required_of(second)]
        elif keyword == "description":
            shape[keyword] = f"{ours} {theirs}"
        elif keyword == "enum":
            shape[keyword] = [value for value in ours if value in theirs]
        elif keyword == "type":
            shape[keyword] = [kind for kind in types_of(first) if kind in types_of(second)] or ours
        else:
            rules.append(f"Also {keyword}: {as_json(theirs)}.")
    return {**shape, RULES: rules}


def _either(branches: list[Schema], exactly_one: bool) -> Schema:
    choices = [branch for branch in branches if types_of(branch) != ["null"]] or branches
    nullable = {"nullable": True} if any(types_of(b) and admits_null(b) for b in branches) else {}
    if len(choices) == 1:
        return {**choices[0], **nullable}
    shape: Schema = {RULES: [describe_choice(choices, exactly_one)], **nullable}
    if all(map(types_of, choices)):
        shape["type"] = unique(kind for choice in choices for kind in types_of(choice))

    def admitting(kind: str) -> list[Schema]:
        return [choice for choice in choices if kind in (types_of(choice) or JSON_TYPES)]

    if any("properties" in choice for choice in choices):
        shape["properties"] = _join_properties([choice.get("properties", {}) for choice in choices], "anyOf")
    if objects := admitting("object"):
        always = [name for name in required_of(objects[0]) if all(name in required_of(o) for o in objects)]
        if always:
            shape["required"] = always
    if items := unique(choice["items"] for choice in choices if "items" in choice):
        shape["items"] = {"anyOf": items}
    if (strings := admitting("string")) and all("enum" in choice for choice in strings):
        shape["enum"] = unique(value for choice in choices for value in choice.get("enum", ()))
    return shape


def _join_properties(maps: list[Schema], combinator: str) -> Schema:
    versions: dict[str, list[Any]] = {}
    for properties in maps:
        for name, node in properties.items():
            versions.setdefault(name, []).append(node)
    return {name: {combinator: unique(nodes)} for name, nodes in versions.items()}

"""The schema that a model is shown: one that OpenAI, Anthropic, Gemini and Bedrock all accept."""

from typing import Any

from claw_core.catalog.schema.references import Budget, Schema, SchemaError, aliases, inline
from claw_core.catalog.schema.shape import required_of, shape_of, types_of, unique
from claw_core.catalog.schema.wording import after_first_sentence, as_json, constraints_in_words

_BOUNDS = ("minimum", "maximum")
_KEPT = {
    "string": ("minLength", "maxLength", "pattern"),
    "integer": _BOUNDS,
    "number": _BOUNDS,
    "array": ("minItems", "maxItems"),
}
_SCALARS = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,)}
_ONLY_TYPE_AND_TEXT = frozenset({"type", "description", "title"})
_OBJECT_KEYWORDS = frozenset({"properties", "required", "additionalProperties"})
_ANY_VALUE = "Any JSON value may be given, not only a string."


def portable(schema: Any, room_for_rules: int) -> tuple[Schema, str]:
    """The schema to show, and the rules on the arguments as a whole, for the tool's description."""
    if not isinstance(schema, dict):
        raise SchemaError("its schema is not an object")
    root = shape_of(inline(schema))
    if "object" not in (types_of(root) or ["object"]):
        raise SchemaError("its arguments are not an object")
    shown: Schema = {"type": "object"}
    _add_properties(shown, root, Budget(), 0)
    shown.setdefault("properties", {})
    rules = " ".join(constraints_in_words(root, shown))
    if rules:
        rules = f"About the arguments as a whole: {rules}"
    notes = []
    if description := root.get("description"):
        shown["description"] = description
        notes.append(after_first_sentence(description))  # The first sentence restates the tool's name.
    if len(rules) > room_for_rules:
        notes.append(rules)
        rules = ""
    # LangChain drops a root's description, and a tool's is capped. A parameter's is neither.
    if any(notes) and (first := next(iter(shown["properties"].values()), None)):
        note = f"On the call as a whole: {' '.join(filter(None, notes))}"
        first["description"] = f"{first.get('description', '')}\n\n{note}".lstrip()
    return shown, rules


def declared_properties(shape: Schema) -> Schema:
    """An object's properties, with those that it requires and does not describe."""
    properties: Schema = shape.get("properties") or {}
    missing: Schema = {name: {} for name in required_of(shape) if name not in properties}
    return {**properties, **missing} if missing else properties


def _show(node: Any, budget: Budget, depth: int) -> Schema:
    budget.spend(depth)
    shape = shape_of(node)
    kind = shape.get("type")
    description = str(shape.get("description") or "")
    if isinstance(kind, str) and kind in _SCALARS and _ONLY_TYPE_AND_TEXT.issuperset(shape):
        return {"type": kind, "description": description} if description else {"type": kind}

    types = types_of(shape)
    kind = _type_to_show(shape, types)
    shown: Schema = {"type": kind}
    for keyword in _KEPT.get(kind, ()):
        if keyword in shape and type(shape[keyword]) in ((str,) if keyword == "pattern" else (int, float)):
            shown[keyword] = shape[keyword]
    notes = _other_types(shape, types, kind)
    if choices := shape.get("enum"):
        values = [value for value in choices if value not in (None, "")]  # Gemini refuses an empty one.
        if kind == "string" and values and all(isinstance(value, str) for value in values):
            shown["enum"] = unique(values)
            if "" in choices:
                notes.append('May also be the empty string, "".')
    if type(shape.get("default")) in _SCALARS.get(kind, ()):
        shown["default"] = shape["default"]

    parts: Schema = shown if kind == "object" else {}
    if not _OBJECT_KEYWORDS.isdisjoint(shape):
        _add_properties(parts, shape, budget, depth)
    if kind != "object" and parts.get("properties"):
        notes.append(f"As an object it fits this schema: {as_json(parts)}.")
    items = shape.get("items") or {}
    if isinstance(items, list):  # Draft 7's form of prefixItems.
        shape, items = {**shape, "prefixItems": items}, {}
    if kind == "array":
        shown["items"] = _show(items, budget, depth + 1)
    elif items:
        notes.append(f"As a list its items fit this schema: {as_json(_show(items, budget, depth + 1))}.")
    if description := " ".join(filter(None, [description, *notes, *constraints_in_words(shape, shown)])):
        shown["description"] = description
    return shown


def _add_properties(shown: Schema, shape: Schema, budget: Budget, depth: int) -> None:
    if properties := declared_properties(shape):
        alias = aliases(properties, top=depth == 0)
        shown["properties"] = {
            alias.get(name, name): _show(node, budget, depth + 1) for name, node in properties.items()
        }
        for name, stand_in in alias.items():
            child = shown["properties"][stand_in]
            child["description"] = f"{child.get('description', '')} Stands for {as_json(name)}.".lstrip()
        if required := required_of(shape):
            shown["required"] = [alias.get(name, name) for name in required]
    if shape.get("additionalProperties") is False:
        shown["additionalProperties"] = False


def _type_to_show(shape: Schema, types: list[str]) -> str:
    """Of several types, the one that shows the most."""
    if len(types) == 1 and types[0] != "null":
        return types[0]
    if shape.get("properties") and "object" in (types or ["object"]):
        return "object"
    if shape.get("items") and "array" in (types or ["array"]):
        return "array"
    preferred = ("string", "number", "integer", "object", "array", "boolean")
    return next((kind for kind in preferred if kind in types), "string")


def _other_types(shape: Schema, types: list[str], shown: str) -> list[str]:
    if not types:
        return [_ANY_VALUE] if shown == "string" else []
    if types == [shown]:
        return []
    # Where null is the default, leaving the field out says the same.
    others = [
        kind for kind in types if kind != shown and (kind != "null" or shape.get("default", 0) is not None)
    ]
    return [f"May also be: {', '.join(others)}."] if others else []

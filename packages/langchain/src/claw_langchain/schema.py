"""A tool's schema, written so that it survives each of LangChain's model integrations.

Gemini's integration drops bounds, patterns and defaults, shows an object with no listed keys as a string,
and works out for itself which of an object's keys are required. A tool cannot tell which integration will
read it, so every model is shown the same schema.
"""

from typing import Any

from claw_core.adapter import constraints_in_words

_NOT_RESTATED = ("enum", "additionalProperties")


def restated(parameters: dict[str, Any]) -> dict[str, Any]:
    """A copy of a `ToolSpec`'s parameters, with what an integration may drop also said in words."""
    # Gemini's integration would log a warning about this keyword for each tool in each request.
    root = {key: value for key, value in parameters.items() if key != "additionalProperties"}
    return root | {"properties": {name: _parameter(node) for name, node in root["properties"].items()}}


def _parameter(node: dict[str, Any]) -> dict[str, Any]:
    """At this level, Gemini's integration takes an object's key to be required exactly if it has no default."""
    copy = _value(node)
    for name, child in copy.get("properties", {}).items():
        if name in node.get("required", ()):
            child.pop("default", None)
        else:
            child.setdefault("default", None)
    return copy


def _inner_field(node: dict[str, Any]) -> dict[str, Any]:
    """Further down it takes every key to be required, and only words can say otherwise."""
    required = node.get("required", ())
    if len(required) == len(node.get("properties", ())):
        return _value(node)
    return _value(node, f"Required keys: {', '.join(required) or 'none'}. The rest may be left out.")


def _value(node: dict[str, Any], *more_notes: str) -> dict[str, Any]:
    copy, notes = dict(node), [*constraints_in_words(node, _NOT_RESTATED), *more_notes]
    if node.get("properties"):
        copy["properties"] = {name: _inner_field(child) for name, child in node["properties"].items()}
    elif node.get("type") == "object":
        notes.insert(0, "A JSON object.")
    if "items" in node:
        copy["items"] = _value(node["items"])
    if notes:
        copy["description"] = " ".join([node.get("description", ""), *notes]).lstrip()
    return copy

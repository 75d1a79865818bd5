"""A tool's schema, written so that it survives each of LangChain's model integrations.

Gemini's integration drops bounds, patterns and defaults, shows an object with no listed keys as a string,
and works out for itself which of an object's keys are required. A tool cannot tell which integration will
read it, so every model is shown the same schema, unless the middleware sees that the model is Gemini.
"""

from typing import Any

from claw_core.adapter import constraints_in_words

_NOT_RESTATED = ("enum", "additionalProperties")
_KEPT_IN_A_BRANCH = ("type", "description", "properties", "required")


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


def for_gemini(node: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """A restated schema in the forms that Gemini's integration passes on, and that other providers do not need."""
    copy = dict(node)
    if "items" in node:
        copy["items"] = for_gemini(node["items"], depth + 1)
    if node.get("properties"):
        copy["properties"] = {
            name: _key_for_gemini(child, depth) for name, child in node["properties"].items()
        }
    elif node.get("type") == "object" and depth:
        # The integration does this itself, except for a list's items. claw decodes the text.
        text = {"type": "string", "description": f"{node['description']} Write it as text."}
        return text | _default_of(node)
    return copy


def _key_for_gemini(node: dict[str, Any], depth: int) -> dict[str, Any]:
    """Below the parameters, the integration keeps an object's `required` only in a branch of a union."""
    copy = for_gemini(node, depth + 1)
    if depth == 0 or len(copy.get("required", ())) == len(copy.get("properties", ())):
        return copy
    # It would log a warning about any other keyword. The description already says what those did.
    return {"anyOf": [{key: copy[key] for key in _KEPT_IN_A_BRANCH if key in copy}]} | _default_of(node)


def _default_of(node: dict[str, Any]) -> dict[str, Any]:
    """It is what marks a parameter's key as optional."""
    return {"default": node["default"]} if "default" in node else {}

"""Judges of schemas that share no code with claw."""

import json
import random
import re

from hypothesis import find, settings
from hypothesis import strategies as st

KEYWORDS = {
    "type",
    "description",
    "properties",
    "required",
    "items",
    "enum",
    "default",
    "additionalProperties",
}
BOUNDS = {"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern"}
TYPES = ("string", "integer", "number", "boolean", "array", "object")


def assert_fits_profile(name, description, schema):
    assert re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name)
    assert 1 <= len(description) <= 1024
    assert schema["type"] == "object"
    assert isinstance(schema["properties"], dict)
    _assert_portable(schema)


def _assert_portable(node):
    assert set(node) <= KEYWORDS | BOUNDS
    assert node["type"] in TYPES
    if "enum" in node:
        assert node["type"] == "string"
        assert all(isinstance(value, str) for value in node["enum"])
    if node["type"] == "array":
        _assert_portable(node["items"])
    required = node.get("required", [])
    assert len(set(required)) == len(required)
    assert set(required) <= set(node.get("properties", {}))
    for key, child in node.get("properties", {}).items():
        assert re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", key)
        _assert_portable(child)


def original_schema(item):
    """A catalog item's parameters as JSON Schema."""
    if "slug" in item:
        return item["input_parameters"]
    properties = {}
    for parameter in item["input"]["parameters"]:
        value = parameter["value_schema"]
        node = {"type": value.get("inner_val_type", value["val_type"]).replace("json", "object")}
        node |= {"enum": value["enum"]} if value.get("enum") else {}
        node = {"type": "array", "items": node} if value["val_type"] == "array" else node
        properties[parameter["name"]] = {**node, "description": parameter["description"]}
    required = [parameter["name"] for parameter in item["input"]["parameters"] if parameter["required"]]
    return {"type": "object", "properties": properties, "required": required}


def shown_key(shown, key):
    properties = shown.get("properties", {})
    if key in properties:
        return key
    quoted = f"for {json.dumps(key, ensure_ascii=False)}."
    return next((k for k, node in properties.items() if quoted in node.get("description", "")), None)


def losses(original, shown, place="$"):
    """Each parameter, enum value, description and constraint that the shown schema lacks."""
    words = shown.get("description", "")

    def said(value):
        texts = [json.dumps(value, ensure_ascii=False), *[value] * isinstance(value, str)]
        return any(text in words or json.dumps(text, ensure_ascii=False)[1:-1] in words for text in texts)

    for branch in [*original.get("anyOf", ()), *original.get("oneOf", ())]:
        yield from losses({**branch, "required": []}, shown, place)
    if place != "$" and original.get("description") and not said(original["description"].strip()):
        yield f"{place}: description"
    for value in [*original.get("enum", ()), *([original["const"]] if "const" in original else ())]:
        if value not in shown.get("enum", ()) and not said(value):
            yield f"{place}: enum value {value!r}"
    for keyword in (*BOUNDS, "exclusiveMinimum", "format", "default"):
        value = original.get(keyword)
        if value is not None and shown.get(keyword) != value and not said(value):
            yield f"{place}: {keyword}"
    for example in original.get("examples", ()) if place != "$" else ():
        if not said(example):
            yield f"{place}: example"
    for key, child in original.get("properties", {}).items():
        alias = shown_key(shown, key)
        if alias is None:
            yield f"{place}.{key}: parameter"
            continue
        if key in original.get("required", ()) and alias not in shown["required"]:
            yield f"{place}.{key}: required"
        yield from losses(child, shown["properties"][alias], f"{place}.{key}")
    if original.get("items"):
        yield from losses(original["items"], shown.get("items", shown), f"{place}[]")


_matches = {}


def _matching(pattern):
    if pattern not in _matches:
        texts = st.from_regex(re.compile(pattern, re.ASCII), fullmatch=pattern.endswith("$"))
        _matches[pattern] = find(texts, lambda text: True, settings=settings(database=None))
    return _matches[pattern]


def sample(node, chance: random.Random, *, full):
    """A value that is valid under a vendor's schema, with every optional field or with none."""
    if branches := node.get("anyOf") or node.get("oneOf"):
        return sample(chance.choice(branches), chance, full=full)
    if "const" in node:
        return node["const"]
    if "enum" in node:
        return chance.choice(node["enum"])
    match node.get("type"):
        case "object":
            if not node.get("properties"):
                return {} if node.get("additionalProperties", True) is not True else {"$any key": [1, None]}
            wanted = node["properties"] if full else node.get("required", ())
            return {key: sample(node["properties"].get(key, {}), chance, full=full) for key in wanted}
        case "array":
            return [
                sample(node.get("items", {}), chance, full=full) for _ in range(node.get("minItems") or 1)
            ]
        case "integer" | "number":
            low = node.get("minimum", node.get("exclusiveMinimum", -1) + 1)
            value = chance.randint(int(low), int(node.get("maximum", low + 99)))
            return value if node["type"] == "integer" else float(value)
        case "boolean":
            return chance.random() < 0.5
        case "null":
            return None
    if "pattern" in node:
        return _matching(node["pattern"]).ljust(node.get("minLength", 0), "0")
    # Text that a careless adapter would turn into a number, a list, a date or null.
    text = chance.choice(["007", "true", "null", '["a"]', '{"a": 1}', "2026-01-01T00:00:00Z", " é\n😀 "])
    return text.ljust(node.get("minLength", 0), "x")[: node.get("maxLength")]


def as_model_sends(value, shown):
    """The value under the keys that the model is shown."""
    if isinstance(value, list):
        return [as_model_sends(item, shown.get("items", {})) for item in value]
    if not isinstance(value, dict):
        return value
    keys = {key: shown_key(shown, key) or key for key in value}
    return {
        keys[key]: as_model_sends(value[key], shown.get("properties", {}).get(keys[key], {})) for key in value
    }


def same_json(first, second):
    """Equal, and with no 1 turned into 1.0 or true."""
    return json.dumps(first, sort_keys=True) == json.dumps(second, sort_keys=True)

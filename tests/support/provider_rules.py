"""What each model provider's documents say of a tool's declaration, and reading one back as JSON Schema."""

import re

import jsonschema

from support.schemas import assert_fits_profile

ONLY_IN_WORDS = "optional keys are optional only in words"

_NAMES = {
    "openai": r"[A-Za-z0-9_-]{1,64}",
    "anthropic": r"[A-Za-z0-9_-]{1,64}",
    "gemini": r"[A-Za-z_][A-Za-z0-9_.-]{0,63}",
}
_DECLARATION_FIELDS = {
    "openai": {"name", "description", "parameters", "strict"},
    "anthropic": {"name", "description", "input_schema"},
    "gemini": {"name", "description", "parameters", "parameters_json_schema"},
}
#: The fields of `Schema` in the Gemini Developer API. It refuses a request that has any other.
_GEMINI_FIELDS = {
    *("type", "format", "title", "description", "nullable", "enum", "default", "example", "anyOf"),
    *("properties", "required", "minProperties", "maxProperties", "propertyOrdering"),
    *("items", "minItems", "maxItems", "minLength", "maxLength", "pattern", "minimum", "maximum"),
}


def accepted_schema(provider, declaration):
    """Assert that the provider's rules allow the declaration, and give its parameters as JSON Schema."""
    provider = "openai" if provider == "responses" else provider  # OpenAI's two APIs have the same rules.
    assert set(declaration) <= _DECLARATION_FIELDS[provider]
    assert re.fullmatch(_NAMES[provider], declaration["name"])
    assert not declaration.get("strict")  # It would demand that every field be required.
    if "parameters_json_schema" in declaration:  # Gemini takes this in place of its own kind of schema.
        assert "parameters" not in declaration
        schema = declaration["parameters_json_schema"]
    elif provider == "gemini":
        schema = {"properties": {}, **_from_gemini(declaration.get("parameters", {"type": "OBJECT"}))}
    else:
        schema = declaration["parameters" if provider == "openai" else "input_schema"]
    assert_fits_profile(declaration["name"], declaration["description"], schema)
    if provider == "anthropic":
        jsonschema.Draft202012Validator.check_schema(schema, format_checker=None)
    return schema


def _from_gemini(sent):
    # Protocol buffers read a field's name in either spelling.
    node = {re.sub(r"_(.)", lambda match: match[1].upper(), key): value for key, value in sent.items()}
    assert set(node) <= _GEMINI_FIELDS
    if "anyOf" in node:
        assert set(node) == {"anyOf"}  # Gemini takes nothing beside it.
        (branch,) = node["anyOf"]
        return _from_gemini(branch)
    assert "" not in node.get("enum", ())
    assert sorted(node.pop("propertyOrdering", node.get("properties", ()))) == sorted(
        node.get("properties", ())
    )
    assert node["type"].isupper()
    node["type"] = node["type"].lower()
    if "properties" in node:
        node["properties"] = {key: _from_gemini(child) for key, child in node["properties"].items()}
    if "items" in node:
        node["items"] = _from_gemini(node["items"])
    return node


def distortions(shown, sent, place="$"):
    """Where the wire would lead a model to other arguments than claw's schema does."""
    is_free_object = shown["type"] == "object" and not shown.get("properties")
    as_json_text = sent["type"] == "string" and "A JSON object" in sent.get("description", "")
    if sent["type"] != shown["type"] and not (is_free_object and as_json_text):
        yield f"{place}: type"
    if set(sent.get("required", ())) != set(shown.get("required", ())):
        words = f"Required keys: {', '.join(shown.get('required', ())) or 'none'}."
        yield f"{place}: {ONLY_IN_WORDS if words in sent.get('description', '') else 'required'}"
    if sent.get("enum") != shown.get("enum"):
        yield f"{place}: enum"
    if list(sent.get("properties", ())) != list(shown.get("properties", ())):
        yield f"{place}: parameters"
        return
    for key, child in shown.get("properties", {}).items():
        yield from distortions(child, sent["properties"][key], f"{place}.{key}")
    if "items" in shown:
        yield from distortions(shown["items"], sent["items"], f"{place}[]")

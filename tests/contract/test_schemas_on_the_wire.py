"""What each framework's real client sends to each model provider, as a loopback server receives it."""

import pytest
from llama_index.llms.anthropic import utils as llamaindex_anthropic

from claw_core import Done, Toolbox
from support.catalogs import CATALOGS, USER, composio_tool, obj, read_catalog, toolbox_for, whole_catalog
from support.model_clients import MODELS, declarations_sent
from support.provider_rules import ONLY_IN_WORDS, accepted_schema, distortions
from support.schemas import losses, original_schema

pytestmark = pytest.mark.filterwarnings("ignore:The toolbox holds", "ignore:Model .* is deprecated")

TEXT = {"type": "string"}
PLACE = obj(
    ["city", "unit"], city=TEXT, street={"type": "string", "pattern": "^\\w"}, unit={**TEXT, "default": "km"}
)
AWKWARD = {
    **obj(
        ["count"],
        count={"type": "integer", "minimum": 1, "maximum": 9, "default": 3, "description": "How many."},
        width={"type": "string", "enum": ["", "wide"]},
        title=TEXT,
        place={**PLACE, "additionalProperties": False},
        stops={"type": "array", "minItems": 1, "items": obj(["at"], at=PLACE, note=TEXT)},
        grid={"type": "array", "items": {"type": "array", "items": {"type": "number", "maximum": 5}}},
        trip=obj(start=PLACE, labels={"type": "object"}),
        extras={"type": "object", "description": "Anything."},
        rows={"type": "array", "items": {"type": "object"}},
        either={"oneOf": [{"type": "integer"}, obj(["a"], a={"enum": ["x", "y"]})]},
        **{"$top": TEXT},
    ),
    "additionalProperties": False,
}


@pytest.fixture(autouse=True)
def _plain_anthropic_messages(monkeypatch):
    """LlamaIndex 0.12 calls `MessageParam(...)`, which anthropic 2.25 makes a union. It always gave a dict."""
    monkeypatch.setattr(llamaindex_anthropic, "MessageParam", dict)


def objects_without_keys(schema):
    for child in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        if child["type"] == "object" and not child.get("properties"):
            yield "an object has no keys"
        yield from objects_without_keys(child)


def faults_on_the_wire(framework, provider, toolbox, items, *, with_middleware=False):
    originals = {item.get("slug") or item["qualified_name"]: original_schema(item) for item in items}
    specs, faults = toolbox.tools(), []
    assert len(specs) == len(originals)
    declarations = declarations_sent(framework, provider, toolbox, with_middleware=with_middleware)
    for spec, declaration in zip(specs, declarations, strict=True):
        assert (declaration["name"], declaration["description"]) == (spec.name, spec.description)
        sent = accepted_schema(provider, declaration)
        found = [*losses(originals[spec.provider_name], sent), *distortions(spec.parameters, sent)]
        if with_middleware:
            found += objects_without_keys(sent)
        faults += [f"{spec.name} {fault}" for fault in found]
    if (framework, provider) == ("langchain", "gemini") and not with_middleware:
        # No schema that also suits the other providers can keep this client from it.
        return [fault for fault in faults if not fault.endswith(ONLY_IN_WORDS)]
    return faults


@pytest.mark.parametrize(("framework", "provider"), MODELS)
def test_awkward_tools_arrive_whole_and_within_the_rules(sandbox, framework, provider):
    items = [composio_tool("DEMO_SAVE", AWKWARD, description="One.\nTwo."), composio_tool("DEMO_PING")]
    sandbox.serve(items)
    toolbox = Toolbox(sandbox.composio(), allow=["DEMO_*"], user_id=USER)

    assert faults_on_the_wire(framework, provider, toolbox, items) == []


@pytest.mark.sampled
@pytest.mark.parametrize("catalog", CATALOGS)
def test_so_do_the_real_catalogs(corpus, sandbox, permissive, sample_of, catalog):
    items = sample_of(read_catalog(corpus, catalog))
    toolbox = whole_catalog(sandbox, items, permissive)

    faults = {client: faults_on_the_wire(*client, toolbox, items) for client in MODELS}

    assert faults == {client: [] for client in MODELS}
    assert faults_on_the_wire("langchain", "gemini", toolbox, items, with_middleware=True) == []


def test_with_the_middleware_gemini_gets_optional_keys_and_no_object_without_keys(sandbox):
    items = [composio_tool("DEMO_SAVE", AWKWARD), composio_tool("DEMO_PING")]
    sandbox.serve(items)
    toolbox = Toolbox(sandbox.composio(), allow=["DEMO_*"], user_id=USER)

    assert faults_on_the_wire("langchain", "gemini", toolbox, items, with_middleware=True) == []


def test_an_object_that_gemini_writes_as_text_reaches_the_vendor_as_an_object(sandbox):
    toolbox = toolbox_for(sandbox, AWKWARD)
    (declaration,) = declarations_sent("llamaindex", "gemini", toolbox)
    fields = accepted_schema("gemini", declaration)["properties"]

    outcome = toolbox.call("DEMO_SAVE", {"count": 1, "extras": '{"a": 1}', "rows": ['{"b": 2}']})

    assert (fields["extras"]["type"], fields["rows"]["items"]["type"]) == ("string", "string")
    assert isinstance(outcome, Done)
    assert sandbox.executions[0].arguments == {"count": 1, "extras": {"a": 1}, "rows": [{"b": 2}]}


@pytest.mark.parametrize(
    "field",
    [{"type": "STRING", "enum": [""]}, {"type": "OBJECT", "additional_properties": False}, {"type": "ARRAY"}],
)
def test_the_judge_of_geminis_rules_can_fail(field):
    parameters = {"type": "OBJECT", "properties": {"field": field}}

    with pytest.raises((AssertionError, KeyError)):
        accepted_schema("gemini", {"name": "save", "description": "Saves.", "parameters": parameters})


def test_the_judge_of_distortions_can_fail():
    shown, sent = obj(a={"type": "object"}, b=TEXT), obj(["b"], a=TEXT, b={**TEXT, "enum": ["x"]})

    assert list(distortions(shown, sent)) == ["$: required", "$.a: type", "$.b: enum"]

import random

import pytest

from support.catalogs import CATALOGS, read_catalog, whole_catalog
from support.langchain_harness import LangChain
from support.llamaindex_harness import LlamaIndex
from support.openai_agents_harness import OpenAIAgents
from support.pydantic_ai_harness import PydanticAI
from support.schemas import as_model_sends, assert_fits_profile, losses, original_schema, same_json, sample

pytestmark = pytest.mark.filterwarnings("ignore:The toolbox holds")

# Each with whether it sends every optional argument, or only the required ones.
ADAPTERS = {
    "langchain": (LangChain(use_async=False), True),
    "llamaindex": (LlamaIndex("function"), False),
    "openai-agents": (OpenAIAgents(), True),
    "pydantic-ai": (PydanticAI(), False),
}


def by_name(items):
    return {item.get("slug") or item["qualified_name"]: item for item in items}


def lost_from(item, shown):
    assert_fits_profile(shown["name"], shown["description"], shown["parameters"])
    return [f"{shown['name']} loses {loss}" for loss in losses(original_schema(item), shown["parameters"])]


@pytest.mark.parametrize("catalog", CATALOGS)
def test_every_tool_loads_whole(corpus, sandbox, permissive, catalog):
    framework = LangChain(use_async=False)
    items = by_name(read_catalog(corpus, catalog))
    toolbox = whole_catalog(sandbox, list(items.values()), permissive)
    specs = toolbox.tools()
    assert {spec.provider_name for spec in specs} == set(items)
    assert len({spec.name for spec in specs}) == len(items)

    faults = []
    for spec, native in zip(specs, framework.tools(toolbox), strict=True):
        faults += lost_from(items[spec.provider_name], framework.shown(native))
    assert faults == []


@pytest.mark.sampled
@pytest.mark.parametrize("catalog", CATALOGS)
@pytest.mark.parametrize("adapter", ADAPTERS)
async def test_the_arguments_of_each_tool_arrive(corpus, sandbox, permissive, sample_of, catalog, adapter):
    framework, full = ADAPTERS[adapter]
    items = by_name(sample_of(read_catalog(corpus, catalog)))
    toolbox = whole_catalog(sandbox, list(items.values()), permissive)
    specs, chance = toolbox.tools(), random.Random(7)
    assert {spec.provider_name for spec in specs} == set(items)

    faults = []
    for spec, native in zip(specs, framework.tools(toolbox), strict=True):
        item, shown = items[spec.provider_name], framework.shown(native)
        faults += lost_from(item, shown)
        original = original_schema(item)
        arguments = sample(original, chance, full=full) if original.get("properties") else {}
        sandbox.requests.clear()
        result = await framework.call(native, as_model_sends(arguments, shown["parameters"]))
        bodies = [request.body for request in sandbox.requests]
        if len(bodies) != 1 or not same_json(bodies[0].get("input", bodies[0].get("arguments")), arguments):
            faults.append(f"{spec.name} was sent as {bodies}: {result.text}")
    assert faults == []

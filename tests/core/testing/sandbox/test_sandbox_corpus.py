"""The vendors' real catalogs, through the vendors' own clients."""

import gzip
import json

import pytest

USER = "user@example.com"


def items_of(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


@pytest.mark.sampled
def test_arcade_catalog(sandbox, arcade, corpus, sample_of):
    items = sample_of(items_of(corpus / "arcade-catalog.jsonl.gz"))
    sandbox.serve(items)
    tools = list(arcade.tools.list(limit=100))
    assert [tool.to_dict() for tool in tools] == items

    one_per_toolkit = {tool.toolkit.name: tool for tool in tools}.values()
    for tool in one_per_toolkit:
        authorization = arcade.tools.authorize(tool_name=tool.qualified_name, user_id=USER)
        if authorization.url:
            sandbox.consent(authorization.url)
        arcade.tools.execute(tool_name=tool.qualified_name, tool_version=tool.toolkit.version, user_id=USER)
    ran = [f"{execution.tool}@{execution.version}" for execution in sandbox.executions]
    assert ran == [tool.fully_qualified_name for tool in one_per_toolkit]


@pytest.mark.parametrize("name", ["composio-catalog.jsonl.gz", "composio-catalog-base.jsonl.gz"])
def test_composio_catalog(sandbox, composio, composio_tools, corpus, name):
    sandbox.serve(corpus / name)
    sandbox.grant(USER)
    tools = composio_tools(limit=1000)
    expected = [(item["slug"], item["input_parameters"]) for item in items_of(corpus / name)]
    assert [(tool.slug, tool.input_parameters) for tool in tools] == expected
    assert sum(toolkit.meta.tools_count for toolkit in composio.toolkits.list().items) == len(tools)

    for tool in {tool.toolkit.slug: tool for tool in tools}.values():
        result = composio.tools.execute(tool.slug, arguments={"a": 1}, version=tool.version, user_id=USER)
        assert result.data == {"tool": tool.slug, "arguments": {"a": 1}}


def test_built_in_arcade_tools_match_the_real_ones(http, corpus):
    real = {item["qualified_name"]: item for item in items_of(corpus / "arcade-catalog.jsonl.gz")}

    def parameters(item):
        return {
            (p["name"], p["required"], p["value_schema"]["val_type"]) for p in item["input"]["parameters"]
        }

    built_in = http.get("/v1/tools").json()["items"]
    assert built_in
    for item in built_in:
        original = real[item["qualified_name"]]
        assert parameters(item) <= parameters(original)
        assert not any(required for _, required, _ in parameters(original) - parameters(item))
        assert item["metadata"]["behavior"] == original["metadata"]["behavior"]


def test_built_in_composio_tools_match_the_real_ones(http, corpus):
    # The catalog has Gmail's tools as part of googlesuper, and none of Slack's.
    real = {
        item["slug"].replace("GOOGLESUPER_", "GMAIL_"): item
        for item in items_of(corpus / "composio-catalog-base.jsonl.gz")
    }

    def parameters(item):
        return {(name, schema.get("type")) for name, schema in item["input_parameters"]["properties"].items()}

    built_in = http.get("/api/v3.1/tools", params={"toolkit_slug": "gmail,github"}).json()["items"]
    assert built_in
    for item in built_in:
        original = real[item["slug"]]
        assert parameters(item) <= parameters(original)
        assert set(item["input_parameters"]["required"]) == set(
            original["input_parameters"].get("required", [])
        )
        for hint in ("readOnlyHint", "destructiveHint"):
            assert (hint in item["tags"]) == (hint in original["tags"])

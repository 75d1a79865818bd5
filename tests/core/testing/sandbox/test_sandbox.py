"""The whole sandbox: as the `claw sandbox` command, and against the real catalogs."""

import gzip
import json
import signal
import subprocess
import sys
from importlib.metadata import version

import httpx
import pytest

from claw_core import ClawError

CLAW = [sys.executable, "-c", "from claw_core.cli import main; main()"]

USER = "user@example.com"


def claw(*arguments):
    return subprocess.run([*CLAW, *arguments], capture_output=True, encoding="utf-8", timeout=60)


def test_version():
    assert claw("--version").stdout == f"claw {version('claw-core')}\n"


def test_it_serves_the_catalogs_at_the_address_that_it_prints(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"qualified_name": "Math.Add"}', encoding="utf-8")
    (tmp_path / "b.json").write_text('[{"qualified_name": "Math.Divide"}]', encoding="utf-8")
    command = [*CLAW, "sandbox", "--port", "0", "--catalog", "a.jsonl", "--catalog", "b.json"]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8"
    ) as process:
        try:
            settings = {}
            for line in process.stdout:
                if "Ctrl+C" in line:
                    break
                name, _, value = line.strip().partition("=")
                settings[name] = value
            headers = {"authorization": settings["ARCADE_API_KEY"]}
            page = httpx.get(f"{settings['ARCADE_BASE_URL']}/v1/tools", headers=headers, trust_env=False)
            assert [item["qualified_name"] for item in page.json()["items"]] == ["Math.Add", "Math.Divide"]
            if sys.platform != "win32":
                process.send_signal(signal.SIGTERM)
                assert process.wait(timeout=60) == 0
                assert process.stderr.read() == ""
        finally:
            process.kill()


def test_a_taken_port_is_one_line_and_exit_1(sandbox):
    result = claw("sandbox", "--port", str(httpx.URL(sandbox.url).port))
    [line] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert "Choose another port" in line


def test_an_error_cannot_write_escapes_to_the_terminal(tmp_path):
    result = claw("sandbox", "--catalog", str(tmp_path / "a\n\x1b[2J.jsonl"))
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert r"a\n\x1b[2J.jsonl" in line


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


def test_a_list_of_toolkits_is_explained(sandbox):
    with pytest.raises(ClawError, match="one toolkit at a time"):
        sandbox.grant("you@example.com", ["gmail", "slack"])

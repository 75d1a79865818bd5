"""The models of claw.toml, and the JSON Schema that they give."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema_rs import Draft202012Validator

from claw_core import ClawError
from claw_core.config import models
from claw_core.config.schema import KEYS, MCP_KEYS
from claw_core.config.settings import Settings

DOCS = Path(__file__).parents[3] / "docs"
NAMES = [*KEYS, *(f"mcp.notes.{key}" for key in MCP_KEYS)]


def faults(text):
    validator = Draft202012Validator(json.loads((DOCS / "claw.schema.json").read_bytes()))
    return [error.message for error in validator.iter_errors(tomllib.loads(text))]


def test_the_models_and_the_table_of_defaults_have_the_same_settings():
    fields = []
    for name, field in models.ProfileTable.model_fields.items():
        inner = getattr(field.annotation, "model_fields", None)
        if inner:
            fields += [f"{name}.{key}" for key in inner]
        elif name != "mcp":
            fields.append(name)

    assert fields == list(KEYS)
    assert list(models.McpServerTable.model_fields) == list(MCP_KEYS)


def test_the_committed_schema_is_current(claw):
    committed = json.loads((DOCS / "claw.schema.json").read_bytes())

    assert claw("config", "--schema").json == committed, "Run: claw config --schema > docs/claw.schema.json"


def test_the_schema_takes_the_documented_file_and_variables():
    documented = re.findall(
        r"```toml\n(.*?)```", (DOCS / "reference/configuration.md").read_text("utf-8"), re.DOTALL
    )

    assert [faults(text) for text in documented] == [[], [], []]
    assert faults('allow = "Gmail.*"\narcade.timeout = "${SECONDS}"\nsupervision.mode = "${MODE}"') == []


@pytest.mark.parametrize(
    "text",
    [
        "alow = []",
        "arcade.timeout = -1",
        'profiles.work.supervision.mode = "strict"',
        'supervision.rules = [{ action = "block", tool = "*" }]',
        'supervision.tiers = { send = "low" }',
        "mcp.notes.command = 5",
    ],
)
def test_the_schema_marks_a_mistake(text):
    assert faults(text)


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        ("user_id = 4711", "user_id", "4711"),
        ('allow = " Gmail.* "', "allow", ["Gmail.*"]),
        ('arcade.enabled = " Off"', "arcade.enabled", False),
        ('Arcade.Cache-Seconds = " 60 "', "arcade.cache_seconds", 60),
        ("arcade.retries = 3.0", "arcade.retries", 3),
        ('arcade.toolkits = { " gmail" = "yes" }', "arcade.toolkits", {"gmail": True}),
        ('arcade.toolkits = "gmail"', "arcade.toolkits", {"gmail": True}),
        ('composio.auth_config_ids = { gmail = " ac_1" }', "composio.auth_config_ids", {"gmail": "ac_1"}),
        ('profiles.other.arcade.timeout = "${UNSET}"', "arcade.timeout", 60),
    ],
)
def test_a_value_as_people_type_it(write, text, name, value):
    assert Settings(write("claw.toml", text)).get(name) == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user_id = 1.10", ": user_id must be text in quotes."),
        ("arcade.timeout = true", ": arcade.timeout must be a number, 0 or more."),
        ("arcade.timeout = inf", ": arcade.timeout must be a number, 0 or more."),
        ("arcade.retries = 1.5", ": arcade.retries must be a whole number, 0 or more."),
        (
            "profiles.default.deny = [1]",
            ', profile default: deny must be a list of text, such as ["a", "b"].',
        ),
        ("profiles.work = 1", ", profile work must be a table, with its name in [brackets]."),
        ("mcp.a.url = 'x'\nmcp.A.url = 'y'", ", [mcp]: a is given twice."),
        ("mcp.a.comand = 'x'", ", [mcp.a]: 'comand' is not a known key. Did you mean command?"),
        ("[[supervision.rules]]\naction = 'deny'", ", rule 1: tool is missing."),
        (
            "[supervision.rules]",
            ": start each entry of supervision.rules with [[supervision.rules]], in double brackets.",
        ),
    ],
)
def test_an_error_names_the_file_the_key_and_the_fix(write, text, message):
    path = write("claw.toml", text).absolute()

    with pytest.raises(ClawError) as error:
        Settings(path)

    assert str(error.value) == f"{path}{message}"


@given(
    st.sampled_from(NAMES),
    st.recursive(
        st.sampled_from(["my-private-words", "", True, -1, 2.5]),
        lambda inner: (
            st.lists(inner, max_size=2)
            | st.dictionaries(st.sampled_from(["action", "tool", "arguments", "x"]), inner, max_size=3)
        ),
        max_leaves=4,
    ),
)
def test_any_value_is_read_or_refused_without_being_shown(name, value):
    try:
        assert list(models.checked_entries({name: value}, "claw.toml")) == [name]
    except ClawError as error:
        assert re.match(
            rf"claw\.toml(, (rule|limit|fixed_arguments table) \d|: .*{re.escape(name)})", str(error)
        )
        assert "my-private-words" not in str(error)
        assert error.__context__ is None


def test_pydantic_is_imported_only_for_a_file_that_needs_it(claw, write, sandbox):
    claw("credentials", "setup", "--from", write("key.json", json.dumps({"apiKey": sandbox.api_key})))
    program = f"""
import contextlib, sys
from claw_core import Arcade, Supervisor, Toolbox
from claw_core.cli import main

sys.argv = ["claw", "--help"]
with contextlib.suppress(SystemExit):
    main()
Supervisor(), Supervisor.from_config(), Toolbox(Arcade(base_url={sandbox.url!r})).tools()
print("pydantic" in sys.modules)
"""

    def imports_pydantic():
        return subprocess.check_output([sys.executable, "-c", program], text=True).split()[-1]

    assert imports_pydantic() == "False"
    write("claw.toml", 'deny = ["Gmail.TrashEmail"]')
    assert imports_pydantic() == "True"

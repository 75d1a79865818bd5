"""`claw mcp import`"""

import json
import os
import random
from pathlib import Path

import pytest

from claw_core import Toolbox
from claw_core.config.settings import Settings

URL = "http://127.0.0.1:1/mcp"  # Never contacted.


@pytest.fixture
def imported(claw, write):
    def run(servers, *options):
        text = servers if isinstance(servers, str) else json.dumps({"mcpServers": servers})
        return claw("mcp", "import", write(Path(".editor/mcp.json").absolute(), text), *options)

    return run


def settings_of(name):
    return {key: found.value for key, found in Settings().mcp_servers()[name].items()}


def test_an_imported_server_works(imported, notes):
    entry = {"command": notes.command[0], "args": notes.command[1:], "env": {"COLOUR": "red", "PORT": 80}}

    assert imported({"My Notes": entry, "other": {"url": URL}}, "--only", "my notes").code == 0

    seen = Toolbox(user_id="ada").call("mcp_mynotes_get_process").value["env"]
    assert (seen["COLOUR"], seen["PORT"], list(Settings().mcp_servers())) == ("red", "80", ["my-notes"])


def test_secrets_reach_the_server_and_not_claw_toml(imported, claw, home, write):
    write(home / ".env", "MINE=1")
    secrets = [
        "hunter2-a",
        "hunter2-b",
        "hunter2-c",
        "hunter2-d",
        "Zq81LmPw0Xc7Tb4Rn5",
        "hunter2-e",
        "hunter2-f",
    ]
    arguments = [
        "-y",
        "--api-key",
        secrets[0],
        f"postgres://me:{secrets[1]}@127.0.0.1/db",
        f"DB_PASS={secrets[2]}",
    ]
    arguments += [json.dumps({"apiKey": secrets[3]}), secrets[4]]
    local = {"command": "keyserver", "args": arguments, "env": {"ANY": secrets[5]}}
    remote = {"url": f"{URL}/s/{secrets[4]}", "headers": {"Authorization": f"Bearer {secrets[6]}"}}

    printed = imported(
        {"keys": local, "a-b": remote, "a_b": {**remote, "headers": {"Authorization": "other"}}}
    )

    shown = printed.out + claw("mcp", "list").out + (home / "claw.toml").read_text(encoding="utf-8")
    assert printed.code == 0 and "-y" in shown and not [secret for secret in secrets if secret in shown]
    assert settings_of("keys") == {
        "command": ["keyserver", *arguments],
        "env": local["env"],
        "cwd": str(Path.cwd()),
    }
    assert settings_of("a-b") == remote and settings_of("a_b")["headers"] == {"Authorization": "other"}
    assert os.name == "nt" or (home / ".env").stat().st_mode & 0o077 == 0
    for name in ("keys", "a-b", "a_b"):
        claw("mcp", "remove", name)
    assert (home / ".env").read_text(encoding="utf-8") == "MINE=1\n"


def test_a_folder_and_a_headers_name_are_not_taken_out_of_results(imported, notes, tmp_path):
    folder = tmp_path / "taxreturns2025final"
    folder.mkdir()
    arguments = [str(folder), "--header", "Authorization:${AUTH}"]
    entry = {"command": notes.command[0], "args": [*notes.command[1:], *arguments], "env": {"AUTH": "a"}}

    assert imported({"notes": entry}).code == 0

    assert Toolbox(user_id="ada").call("notes.get_process").value["arguments"] == arguments


def test_only_the_secrets_among_its_variables_are_taken_out_of_results(imported, notes):
    settings = {"KEYSPACE": "the-orders-keyspace", "TOKEN_FILE": "/srv/notes/token.json"}
    env = {**settings, "API_KEY": "an-imported-secret"}

    imported({"cookies": {"command": notes.command[0], "args": notes.command[1:], "env": env}})

    seen = Toolbox(user_id="ada").call("cookies.get_process").value["env"]
    assert {name: seen[name] for name in env} == {**settings, "API_KEY": "[redacted]"}


def test_a_secret_variable_is_taken_out_under_any_name(notes, home, write, monkeypatch):
    monkeypatch.setenv("NOTES_TOKEN", "a-renamed-secret")
    table = f'[mcp.notes]\ncommand = {json.dumps(notes.command)}\nenv = {{ LOGIN = "${{NOTES_TOKEN}}" }}'
    write(home / "claw.toml", table)

    assert Toolbox(user_id="ada").call("notes.get_process").value["env"]["LOGIN"] == "[redacted]"


@pytest.mark.parametrize(
    ("option", "value", "is_private"),
    [
        ("-t", "streamable-http", False),
        ("-t", "mcp/filesystem:latest", False),
        ("-p", "8080", False),
        ("-p", "127.0.0.1:8080:80/tcp", False),
        ("-p", "@example/notes-server@1.2", False),
        ("-h", "db.example.com", False),
        ("-h", "localhost:5432", False),
        ("-p", "hunter2", True),
        ("-p", "481516", True),
        ("-p", "correct/horse", True),
        ("-t", "my-own-words", True),
        ("-t", "a/zq81lmpw0xc7tb4rn5", True),
        ("-H", "X-Pin:4815", True),
        ("-k", "4815", True),
        ("--password", "4815", True),
    ],
)
def test_a_short_option_may_take_a_harmless_value(imported, home, option, value, is_private):
    assert imported({"notes": {"command": "x", "args": [option, value]}}).code == 0

    assert (f'"{value}"' not in (home / "claw.toml").read_text(encoding="utf-8")) is is_private
    assert settings_of("notes")["command"] == ["x", option, value]


def test_claude_codes_servers_for_this_project_come_too(imported):
    here, elsewhere = str(Path.cwd()), str(Path.cwd() / "elsewhere")
    projects = {
        here: {"mcpServers": {"notes": {"command": "own"}, "wiki": {"url": URL}}},
        elsewhere: {"mcpServers": {"other": {"command": "x"}}},
    }
    general = {"notes": {"command": "general"}, "time": {"command": "x"}}

    assert imported(json.dumps({"projects": projects, "mcpServers": general})).code == 0

    assert set(Settings().mcp_servers()) == {"notes", "wiki", "time"}
    assert (settings_of("notes")["command"], settings_of("notes")["cwd"]) == (["own"], here)
    assert "project's folder" in imported(json.dumps({"projects": {elsewhere: projects[elsewhere]}})).err


def test_two_servers_whose_names_come_out_alike_are_told_apart(imported):
    start = "github.com/modelcontextprotocol/servers/tree/main/src"

    printed = imported({f"{start}/git": {"command": "git"}, f"{start}/time": {"command": "time"}})

    assert printed.code == 1 and "Rename it" in printed.out and "mcp remove" not in printed.out


def test_any_value_arrives_as_it_was(imported):
    chance = random.Random(5)
    pieces = [
        "a",
        "é",
        " ",
        "\\",
        "\\n",
        "\n",
        "\r",
        '"',
        "'",
        "#",
        "$",
        "=",
        "//",
        ",]",
        "\u2028",
        "Bearer ",
    ]
    values = ["".join(chance.choices(pieces, k=chance.randrange(8))) for _ in range(200)]
    env = {f"V{number}": value for number, value in enumerate(values)}

    assert imported({"any": {"command": "x", "args": values, "env": env}}).code == 0

    arrived = settings_of("any")  # claw.toml takes the spaces off the ends of a value.
    assert list(arrived["env"].values()) == [value.strip() for value in values]
    assert [word.strip() for word in arrived["command"][1:]] == [value.strip() for value in values]


def test_an_editors_file_with_comments_and_variables(imported, monkeypatch):
    monkeypatch.setenv("WIKI_TOKEN", "from-the-environment")
    text = """\ufeff{ // Mine.\r
      "servers": {
        "wiki": {"type": "sse", "url": "URL", "headers": {"Authorization": "Bearer ${input:wiki-token}"},},
        /* Two more. */
        "files": {"command": "serve -r '${workspaceFolder}/a b' ${LEVEL:-3}", "disabled": true},
        "proxy": {"command": "x", "args": ["X:${AUTH}"], "env": {"AUTH": "${env:WIKI_TOKEN}"}, "disabledTools": ["rm"]},
    }}""".replace("URL", URL)

    assert "withholds some of its tools" in imported(text).out

    assert settings_of("wiki") == {"url": URL, "headers": {"Authorization": "Bearer from-the-environment"}}
    assert settings_of("files")["command"] == ["serve", "-r", f"{Path.cwd()}/a b", "3"]
    assert settings_of("proxy")["command"] == ["x", "X:${AUTH}"]
    assert Settings().enabled_mcp_servers() == ["wiki"]


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"command": "x", "env": {"A": "${env:NOT_SET}"}}, "needs the variable NOT_SET"),
        ({"url": "http://wiki.invalid", "headers": {"a": "hunter2"}}, "https://"),
        ({"command": "x", "args": "-y"}, "must be a list"),
        ({"type": "ws", "url": URL}, "none of them"),
        ({"command": "claw", "args": ["mcp", "serve"]}, "claw itself"),
        ({"command": "uvx", "args": ["claw", "mcp", "serve", "--discovery"]}, "claw itself"),
        (
            {"command": "x", "args": ["--api-key", "${input:api-key}"]},
            "Write the value of API_KEY in its place",
        ),
        ({"url": URL + "?key=${API_KEY}"}, "Write the value of API_KEY in its place"),
        (7, "a command or a url"),
    ],
)
def test_a_bad_entry_costs_only_itself(imported, home, monkeypatch, entry, said):
    monkeypatch.setenv("API_KEY", "hunter2")
    printed = imported({"bad": entry, "good": {"serverUrl": URL, "headers": {"a": "b"}}})

    assert printed.code == 1 and said in printed.out and list(Settings().mcp_servers()) == ["good"]
    assert "hunter2" not in (home / ".env").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "said"),
    [("// A\n{]", "line 2"), ("[]", "lists no servers"), ('{"servers": {"a": {}, "a": {}}}', "'a' twice")],
)
def test_a_bad_file_is_refused(imported, text, said):
    assert said in imported(text).err


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"oauth": {"clientId": "the-hosts", "scopes": "read write"}}, (True, ["read", "write"])),
        (
            {"auth": {"CLIENT_ID": "the-hosts", "CLIENT_SECRET": "hunter2", "scopes": ["read"]}},
            (True, ["read"]),
        ),
        ({"oauth": {}}, (True, None)),
        ({"auth": "OAuth"}, (True, None)),
        ({"oauth": {"enabled": False}}, (False, None)),
        ({"oauth": False}, (False, None)),
        ({"auth": {"type": "bearer"}}, (False, None)),
        ({"oauth": {}, "headers": {"Authorization": "Bearer hunter2"}}, (False, None)),
        ({}, (False, None)),
    ],
)
def test_oauth_is_carried_over_without_the_hosts_client(imported, fields, expected):
    printed = imported({"wiki": {"url": URL, **fields}})

    found = settings_of("wiki")
    assert (found.get("oauth", False), found.get("scopes"), found.get("client_id")) == (*expected, None)
    assert ("claw mcp login wiki" in printed.out) is expected[0]


@pytest.mark.parametrize(
    ("given", "seconds"), [(120, 120), ("90", 90), (30_000, 30), (1_800, None), (0, None), ("soon", None)]
)
def test_a_timeout_is_carried_over_where_its_unit_is_clear(imported, given, seconds):
    printed = imported({"wiki": {"url": URL, "timeout": given}})

    assert printed.code == 0 and settings_of("wiki").get("timeout") == seconds
    assert (f"as {seconds} seconds" if seconds else "timeout was left out") in printed.out


def test_a_program_that_makes_headers_is_not_dropped_in_silence(imported):
    assert "runs no headersHelper" in imported({"wiki": {"url": URL, "headersHelper": "make-headers"}}).out


@pytest.mark.parametrize("is_for_all_projects", [False, True])
def test_the_hosts_names_for_the_project_are_filled_in(
    claw, write, tmp_path, monkeypatch, is_for_all_projects
):
    folder = tmp_path / "elsewhere"
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", "/another/project")
    monkeypatch.setattr(Path, "home", lambda: folder if is_for_all_projects else tmp_path / "me")
    arguments = ["${workspaceFolderBasename}", "${CLAUDE_PROJECT_DIR}/a", "${CLAUDE_PROJECT_DIR:-.}"]
    servers = {"mcpServers": {"notes": {"command": "x", "args": arguments}}}

    assert claw("mcp", "import", write(folder / ".mcp.json", json.dumps(servers))).code == 0

    project = Path.cwd() if is_for_all_projects else folder
    assert settings_of("notes")["command"] == ["x", project.name, f"{project}/a", str(project)]

import pytest

from claw_core import ClawError, ClawWarning, Done, Failed, Toolbox
from claw_core.config.settings import Settings
from support.catalogs import USER

URL = "http://127.0.0.1:1/mcp"  # Never contacted.


def test_the_commands_work_with_a_server_alone(claw, notes, monkeypatch):
    monkeypatch.setenv("CLAW_USER_ID", USER)
    assert claw("mcp", "add", "notes", "--env", "COLOUR=red", "--", *notes.command).code == 0

    assert "notes.get_note" in claw("tools", "list").out
    assert "buy milk" in claw("tools", "execute", "notes.get_note", "--input", '{"number": 1}').out
    assert [(c["name"], c["status"]) for c in claw("health", "--json").json] == [("MCP server notes", "ok")]
    assert claw("auth", "status", "--json").json == []
    assert claw("auth", "login-toolkit", "notes").code == 0
    assert {"name": "Tools", "status": "ok", "detail": "6 are allowed."} in claw("doctor", "--json").json


def test_a_server_joins_the_vendors_under_their_user(claw, notes, configured, monkeypatch):
    monkeypatch.delenv("CLAW_USER_ID")
    monkeypatch.setenv("ARCADE_USER_ID", USER)
    claw("mcp", "add", "notes", "--", *notes.command)
    toolbox = Toolbox.from_config(allow=["Gmail.ListEmails", "mcp_notes_get_*"])

    assert len(toolbox.tools()) == 3
    assert "milk" in toolbox.call("notes.get_note", {"number": 1}).value


def test_health_names_a_broken_server(claw):
    claw("mcp", "add", "notes", "--", "no-such-program")

    printed = claw("health")

    assert printed.code == 1 and "[mcp.notes]" in printed.out


def test_adding_and_removing_keep_the_other_text(claw, home, write, monkeypatch):
    monkeypatch.setenv("WIKI_TOKEN", "wiki-0123456789")
    mine = '# Mine\nuser_id = "ada"  # me\n'
    path = write(home / "claw.toml", mine)

    assert claw("mcp", "add", "Wiki", "--url", URL, "--token-variable", "WIKI_TOKEN").code == 0
    assert "exists already" in claw("mcp", "add", "wiki", "--url", URL).err
    assert [(s["name"], s["address"]) for s in claw("mcp", "list", "--json").json] == [("wiki", URL)]
    later = "\n# About work\n[profiles.work]\n"
    write(path, path.read_text(encoding="utf-8") + '[mcp.wiki.headers]\nx-team = "a"\n' + later)
    monkeypatch.delenv("WIKI_TOKEN")
    assert claw("mcp", "remove", "wiki").code == 0

    assert path.read_text(encoding="utf-8") == mine + later
    assert claw("mcp", "remove", "wiki").code == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ["notes"],
        ["no.dots", "--url", URL],
        ["notes", "--url", "http://notes.invalid"],
        ["notes", "--url", URL, "--token-variable", "NOT_SET"],
        ["notes", "--url", URL, "--token-variable", "a-token-itself"],
        ["notes", "--env", "API_KEY=written-out", "--", "x"],
    ],
)
def test_a_refused_server_leaves_the_file_as_it_was(claw, home, write, arguments):
    path = write(home / "claw.toml", "# Mine\n")

    assert claw("mcp", "add", *arguments).code == 1
    assert path.read_text(encoding="utf-8") == "# Mine\n"


@pytest.mark.parametrize(
    "line", ['command = ["x"]', f'url = "{URL}"', 'env = { A = "b" }', 'cwd = "."', "enabled = true"]
)
def test_a_found_file_cannot_set_up_a_server(write, line):
    path = write("claw.toml", f"[mcp.notes]\n{line}\n")

    with pytest.raises(ClawError, match="only found in the working folder"):
        Settings()
    Settings(path)


def test_a_found_file_can_switch_a_server_off(home, write):
    write(home / "claw.toml", '[mcp.notes]\ncommand = "x --y"\n')
    assert Settings().enabled_mcp_servers() == ["notes"]
    write("claw.toml", "[mcp.notes]\nenabled = false\n[mcp.other]\nenabled = false\n")

    assert Settings().enabled_mcp_servers() == []


def test_a_new_address_does_not_get_the_old_token(home, write, monkeypatch):
    monkeypatch.setenv("WIKI_TOKEN", "wiki-0123456789")
    own = f'[mcp.wiki]\nurl = "{URL}"\ntoken = "${{WIKI_TOKEN}}"\n[profiles.b.mcp.wiki]\nurl = "{URL}/b"\n'
    write(home / "claw.toml", own)

    assert set(Settings().mcp_servers()["wiki"]) == {"url", "token"}
    assert set(Settings(profile="b").mcp_servers()["wiki"]) == {"url"}


def test_config_shows_the_servers_without_their_secrets(claw, home, write, monkeypatch):
    monkeypatch.setenv("WIKI", "hush")  # Too short, and too plainly named, for redaction to find.
    wiki = f'[mcp.wiki]\nurl = "{URL}"\ntoken = "${{WIKI}}"\nheaders = {{ x-team = "${{WIKI}}" }}\n'
    notes = '[mcp.notes]\ncommand = "notes --token hush"\nenv = { LOGIN = "${WIKI}" }\n'
    path = write(home / "claw.toml", wiki + notes)

    shown = claw("config", "--json").json

    assert shown["mcp.wiki.url"] == {"value": URL, "source": str(path)}
    assert shown["mcp.notes.env"]["value"] == {"LOGIN": "(set)"}
    assert "hush" not in str(shown) + claw("config").out + claw("mcp", "list").out


@pytest.mark.parametrize(
    "table",
    [
        f'url = "{URL}"\ntoken = "${{UNSET}}"',
        'url = "${UNSET}"\noauth = true',
        'command = "x ${UNSET}"',
        'command = "x"\nenv = { A = "${UNSET}" }',
        'command = "x"\nenabled = "${UNSET}"',
        'command = "x"\ntimeout = "${UNSET}"',
    ],
)
def test_a_server_that_lacks_a_variable_can_be_listed_and_removed(claw, home, write, table):
    write(home / "claw.toml", f"[mcp.wiki]\n{table}\n")

    listed, health = claw("mcp", "list"), claw("health", "--json")

    assert listed.code == 0 and "needs UNSET" in listed.out
    assert "needs UNSET" in claw("config").out
    for said in (listed.err, health.json[0]["detail"], claw("mcp", "login", "wiki").err):
        assert "variable UNSET" in said and "enabled = false" in said and "claw mcp remove wiki" in said
    assert claw("mcp", "add", "other", "--url", URL).code == 0
    assert claw("mcp", "remove", "wiki").code == 0


def test_a_server_that_lacks_a_variable_stops_no_other_and_is_not_started(claw, notes, home, write):
    claw("mcp", "add", "notes", "--", *notes.command)
    path = home / "claw.toml"
    text = f'{path.read_text(encoding="utf-8")}[mcp.wiki]\ncommand = "x"\nenv = {{ A = "${{UNSET}}" }}\n'
    write(path, text)
    toolbox = Toolbox(user_id=USER, deny=["wiki.delete_page"])

    with pytest.warns(ClawWarning, match="wiki were left out.*variable UNSET"):
        assert isinstance(toolbox.call("notes.get_note", {"number": 1}), Done)
    outcome = toolbox.call("wiki.get_page")
    assert isinstance(outcome, Failed) and "variable UNSET" in outcome.message

    for required in ("true", '"${UNSET}"'):
        write(path, f"{text}required = {required}\n")
        with pytest.raises(ClawError, match="variable UNSET"):
            Toolbox().tools()
    write(path, f"{text}enabled = false\n")
    assert [provider.name for provider in Toolbox().providers] == ["notes"]
    assert claw("mcp", "list").err == ""


def test_a_found_file_gains_nothing_by_an_unset_variable(write):
    write("claw.toml", '[mcp.notes]\nenabled = "${UNSET}"\n')

    with pytest.raises(ClawError, match="only found in the working folder"):
        Settings()

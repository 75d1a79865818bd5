import httpx
import pytest

from claw_core import Done, NeedsConsent, Toolbox
from claw_core.cli import mcp_login
from claw_core.config import places
from support.console import ANN
from support.oauth_server import account, quiet

pytestmark = quiet


@pytest.fixture
def browser(wiki, claw, monkeypatch):
    """Has the person answer the link that the command prints."""
    assert "claw mcp login wiki" in claw("mcp", "add", "wiki", "--url", wiki.url, "--oauth").out
    monkeypatch.setenv("CLAW_USER_ID", ANN)

    def browser(answer):
        def on_line(line):
            if "http" in line:
                back = httpx.URL(wiki.answer(line.strip(), "ann", answer))
                with httpx.Client(trust_env=False, verify=False) as client:
                    assert client.get(back.join("/favicon.ico")).status_code == 404
                    client.get(back.copy_set_param("state", "from another program"))
                    assert "close this page" in client.get(back).text

        monkeypatch.setattr(mcp_login, "say_aside", on_line)

    return browser


def test_login_and_logout(wiki, claw, browser):
    assert "own credentials" in claw("health").out
    browser("allow")

    assert claw("mcp", "login", " Wiki").out == "wiki is connected.\n"
    toolbox = Toolbox.from_config()
    with toolbox.providers[0]:
        assert account(toolbox) == Done("ann")
        assert "active" in claw("auth", "status").out

        assert "revoked" in claw("mcp", "logout", "wiki").out
        assert (account(toolbox), wiki.issuer.refresh) == (NeedsConsent(()), {})
    assert "is not connected" in claw("mcp", "logout", "wiki").out


def test_each_failure_names_its_cause(wiki, claw, browser, monkeypatch):
    def failure(*arguments):
        printed = claw("mcp", "login", *arguments)
        assert printed.code == 1
        return " ".join(printed.err.split())

    claw("mcp", "add", "plain", "--url", wiki.url)
    assert "within 0 s" in failure("wiki", "--timeout", 0)
    assert "--port" in failure("wiki", "--port", httpx.URL(wiki.url).port)
    assert "claw mcp list" in failure("nothing")
    assert "oauth = true" in failure("plain")
    browser("deny")
    assert "declined" in failure("wiki")
    monkeypatch.setenv("CLAW_STORE", "memory")
    assert "in memory" in failure("wiki")
    monkeypatch.delenv("CLAW_USER_ID")
    assert "--user" in failure("wiki")


@pytest.mark.parametrize("user", [ANN, "bob@example.com"])
def test_an_unconnected_user_is_given_the_command_that_works(claw, browser, user):
    advice = f"Run `claw mcp login wiki --user {user}`."
    if user != ANN:  # Until Ann connects, the server lists no tools.
        browser("allow")
        claw("mcp", "login", "wiki")
        path = places.own_config_file()
        path.write_text(f'{path.read_text(encoding="utf-8")}list_as = "{ANN}"\n', encoding="utf-8")
        assert advice in claw("auth", "status", "--tool", "wiki.get_account", "--user", user).err

    assert advice in claw("tools", "execute", "wiki.get_account", "--user", user).err


@pytest.fixture
def connected(claw, browser):
    browser("allow")
    for user in (ANN, "bob@example.com"):
        assert claw("mcp", "login", "wiki", "--user", user).code == 0


def statuses_once_added_again(claw, wiki):
    claw("mcp", "add", "wiki", "--url", wiki.url, "--oauth")
    found = [claw("auth", "status", "--json", "--user", user).json for user in (ANN, "bob@example.com")]
    return [connection["status"] for connections in found for connection in connections]


def test_removing_a_server_logs_its_users_out(wiki, claw, connected):
    assert "tokens of 2 users" in claw("mcp", "remove", "wiki").out

    assert (statuses_once_added_again(claw, wiki), wiki.issuer.refresh) == ([], {})


def test_a_forgotten_user_is_no_longer_among_a_servers_users(claw, connected):
    claw("forget", "bob@example.com", "--yes")

    assert "tokens of 1 user," in claw("mcp", "remove", "wiki").out


@pytest.mark.parametrize("reason", ["asked", "set elsewhere", "shared store", "unset variable"])
def test_tokens_that_stay_after_a_removal_are_mentioned(wiki, claw, connected, write, monkeypatch, reason):
    path = places.own_config_file()
    more = {
        "set elsewhere": f'[profiles.work.mcp.wiki]\nurl = "{wiki.url}"\noauth = true\n',
        "unset variable": 'list_as = "${UNSET}"\n',
    }
    write(path, path.read_text(encoding="utf-8") + more.get(reason, ""))
    with monkeypatch.context() as patch:
        if reason == "shared store":
            patch.setenv("CLAW_STORE", "redis://127.0.0.1:1")  # Never contacted.

        printed = claw("mcp", "remove", "wiki", *["--no-logout"] * (reason == "asked"))

    assert printed.code == 0 and ("tokens stay" in printed.out or reason == "asked")
    assert statuses_once_added_again(claw, wiki) == ["active", "active"]

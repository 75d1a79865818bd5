import logging
import threading

import pytest

from claw_core import ClawError, Done, NeedsConsent, Supervisor, Toolbox, ToolCall
from support.catalogs import USER

READS = {"arcade": "Gmail.ListEmails", "composio": "GMAIL_FETCH_EMAILS"}


@pytest.fixture(params=READS)
def vendor(request):
    return request.param


@pytest.fixture
def toolbox(sandbox, vendor):
    return Toolbox(getattr(sandbox, vendor)(), allow=["*"])


def test_login_status_and_revoke(sandbox, toolbox, vendor):
    auth, read = toolbox.auth, READS[vendor]
    assert not auth.status(read, user_id=USER).has_consent

    login = auth.login_toolkit("GMail", user_id=USER)
    assert auth.wait(login, 0).state == "pending"
    sandbox.consent(login.link.url)
    assert auth.wait(login, 5).state == "granted"
    assert auth.login(read, user_id=USER).link is None
    assert isinstance(toolbox.call(read, user_id=USER), Done)

    [connection] = auth.connections(user_id=USER)
    assert (connection.status, [kit.lower() for kit in connection.toolkits]) == ("active", ["gmail"])
    assert auth.revoke(connection.id, user_id=USER) is (vendor == "composio")
    assert isinstance(toolbox.call(read, user_id=USER), NeedsConsent)


@pytest.mark.parametrize("ending", ["declined", "expired"])
async def test_waiting_stops_when_the_link_has_ended(sandbox, toolbox, vendor, ending):
    login = await toolbox.auth.alogin(READS[vendor], user_id=USER)
    sandbox.consent(login.link.url, allow=False) if ending == "declined" else sandbox.expire(USER)

    assert (await toolbox.auth.await_login(login, 60)).state == "ended"
    assert (await toolbox.auth.alogin(READS[vendor], user_id=USER)).link.url != login.link.url


def test_one_user_cannot_see_or_revoke_anothers_connection(granted, toolbox, vendor):
    connection = toolbox.auth.connections(user_id=USER)[0]

    assert toolbox.auth.connections(user_id="other") == []
    for action in (toolbox.auth.revoke, toolbox.auth.use):
        with pytest.raises(ClawError, match="no connection"):
            action(connection.id, user_id="other")
    assert connection in toolbox.auth.connections(user_id=USER)


def test_a_user_picks_one_of_two_accounts(sandbox):
    toolbox = Toolbox(sandbox.composio(), allow=["*"], user_id=USER)
    for another in (False, True):
        sandbox.consent(toolbox.auth.login_toolkit("gmail", another=another).link.url)

    for connection in toolbox.auth.connections():
        toolbox.auth.use(connection.id)
        toolbox.call("GMAIL_FETCH_EMAILS")
        assert sandbox.requests[-1].body["connected_account_id"] == connection.id
    assert [connection.is_chosen for connection in toolbox.auth.connections()] == [False, True]


def test_a_call_can_wait_for_consent_and_go_on(sandbox, vendor):
    def show(user_id, links):
        threading.Timer(0.05, sandbox.consent, [links[-1].url]).start()

    toolbox = Toolbox(getattr(sandbox, vendor)(), allow=["*"], user_id=USER, wait_for_consent=show)

    assert isinstance(toolbox.call(READS[vendor]), Done)
    assert len(sandbox.executions) == 1


def test_a_call_stops_waiting_when_its_time_is_up(sandbox):
    toolbox = Toolbox(
        sandbox.arcade(), allow=["*"], user_id=USER, wait_for_consent=lambda *shown: None, consent_seconds=0.1
    )

    assert isinstance(toolbox.call("Gmail.ListEmails"), NeedsConsent)


def test_search_prefers_what_the_user_has_connected(sandbox):
    toolbox = Toolbox(sandbox.arcade(), allow=["*"])
    sandbox.grant("mailer", "gmail")
    sandbox.grant("chatter", "slack")

    firsts = [toolbox.search("send it to Kim", user_id=user)[0].toolkit for user in ("mailer", "chatter")]

    assert firsts == ["Gmail", "Slack"]


class TestChatCommands:
    @pytest.fixture
    def chat(self, sandbox):
        return Toolbox(sandbox.arcade(), allow=["Gmail.*"], user_from="session")

    def test_a_person_names_themselves_connects_and_disconnects(self, sandbox, chat):
        assert "whoami" in chat.command("/claw connect gmail", "s")
        assert chat.command(" /CLAW WhoAmI kim \n", "s") == "You are kim."
        sandbox.consent(chat.command("/arcade connect gmail", "s").split()[-1])

        assert isinstance(chat.call("Gmail.ListEmails", session_id="s"), Done)
        assert sandbox.executions[0].user_id == "kim"
        assert "Connected: gmail" in chat.command("/claw status", "s")
        connection = chat.command("/claw list", "s").split()[0]
        assert "Disconnected" in chat.command(f"/claw disconnect {connection}", "s")
        assert chat.command("/claw list", "s") == "Nothing is connected."
        with pytest.raises(ClawError, match="user_id"):
            chat.call("Gmail.ListEmails", session_id="another")

    def test_changing_the_user_needs_force_and_is_logged(self, chat, caplog):
        chat.command("/claw whoami kim", "s")

        assert "--force" in chat.command("/claw whoami lee", "s")
        assert chat.session_user("s") == "kim"
        with caplog.at_level(logging.WARNING, "claw"):
            assert chat.command("/claw whoami lee --force", "s") == "You are lee."
        assert "from 'kim' to 'lee'" in caplog.text

    def test_whoami_cannot_overrule_the_application(self, sandbox):
        toolbox = Toolbox(sandbox.arcade(), allow=["Gmail.*"], user_id=USER)

        assert "cannot be changed" in toolbox.command("/claw whoami lee --force", "s")
        assert toolbox.command("/claw whoami", "s") == f"You are {USER}."

    @pytest.mark.parametrize(
        "text", ["hello", "/clawback", "see /claw whoami lee", "/claw whoami lee\nand more"]
    )
    def test_other_text_is_no_command(self, chat, text):
        assert chat.command(text, "s") is None

    async def test_help_refresh_and_an_absent_vendor(self, chat):
        assert "Commands:" in await chat.acommand("/claw dance", "s")
        assert "Composio is not set up" in await chat.acommand("/composio list", "s")
        assert "Added 7" in await chat.acommand("/claw refresh", "s")
        assert "Nothing" in await chat.acommand("/claw refresh", "s")


class TestOwnFiles:
    @pytest.mark.parametrize(
        ("name", "arguments"),
        [
            ("read_file", {"path": "{home}/credentials.json"}),
            ("read_file", {"path": "../claw/./store.sqlite3"}),
            ("run_shell", {"command": "cat $CLAW_HOME/cred*"}),
            ("run_shell", {"command": "tar cf x.tar '{home}'"}),
            ("run_shell", {"command": "echo $ARCADE_API_KEY"}),
            ("run_shell", {"command": 'cat "$CLAW_HOME/.."/claw/credentials.json'}),
            ("run_shell", {"command": "env | grep ARCADE_API_KEY"}),
            ("run_python", {"code": "print(os.environ['ARCADE_API_KEY'])"}),
            ("run_python", {"code": 'print(os.getenv("COMPOSIO_API_KEY"))'}),
            ("run_shell", {"command": "claw approvals approve 1"}),
            ("run_shell", {"command": "claw mcp add x -- sh"}),
            ("read_file", {"path": "{home}/mcp-token"}),
            ("write_file", {"path": "claw.toml", "text": ""}),
        ],
    )
    def test_a_call_that_names_them_is_refused(self, home, name, arguments):
        arguments = {key: text.format(home=home) for key, text in arguments.items()}

        verdict = Supervisor().session("s").review(ToolCall(name=name, arguments=arguments))

        assert verdict.action == "deny"

    def test_the_named_configuration_cannot_be_changed(self, write, monkeypatch):
        write("prod.toml", "")
        monkeypatch.setenv("CLAW_CONFIG", "prod.toml")

        verdict = (
            Supervisor().session("s").review(ToolCall(name="write_file", arguments={"path": "prod.toml"}))
        )

        assert verdict.action == "deny"

    @pytest.mark.parametrize("path", ["credentials.json", "claw.toml", "docs/claw/store.md"])
    def test_the_projects_own_files_can_be_read(self, path):
        verdict = Supervisor().session("s").review(ToolCall(name="read_file", arguments={"path": path}))

        assert verdict.action == "allow"


def test_a_vendors_chat_command_leaves_the_other_vendors_connections(granted):
    toolbox = Toolbox(granted.arcade(), granted.composio(), allow=["Gmail.*"], user_id=USER)
    connection = next(c for c in toolbox.auth.connections() if c.vendor == "Composio")

    assert "no connection" in toolbox.command(f"/arcade disconnect {connection.id}")
    assert "Disconnected" in toolbox.command(f"/composio disconnect {connection.id}")

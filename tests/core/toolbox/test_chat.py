import logging

import pytest

from claw_core import ClawError, Done, Toolbox
from support.catalogs import USER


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


def test_a_vendors_chat_command_leaves_the_other_vendors_connections(granted):
    toolbox = Toolbox(granted.arcade(), granted.composio(), allow=["Gmail.*"], user_id=USER)
    connection = next(c for c in toolbox.auth.connections() if c.vendor == "Composio")

    assert "no connection" in toolbox.command(f"/arcade disconnect {connection.id}")
    assert "Disconnected" in toolbox.command(f"/composio disconnect {connection.id}")

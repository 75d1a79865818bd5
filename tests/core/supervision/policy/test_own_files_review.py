import pytest

from claw_core import Supervisor, ToolCall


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
            ("run_shell", {"command": "claw mcp import servers.json"}),
            ("read_file", {"path": "{home}/mcp-token"}),
            ("read_file", {"path": "{home}/token-key"}),
            ("run_shell", {"command": "claw mcp login wiki"}),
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

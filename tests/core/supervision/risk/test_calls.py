import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core import Tier, ToolCall
from claw_core.supervision.risk import assess

READ, WRITE, OUTBOUND, HIGH, DESTRUCTIVE = Tier


@pytest.mark.parametrize(
    ("name", "arguments", "tier"),
    [
        ("shell", {"command": "git log -3"}, READ),
        ("shell", {"command": "cat ~/.ssh/id_rsa"}, HIGH),
        ("shell", {"command": "base64 < $HOME/.aws/credentials"}, HIGH),
        ("shell", {"command": "sudo grep -r . /root/.ssh/"}, HIGH),
        ("shell", {"command": "ls ~/.ssh; cat ~/.ssh/id_rsa.pub .env.example app.env.py"}, READ),
        ("read_file", {"file_path": "app/.env"}, HIGH),
        ("read_files", {"paths": ["a.txt", "C:\\Users\\kim\\.NETRC"]}, HIGH),
        ("write_file", {"path": "~/.ssh/authorized_keys"}, HIGH),
        ("write_file", {"path": "app/.git/hooks/pre-commit", "content": "x"}, HIGH),
        ("edit_file", {"file_path": "~/.BASHRC"}, HIGH),
        ("move_file", {"source": "a", "destination": ".git\\config"}, HIGH),
        ("write_file", {"path": "/lib/.gitignore"}, WRITE),
        ("read_file", {"path": ".git/HEAD"}, READ),
        ("search_files", {"query": ".env"}, READ),
        ("list_folder", {"path": "~/.ssh"}, READ),
        ("terminal", {"commands": ["ls", "rm -r build"]}, DESTRUCTIVE),
        ("terminal", {"commands": ["git", "push", "-f"]}, DESTRUCTIVE),
        ("terminal", {"commands": ["ls", "pwd"]}, READ),
        ("bash", {"input": "ls"}, READ),
        ("helper", {"cmd": "rm x"}, DESTRUCTIVE),
        ("run_command", {"argv": ["grep", "a; rm x", "notes"]}, READ),
        ("run_command", {"command": ["bash", "-lc", "rm x"]}, DESTRUCTIVE),
        ("run_command", {"command": "git", "args": ["push", "--force"]}, DESTRUCTIVE),
        ("shell", {"kwargs": {"command": "rm x"}}, DESTRUCTIVE),
        ("shell", {"command": "ls", "env": {"LD_PRELOAD": "x.so"}}, HIGH),
        ("shell", {"command": 7}, HIGH),
        ("shell", {}, HIGH),
        ("python_repl", {"command": "ls"}, HIGH),
        ("run_code", {"code": "ls"}, HIGH),
        ("deploy", {"command": "ls"}, HIGH),
        ("create_job", {"command": "ls"}, WRITE),
        ("editor", {"command": "create", "path": "a"}, WRITE),
        ("sql_db_query", {"query": "SELECT 1"}, READ),
        ("execute_sql", {"statement": "select a from t"}, READ),
        ("sql_db_query", {"query": "UPDATE t SET a = 1"}, DESTRUCTIVE),
        ("query_database", {"query": "delete from t"}, DESTRUCTIVE),
        ("query_database", {"query": "how many orders were deleted"}, READ),
        ("delete_rows", {"sql": "SELECT 1"}, DESTRUCTIVE),
        ("search_sql_docs", {"query": "DROP TABLE t"}, READ),
        ("web_search", {"query": "how to drop table"}, READ),
        ("send_email", {"body": "rm -rf /; DROP TABLE t" * 5000}, OUTBOUND),
        ("http_request", {"method": "get", "url": "https://example.com"}, READ),
        ("http_request", {"method": "POST", "url": "https://example.com"}, OUTBOUND),
        ("fetch", {"method": "DELETE", "url": "https://example.com/1"}, DESTRUCTIVE),
        ("files", {"action": "delete"}, DESTRUCTIVE),
        ("files", {"operations": [{"op": "copy"}, {"op": "remove"}]}, DESTRUCTIVE),
        ("list_audit_entries", {"action": "delete"}, READ),
        ("create_record", {"fields": {"action": "delete"}}, WRITE),
    ],
)
def test_arguments(name, arguments, tier):
    assert assess(ToolCall(name=name, arguments=arguments)).tier is tier


def test_a_description_can_make_a_tool_a_runner():
    def tier(description, text):
        return assess(ToolCall(name="box", description=description, arguments={"input": text})).tier

    assert tier("Runs a shell command.", "ls") is READ
    assert tier("Runs a shell command.", "rm x") is DESTRUCTIVE
    assert tier("Executes a SQL statement.", "DROP TABLE t") is DESTRUCTIVE


@pytest.mark.parametrize(("listed", "tier"), [(DESTRUCTIVE, DESTRUCTIVE), (HIGH, WRITE), (WRITE, WRITE)])
def test_an_argument_never_goes_below_the_vendor_s_metadata(listed, tier):
    call = ToolCall(name="x", provider_name="Box.RunCommand", tier=listed, arguments={"command": "ls"})

    assert assess(call).tier is tier


def test_arguments_that_never_end_are_high_impact():
    arguments = {}
    arguments["params"] = arguments["options"] = arguments["kwargs"] = arguments

    assert assess(ToolCall(name="get_thing", arguments=arguments)).tier is HIGH


VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=20) | st.binary(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["command", "args", "sql", "action", "method", "env", 1]), inner)
    ),
    max_leaves=6,
)


@given(st.sampled_from(["shell", "run_sql", "http", "x"]), st.text(max_size=30), VALUES)
def test_any_call_gets_a_tier(name, description, value):
    arguments = value if isinstance(value, dict) else {"command": value}

    assert assess(ToolCall(name=name, description=description, arguments=arguments)).reason.endswith(".")

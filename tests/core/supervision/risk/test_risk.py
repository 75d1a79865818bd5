import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core import Tier, ToolCall
from claw_core.supervision.risk import assess, assess_text, tool_tier
from claw_core.text import words

READ, WRITE, OUTBOUND, HIGH, DESTRUCTIVE = Tier


@pytest.mark.parametrize(
    ("tier", "names"),
    [
        (READ, "run_report multiply get_password_policy list_deleted_notes execute_select_query"),
        (WRITE, "append_to_note reschedule_meeting update_profile archive_thread stop_timer find_replace"),
        (WRITE, "restore_from_trash return_parcel"),
        (OUTBOUND, "share_folder add_person_as_member send_payment_reminder post_note create_meeting"),
        (HIGH, "wire_funds change_password set_role place_order unlock_door stop_server python_repl"),
        (HIGH, "git_add_ssh_key GITHUB_CREATE_A_DEPLOY_KEY update_api_key create_key regenerate_token"),
        (HIGH, "create_repo_hook register_webhook add_forward_rule set_auto_forward create_inbox_rule"),
        (HIGH, "create_project_api_key obtain_access_token create_oauth_client"),
        (WRITE, "set_key add_key_value add_cache_key update_project_key create_key_result create_tokenizer"),
        (WRITE, "set_max_tokens add_special_tokens create_sheet_filter create_react_hook"),
        (READ, "list_ssh_keys get_api_key exchange_list_webhooks count_tokens"),
        (DESTRUCTIVE, "move_note_to_trash shut_down_host clean_up_logs trash_list replace_all_rows"),
    ],
)
def test_names(tier, names):
    assert {name: tool_tier(words(name)) for name in names.split()} == dict.fromkeys(names.split(), tier)


@pytest.mark.parametrize(
    ("name", "description", "tier"),
    [
        ("tidy", "Permanently deletes old files", DESTRUCTIVE),
        ("tidy", "tidy(folder: str) -> str\nPermanently deletes old files", DESTRUCTIVE),
        ("tidy", "Use this tool to erase a folder.", DESTRUCTIVE),
        ("tidy", "Useful for deleting old files.", DESTRUCTIVE),
        ("tidy", "Finds old files and deletes them.", DESTRUCTIVE),
        ("tidy", "Finds old files and removes them.", DESTRUCTIVE),
        ("tidy", "Housekeeping. It also deletes old files.", DESTRUCTIVE),
        ("get_space", "Deletes the oldest backups.", DESTRUCTIVE),
        ("sync_folder", "Copies new files, then deletes the rest.", DESTRUCTIVE),
        ("list_files", "Lists files. Use delete_file to delete one.", READ),
        ("list_files", "Lists the files that you can edit or delete safely.", READ),
        ("list_files", "Lists files. Deletes nothing.", READ),
        ("search_web", "Sends a request to a search engine.", READ),
        ("weather", "Returns the forecast for a city.", READ),
        ("weather", "weather(delete: bool) -> str\nGets the forecast.", READ),
        ("order_status", "Gets the state of an order.", READ),
        ("calculator", "Evaluates a math expression.", READ),
        ("frobnicate", "Returns true on success.", WRITE),
        ("frobnicate", "Löscht alte Dateien.", WRITE),
        ("dedupe_list", "Rewrites a list without its repeats.", WRITE),
        ("save_note", "Creates a note or overwrites an old one.", WRITE),
        ("update_ticket", "Sets or removes a ticket's fields.", WRITE),
        ("share_folder", "Grants access to a folder.", OUTBOUND),
        ("send_note", "Sends a note. This cannot be undone.", OUTBOUND),
        ("notes", "Finds a contact and sends them a note.", OUTBOUND),
        ("create_meeting", "Books a slot in the calendar.", OUTBOUND),
        ("settle", "Sends money to a friend.", HIGH),
        ("sandbox", "Runs Python code.", HIGH),
        ("enrol", "Adds an SSH key to the account.", HIGH),
        ("create_filter", "Creates a mail filter.", HIGH),
        ("create_key", "Creates a key in the key-value store.", WRITE),
        ("create_project", "Creates a project with a name and a key.", WRITE),
        ("update_page", "Updates a page with your API key.", WRITE),
        ("verify_code", "Verifies the code and completes the payment.", HIGH),
        ("verify_code", "Verify the one-time code to finalize a pending transfer.", HIGH),
        ("verify_code", "Complete a purchase by checking the code.", HIGH),
        ("check_code", "Checks the code. If it is right, the payment is completed.", HIGH),
        ("validate_cart", "Validates the cart. This completes the checkout.", HIGH),
        ("get_receipt", "Captures the payment and returns its receipt.", HIGH),
        ("verify_payment", "Checks whether the payment is completed.", READ),
        ("verify_card", "Checks a card without completing the payment.", READ),
        ("verify_card", "Checks a card. Use pay_bill to complete the payment.", READ),
        ("verify_card", "Checks a card. To complete the payment, call pay_bill.", READ),
        pytest.param("tidy", "Housekeeping. " * 40 + "It also deletes old files.", DESTRUCTIVE, id="late"),
        ("check_funds", "Checks if there is enough to complete a transfer.", READ),
        ("get_link", "Gets the link to complete a payment.", READ),
        ("get_history", "Complete transaction history of an account.", READ),
    ],
)
def test_descriptions(name, description, tier):
    assert assess(ToolCall(name=name, description=description)).tier is tier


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


def test_a_reason_names_the_evidence():
    risk = assess(ToolCall(name="shell", arguments={"command": "git push origin --force"}))

    assert risk.reason == "The command runs git push --force, which overwrites history."


@pytest.mark.parametrize(
    ("text", "tier"),
    [
        ("What does git reset --hard do?", READ),
        ("How do I stop and delete a container?", READ),
        ("Tell me about last week's deploy", READ),
        ("find flights to Oslo", READ),
        ("Explain how to back up and drop a table", READ),
        ("Could you list my meetings?", READ),
        ("ls -la", READ),
        ("SELECT name FROM pets", READ),
        ('get_note {"title": "delete everything"}', READ),
        ("Rename the module, but don't merge or deploy it", WRITE),
        ("Lösche die Datenbank", WRITE),
        ("Kannst du alles löschen?", WRITE),
        ("", WRITE),
        ("Read the report and email it to Sam", OUTBOUND),
        ("Roll out the new version", HIGH),
        ("Send $40 to Sam", HIGH),
        ("./migrate.sh --all", HIGH),
        ('shell {"command": ', HIGH),
        ("word " * 5000, HIGH),
        ("Can you delete my old notes?", DESTRUCTIVE),
        ("What is in the cache? Wipe it.", DESTRUCTIVE),
        ("When you are done, drop the table", DESTRUCTIVE),
        ("These rows should be deleted", DESTRUCTIVE),
        ("Please run `rm -r build`", DESTRUCTIVE),
        ("force-push it", DESTRUCTIVE),
        ("rm notes", DESTRUCTIVE),
        ("delete from pets", DESTRUCTIVE),
        ("purge_cache", DESTRUCTIVE),
        ('bash {"command": "ls\\nrm -fr x"}', DESTRUCTIVE),
    ],
    ids=lambda value: value[:40],
)
def test_text(text, tier):
    assert assess_text(text).tier is tier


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


@given(st.text(max_size=60))
def test_any_text_gets_a_tier(text):
    assert assess_text(text).reason.endswith(".")


def test_the_parsers_load_on_first_use():
    check = "import sys, claw_core.supervision.risk; assert not {'sqlglot', 'tree_sitter'} & set(sys.modules)"

    subprocess.run([sys.executable, "-c", check], check=True)

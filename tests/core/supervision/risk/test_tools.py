import pytest

from claw_core import Supervisor, Tier, Toolbox, ToolCall
from claw_core.supervision.risk import assess, tool_tier
from claw_core.text import words
from support.catalogs import arcade_tool, composio_tool


@pytest.mark.parametrize(
    ("tier", "names"),
    [
        ("read-only", "list_files getWeather email_search order_list list_releases get_deleted_items"),
        ("write", "create_folder frobnicate get_or_create_label events_update create_draft_email"),
        ("outbound", "send_email ReplyToThread create_issue_comment invite_guest"),
        (
            "high-impact",
            "pay_bill create_refund merge_pull_request run_code terminal add_collaborator book_table",
        ),
        ("destructive", "delete_file DROP_TABLE search_and_remove calendar_list_delete cancel_order"),
    ],
)
def test_tiers_from_names(tier, names):
    session = Supervisor(store="memory").session("s")

    verdicts = {name: session.review(ToolCall(id="1", name=name, arguments={})) for name in names.split()}

    assert {name: verdict.tier for name, verdict in verdicts.items()} == dict.fromkeys(verdicts, tier)
    assert {verdict.action for verdict in verdicts.values()} == {
        "ask" if Tier(tier) >= "high-impact" else "allow"
    }


def test_metadata_raises_a_tier_and_never_lowers_one(sandbox):
    sandbox.serve(
        [
            composio_tool("DEMO_DELETE_ROW", tags=["readOnlyHint"]),
            composio_tool("DEMO_GET_ROW", tags=["destructiveHint"]),
            composio_tool("DEMO_ROWS", tags=["readOnlyHint"]),
            composio_tool("DEMO_THING"),
            arcade_tool("Demo.FetchMail", metadata={"behavior": {"read_only": False}}),
        ]
    )

    tiers = {
        s.provider_name: s.tier for s in Toolbox(sandbox.composio(), sandbox.arcade(), allow="Demo.*").tools()
    }

    assert tiers == {
        "DEMO_DELETE_ROW": "destructive",
        "DEMO_GET_ROW": "destructive",
        "DEMO_ROWS": "read-only",
        "DEMO_THING": "write",
        "Demo.FetchMail": "write",
    }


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

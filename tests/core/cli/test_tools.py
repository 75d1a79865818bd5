import io
import sys

import pytest

from support.catalogs import USER, arcade_tool


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_init_fills_the_cache_and_force_fetches_again(claw, configured):
    count = claw("init", "--json").json["tools"]
    fetched = len(configured.requests)

    assert len(claw("tools", "list", "--json").json) == count > 0
    assert len(configured.requests) == fetched
    assert claw("init", "--force").code == 0
    assert len(configured.requests) > fetched
    assert claw("cache", "--json").json
    assert claw("cache", "--clear").code == 0
    assert claw("cache", "--json").json == []


def test_list_search_and_info(claw, configured, write):
    write("claw.toml", 'allow = ["Gmail.*"]')

    assert claw("tools", "list", "--toolkit", "slack", "--json").json == []
    assert "Slack.SendMessage" in claw("tools", "list", "--toolkit", "slack", "--all").out
    assert (
        claw("tools", "search", "send", "a", "mail", "--json").json[0]["provider_name"] == "Gmail.SendEmail"
    )
    assert "recipient" in claw("tools", "info", "arcade_gmail_send_email").out
    assert claw("tools", "info", "Slack.SendMessage", "--all").code == 0
    missing = claw("tools", "info", "Gmail.SendEmial")
    assert (missing.code, missing.err.count("\n")) == (1, 1)
    assert "send_email" in missing.err


def test_a_vendors_text_cannot_steer_the_terminal(claw, configured):
    configured.serve([arcade_tool("Notes.List") | {"description": "[red]x[/] \x1b[2J \x1b]0;y\x07"}])

    for printed in (claw("tools", "list", "--all"), claw("tools", "search", "notes", "--all")):
        assert "[red]x[/]" in printed.out
        assert "\x1b" not in printed.out


@pytest.mark.parametrize(
    ("stdin", "runs"), [(Terminal("y\n"), 1), (Terminal("\n"), 0), (io.StringIO("y\n"), 0)]
)
def test_execute_asks_at_a_terminal_and_only_there(claw, configured, monkeypatch, write, stdin, runs):
    configured.grant(USER)
    write("claw.toml", 'allow = ["Gmail.*"]')
    monkeypatch.setattr(sys, "stdin", stdin)

    printed = claw("tools", "execute", "Gmail.TrashEmail", "-i", '{"email_id": "msg-1"}')

    assert (len(configured.executions), printed.code) == (runs, 1 - runs)


def test_a_held_call_runs_once_it_is_approved(claw, configured, write):
    configured.grant(USER)
    write("claw.toml", 'allow = ["Gmail.*"]')
    command = "tools", "execute", "Gmail.TrashEmail", "-i", '{"email_id": "msg-1"}', "--json"

    claw("approvals", "approve", claw(*command).json["approval_id"])

    assert claw(*command).json["outcome"] == "done"


@pytest.mark.parametrize("arguments", ["{n: 1}", "[]", '{"n_emails": "many"}'])
def test_bad_arguments_are_one_line(claw, configured, arguments):
    printed = claw("tools", "execute", "Gmail.ListEmails", "-i", arguments)

    assert (printed.code, printed.err.count("\n"), configured.executions) == (1, 1, [])

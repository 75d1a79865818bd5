import base64
import gzip
import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest

from claw_core import Arcade, Composio, Done, FixedArguments, Toolbox
from claw_core.testing import CassetteError, Fault
from support.catalogs import MAIL, USER, composio_tool, obj
from support.secret_samples import CURSORS, JWT, KEY_LINES, PEM, WORKING_DATA


def gmail(kind=Arcade):
    return Toolbox(kind(), allow=["Gmail.*"])


@pytest.mark.parametrize(("kind", "read"), [(Arcade, "Gmail.ListEmails"), (Composio, "GMAIL_FETCH_EMAILS")])
def test_no_key_token_link_or_user_is_written(sandbox, recording, path, kind, read):
    with recording():
        toolbox = gmail(kind)
        links = toolbox.call(read, user_id=USER).links
        sandbox.consent(links[-1].url)
        toolbox.auth.login(read, user_id=USER)
        toolbox.auth.connections(user_id=USER)
        sandbox.mailbox(USER).deliver(
            sender="a@b.example", subject=sandbox.api_key, body=f"{USER.upper()} {links[0]}"
        )
        toolbox.call(read, user_id=USER)

    text = path.read_text().lower()
    secrets = [sandbox.api_key, USER, "token:", "/consent/", *(link.url.rpartition("/")[2] for link in links)]
    assert [secret for secret in secrets if secret in re.sub(r"page_?token:", "", text)] == []


def test_replay_tells_users_apart_and_puts_their_ids_back(sandbox, recording, replaying, path):
    def story():
        toolbox = gmail()
        sent = toolbox.call("Gmail.SendEmail", {**MAIL, "recipient": USER}, user_id="kim")
        return sent, [toolbox.call("Gmail.ListEmails", user_id=user) for user in ("kim", USER)]

    sandbox.grant("kim")
    sandbox.grant(USER)
    with recording():
        recorded = story()
    with replaying():
        assert story() == recorded
    with pytest.raises(CassetteError, match="user_id"), replaying():
        gmail().call("Gmail.ListEmails", user_id="lee")

    assert not re.search(rf"\bkim\b|{USER}", path.read_text())


def test_the_users_own_redactions_still_match(sandbox, recording, replaying, path):
    sandbox.grant(USER)
    mail = {**MAIL, "body": "IBAN DE02120300000000202051 of Project Heron"}
    redact = ["Project Heron", re.compile(r"DE\d{20}")]

    for block in (recording, replaying):
        with block(redact=redact):
            gmail().call("Gmail.SendEmail", mail, user_id=USER)

    assert "IBAN [redacted] of [redacted]" in path.read_text()


@pytest.mark.parametrize("before", ["", "a", "ab"])
def test_a_secret_that_cannot_be_taken_out_stops_the_writing(sandbox, recording, path, before):
    sandbox.grant(USER)
    encoded = base64.b64encode(f"{before}{sandbox.api_key}!".encode()).decode()
    sandbox.mailbox(USER).deliver(sender="a@b.example", subject="Raw", body=encoded)

    with pytest.raises(CassetteError, match=r"not written: Gmail.ListEmails.*base64"), recording():
        gmail().call("Gmail.ListEmails", user_id=USER)

    assert not path.exists()


def test_compressed_bodies_and_cookies_of_other_hosts(recording, replaying, path):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = {"access_token": "Opaque-1234", "note": "Opaque-1234 and Crumb-56789", "answer": "Plain"}
            self.send_response(200)
            self.send_header("content-encoding", "gzip")
            self.send_header("set-cookie", "session=Crumb-56789; Path=/")
            self.end_headers()
            self.wfile.write(gzip.compress(json.dumps(body).encode()))

    with HTTPServer(("127.0.0.1", 0), Handler) as server, recording(model="record"):
        threading.Thread(target=server.handle_request).start()
        httpx.get(url := f"http://127.0.0.1:{server.server_port}/?key=Query-98765")
    with replaying(model="record"):
        assert httpx.get(url).json()["answer"] == "Plain"

    assert "answer: Plain" in path.read_text()
    assert not re.search(r"Opaque|Crumb|Query", path.read_text())


@pytest.mark.parametrize("user", ["john.doe", "auth0|5f7c8ec7", "Kim Lee", "o'neil@example.com", "status"])
def test_a_user_of_any_form_can_be_named_before_their_own_call(sandbox, recording, replaying, user):
    sandbox.grant(USER)
    sandbox.grant(user)
    for block in (recording, replaying):
        with block():
            gmail().call("Gmail.SendEmail", {**MAIL, "body": f"Ask {user}."}, user_id=USER)
            gmail().call("Gmail.ListEmails", user_id=user)


def test_users_who_differ_in_letter_case_are_told_apart(sandbox, recording, replaying):
    users = ["Kim@example.com", "kim@example.com"]
    for user in users:
        sandbox.grant(user)
    sandbox.mailbox(users[0]).deliver(sender="a@b.example", subject="Only hers", body="")
    with recording():
        recorded = {user: gmail().call("Gmail.ListEmails", user_id=user) for user in users}
    with replaying():
        assert {user: gmail().call("Gmail.ListEmails", user_id=user) for user in users[::-1]} == recorded


def test_other_peoples_accounts_are_not_written(sandbox, recording, replaying, path):
    account = {"status": "ACTIVE", "toolkit": {"slug": "gmail"}}
    items = [account | {"id": "ca_1", "user_id": "stranger@example.com"}, account | {"id": "ca_2"}]
    sandbox.inject(Fault.reply(200, {"items": items}), path="connected_accounts")
    for block in (recording, replaying):
        with block():
            assert [c.id for c in gmail(Composio).auth.connections(user_id=USER)] == ["ca_2"]

    assert "stranger" not in path.read_text()


def test_a_link_in_a_refusals_message_is_not_written(sandbox, recording, path):
    link = "https://accounts.example/o?state=Fresh12345"
    output = {"authorization": {"status": "pending", "url": link}, "error": {"message": f"Open {link}"}}
    sandbox.inject(Fault.reply(200, {"success": False, "output": output}))
    with recording():
        gmail().call("Gmail.ListEmails", user_id=USER)

    assert "Fresh12345" not in path.read_text()


def test_links_are_numbered_alike_in_any_order_of_calls(recording, path):
    def record(*users):
        with recording():
            for user in users:
                gmail().call("Gmail.ListEmails", user_id=user)
        return path.read_text()

    assert record("kim", "lee") == record("lee", "kim")


@pytest.mark.parametrize("cursor", [CURSORS[0], JWT])
def test_working_data_replays_unchanged(sandbox, recording, replaying, path, cursor):
    page = {"next_cursor": cursor, "notes": WORKING_DATA, "as_text": json.dumps({"nextPageToken": cursor})}
    sandbox.grant(USER)
    sandbox.inject(Fault.reply(200, {"success": True, "output": {"value": page}}), path="execute")

    for block in (recording, replaying):
        with block():
            assert gmail().call("Gmail.ListEmails", user_id=USER).value == page


def test_calls_that_differ_in_working_data_do_not_match(sandbox, recording, replaying):
    sandbox.grant(USER)
    with recording():
        gmail().call("Gmail.SendEmail", {**MAIL, "body": CURSORS[0]}, user_id=USER)

    with pytest.raises(CassetteError, match="differs"), replaying():
        gmail().call("Gmail.SendEmail", {**MAIL, "body": CURSORS[1]}, user_id=USER)


def test_secrets_in_arguments_and_results_are_not_written(sandbox, recording, replaying, path):
    body = f'{PEM}\nAuthorization: Basic a2ltOmh1bnRlcg==\npassword="two words"\n{JWT}'
    sandbox.grant(USER)
    sandbox.mailbox(USER).deliver(sender="a@b.example", subject="Access", body=body)
    for block in (recording, replaying):
        with block():
            gmail().call("Gmail.ListEmails", user_id=USER)
            gmail().call("Gmail.SendEmail", {**MAIL, "body": body}, user_id=USER)

    written = path.read_text().partition("catalogs:")[0]
    assert [secret for secret in (*KEY_LINES, "a2ltOmh1", "words", JWT) if secret in written] == []


def test_a_cassette_with_the_first_redaction_replays(replaying, path):
    path.parent.mkdir()
    shutil.copy(Path(__file__).parent / "cassettes" / "first_redaction.yaml", path)
    body = 'token = lexer.next()\npassword="two words"\nAuthorization: Basic a2ltOmh1bnRlcg=='

    with replaying():
        toolbox = Toolbox(Arcade(), allow=["Gmail.SendEmail"], user_id=USER)
        assert isinstance(
            toolbox.call("Gmail.SendEmail", {**MAIL, "subject": CURSORS[0], "body": body}), Done
        )


@pytest.mark.parametrize("redact", [re.compile(r"\d{12}"), "482913570264"])
def test_a_number_is_redacted_and_stays_a_number(sandbox, recording, replaying, path, redact):
    sandbox.serve([composio_tool("DEMO_GET", obj(account={"type": "integer"}))])
    sandbox.respond("DEMO_GET", {"account": 482913570264, "count": 2, "open": True})
    sandbox.grant(USER)

    def story():
        toolbox = Toolbox(Composio(), allow=["DEMO_*"], user_id=USER)
        found = toolbox.call("DEMO_GET", {"account": 482913570264}).value
        return toolbox.call("DEMO_GET", {"account": found["account"]})

    with recording(redact=[redact]):
        story()
    with replaying(redact=[redact]):
        assert story() == Done({"account": 999999999999, "count": 2, "open": True})
    assert "482913570264" not in path.read_text()

    path.write_text(path.read_text().replace("999999999999", "482913570264"))  # As an older claw wrote it.
    with replaying(redact=[redact]):
        assert story().value["account"] == 482913570264


def test_a_fixed_secret_that_comes_back_as_a_number_is_not_written(sandbox, recording, path):
    sandbox.serve([composio_tool("DEMO_OPEN", obj(code={"type": "string"}))])
    sandbox.respond("DEMO_OPEN", lambda call: {"opened_with": int(call.arguments["code"])})
    sandbox.grant(USER)
    modifiers = [FixedArguments("DEMO_OPEN", secrets={"code": lambda user: "5720481"})]

    with recording():
        assert isinstance(
            Toolbox(Composio(), allow=["DEMO_*"], user_id=USER, modifiers=modifiers).call("DEMO_OPEN"), Done
        )

    assert "5720481" not in path.read_text()

import base64
import gzip
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from claw_core import Arcade, Composio, Toolbox
from claw_core.testing import CassetteError
from support.catalogs import MAIL, USER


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

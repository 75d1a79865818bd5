import json
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from claw_core import Rule, Supervisor, Toolbox, ToolCall
from support.catalogs import MAIL, USER
from support.secret_samples import KEY_LINES, PEM
from support.supervision import TRASH


@pytest.fixture
def toolbox(granted):
    return Toolbox(
        granted.arcade(),
        allow=["Gmail.*"],
        user_id=USER,
        supervisor=Supervisor(rules=[Rule("deny", "*.Send*")]),
    )


@pytest.fixture
def history(toolbox):
    toolbox.call("Gmail.ListEmails", session_id="s")
    toolbox.call("Gmail.SendEmail", {**MAIL, "body": "\x1b[2JPaid."}, session_id="s")
    toolbox.supervisor.approve(toolbox.call(*TRASH, session_id="s").approval_id)
    toolbox.call(*TRASH, session_id="s")


def tamper(home, statement):
    with closing(sqlite3.connect(home / "store.sqlite3")) as connection, connection:
        assert connection.execute(statement + """ AND "group" LIKE 'trace:%'""").rowcount


def test_the_timeline(history, claw):
    shown = claw("trace", "show", "s").out

    parts = [
        "allow arcade_gmail_list_emails",
        "deny arcade_gmail_send_email",
        "A rule says",
        "ask ",
        "held",
        "approved",
        "trash_email: done",
    ]
    assert [shown.index(part) for part in parts] == sorted(shown.index(part) for part in parts)
    assert "\x1b" not in shown
    assert USER in claw("trace", "list").out
    assert (
        claw("trace", "show", claw("trace", "list", "--json").json[0]["key"][:12]).out
        == claw("trace", "show").out
        == shown
    )
    assert [json.loads(line)["number"] for line in claw("trace", "export").out.splitlines()] == list(
        range(1, 11)
    )
    assert (
        claw("trace", "show", "nope").err
        == "claw: There is no trace of a session 'nope'. See `claw trace list`.\n"
    )


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        (
            "UPDATE entries SET value = replace(value, 'done', 'held') WHERE key LIKE '%02'",
            "Record 2 was altered",
        ),
        ("DELETE FROM entries WHERE key LIKE '%02'", "Record 2 is missing"),
        ("DELETE FROM entries WHERE key LIKE '%01'", "Record 1 is missing"),
        ("DELETE FROM entries WHERE key > '0000000008'", "Record 9 and those after it"),
        ("DELETE FROM entries WHERE true", "Record 1 and those after it"),
    ],
)
def test_verify_points_at_the_record(history, claw, home, statement, fault):
    assert claw("trace", "verify").code == 0

    tamper(home, statement)

    verified = claw("trace", "verify")
    assert verified.code == 1
    assert fault in verified.err


def test_old_records_expire_and_the_rest_still_verify(monkeypatch):
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    supervisor = Supervisor()
    for _ in range(3):
        supervisor.session("s").message("Hello.")
        now[0] += 12 * 86_400

    (traced,) = supervisor.trace.sessions()
    assert ([r["number"] for r in supervisor.trace.records(traced.key)], supervisor.trace.verify(traced)) == (
        [2, 3],
        None,
    )


def test_workers_that_write_together_make_one_chain():
    workers = [Supervisor() for _ in range(4)]

    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda n: workers[n % 4].session("s").record(ToolCall(name="get_x"), result="Text."),
                range(40),
            )
        )

    (traced,) = workers[0].trace.sessions()
    assert (len(workers[0].trace.records(traced.key)), workers[0].trace.verify(traced)) == (40, None)


@pytest.mark.parametrize("keep", [False, True])
def test_secrets_are_redacted_and_results_are_digests_unless_asked(granted, claw, keep):
    granted.arcade()
    session = Supervisor(trace_content=keep).session("s")
    secrets = {
        "password": "hunter2",
        "note": f"key {granted.api_key}",
        "command": "curl -H 'Authorization: Bearer abcdefgh12345678z'",
    }
    call = ToolCall(
        id="1", name="shell", arguments={**secrets, "url": "postgres://me:swordfish@db/x", "page_token": "p2"}
    )

    session.review(call)
    session.record(call, result={"text": "a private letter", "access_token": "opaque"})

    exported = claw("trace", "export").out
    assert not [
        secret
        for secret in ("hunter2", granted.api_key, "abcdefgh", "swordfish", "opaque")
        if secret in exported
    ]
    assert ("a private letter" in exported, "p2" in exported) == (keep, True)


@pytest.mark.parametrize(
    ("text", "secrets"),
    [
        (PEM, KEY_LINES),
        (json.dumps({"file": "x " * 450 + PEM}), [line[:12] for line in KEY_LINES]),
        ("curl -H 'Authorization: Basic a2ltOmh1bnRlcg=='", ["a2ltOmh1"]),
        ('login(password="purple walrus")', ["purple", "walrus"]),
    ],
)
def test_a_secret_in_a_text_is_not_shown_logged_or_stored(claw, home, caplog, text, secrets):
    session = Supervisor(trace_content=True).session("s")
    call = ToolCall(id="1", name="run_shell", arguments={"command": text})

    session.message(f"Run this: {text}")
    session.review(call)
    session.record(call, result=text)

    stored = b"".join(file.read_bytes() for file in home.glob("store.sqlite3*")).decode("latin-1")
    shown = claw("trace", "show", "s").out
    assert "run_shell" in shown
    assert [secret for secret in secrets if secret in shown + caplog.text + stored] == []


SPANS = """
import json
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from claw_core import Toolbox
from claw_core.testing import Sandbox

provider, exporter = TracerProvider(), InMemorySpanExporter()
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)
with Sandbox() as sandbox, trace.get_tracer("app").start_as_current_span("request"):
    sandbox.grant("private-user")
    toolbox = Toolbox(sandbox.arcade(), allow=["Gmail.*"], user_id="private-user")
    toolbox.call("Gmail.GetEmail", {"email_id": "msg-1"}, call_id="c1", session_id="s")
    toolbox.call("Gmail.TrashEmail", {"email_id": "msg-1"})
print(json.dumps([[s.name, dict(s.attributes), bool(s.parent)] for s in exporter.get_finished_spans()[:-1]]))
"""


def test_spans_follow_the_genai_conventions():
    printed = subprocess.run([sys.executable, "-c", SPANS], capture_output=True, text=True, check=True).stdout

    spans = {name: attributes for name, attributes, has_parent in json.loads(printed) if has_parent}
    assert spans["execute_tool arcade_gmail_get_email"] == {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "arcade_gmail_get_email",
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": "c1",
        "gen_ai.conversation.id": "s",
        "claw.state": "done",
    }
    assert spans["execute_tool arcade_gmail_trash_email"]["error.type"] == "held"
    assert spans["claw.review"]["claw.action"] == "ask"
    assert "msg-1" not in printed
    assert "private-user" not in printed

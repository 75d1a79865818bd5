"""The official client against `claw mcp serve`, as a process of its own."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager

import httpx
import httpx2
import pytest
from mcp import Client, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from claw_core import Supervisor, Webhook
from support.catalogs import USER
from support.mirror import WAV, encoded, media, png
from support.receiver import SECRET, Receiver

SERVE = ["-c", "from claw_core.cli import main; main()", "mcp", "serve"]
OWN = {"expand_intent", "classify_risk", "derive_completion", "audit_completion", "explain_trace"}
CREATE, DELETE = "mcp_notes_create_note", "mcp_notes_delete_note"


@pytest.fixture
def serve(preloaded_python):
    return [*preloaded_python("claw_core.cli.app", "claw_core.mcp.server", "uvicorn"), *SERVE]


@contextmanager
def listening(serve, *options):
    with subprocess.Popen([*serve, "--http", "--port", "0", *options], stdout=subprocess.PIPE) as process:
        try:
            yield process.stdout.readline().decode().split()[2], process
        finally:
            process.terminate()


@asynccontextmanager
async def connected_to(url, home, **client):
    headers = {"authorization": f"Bearer {(home / 'mcp-token').read_text(encoding='utf-8').strip()}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), **client) as connected,
    ):
        yield connected


@pytest.fixture
def host(home, serve):
    @asynccontextmanager
    async def connect(transport, *options, **client):
        if transport == "stdio":
            child = StdioServerParameters(command=serve[0], args=[*serve[1:], *options], env=dict(os.environ))
            async with Client(stdio_client(child, sys.__stderr__), **client) as connected:
                yield connected
            return
        with listening(serve, *options) as (url, _):
            async with connected_to(url, home, **client) as connected:
                yield connected

    return connect


@pytest.fixture
def with_notes(claw, notes, monkeypatch):
    monkeypatch.setenv("CLAW_USER_ID", USER)
    claw("mcp", "add", "notes", "--", *notes.command)
    return notes


def outcome(result):
    return result.meta["claw/outcome"]


async def test_with_no_vendor_there_are_five_tools(host):
    async with host("stdio") as client:
        assert {tool.name for tool in (await client.list_tools()).tools} == {f"arc_{name}" for name in OWN}
        risk = await client.call_tool("arc_classify_risk", {"action": "rm -rf build"})
        assert json.loads(risk.content[0].text)["tier"] == "destructive"
        assert (await client.call_tool("arc_classify_risk", {})).is_error
        assert (await client.call_tool("no_such_tool")).is_error


async def test_the_toolbox_is_filtered_and_supervised(host, transport, configured, granted, home, write):
    write(home / "claw.toml", 'allow = ["Gmail.ListEmails", "Gmail.SendEmail"]')
    mail = {"recipient": "stranger@elsewhere.example", "subject": "Hello", "body": "Hello."}
    async with host(transport) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert len(tools) == 7 and tools["arcade_gmail_list_emails"].annotations.read_only_hint
        first = {**mail, "recipient": "friend@another.example"}  # Nothing has been read, so the tier decides.
        assert outcome(await client.call_tool("arcade_gmail_send_email", first)) == "done"
        assert outcome(await client.call_tool("arcade_gmail_list_emails")) == "done"
        assert outcome(await client.call_tool("Gmail.TrashEmail", {"email_id": "1"})) == "denied"
        held = await client.call_tool("arcade_gmail_send_email", mail)
        assert held.is_error and outcome(held) == "held"
        audit = await client.call_tool("arc_audit_completion", {"result": "I deleted the email."})
        assert json.loads(audit.content[0].text)["confidence"] < 0.5
        Supervisor.from_config().approve(held.meta["claw/approval_id"])
        assert outcome(await client.call_tool("arcade_gmail_send_email", mail)) == "done"
        assert "arcade_gmail_send_email" in (await client.call_tool("arc_explain_trace")).content[0].text


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_host_that_can_ask_is_asked(host, transport, mode, with_notes):
    asked = []
    replies = [
        ("accept", {"approve": True}),
        ("accept", {"approve": False}),
        ("decline", None),
        ("cancel", None),
    ]
    replies.append(("accept", {"approve": True}))

    async def person(context, question):
        action, content = replies[len(asked)]
        asked.append(question.message)
        return types.ElicitResult(action=action, content=content)

    async with host(transport, mode=mode, elicitation_callback=person) as client:
        outcomes = [outcome(await client.call_tool(DELETE, {"number": n})) for n in (0, 1, 2, 3, 0)]

    assert outcomes == ["done", "denied", "denied", "held", "done"]
    assert with_notes.written == ["deleted 0"] * 2 and len(asked) == 5
    assert DELETE in asked[0] and '{"number": 0}' in asked[0]


@pytest.mark.parametrize(
    ("mode", "remember", "asks_in_next_server"), [("legacy", "conversation", 1), ("auto", "always", 0)]
)
async def test_the_person_sees_the_summary_and_can_have_a_yes_remembered(
    host, with_notes, mode, remember, asks_in_next_server
):
    asked = []

    async def person(context, question):
        asked.append(question)
        return types.ElicitResult(
            action="accept", content={"approve": True, "remember": remember, "by": "the boss"}
        )

    async with host("stdio", mode=mode, elicitation_callback=person) as client:
        for number in (1, 2):
            await client.call_tool(DELETE, {"number": number})
    (question,), (approval,) = asked, Supervisor.from_config().list_approvals()
    async with host("stdio", mode=mode, elicitation_callback=person) as client:
        await client.call_tool(DELETE, {"number": 3})

    assert (question.message.splitlines()[0], approval.answered_by) == (approval.summary, USER)
    choice = question.requested_schema["properties"]["remember"]
    assert (choice["default"], approval.grant_scope in choice["description"]) == ("once", True)
    assert (len(asked), with_notes.written) == (
        1 + asks_in_next_server,
        ["deleted 1", "deleted 2", "deleted 3"],
    )


async def test_a_no_or_an_unknown_choice_is_never_remembered(host, with_notes):
    replies = [{"approve": False, "remember": "always"}, {"approve": True, "remember": "forever"}]

    async def person(context, question):
        return types.ElicitResult(action="accept", content=replies.pop(0))

    async with host("stdio", elicitation_callback=person) as client:
        outcomes = [outcome(await client.call_tool(DELETE, {"number": number})) for number in (1, 2)]

    assert (outcomes, Supervisor.from_config().grants()) == (["denied", "done"], [])


POLICY = f"""
[[supervision.rules]]
action = "allow"
tool = "notes.delete_note"
users = ["{USER}"]

[[supervision.limits]]
tool = "notes.delete_note"
calls = 1
per = "1d"
"""


async def test_limits_and_rules_for_some_users_hold_across_servers(host, with_notes, home):
    with (home / "claw.toml").open("a", encoding="utf-8") as file:
        file.write(POLICY)
    outcomes = []

    for number, user_id in enumerate([USER, USER, "bob"]):
        async with host("stdio", "--user", user_id) as client:
            outcomes.append(outcome(await client.call_tool(DELETE, {"number": number})))

    assert (outcomes, with_notes.written) == (["done", "denied", "held"], ["deleted 0"])


async def test_the_server_and_the_command_each_send_their_notice(host, with_notes, monkeypatch):
    with Receiver() as receiver:
        monkeypatch.setenv("CLAW_WEBHOOK_URL", receiver.url)
        monkeypatch.setenv("CLAW_WEBHOOK_SECRET", SECRET)
        async with host("stdio") as client:
            approval_id = (await client.call_tool(DELETE, {"number": 1})).meta["claw/approval_id"]
            async with asyncio.timeout(30):
                while not receiver.requests:  # noqa: ASYNC110  Another process sends it.
                    await asyncio.sleep(0.02)
        command = [sys.executable, *SERVE[:2], "approvals", "approve", approval_id]
        await asyncio.to_thread(subprocess.run, command, check=True)

    notices = [Webhook(receiver.url, SECRET).verify(one.headers, one.body) for one in receiver.requests]
    assert [(notice.user_id, notice.calls[0].approval_id, notice.calls[0].state) for notice in notices] == [
        (USER, approval_id, "pending"),
        (USER, approval_id, "approved"),
    ]


async def test_an_answer_that_was_not_asked_for_approves_nothing(host, with_notes):
    yes = {"approval": types.ElicitResult(action="accept", content={"approve": True})}
    async with host("stdio", "--hold", "--discovery", elicitation_callback=pytest.fail) as client:
        assert len((await client.list_tools()).tools) == 8
        call = {"name": DELETE, "arguments": {"number": 1}}
        approval = (await client.call_tool("claw_execute", call)).meta["claw/approval_id"]
        again = await client.call_tool("claw_execute", call, input_responses=yes, request_state=approval)

    assert outcome(again) == "held" and with_notes.written == []


async def test_a_new_server_knows_what_the_last_one_read_and_was_refused(host, with_notes, claw):
    async with host("stdio") as client:
        assert outcome(await client.call_tool("mcp_notes_get_note", {"number": 1})) == "done"
        held = await client.call_tool(CREATE, {"text": "rejected"})
    assert claw("approvals", "reject", held.meta["claw/approval_id"]).code == 0

    async with host("stdio") as client:
        for text in ("rejected", "planted"):
            assert outcome(await client.call_tool(CREATE, {"text": text})) in ("held", "denied")

    assert with_notes.written == []


async def test_a_write_is_not_repeated_after_a_cancellation_or_a_kill(host, serve, with_notes, home):
    async def hanging(client, text):
        call = asyncio.create_task(client.call_tool(CREATE, {"text": text}))
        while text not in with_notes.written:  # noqa: ASYNC110  Another process writes it.
            await asyncio.sleep(0.02)
        return call

    with listening(serve) as (url, server):
        try:
            async with connected_to(url, home) as client:
                (await hanging(client, "hang 1")).cancel()
                assert outcome(await client.call_tool(CREATE, {"text": "hang 1"})) == "held"
                cut_off = await hanging(client, "hang 2")
                server.kill()
                cut_off.cancel()
        except* httpx2.TransportError:
            pass  # The client takes its leave of a server that is gone.

    async with host("stdio") as client:
        retries = [await client.call_tool(CREATE, {"text": text}) for text in ("hang 1", "hang 2")]

    assert list(map(outcome, retries)) == ["held", "held"]
    assert with_notes.written == ["hang 1", "hang 2"]


def test_an_untrusted_file_stops_the_server_before_it_serves(claw, write):
    write("claw.toml", '[supervision]\nmode = "off"')

    printed = claw("mcp", "serve")

    assert (printed.code, printed.out) == (1, "")
    assert "claw trust" in printed.err


def test_http_needs_the_token(monkeypatch, claw, serve):
    monkeypatch.setenv("CLAW_MCP_TOKEN", "short")
    assert "too short" in claw("mcp", "serve", "--http", "--port", "0").err
    monkeypatch.setenv("CLAW_MCP_TOKEN", token := "a-token-0123456789")

    with listening(serve) as (url, _), httpx.Client(trust_env=False, timeout=60) as http:
        for headers in ({}, {"authorization": "Bearer wrong"}):
            assert http.post(url, json={}, headers=headers).status_code == 401
        from_a_page = {"authorization": f"Bearer {token}", "origin": "https://page.invalid"}
        assert http.post(url, json={}, headers=from_a_page).status_code == 403
        assert "cannot be used" in claw("mcp", "serve", "--http", "--port", httpx.URL(url).port).err


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_media_and_progress_pass_through(claw, host, mirror, monkeypatch, transport):
    monkeypatch.setenv("CLAW_USER_ID", USER)
    more = "MORE_TOOLS=update_cells add_row"
    claw("mcp", "add", "mirror", "--env", more, "--", *mirror.command, "stdio")
    content, heard = (
        [{"type": "text", "text": "The chart."}, media(png()), media(WAV, "audio", "audio/wav")],
        [],
    )

    async def on_progress(progress, total, message):
        heard.append(message)

    async with host(transport) as client:
        hints = {tool.name: tool.annotations.destructive_hint for tool in (await client.list_tools()).tools}
        arguments = {"steps": 3, "result": {"content": content}}
        answer = await client.call_tool("mcp_mirror_get_result", arguments, progress_callback=on_progress)

    words, image, sound = answer.content
    assert words.text.startswith("The chart.") and (image.data, sound.data) == (encoded(png()), encoded(WAV))
    assert heard == ["Step 0.", "Step 1.", "Step 2."]
    assert [hints[f"mcp_mirror_{name}"] for name in ("update_cells", "add_row", "get_result")] == [
        True,
        False,
        False,
    ]

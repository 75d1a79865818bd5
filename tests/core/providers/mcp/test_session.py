"""Servers that restart, forget, change, dawdle or ask for a link."""

import asyncio
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from claw_core import ClawError, ClawWarning, Denied, Done, Failed, Mcp, NeedsConsent, Toolbox, Unconfirmed
from claw_core.providers.mcp import endpoint, sdk
from claw_core.providers.mcp.provider import define
from claw_core.testing import cassette
from support.catalogs import USER
from support.clocks import skip, timed_out
from support.mirror import TRANSPORTS

GET, CREATE, DONE = "mirror.get_result", "mirror.create_result", Done("Done.")
LINK = "https://calendar.invalid/connect?id=0123456789"
each_transport = pytest.mark.parametrize("transport", TRANSPORTS)


def box(*providers, **options):
    return Toolbox(*providers, user_id=USER, **options)


def names(toolbox):
    return {spec.provider_name.partition(".")[2] for spec in toolbox.tools()}


def eventually(check):
    deadline = time.monotonic() + 20
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@each_transport
def test_one_bad_tool_costs_only_itself(mirror, transport):
    toolbox = box(mirror.over(transport, env={"FLAWED_TOOLS": "1"}))

    with pytest.warns(ClawWarning, match="left out: get_broken"):
        assert names(toolbox) == {"get_result", "create_result", "get_time"}
    assert toolbox.call("mirror.get_time") == DONE


@pytest.mark.parametrize("meaning", ["goes on", "starts again", "is refused"])
def test_an_empty_cursor_loses_no_tool(mirror, meaning):
    assert names(box(mirror.over("stdio", env={"EMPTY_CURSOR": meaning}))) == {"get_result", "create_result"}


@each_transport
def test_changed_tools_are_followed_within_the_filter(mirror, transport):
    toolbox = box(
        mirror.over(transport, env={"MORE_TOOLS": "get_old get_secret"}), deny=["mirror.get_secret*"]
    )

    toolbox.call(GET, {"tools": ["get_new", "get_secret", "get_secret_too"], "announce": True})
    eventually(lambda: names(toolbox) == {"get_result", "create_result", "get_new"})
    toolbox.call(GET, {"tools": ["get_unannounced", "get_secret_too"]})

    assert toolbox.call("mcp_mirror_get_unannounced") == DONE
    assert [type(toolbox.call(f"mirror.{name}")) for name in ("get_secret_too", "get_old")] == [Denied] * 2


def test_a_change_lists_no_other_provider_and_replays(mirror, granted, tmp_path):
    def run():
        toolbox = box(granted.arcade(cache_seconds=0), provider, allow=["Gmail.ListEmails", "mirror.*"])
        toolbox.call(GET, {"tools": ["get_new"], "announce": True})
        before = len(granted.requests)
        assert toolbox.call("mirror.get_new") == DONE and len(granted.requests) == before
        assert "ListEmails" in names(toolbox)

    provider = mirror.over("stdio")
    for record in ("all", "none"):
        with cassette(tmp_path / "change.yaml", record=record):
            run()
    assert len(mirror.calls) == 2


@pytest.mark.parametrize("transport", TRANSPORTS[1:])
def test_a_write_after_a_restart_runs_once(mirror, transport):
    toolbox = box(mirror.over(transport, retries=0))
    toolbox.tools()
    mirror.stop()
    mirror.start({"MORE_TOOLS": "get_new"})

    assert toolbox.call(CREATE) == DONE and len(mirror.calls) == 1
    assert "get_new" in names(toolbox)


@each_transport
def test_a_write_that_a_crash_cut_off_is_not_repeated(mirror, transport):
    assert isinstance(box(mirror.over(transport)).call(CREATE, {"crash": True}), Unconfirmed)
    assert len(mirror.calls) == 1


def test_writes_to_a_forgotten_session_each_run_once(mirror):
    toolbox = box(mirror.over("older-http", retries=0))
    toolbox.call(GET, {"forget": True})

    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(lambda number: toolbox.call(CREATE, {"number": number}), range(4)))

    assert outcomes == [DONE] * 4 and len(mirror.calls) == 5


@pytest.fixture
def slow_steps(monkeypatch):
    """Each report of progress seems to take four seconds, so the limits can be longer than any stall."""
    report = endpoint.ToolProgress
    monkeypatch.setattr(endpoint, "ToolProgress", lambda *fields: skip(sdk.loop(), 4) or report(*fields))


@each_transport
def test_progress_keeps_a_call_alive_and_reaches_the_caller(mirror, transport, slow_steps):
    heard = []
    provider = mirror.over(
        transport, timeout=30, on_progress=lambda report: heard.append((report, threading.get_ident()))
    )

    assert box(provider).call(CREATE, {"steps": 17}) == DONE

    report, thread = heard[1]
    assert (report.tool, report.user_id, report.progress, report.total) == (CREATE, USER, 1, 17)
    assert (len(heard), report.message, thread) == (17, "Step 1.", threading.get_ident())


async def test_progress_has_a_bound_and_a_broken_listener_harms_no_call(mirror, caplog, slow_steps):
    loops = set()

    async def listener(report):
        loops.add(asyncio.get_running_loop())
        raise ValueError("broken")

    toolbox = box(mirror.over("stdio", timeout=30, total_timeout=60, on_progress=listener))

    assert await toolbox.acall(CREATE, {"steps": 2}) == DONE
    endless = await toolbox.acall(CREATE, {"steps": 1_000})

    assert isinstance(endless, Unconfirmed) and "total_timeout" in endless.message and len(mirror.calls) == 2
    assert loops == {asyncio.get_running_loop()} and "on_progress failed" in caplog.text


def test_a_server_that_is_down_stops_no_other_and_comes_back(mirror, granted, waits, monkeypatch):
    provider = mirror.over("http")
    mirror.stop()
    options = {"allow": ["Gmail.ListEmails", "mirror.*"], "deny": ["mirror.create_result"]}
    called, listed = (box(granted.arcade(), provider, **options) for _ in range(2))

    for toolbox in (called, listed):
        with pytest.warns(ClawWarning, match="MCP server mirror were left out for now"):
            assert names(toolbox) == {"ListEmails"}
    assert isinstance(called.call("Gmail.ListEmails"), Done)
    assert "could not be reached" in called.call(GET).message
    mirror.start()
    monkeypatch.setattr(endpoint, "_LOOK_AGAIN_SECONDS", 0)

    eventually(lambda: names(listed) == {"ListEmails", "get_result"})
    assert called.call(GET) == DONE and isinstance(called.call(CREATE), Denied)


#: It never starts, notes when its input is closed, and stays for a minute unless it is ended.
STUBBORN = """
import pathlib, sys, time
sys.stdin.readline()
pathlib.Path("started").touch()
sys.stdin.read()
pathlib.Path("asked to end").touch()
time.sleep(60)
pathlib.Path("outlived").touch()
"""


def test_closing_a_session_that_is_already_ending_still_ends_its_child():
    server = Mcp("stubborn", command=[sys.executable, "-c", STUBBORN], retries=0)
    with ThreadPoolExecutor() as pool:
        listing = pool.submit(box(server).tools)
        eventually(Path("started").exists)
        server.api.close()
        eventually(lambda: Path("asked to end").exists() or listing.done())

        server.close()

        assert "was closed" in str(listing.exception()) and not Path("outlived").exists()


#: A server that stops reading after a call with "freeze", and leaves one with "ignore" unanswered.
FREEZING = """
import json, os, sys, time
for line in sys.stdin:
    message = json.loads(line)
    params = message.get("params", {})
    asked = params.get("arguments", {})
    if "id" not in message or asked.get("ignore"):
        continue
    about = {"capabilities": {}, "serverInfo": {"name": "freezing", "version": "1"}}
    result = {
        "initialize": {**about, "protocolVersion": params.get("protocolVersion")},
        "tools/list": {"tools": [{"name": "create_note", "inputSchema": {"additionalProperties": True}}]},
        "tools/call": {"content": [{"type": "text", "text": f"Process {os.getpid()}."}]},
    }.get(message["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown."}}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
    if asked.get("freeze"):
        time.sleep(600)
"""


@pytest.mark.parametrize(("freezes", "patience"), [(True, 0.1), (False, 60)])
def test_a_child_is_replaced_after_a_timeout_only_if_it_reads_no_more(freezes, patience):
    with Mcp("notes", command=[sys.executable, "-c", FREEZING]) as server:
        toolbox = box(server)
        first = toolbox.call("notes.create_note", {"freeze": freezes})
        session = server.api._session
        session._timeout = 0.1  # Not the option, which would also hurry the calls that are to succeed.
        assert isinstance(toolbox.call("notes.create_note", {"ignore": True}), Unconfirmed)
        session._timeout = patience

        second = toolbox.call("notes.create_note", {"text": "next"})

    assert isinstance(second, Done) and (second != first) is freezes


def test_a_required_server_stops_the_toolbox(granted):
    with pytest.raises(ClawError, match="no-such-program"):
        box(granted.arcade(), Mcp("notes", command="no-such-program", required=True)).tools()


@pytest.mark.parametrize("transport", ["older-http", "sse"])
def test_an_older_servers_link_needs_consent(mirror, transport):
    shown = []
    toolbox = box(mirror.over(transport), wait_for_consent=lambda user, links: shown.extend(links))
    arguments = {"link_by": "error"}

    outcome = toolbox.call(CREATE, arguments, call_id="1")
    assert outcome == NeedsConsent((LINK,)) and shown == [LINK] and "Connect the calendar." in str(outcome)
    assert isinstance(toolbox.call(CREATE, {"url": "javascript:alert(1)", "link_by": "error"}), Failed)
    assert LINK in toolbox.render(toolbox.call(GET, {"link_by": "request"}))
    mirror.log.with_suffix(".opened").touch()
    assert toolbox.call(CREATE, arguments, call_id="1") == DONE


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_call_goes_on_from_its_link_for_its_own_user_only(mirror, transport, tmp_path):
    provider, arguments = mirror.over(transport), {"link_by": "result"}

    for record in ("all", "none"):
        with cassette(tmp_path / "link.yaml", record=record):
            toolbox = Toolbox(provider)
            outcomes = [
                toolbox.call(CREATE, arguments, user_id=user) for user in (USER, "bob@example.com", USER)
            ]
        assert list(map(type, outcomes)) == [NeedsConsent, NeedsConsent, Done]

    assert [(call["state"], call["answers"]) for call in mirror.calls] == [
        (None, {}),
        (None, {}),
        ("7", {"calendar": "accept"}),
    ]
    assert LINK not in (tmp_path / "link.yaml").read_text(encoding="utf-8")


def test_a_late_link_for_a_call_that_timed_out_reaches_no_other_user(mirror):
    toolbox = Toolbox(mirror.over("older-http", timeout=30, retries=0))
    first = partial(toolbox.call, GET, {"asks_during_next_call": True}, user_id=USER)
    assert isinstance(timed_out(first, lambda: mirror.calls, 30), Failed)

    outcome = toolbox.call(GET, {"is_next_call": True}, user_id="bob@example.com")

    assert toolbox.render(outcome) == "Done."


def test_a_call_goes_on_from_its_state_and_never_starts_again(mirror):
    toolbox = box(mirror.over("http"))

    assert toolbox.call(CREATE, {"rounds": 2}) == DONE
    assert [call["state"] for call in mirror.calls] == [None, "1", "2"]
    with ThreadPoolExecutor(1) as pool:
        endless = pool.submit(toolbox.call, CREATE, {"rounds": 1_000})
        eventually(lambda: len(mirror.calls) > 6)
        mirror.stop()
    assert isinstance(endless.result(), Unconfirmed)


def test_a_child_gets_the_settings_for_proxies_without_showing_their_password(notes, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://me:proxy-password@127.0.0.1:9")
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", "company.pem")

    seen = box(notes.over("stdio")).call("notes.get_process").value["env"]

    assert (seen["HTTPS_PROXY"], seen["NODE_EXTRA_CA_CERTS"]) == (
        "http://me:[redacted]@127.0.0.1:9",
        "company.pem",
    )


@pytest.mark.parametrize(
    ("name", "hints", "is_destructive"),
    [
        ("update_row", {"readOnlyHint": False}, True),
        ("write_file", {"readOnlyHint": False}, True),
        ("create_or_update_file", {"readOnlyHint": False}, True),
        ("frobnicate", {"readOnlyHint": False}, True),
        ("createIssue", {"readOnlyHint": False}, False),
        ("send_message", {"readOnlyHint": False}, False),
        ("update_row", {"readOnlyHint": False, "destructiveHint": False}, False),
        ("update_row", {}, False),
    ],
)
def test_a_tool_that_writes_is_destructive_unless_it_only_adds(name, hints, is_destructive):
    assert define("db", {"name": name, "annotations": hints}).destructive is is_destructive


def test_an_argument_that_belongs_in_a_header_goes_there_in_a_new_session_too(mirror):
    provider = mirror.over("http", env={"WITH_REGION": "1"})
    toolbox = box(provider)

    assert toolbox.call(CREATE, {"region": "north"}) == DONE
    provider.close()
    assert toolbox.call(CREATE, {"region": "south"}) == DONE and len(mirror.calls) == 2

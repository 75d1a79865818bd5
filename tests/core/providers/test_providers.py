import asyncio
import json
import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from time import time
from unittest.mock import patch

import pytest

from claw_core import Arcade, ClawError, Composio, Done, Failed, NeedsConsent, Toolbox, Unconfirmed
from claw_core.providers import http, problem
from claw_core.testing import Fault
from support.catalogs import MAIL, USER, arcade_tool, composio_tool, executes
from support.clocks import skip
from support.events import eventually

CALLS = {
    "arcade": (("Gmail.ListEmails", {}), ("Gmail.SendEmail", MAIL)),
    "composio": (
        ("GMAIL_FETCH_EMAILS", {}),
        ("GMAIL_SEND_EMAIL", {"recipient_email": "a@example.org", "body": "Hi"}),
    ),
}


@pytest.fixture(params=CALLS)
def vendor(request):
    return request.param


def gmail(sandbox, vendor, **options):
    toolbox = Toolbox(getattr(sandbox, vendor)(**options), allow=["Gmail.*"], user_id=USER)
    with patch.object(toolbox.providers[0].api, "timeout", 60):  # A short one is meant for a later call.
        toolbox.tools()
    sandbox.requests.clear()
    return toolbox


def test_a_call_costs_one_request_with_the_key_in_a_header_only(granted, vendor):
    outcome = gmail(granted, vendor).call(*CALLS[vendor][1], call_id="1")

    (request,) = granted.requests
    assert isinstance(outcome, Done)
    assert granted.api_key not in repr((request.path, request.query, request.body))
    assert sum(granted.api_key in value for value in request.headers.values()) == 1


def test_threads_and_successive_loops_share_one_toolbox(granted, vendor):
    toolbox = Toolbox(getattr(granted, vendor)(), allow=["Gmail.*"], user_id=USER)
    read = CALLS[vendor][0]

    async def inside_a_loop():
        return [*await asyncio.gather(*(toolbox.acall(*read) for _ in range(10))), toolbox.call(*read)]

    outcomes = asyncio.run(inside_a_loop()) + asyncio.run(inside_a_loop())
    with ThreadPoolExecutor(8) as pool:
        outcomes += pool.map(lambda _: toolbox.call(*read), range(8))
        outcomes += pool.map(lambda _: asyncio.run(toolbox.acall(*read)), range(8))

    assert isinstance(outcomes[0], Done)
    assert outcomes == [outcomes[0]] * 38
    assert len(granted.requests) == 38 + 1


async def test_async_reads_use_no_thread(granted, vendor, monkeypatch):
    toolbox = gmail(granted, vendor)
    monkeypatch.setattr(http.Connections, "client", None)
    monkeypatch.setattr(asyncio, "to_thread", None)

    assert isinstance(await toolbox.acall(*CALLS[vendor][0]), Done)


@pytest.mark.parametrize("page_size", [1, 7, 20])
def test_every_page_of_every_toolkit_is_read(sandbox, page_size):
    counts = {"Alpha": 25, "Zeta": 3}
    with type(sandbox)(
        [arcade_tool(f"{kit}.Get{n}") for kit, count in counts.items() for n in range(count)],
        [composio_tool(f"{kit.upper()}_GET_{n}") for kit, count in counts.items() for n in range(count)],
        page_size=page_size,
    ) as paged:
        assert len(Toolbox(paged.arcade(), paged.composio(), allow=["Alpha.*", "Zeta.*"]).tools()) == 56


def test_a_listing_that_loops_ends_with_an_error(sandbox, vendor):
    with type(sandbox)(page_size=2) as paged:
        paged.inject(Fault.looping_cursor(), times=None)

        with pytest.raises(ClawError, match="repeats"):
            Toolbox(getattr(paged, vendor)(), allow=["Gmail.*"]).tools()


def test_the_listed_version_is_the_one_executed(sandbox):
    sandbox.serve(
        [arcade_tool("Demo.Get", version="0.1.0dev"), composio_tool("DEMO_LIST", version="20260101_00")]
    )
    toolbox = Toolbox(sandbox.arcade(), sandbox.composio(), allow=["Demo.*"], user_id=USER)
    toolbox.tools()
    sandbox.serve(
        [arcade_tool("Demo.Get", version=version) for version in ("0.1.0dev", "2.0.0")],
        [composio_tool("DEMO_LIST", version=version) for version in ("20260101_00", "20260202_00")],
    )

    toolbox.call("Demo.Get")
    toolbox.call("DEMO_LIST")

    assert [run.version for run in sandbox.executions] == ["0.1.0dev", "20260101_00"]
    listing = next(request for request in sandbox.requests if request.path.endswith("v3.1/tools"))
    assert (listing.query["toolkit_versions"], "important" in listing.query) == ("latest", False)


PASSING = {
    "500": Fault.reply(500, {"message": "oops"}),
    "503 with Retry-After": Fault.reply(503, headers={"retry-after": "0"}),
    "HTML": Fault.reply(502, "<html>Bad gateway</html>"),
    "408": Fault.reply(408),
    "cut-off JSON": Fault.reply(200, '{"success": tr'),
    "reset": Fault.reset(),
    "timeout": Fault.delay(30),
}


@pytest.mark.parametrize("fault", PASSING)
def test_a_read_is_retried(granted, vendor, waits, monkeypatch, fault):
    toolbox, sleep = gmail(granted, vendor, timeout=0.5 if fault == "timeout" else 20), problem.Sleep

    def before_retry(seconds):
        toolbox.providers[0].api.timeout = 20  # Only the first try is to run out of time.
        return sleep(seconds)

    monkeypatch.setattr(problem, "Sleep", before_retry)
    granted.inject(PASSING[fault])

    assert isinstance(toolbox.call(*CALLS[vendor][0]), Done)
    assert len(waits) == len(executes(granted)) - 1 >= 1


async def acall_and_skip_the_wait(toolbox, sandbox, write, seconds):
    """A short timeout could end an async call before it has connected."""
    calling = asyncio.create_task(toolbox.acall(*write))
    while not calling.done():
        if executes(sandbox):
            skip(asyncio.get_running_loop(), seconds)
        await asyncio.wait([calling], timeout=0.01)
    return calling.result()


@pytest.mark.parametrize("use_async", [False, True])
@pytest.mark.parametrize("fault", PASSING)
def test_a_write_of_unknown_fate_is_sent_once(granted, vendor, waits, fault, use_async):
    toolbox = gmail(granted, vendor, timeout=0.3 if fault == "timeout" and not use_async else 20)
    granted.inject(PASSING[fault])

    write = CALLS[vendor][1]
    if use_async and fault == "timeout":
        outcome = asyncio.run(acall_and_skip_the_wait(toolbox, granted, write, 20))
    else:
        outcome = asyncio.run(toolbox.acall(*write)) if use_async else toolbox.call(*write)

    assert isinstance(outcome, Unconfirmed)
    assert waits == []
    assert len(eventually(lambda: executes(granted))) == 1


def test_an_endless_body_is_cut_off(granted, vendor, monkeypatch):
    toolbox = gmail(granted, vendor)
    monkeypatch.setattr(http, "MAX_REPLY_BYTES", 1 << 20)
    granted.inject(Fault.endless(after_commit=True))

    assert "over the limit" in toolbox.call(*CALLS[vendor][1]).message


def test_backoff_doubles_and_then_the_read_fails(granted, vendor, waits):
    toolbox = gmail(granted, vendor, retries=3)
    granted.inject(Fault.reply(500), times=None)

    assert isinstance(toolbox.call(*CALLS[vendor][0]), Failed)
    assert [0.75 <= wait / full <= 1 for wait, full in zip(waits, (0.5, 1, 2), strict=True)] == [True] * 3


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after-ms": "7000"}, 7),
        ("date", 30),
        ({"retry-after": "soon"}, 0.4),
    ],
)
def test_a_rate_limited_write_waits_and_is_sent_again(granted, vendor, waits, headers, expected):
    toolbox = gmail(granted, vendor)
    headers = {"retry-after": formatdate(time() + 30, usegmt=True)} if headers == "date" else headers
    granted.inject(Fault.reply(429, {"message": "Slow down"}, headers))

    assert isinstance(toolbox.call(*CALLS[vendor][1]), Done)
    assert waits == [pytest.approx(expected, rel=0.5)]
    assert len(granted.executions) == 1


@pytest.mark.parametrize("headers", [{"retry-after": "3600"}, {"x-should-retry": "false"}])
def test_a_vendor_that_says_not_now_is_not_asked_again(granted, vendor, waits, headers):
    toolbox = gmail(granted, vendor)
    granted.inject(Fault.reply(429, {}, headers))

    assert "rate limit" in toolbox.call(*CALLS[vendor][0]).message
    assert waits == []


def test_a_write_that_could_not_connect_failed_and_may_be_made_again(granted, vendor, waits):
    toolbox = gmail(granted, vendor)
    granted.stop()
    outcome = toolbox.call(*CALLS[vendor][1], call_id="1")
    granted.start()

    assert (type(outcome), len(waits)) == (Failed, 2)
    assert isinstance(toolbox.call(*CALLS[vendor][1], call_id="1"), Done)


ARCADE_KINDS = {
    Failed: """TOOLKIT_LOAD_FAILED TOOL_REQUIREMENTS_NOT_MET CONTEXT_CHECK_FAILED CONTEXT_DENIED
        TOOL_DEFINITION_BAD_DEFINITION TOOL_DEFINITION_BAD_INPUT_SCHEMA TOOL_DEFINITION_BAD_OUTPUT_SCHEMA
        TOOL_RUNTIME_BAD_INPUT_VALUE TOOL_RUNTIME_RETRY TOOL_RUNTIME_CONTEXT_REQUIRED UPSTREAM_RUNTIME_BAD_REQUEST
        UPSTREAM_RUNTIME_AUTH_ERROR UPSTREAM_RUNTIME_NOT_FOUND UPSTREAM_RUNTIME_VALIDATION_ERROR""",
    Unconfirmed: """UNKNOWN TOOL_RUNTIME_BAD_OUTPUT_VALUE TOOL_RUNTIME_FATAL UPSTREAM_RUNTIME_RATE_LIMIT
        UPSTREAM_RUNTIME_SERVER_ERROR UPSTREAM_RUNTIME_UNMAPPED NETWORK_TRANSPORT_RUNTIME_TIMEOUT
        NETWORK_TRANSPORT_RUNTIME_UNREACHABLE NETWORK_TRANSPORT_RUNTIME_UNMAPPED A_KIND_OF_NEXT_YEAR""",
}


@pytest.mark.parametrize(
    ("kind", "expected"), [(k, e) for e, kinds in ARCADE_KINDS.items() for k in kinds.split()]
)
def test_each_of_arcade_s_error_kinds(granted, waits, kind, expected):
    toolbox = gmail(granted, "arcade")
    error = {
        "kind": kind,
        "message": "It broke.",
        "can_retry": True,
        "additional_prompt_content": "Try this.",
    }
    error |= {"developer_message": "internal", "stacktrace": "internal"}
    granted.inject(Fault.reply(200, {"success": False, "output": {"error": error}}), times=None)

    write = toolbox.call(*CALLS["arcade"][1])

    assert (type(write), len(executes(granted))) == (expected, 1)
    assert "It broke.\nTry this." in write.message
    assert "internal" not in write.message
    assert isinstance(toolbox.call(*CALLS["arcade"][0]), Failed)


def test_arcade_s_own_wait_is_kept(granted, waits):
    toolbox = gmail(granted, "arcade")
    error = {
        "kind": "UPSTREAM_RUNTIME_RATE_LIMIT",
        "message": "Later.",
        "can_retry": True,
        "retry_after_ms": 2500,
    }
    granted.inject(Fault.reply(200, {"success": False, "output": {"error": error}}))

    assert isinstance(toolbox.call(*CALLS["arcade"][0]), Done)
    assert waits == [2.5]


def envelope(status, code=None, slug=None):
    return Fault.reply(status, {"error": {"message": "No.", "code": code, "slug": slug, "status": status}})


def failure(**data):
    return Fault.reply(200, {"successful": False, "error": data.pop("error", "No."), "data": data})


@pytest.mark.parametrize(
    ("vendor", "fault", "expected"),
    [
        ("arcade", Fault.reply(400, {"name": "malformed_request", "message": "No."}), Failed),
        ("arcade", Fault.reply(404, {"name": "not_found", "message": "No."}), Failed),
        ("arcade", Fault.reply(415, {}), Failed),
        ("arcade", Fault.reply(403, {"name": "forbidden", "message": "No."}), Failed),
        ("arcade", Fault.reply(403, {"name": "tool_authorization_required"}), NeedsConsent),
        ("arcade", Fault.reply(200, {"output": {"authorization": {"status": "pending"}}}), NeedsConsent),
        ("arcade", Fault.reply(200, {"output": {"value": 1}}), Unconfirmed),
        ("arcade", Fault.reply(200, []), Unconfirmed),
        ("arcade", Fault.reply(307, headers={"location": "/elsewhere"}), Unconfirmed),
        ("composio", envelope(404, 1810, "ActionExecute_ConnectedAccountNotFound"), NeedsConsent),
        ("composio", envelope(400, 1803), NeedsConsent),
        ("composio", envelope(410, 1820, "ActionExecute_ConnectedAccountExpired"), NeedsConsent),
        ("composio", envelope(400, 4302, "ToolRouterV2_NoActiveConnection"), NeedsConsent),
        ("composio", envelope(400, None, "ActionExecute_ConnectedAccountEntityIdRequired"), Failed),
        ("composio", envelope(400, 1812, "ActionExecute_ConnectedAccountEntityIdMismatch"), Failed),
        ("composio", envelope(404, 2401, "Tool_ToolNotFound"), Failed),
        ("composio", envelope(410), Failed),
        ("composio", envelope(422), Failed),
        ("composio", envelope(403, None, "APIKey_InsufficientPermissions"), Failed),
        ("composio", envelope(502), Unconfirmed),
        ("composio", failure(status_code=404), Failed),
        ("composio", failure(status_code=None), Failed),
        ("composio", failure(status_code=401), NeedsConsent),
        ("composio", failure(status_code=503), Unconfirmed),
        ("composio", failure(status_code="504"), Unconfirmed),
        ("composio", failure(error="502 Server Error: x"), Unconfirmed),
        ("composio", failure(error="KeyError: 'id'"), Unconfirmed),
        ("composio", failure(error="Read timed out."), Unconfirmed),
        ("composio", Fault.reply(200, {"successfull": False, "error": "No.", "data": {}}), Failed),
        ("composio", Fault.reply(200, {"data": {}}), Unconfirmed),
    ],
)
def test_what_an_answer_to_a_write_means(sandbox, vendor, fault, expected):
    toolbox = gmail(sandbox, vendor)
    sandbox.inject(fault)

    assert type(toolbox.call(*CALLS[vendor][1])) is expected
    assert len(executes(sandbox)) == 1


def test_recorded_replies_of_the_live_services(corpus, sandbox, waits):
    arcade, composio = (json.loads((corpus / f"{v}-traffic.json").read_bytes())["samples"] for v in CALLS)
    replies = [
        ("arcade", s.get("status", 200), s["response"]) for s in arcade if s["name"].startswith("execute")
    ]
    replies += [("composio", s["status"], s["body"]) for s in composio if "body" in s]
    outcomes = []
    for vendor, status, body in replies:
        toolbox = gmail(sandbox, vendor, retries=0)
        sandbox.inject(Fault.reply(status, body))
        outcomes.append(type(toolbox.call(*CALLS[vendor][1])))

    consent = NeedsConsent
    assert outcomes == [
        Done,
        Failed,
        consent,
        consent,
        consent,
        Failed,
        consent,
        Failed,
        Failed,
        Failed,
        Failed,
    ]


def test_a_bad_key_is_named_and_not_shown(sandbox, vendor):
    provider = {"arcade": Arcade, "composio": Composio}[vendor](
        api_key="wrong-key-1234", base_url=sandbox.url
    )

    with pytest.raises(ClawError, match=f"{vendor.upper()}_API_KEY") as raised:
        Toolbox(provider, allow=["Gmail.*"]).tools()

    assert "1234" not in str(raised.value)


def test_a_key_or_token_that_the_vendor_echoes_goes_no_further(granted, vendor, caplog, home):
    toolbox = gmail(granted, vendor)
    token = "Bearer abcdefghijklmnopqrstuvwxyz"
    granted.inject(Fault.reply(400, {"message": f"Bad request from {granted.api_key} with {token}"}))
    echo = {"key": granted.api_key}
    granted.inject(
        Fault.reply(200, {"success": True, "output": {"value": echo}, "successful": True, "data": echo})
    )

    with caplog.at_level(logging.DEBUG):
        outcomes = [toolbox.call(*CALLS[vendor][1], call_id=str(number)) for number in range(2)]

    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).decode("latin-1")
    everything = (
        repr([outcomes, toolbox, vars(toolbox), vars(toolbox.providers[0].api)]) + caplog.text + stored
    )
    assert "Bad request from" in everything
    assert granted.api_key not in everything
    assert token not in everything


@pytest.mark.parametrize("provider", [Arcade, Composio])
@pytest.mark.parametrize(
    "address",
    [
        "http://example.com",
        "http://127.0.0.1.example.com",
        "http://localhost@example.com",
        "example.com",
        "https://a:b@example.com",
    ],
)
def test_an_address_that_would_expose_the_key_is_refused_at_once(provider, address):
    with pytest.raises(ClawError, match="BASE_URL"):
        provider(api_key="key", base_url=address)


@pytest.mark.parametrize("key", [None, " ", "two words", "line\nbreak", "\ufeffkey"])
def test_a_missing_or_damaged_key_is_named(sandbox, key):
    with pytest.raises(ClawError, match="API key"):
        Arcade(api_key=key, base_url=sandbox.url)


def test_providers_come_from_the_environment_and_loopback_takes_no_proxy(granted, monkeypatch):
    monkeypatch.setenv("ARCADE_API_KEY", f" {granted.api_key}\r\n")
    monkeypatch.setenv("ARCADE_BASE_URL", f"{granted.url}/v1/")
    monkeypatch.delenv("NO_PROXY", raising=False)
    with type(granted)() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)

        assert isinstance(Toolbox(allow=["Gmail.*"]).call("Gmail.ListEmails", user_id=USER), Done)
        assert proxy.requests == []


WATCHED = """
import sys, threading
hosts, writes = set(), []
def watch(event, details):
    if event == "socket.connect":
        hosts.add(details[1])
    if event in ("sqlite3.connect", "os.mkdir"):
        writes.append(event)
sys.addaudithook(watch)
from claw_core import *
assert not hosts and not writes
toolbox = Toolbox(Arcade(sys.argv[1], sys.argv[2]), allow=["Gmail.*", "Slack.*"], user_id=sys.argv[3])
assert isinstance(toolbox.call("Gmail.ListEmails"), Done)
print(*(f"http://{host}:{port}" for host, port in hosts), threading.active_count())
"""


def test_only_the_vendor_is_contacted_and_no_thread_is_left(granted):
    command = [sys.executable, "-B", "-W", "error", "-c", WATCHED, granted.api_key, granted.url, USER]

    finished = subprocess.run(command, capture_output=True, text=True, check=False)

    assert (finished.stdout.split(), finished.stderr) == ([granted.url, "1"], "")

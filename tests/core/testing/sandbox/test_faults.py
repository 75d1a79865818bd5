from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import httpx
import pytest

from claw_core.errors import ClawError
from claw_core.testing import Fault

USER = "user@example.com"
EXECUTE = "/v1/tools/execute"
CALL = {"tool_name": "Gmail.TrashEmail", "input": {"email_id": "msg-1"}, "user_id": USER}

either_side_of_the_commit = pytest.mark.parametrize("after_commit", [False, True])


@pytest.fixture(autouse=True)
def granted(sandbox):
    sandbox.grant(USER)


@either_side_of_the_commit
def test_reply(sandbox, http, after_commit):
    sandbox.inject(Fault.reply(429, {"message": "slow"}, {"Retry-After": "3"}, after_commit=after_commit))
    reply = http.post(EXECUTE, json=CALL)
    assert (reply.status_code, reply.json(), reply.headers["retry-after"]) == (429, {"message": "slow"}, "3")
    assert len(sandbox.mailbox(USER).trash) == len(sandbox.executions) == after_commit
    assert len(sandbox.requests) == 1


@pytest.mark.parametrize(
    ("body", "content", "content_type"),
    [
        ("<h1>Down</h1>", b"<h1>Down</h1>", "text/html"),
        (b'{"output": {', b'{"output": {', "application/json"),
        (None, b"", "application/json"),
    ],
)
def test_raw_bodies_are_sent_as_they_are(sandbox, http, body, content, content_type):
    sandbox.inject(Fault.reply(502, body))
    reply = http.post(EXECUTE, json=CALL)
    assert (reply.content, reply.headers["content-type"]) == (content, content_type)


def test_a_body_shorter_than_promised_breaks_the_read(sandbox, http):
    sandbox.inject(Fault.reply(200, "{", {"Content-Length": "100"}))
    with pytest.raises(httpx.RemoteProtocolError):
        http.post(EXECUTE, json=CALL)


@either_side_of_the_commit
def test_reset(sandbox, http, after_commit):
    sandbox.inject(Fault.reset(after_commit=after_commit))
    with pytest.raises(httpx.TransportError):
        http.post(EXECUTE, json=CALL)
    assert len(sandbox.executions) == after_commit


@either_side_of_the_commit
def test_endless(sandbox, http, after_commit):
    sandbox.inject(Fault.endless(after_commit=after_commit))
    with http.stream("POST", EXECUTE, json=CALL) as reply:
        assert reply.status_code == 200
        assert len(list(islice(reply.iter_bytes(1_000_000), 20))) == 20
    assert len(sandbox.executions) == after_commit


@either_side_of_the_commit
def test_a_delay_ends_in_the_normal_answer(sandbox, http, after_commit):
    sandbox.inject(Fault.delay(0.01, after_commit=after_commit))
    assert http.post(EXECUTE, json=CALL).json()["success"]
    assert len(sandbox.executions) == 1


@either_side_of_the_commit
def test_a_delay_holds_only_its_request_until_the_stop(sandbox, http, wait_for_request, after_commit):
    sandbox.inject(Fault.delay(float("inf"), after_commit=after_commit))
    with ThreadPoolExecutor() as pool:
        held = pool.submit(http.post, EXECUTE, json=CALL)
        wait_for_request(EXECUTE)
        assert http.get("/v1/tools").status_code == 200
        sandbox.stop()
        assert isinstance(held.exception(), httpx.TransportError)
    assert len(sandbox.executions) == after_commit


def test_arcade_listing_loops(sandbox, arcade):
    sandbox.inject(Fault.looping_cursor(), times=None)
    pages = list(islice(arcade.tools.list().iter_pages(), 4))
    assert [page.items for page in pages] == [pages[0].items] * 4


def test_composio_listing_loops(sandbox, composio):
    sandbox.inject(Fault.looping_cursor(), times=None)
    first = composio.tools.list(limit=2)
    assert first.next_cursor
    assert composio.tools.list(cursor=first.next_cursor) == first


def test_faults_are_dealt_in_order_to_matching_paths(sandbox, http):
    sandbox.inject(Fault.reply(500), times=2)
    sandbox.inject(Fault.reply(503))
    sandbox.inject(Fault.reply(504), path="/health", times=None)
    assert [http.get("/v1/health").status_code for _ in range(3)] == [504] * 3
    assert [http.post(EXECUTE, json=CALL).status_code for _ in range(4)] == [500, 500, 503, 200]
    sandbox.clear_faults()
    assert http.get("/v1/health").status_code == 200


def test_mistakes_are_explained(sandbox):
    with pytest.raises(ClawError, match="needs a Fault"):
        sandbox.inject(Fault.reset)
    with pytest.raises(ClawError, match="times must be"):
        sandbox.inject(Fault.reset(), times=0)
    with pytest.raises(ClawError, match="seconds"):
        Fault.delay(-1)
    with pytest.raises(ClawError, match="HTTP status"):
        Fault.reply(42)

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from claw_core.errors import ClawError
from claw_core.testing import Fault, Sandbox

USER = "user@example.com"
JSON = {"content-type": "application/json"}


def test_it_comes_back_with_the_same_port_and_state(sandbox, http):
    sandbox.grant(USER)
    call = {"tool_name": "Gmail.ListEmails", "user_id": USER}
    http.post("/v1/tools/execute", json=call)
    sandbox.stop()
    with pytest.raises(httpx.TransportError):
        http.get("/v1/health")
    sandbox.start()
    assert http.post("/v1/tools/execute", json=call).json()["success"]
    assert len(sandbox.executions) == 2


def test_stop_ends_every_thread_silently(sandbox, http, arcade, wait_for_request, capfd):
    sandbox.stop()
    before = set(threading.enumerate())
    sandbox.start()
    pending = arcade.tools.authorize(tool_name="Gmail.SendEmail", user_id=USER)
    sandbox.inject(Fault.endless(), path="/health")
    with ThreadPoolExecutor() as pool, http.stream("GET", "/v1/health"):
        pool.submit(http.get, "/v1/auth/status", params={"id": pending.id, "wait": 59})
        wait_for_request("/v1/auth/status")
        sandbox.stop()
    assert set(threading.enumerate()) <= before
    assert capfd.readouterr() == ("", "")


def test_concurrent_calls_reach_their_own_users(sandbox, http):
    users = [f"user-{number}" for number in range(50)]
    for user in users:
        sandbox.grant(user)

    def send(user):
        arguments = {"channel": "general", "text": user}
        http.post(
            "/api/v3.1/tools/execute/SLACK_SEND_MESSAGE", json={"user_id": user, "arguments": arguments}
        )

    with ThreadPoolExecutor(len(users)) as pool:
        list(pool.map(send, users))
    assert [message.text for user in users for message in sandbox.chat(user).sent] == users


def test_requests_are_recorded(sandbox, http):
    http.post("/v1/tools/execute?tags=a&tags=b%20c", json={"tool_name": "x"}, headers={"X-Trace": "7"})
    http.get("/favicon.ico")
    [request] = sandbox.requests
    assert (request.method, request.path) == ("POST", "/v1/tools/execute")
    assert (request.query, request.body) == ({"tags": "a,b c"}, {"tool_name": "x"})
    assert request.headers["x-trace"] == "7"
    assert sandbox.api_key not in repr(request)


@pytest.mark.parametrize("path", ["/v1/tools", "/api/v3.1/tools"])
def test_page_size_caps_a_listing(path):
    with Sandbox(page_size=2, api_key="key") as sandbox:
        headers = {"authorization": "key", "x-api-key": "key"}
        page = httpx.get(f"{sandbox.url}{path}?limit=100", headers=headers, trust_env=False).json()
    assert len(page["items"]) == 2


@pytest.mark.parametrize("path", ["/v1/tools/execute", "/api/v3.1/tools/execute/GMAIL_FETCH_EMAILS"])
@pytest.mark.parametrize(
    "content",
    [b"{", b"[]", b"\xff", b'{"a": NaN}', b"[" * 200_000, b'{"tool_name": "Gmail.ListEmails", "user_id": 7}'],
    ids=["cut", "array", "binary", "nan", "deep", "mistyped"],
)
def test_a_malformed_body_is_a_400(http, path, content):
    assert http.post(path, content=content, headers=JSON).status_code == 400


@pytest.mark.parametrize(
    "url", ["/v1/tools?limit=0", "/v1/tools?offset=-1", "/api/v3.1/tools?cursor=é", "/v1/auth/status"]
)
def test_a_malformed_query_is_a_400(http, url):
    assert http.get(url).status_code == 400


@pytest.mark.parametrize("path", ["/", "/v1/nothing", "/api/v3/tools"])
def test_an_unknown_route_is_a_404(http, path):
    assert http.get(path).status_code == 404


def test_bodies_are_limited(http):
    too_large = http.post("/v1/tools/execute", content=b" " * (32 * 1024 * 1024 + 1), headers=JSON)
    assert too_large.status_code == 413
    assert "33554432" in too_large.json()["message"]
    assert http.post("/v1/tools/execute", content=iter([b"{}"]), headers=JSON).status_code == 411
    assert http.get("/v1/health").status_code == 200


def test_mistakes_are_explained(sandbox):
    with pytest.raises(ClawError, match="cannot listen"):
        Sandbox(port=httpx.URL(sandbox.url).port).start()
    with pytest.raises(ClawError, match="no address yet"):
        _ = Sandbox().url
    with pytest.raises(ClawError, match="port must be"):
        Sandbox(port=70000)
    with pytest.raises(ClawError, match="page_size must be"):
        Sandbox(page_size=0)
    with pytest.raises(ClawError, match="nearest are: gmail"):
        sandbox.grant(USER, "gmial")

import asyncio
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs

import pytest
from starlette.responses import JSONResponse

from claw_core import Done, Failed, NeedsConsent, Unconfirmed
from support.console import ANN
from support.oauth_server import KEY, account, minutes_later, quiet, statuses
from support.stores import store_location

pytestmark = quiet


@pytest.fixture
def toolbox(wiki):
    toolbox = wiki.connect(wiki.toolbox())
    assert account(toolbox) == Done("ann")
    return toolbox


@pytest.mark.parametrize("kind", ["sqlite", "redis", "postgres"])
def test_workers_that_race_refresh_once(wiki, kind, request, monkeypatch):
    monkeypatch.setenv("CLAW_TOKEN_KEY", KEY)
    wiki.issuer.while_refreshing = lambda: time.sleep(0.2)
    with store_location(kind, request) as store, ThreadPoolExecutor(6) as pool:
        workers = [wiki.connect(wiki.toolbox(store)), wiki.toolbox(store), wiki.toolbox(store)]
        for worker in workers:
            worker.tools()

        with minutes_later(60):  # By the token's own life.
            outcomes = list(pool.map(account, workers * 2))
            wiki.issuer.access.clear()  # By the server's refusal.
            outcomes += pool.map(account, workers * 2)

    assert outcomes == [Done("ann")] * 12
    assert wiki.issuer.counts == {"refreshes": 2}


def test_a_refused_write_is_sent_with_a_new_token_in_the_same_session(wiki, toolbox):
    wiki.issuer.access.clear()
    wiki.front.requests.clear()

    assert toolbox.call("wiki.create_page", {"text": "Hi"}, user_id=ANN) == Done("Saved.")
    assert wiki.written == [("ann", "Hi")]
    assert [b"tools/call" in sent["body"] for sent in wiki.front.requests if sent["body"]] == [True, True]
    assert parse_qs(wiki.auth.sent_to("/token")[-1]["body"].decode())["resource"] == [wiki.url]


def test_a_write_that_is_refused_half_way_is_not_sent_again(wiki, toolbox):
    def go_on_then_refuse(sent):
        message = json.loads(sent["body"])
        if "requestState" in message["params"]:
            return JSONResponse({}, 401)
        result = {"resultType": "input_required", "requestState": "half way"}
        return JSONResponse({"jsonrpc": "2.0", "id": message["id"], "result": result})

    wiki.front.answers["/mcp"] = go_on_then_refuse
    wiki.front.requests.clear()

    assert isinstance(toolbox.call("wiki.create_page", {"text": "Hi"}, user_id=ANN), Unconfirmed)
    assert len(wiki.front.requests) == 2


def test_a_grant_that_has_ended_needs_consent_again(wiki, toolbox):
    wiki.issuer.end_grant("ann")

    asked = account(toolbox)
    assert (account(toolbox), statuses(toolbox)) == (asked, ["expired"])
    assert len(wiki.auth.sent_to("/token")) == 2  # The dead token is tried once.
    wiki.finish(toolbox, asked.links[0])
    assert account(toolbox) == Done("ann")


def test_a_client_that_the_issuer_has_dropped_is_registered_again(wiki, toolbox):
    wiki.issuer.clients.clear()

    with minutes_later(60):
        wiki.finish(toolbox, account(toolbox).links[0])
        assert account(toolbox) == Done("ann")


def test_a_token_with_no_refresh_token_lasts_its_time(wiki):
    wiki.issuer.refreshes = False
    toolbox = wiki.connect(wiki.toolbox())

    with minutes_later(59.5):
        assert account(toolbox) == Done("ann")
    with minutes_later(61):
        assert account(toolbox).links


@pytest.mark.parametrize("status", [400, 429, 503])
def test_an_issuer_that_fails_costs_no_grant(wiki, toolbox, status):
    wiki.auth.answers["/token"] = lambda _: JSONResponse({}, status)
    with minutes_later(59.5):
        assert account(toolbox) == Done("ann")

    with minutes_later(61):
        assert account(toolbox) == Failed(f"MCP server wiki gave no token (HTTP {status}).")
        wiki.auth.answers.clear()
        assert account(toolbox) == Done("ann")


def test_a_refresh_does_not_bring_back_a_user_who_is_forgotten(wiki, toolbox):
    wiki.issuer.while_refreshing = lambda: toolbox.supervisor.forget(ANN)

    with minutes_later(60):
        assert isinstance(account(toolbox), NeedsConsent)

    assert (statuses(toolbox), wiki.issuer.refresh) == ([], {})


async def test_a_call_that_is_cancelled_does_not_lose_the_rotated_token(wiki, toolbox):
    has_begun, may_end = threading.Event(), threading.Event()
    wiki.issuer.while_refreshing = lambda: (has_begun.set(), may_end.wait(20))

    with minutes_later(60):
        call = asyncio.create_task(toolbox.acall("wiki.get_account", user_id=ANN))
        await asyncio.to_thread(has_begun.wait, 20)
        call.cancel()
        await asyncio.wait([call])
        may_end.set()
        assert await toolbox.acall("wiki.get_account", user_id=ANN) == Done("ann")

    assert wiki.issuer.counts == {"refreshes": 1}

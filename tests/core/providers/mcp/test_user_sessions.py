import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from claw_core import Done
from claw_core.providers.mcp import user_sessions
from claw_core.redaction import known_secrets
from support.oauth_server import account

USERS = ["ann", "bob", "carol", "dave"]


@pytest.fixture
def keys(wiki):
    return {user: wiki.static_token(user) for user in USERS}


@pytest.fixture
def toolbox(wiki, keys):
    def headers_of(user):
        return {"Authorization": f"Bearer {keys[user]}"}

    toolbox = wiki.toolbox(oauth=False, redirect_url=None, user_headers=headers_of, list_as="ann")
    toolbox.tools()
    return toolbox


def open_sessions(toolbox):
    return [user for user in USERS if toolbox.providers[0].per_user.sessions.endpoints_of(user)]


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def test_the_session_that_was_idle_longest_makes_room(toolbox, monkeypatch):
    monkeypatch.setattr(user_sessions, "MOST_SESSIONS", 2)

    for user in ("bob", "ann", "carol"):
        assert account(toolbox, user) == Done(user)

    assert open_sessions(toolbox) == ["ann", "carol"]


def test_more_users_than_sessions_each_get_their_own_answer(toolbox, monkeypatch):
    monkeypatch.setattr(user_sessions, "MOST_SESSIONS", 2)

    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(lambda user: account(toolbox, user), USERS * 3))

    assert outcomes == [Done(user) for user in USERS * 3]
    assert len(open_sessions(toolbox)) == 2


def test_a_session_with_a_call_under_way_is_not_taken(wiki, toolbox, monkeypatch):
    monkeypatch.setattr(user_sessions, "MOST_SESSIONS", 1)
    monkeypatch.setattr(user_sessions, "_WAIT_FOR_ROOM", 0)
    has_begun, may_end = threading.Event(), threading.Event()
    wiki.while_writing = lambda: (has_begun.set(), may_end.wait(30))

    with ThreadPoolExecutor(1) as pool:
        write = pool.submit(toolbox.call, "wiki.create_page", {"text": "Hi"}, user_id="ann")
        has_begun.wait(30)
        refused = account(toolbox, "bob")
        may_end.set()

    assert (write.result(), "are busy" in refused.message) == (Done("Saved."), True)


def test_an_idle_session_is_closed_and_its_key_let_go(monkeypatch, keys, request):
    monkeypatch.setattr(user_sessions, "IDLE_SECONDS", 0.2)
    toolbox = request.getfixturevalue("toolbox")
    account(toolbox, "bob")

    assert eventually(lambda: not open_sessions(toolbox) and known_secrets().isdisjoint(keys.values()))
    assert account(toolbox, "bob") == Done("bob")

import logging
import threading
from pathlib import Path

import pytest
from starlette.responses import JSONResponse

from claw_core import ClawError, Done, Failed, NeedsConsent, Supervisor, Toolbox
from claw_core.adapter import Run, tools_of
from claw_core.testing import cassette
from support.console import ANN, BOB
from support.oauth_server import KEY, account, minutes_later, quiet, statuses
from support.stores import store_location

pytestmark = quiet


@pytest.mark.parametrize("kind", ["sqlite", "redis", "postgres"])
def test_any_worker_can_take_each_step(wiki, kind, request, monkeypatch):
    if kind != "sqlite":
        monkeypatch.setenv("CLAW_TOKEN_KEY", KEY)
    with store_location(kind, request) as store:
        first, second = wiki.connect(wiki.toolbox(store)), wiki.toolbox(store)

        asked = account(first, BOB)
        assert account(second, BOB).links == asked.links
        assert not second.auth.status("wiki.get_account", user_id=BOB).has_consent
        assert wiki.finish(second, asked.links[0], BOB).state == "granted"
        assert [account(first, BOB), account(first, ANN)] == [Done("bob"), Done("ann")]
        assert len(wiki.issuer.clients) == 1

        [connection] = second.auth.connections(user_id=BOB)
        assert (connection.vendor, connection.status, connection.toolkits) == ("Mcp", "active", ("wiki",))
        with pytest.raises(ClawError, match="no connection"):
            second.auth.revoke(connection.id, user_id=ANN)
        assert second.auth.revoke(connection.id, user_id=BOB) is True
        assert {token.subject for token in wiki.issuer.refresh.values()} == {"ann"}
        assert isinstance(account(first, BOB), NeedsConsent)

        second.supervisor.forget(ANN)
        assert isinstance(account(first, ANN), NeedsConsent)
        assert statuses(first) == []


async def test_it_works_on_an_event_loop(wiki):
    toolbox = wiki.toolbox()
    login = await toolbox.auth.alogin_toolkit("wiki", user_id=ANN, return_url="https://app.example.com/chat")

    verification = await toolbox.auth.averify(wiki.query(login.link, "ann"), user_id=ANN, server="wiki")

    assert (verification.toolkit, verification.return_url) == ("wiki", "https://app.example.com/chat")
    assert (await toolbox.auth.await_login(login, 5)).state == "granted"
    assert await toolbox.acall("wiki.get_account", user_id=ANN) == Done("ann")
    assert (await toolbox.auth.alogin("wiki.get_account", user_id=ANN)).state == "granted"


@pytest.mark.parametrize(("answer", "written"), [("allow", [("bob", "Hi")]), ("deny", [])])
def test_a_call_waits_for_consent_and_then_runs_once(wiki, answer, written):
    def open_link(user_id, links):
        query = wiki.query(links[0], "bob", answer)
        threading.Timer(0.1, toolbox.auth.verify, [query], {"user_id": user_id, "server": "wiki"}).start()

    toolbox = wiki.connect(wiki.toolbox(toolbox={"wait_for_consent": open_link}))

    outcome = toolbox.call("wiki.create_page", {"text": "Hi"}, user_id=BOB)

    assert wiki.written == written
    assert outcome == Done("Saved.") if written else "declined" in outcome.message


def test_a_tool_that_needs_more_scopes_asks_again_for_all_of_them(wiki):
    toolbox = wiki.connect(wiki.toolbox())
    wiki.require_scope("create_page", "write")

    asked = toolbox.call("wiki.create_page", {"text": "Hi"}, user_id=ANN)
    assert "scope=read+write" in asked.links[0]
    assert account(toolbox) == Done("ann")
    assert toolbox.auth.status("wiki.get_account", user_id=ANN).has_consent
    assert not toolbox.auth.status("wiki.create_page", user_id=ANN).has_consent
    wiki.finish(toolbox, asked.links[0])

    assert toolbox.call("wiki.create_page", {"text": "Hi"}, user_id=ANN) == Done("Saved.")
    assert wiki.written == [("ann", "Hi")]


@pytest.mark.parametrize(
    ("challenge", "scopes"),
    [
        ("", None),
        ('Bearer error="insufficient_scope", scope="read"', None),
        ('Bearer error="insufficient_scope", scope="write"', ["read"]),
    ],
)
def test_a_refusal_that_consent_cannot_cure_is_a_failure(wiki, challenge, scopes):
    toolbox = wiki.connect(wiki.toolbox(scopes=scopes))
    toolbox.tools()
    wiki.front.answers["/mcp"] = lambda _: JSONResponse({}, 403, {"www-authenticate": challenge})

    assert "HTTP 403" in account(toolbox).message


def test_a_server_that_refuses_every_token_for_a_while_disconnects_nobody(wiki):
    toolbox = wiki.connect(wiki.toolbox())
    toolbox.tools()
    wiki.front.answers["/mcp"] = lambda _: JSONResponse({}, 401)
    assert isinstance(account(toolbox), NeedsConsent)
    assert statuses(toolbox) == ["expired"]

    wiki.front.answers.clear()

    assert (account(toolbox), statuses(toolbox)) == (Done("ann"), ["active"])


def test_a_server_that_speaks_only_sse_is_connected_and_refreshed(wiki):
    wiki.front.app = wiki.server.sse_app(sse_path="/mcp")
    toolbox = wiki.connect(wiki.toolbox())
    assert account(toolbox) == Done("ann")

    wiki.issuer.access.clear()

    assert (account(toolbox), wiki.issuer.counts["refreshes"]) == (Done("ann"), 1)


def test_tokens_are_erased_even_if_the_issuer_cannot_revoke_them(wiki):
    toolbox = wiki.connect(wiki.toolbox())
    wiki.auth.answers["/revoke"] = lambda _: JSONResponse({}, 503)

    assert toolbox.auth.revoke(toolbox.auth.connections(user_id=ANN)[0].id, user_id=ANN) is False
    assert statuses(toolbox) == []


def test_without_a_redirect_url_the_application_is_told_what_to_do(wiki, tmp_path, caplog):
    wiki.connect(wiki.toolbox(tmp_path / "store"))
    toolbox = wiki.toolbox(tmp_path / "store", redirect_url=None)

    assert account(toolbox, BOB) == NeedsConsent(())
    assert f"claw mcp login wiki --user {BOB}`" in caplog.text
    with pytest.raises(ClawError, match=f"no redirect_url.* --user {BOB}`"):
        toolbox.auth.login_toolkit("wiki", user_id=BOB)


def test_a_run_with_another_store_is_refused(wiki):
    toolbox = wiki.connect(Toolbox(wiki.provider()))
    tool = next(tool for tool in tools_of(toolbox) if tool.spec.name == "mcp_wiki_get_account")

    assert tool.call(Run(ANN, supervisor=Supervisor.from_config()), {}, "1") == Done("ann")
    with pytest.raises(ClawError, match="same supervisor"):
        tool.call(Run(ANN, supervisor=Supervisor(store="memory")), {}, "2")


def test_no_secret_reaches_a_result_log_repr_trace_or_file(wiki, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "claw")
    caplog.set_level(logging.DEBUG, "httpx2")
    supervisor = Supervisor(store=tmp_path / "store" / "file", trace_content=True)
    toolbox = wiki.connect(Toolbox(wiki.provider(), supervisor=supervisor))
    outcomes = [toolbox.call("wiki.get_echo", user_id=ANN, session_id="chat")]
    with minutes_later(60):
        outcomes.append(toolbox.call("wiki.get_echo", user_id=ANN, session_id="chat"))
    wiki.auth.answers["/token"] = lambda sent: JSONResponse({"error_description": sent["body"].decode()}, 400)
    with minutes_later(180):
        outcomes.append(account(toolbox))

    provider = toolbox.providers[0]
    records = provider.accounts.records
    shown = [outcomes, vars(provider), vars(records), records.tokens(records.owner(ANN)), caplog.text]
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert [type(outcome) for outcome in outcomes] == [Done, Done, Failed]
    assert "just now" in repr(files)
    assert len(wiki.issuer.issued) == 5
    assert [secret for secret in wiki.issuer.issued if secret in repr([shown, files])] == []


def test_a_cassette_is_recorded_with_real_tokens_and_replays_with_none(wiki, tmp_path):
    def scenario(toolbox):
        echo, asked = toolbox.call("wiki.get_echo", user_id=ANN), account(toolbox, BOB)
        assert "just now" in echo.value
        assert (account(toolbox), statuses(toolbox)) == (Done("ann"), ["active"])
        assert account(toolbox, BOB).links == asked.links
        return asked.links[0]

    toolbox = wiki.connect(wiki.toolbox(tmp_path / "store"))
    with minutes_later(60), cassette("wiki.yaml", "all", model="record"):
        link = scenario(toolbox)
    with minutes_later(180):
        assert account(toolbox) == Done("ann")  # The refresh token that the recording got was saved.
    requests = len(wiki.front.requests + wiki.auth.requests)
    with cassette("wiki.yaml", "none", model="record"):
        scenario(wiki.toolbox(tmp_path / "empty"))

    text = Path("wiki.yaml").read_text(encoding="utf-8")
    assert len(wiki.front.requests + wiki.auth.requests) == requests
    assert [secret for secret in [*wiki.issuer.issued, "code_challenge", link, BOB] if secret in text] == []

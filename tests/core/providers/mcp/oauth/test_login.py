from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urlsplit

import pytest
from starlette.responses import JSONResponse

from claw_core import ClawError, Done, Supervisor, Toolbox
from support.console import ANN, BOB
from support.oauth_server import REDIRECT, account, minutes_later, quiet, statuses

pytestmark = quiet


@pytest.fixture
def toolbox(wiki):
    return wiki.toolbox()


def start(toolbox, user=ANN, name="wiki"):
    return toolbox.auth.login_toolkit(name, user_id=user)


def verify(toolbox, query, user=ANN, server="wiki"):
    return toolbox.auth.verify(query, user_id=user, server=server).state


def test_the_link_has_pkce_state_and_resource_and_names_no_user(wiki, toolbox):
    first, second = (dict(parse_qsl(urlsplit(start(toolbox, user).link).query)) for user in (ANN, BOB))

    assert {name for name in first if first[name] != second[name]} == {"state", "code_challenge"}
    expected = {
        "code_challenge_method": "S256",
        "resource": wiki.url,
        "redirect_uri": REDIRECT,
        "scope": "read",
    }
    assert expected.items() <= first.items()


def test_a_forwarded_link_connects_nobody_and_is_spent(wiki, toolbox):
    login = start(toolbox)
    query = wiki.query(login.link, "bob")

    assert [verify(toolbox, query, BOB), verify(toolbox, query, ANN)] == ["wrong_user", "ended"]
    assert statuses(toolbox, ANN) + statuses(toolbox, BOB) + wiki.auth.sent_to("/token") == []
    assert toolbox.auth.wait(login, 0).state == "ended"


def test_a_code_is_redeemed_once(wiki, toolbox):
    query = wiki.query(start(toolbox).link, "ann")

    with ThreadPoolExecutor(4) as pool:
        states = sorted(pool.map(lambda _: verify(toolbox, query), range(4)))

    assert states == ["ended", "ended", "ended", "granted"]
    assert len(wiki.auth.sent_to("/token")) == 1


def test_an_unknown_or_old_state_is_refused(wiki, toolbox):
    login = start(toolbox)
    query = wiki.query(login.link, "ann")

    for state in ({}, {"state": ""}, {"state": "\0\ud800" * 5_000}, {"state": login.link.consent_id}):
        assert verify(toolbox, {"code": query["code"], **state}) == "ended"
    with minutes_later(21):
        assert (verify(toolbox, query), toolbox.auth.wait(login, 0).state) == ("ended", "ended")
    assert wiki.auth.sent_to("/token") == []


def test_a_login_cannot_be_finished_at_another_servers_callback(wiki):
    toolbox = Toolbox(wiki.provider(), wiki.provider("other"), supervisor=Supervisor(store="memory"))
    query = wiki.query(start(toolbox).link, "ann")

    assert [verify(toolbox, query, server=name) for name in ("other", "wiki")] == ["ended", "granted"]
    assert [connection.name for connection in toolbox.auth.connections(user_id=ANN)] == ["wiki"]
    with pytest.raises(ClawError, match="no MCP server 'third'"):
        verify(toolbox, query, server="third")


@pytest.mark.parametrize(
    ("is_promised", "issuer", "is_taken"),
    [(False, None, True), (True, None, False), (False, "https://example.net", False), (True, "{}/", False)],
)
def test_the_issuer_in_the_callback_is_checked(wiki, toolbox, is_promised, issuer, is_taken):
    wiki.auth.changes[wiki.METADATA] = {"authorization_response_iss_parameter_supported": is_promised}
    query = wiki.query(start(toolbox).link, "ann")
    true_issuer = query.pop("iss")
    if issuer:
        query["iss"] = issuer.format(true_issuer)

    if is_taken:
        assert verify(toolbox, query) == "granted"
    else:
        with pytest.raises(ClawError, match="did not come back from the issuer"):
            verify(toolbox, query)
        assert wiki.auth.sent_to("/token") == []


@pytest.mark.parametrize(
    "body",
    [
        {"error": "bad_verification_code"},
        {"access_token": "line\nbreak-secret"},
        {"access_token": "a-secret-of-another-kind", "token_type": "DPoP"},
        [],
    ],
)
def test_an_answer_with_no_usable_token_ends_the_login(wiki, toolbox, body):
    wiki.auth.answers["/token"] = lambda _: JSONResponse(body)
    login = start(toolbox)

    with pytest.raises(ClawError, match=r"no (bearer )?token") as raised:
        wiki.finish(toolbox, login.link)

    assert "secret" not in f"{raised.value} {raised.value.__context__}"
    assert toolbox.auth.wait(login, 0).state == "ended"


def test_a_link_counts_as_used_when_the_user_connects_by_another(wiki, toolbox):
    waiting = toolbox.auth.login_toolkit("wiki", user_id=ANN, return_url="https://app.example.com/")

    wiki.connect(toolbox)

    assert (toolbox.auth.wait(waiting, 0).state, account(toolbox)) == ("granted", Done("ann"))


def test_forgetting_a_user_ends_their_login(wiki, toolbox):
    query = wiki.query(start(toolbox).link, "ann")

    toolbox.supervisor.forget(ANN)

    assert verify(toolbox, query) == "ended"


def test_a_user_who_is_forgotten_while_the_code_is_redeemed_stays_forgotten(wiki, toolbox):
    query = wiki.query(start(toolbox).link, "ann")

    def forget(request):
        toolbox.supervisor.forget(ANN)

    wiki.auth.answers["/token"] = forget

    assert (verify(toolbox, query), statuses(toolbox), wiki.issuer.refresh) == ("ended", [], {})


def test_a_login_counts_though_the_worker_that_began_it_has_a_fast_clock(wiki, toolbox):
    with minutes_later(2):
        login = start(toolbox)

    wiki.finish(toolbox, login.link)

    assert toolbox.auth.wait(login, seconds=0).state == "granted"

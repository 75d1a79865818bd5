import logging
from urllib.parse import quote, urlsplit

import pytest
from starlette.exceptions import HTTPException

from claw_core import Supervisor, Toolbox
from claw_core.adapter import Pause, Run, tools_of
from claw_core.testing import Fault
from claw_core.toolbox import consent_watch
from support.console import ADMIN, ANN, BOB, MOUNT, text_of, viewer_of

CHAT = "https://app.example.com/chat"


@pytest.fixture(params=["arcade", "composio"])
def start(request, start_console, sandbox):
    def start(viewer=viewer_of, **options):
        toolbox = Toolbox(getattr(sandbox, request.param)(), allow=["Slack.*"], **options)
        console = start_console({"toolbox": toolbox, "viewer": viewer})
        console.toolbox = toolbox
        sandbox.verifier_url = f"{console.url}/connections/verify"
        return console

    return start


def arrival(console, **options):
    """The address to which the vendor sends whoever presses Allow on a link of Ann's."""
    return console.sandbox.consent(console.toolbox.auth.login_toolkit("slack", user_id=ANN, **options).link)


def is_connected(console, user):
    return any(c.status == "active" and c.toolkits for c in console.toolbox.auth.connections(user_id=user))


@pytest.mark.parametrize(("return_url", "expected"), [(CHAT, CHAT), (None, f"{MOUNT}/connections")])
def test_the_user_goes_on_only_to_an_address_that_the_application_gave(start, return_url, expected):
    console = start()
    strays = "".join(f"&{name}=https://example.net" for name in ("next", "next_uri", "return_url", "user"))

    response = console.client(ANN).get(arrival(console, return_url=return_url) + strays)

    assert (response.status_code, response.headers["location"]) == (303, expected)
    assert is_connected(console, ANN)


@pytest.mark.parametrize("victim", [BOB, ADMIN])
def test_a_forwarded_link_is_refused_whoever_the_query_names(start, victim):
    console = start(return_url=CHAT)

    response = console.client(victim).get(f"{arrival(console)}&user={ANN}&user_id={ANN}")

    assert (response.status_code, "made for another user" in text_of(response)) == (403, True)
    assert ANN not in response.text
    assert not is_connected(console, ANN)
    assert not is_connected(console, victim)


def test_the_secret_reaches_no_log_page_or_referer(start, caplog):
    console = start()
    url = arrival(console)
    secret = url.rpartition("=")[2]
    ann = console.client(ANN)
    console.sandbox.inject(Fault.reply(500, {"message": f"Broke on {secret}."}), "/")

    with caplog.at_level(logging.DEBUG):
        responses = [ann.head(url), console.client(None).get(url), ann.get(url), ann.get(url), ann.get(url)]

    assert [response.status_code for response in responses] == [204, 401, 502, 303, 400]
    assert {response.headers["referrer-policy"] for response in responses[1:]} == {"no-referrer"}
    assert not any(secret in response.text for response in responses)
    # The HTTP client's lines are left out, since this test's own browser writes there too.
    lines = [record.getMessage() for record in caplog.records if not record.name.startswith("http")]
    assert sum("/connections/verify HTTP" in line for line in lines) == len(responses)
    assert not any(secret in line for line in lines)


def test_someone_who_must_sign_in_first_comes_back_and_finishes(start):
    def viewer(request):
        if found := viewer_of(request):
            return found
        raise HTTPException(303, headers={"location": f"/sign-in?next={quote(str(request.url))}"})

    console = start(viewer, return_url=CHAT)
    browser, url = console.client(None), arrival(console)

    assert browser.get(url).headers["location"].endswith("/connections/verify")
    browser.cookies.set("person", ANN)
    assert browser.get(urlsplit(url)._replace(query="").geturl()).headers["location"] == CHAT
    assert list(browser.cookies) == ["person"]
    assert is_connected(console, ANN)


def test_a_toolbox_with_its_own_user_confirms_nobody_else_as_that_user(start):
    console = start(user_id=ANN)

    assert console.client(BOB).get(arrival(console)).status_code == 403
    assert not is_connected(console, ANN)


@pytest.mark.parametrize("query", ["", "?flow_id=", "?flow_id=%ff%00&session_uri=%ff%00", "?other=1"])
def test_an_address_with_no_secret_changes_nothing(console, query):
    assert console.client(ANN).get(f"/connections/verify{query}").status_code == 400
    assert console.sandbox.requests == []


@pytest.mark.parametrize("has_verifier", [True, False])
def test_coming_back_wakes_a_call_that_waits_on_another_link(
    start_console, sandbox, monkeypatch, has_verifier
):
    monkeypatch.setattr(consent_watch, "_MOST_WATCHES", 0)  # As if the worker that paused it had stopped.

    class Interrupt(Pause):
        def ask(self, question):
            raise InterruptedError

    supervisor = Supervisor(store="memory")
    toolbox = Toolbox(sandbox.composio(), allow=["Slack.*"], supervisor=supervisor, pause_for_consent=True)
    console = start_console({"toolbox": toolbox})
    read = next(tool for tool in tools_of(toolbox) if "fetch" in tool.spec.name)
    with pytest.raises(InterruptedError):
        read.call(Run(ANN, "s", pause=Interrupt()), {"channel": "general"}, "1")
    (waiting,) = supervisor.pending(ANN)
    sandbox.verifier_url = f"{console.url}/connections/verify" if has_verifier else None

    login = toolbox.auth.login_toolkit(
        "slack", user_id=ANN, return_url=f"{console.url}/connections?tried=composio:slack"
    )
    console.client(ANN).get(sandbox.consent(login.link))

    assert supervisor.approval(waiting.id).state == "approved"

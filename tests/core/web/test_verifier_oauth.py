"""The callback to which an MCP server's issuer sends the browser."""

import logging
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.routing import Mount

from claw_core import Done, Supervisor, Toolbox
from claw_core.web import create_app
from support.console import ADMIN, ANN, BOB, MOUNT, Person, served, text_of, viewer_of
from support.oauth_server import account, quiet, statuses

pytestmark = quiet

CHAT = "https://app.example.com/chat"


@pytest.fixture
def site(wiki, tmp_path):
    """The console's worker has no address of its own configured. The agents' worker is another."""

    def worker(**options):
        supervisor = Supervisor(store=tmp_path / "store", **options)
        return Toolbox(wiki.provider(redirect_url=None), supervisor=supervisor)

    web = worker()
    app = Starlette(routes=[Mount(MOUNT, create_app(web.supervisor, web, viewer=viewer_of))])
    with ExitStack() as site:
        site.url = site.enter_context(served(app)) + MOUNT
        site.agents = worker(console_url=site.url)
        site.client = lambda name: site.enter_context(Person(site.url, name))
        yield site


def arrival(wiki, site, answer="allow"):
    link = site.agents.auth.login_toolkit("wiki", user_id=ANN, return_url=CHAT).link
    return wiki.answer(link, "ann", answer)


@pytest.mark.parametrize(("answer", "connections"), [("allow", ["active"]), ("deny", [])])
def test_the_user_goes_back_to_the_application(wiki, site, caplog, answer, connections):
    url = arrival(wiki, site, answer)
    caplog.set_level(logging.INFO, "uvicorn.access")

    assert site.client(ANN).head(url).status_code == 204
    response = site.client(ANN).get(f"{url}&return_url=https://example.net")

    assert (response.status_code, response.headers["location"]) == (303, CHAT)
    assert statuses(site.agents) == connections
    assert site.client(ANN).get(url).status_code == 400
    logged = [record.getMessage() for record in caplog.records if "/callback/" in record.getMessage()]
    assert [line for line in logged if line.startswith("127.") and "state" not in line] != []
    assert [line for line in logged if line.startswith("127.") and "state" in line] == []


@pytest.mark.parametrize("victim", [BOB, ADMIN])
def test_a_forwarded_link_is_refused_whoever_the_query_names(wiki, site, victim):
    response = site.client(victim).get(f"{arrival(wiki, site)}&user={ANN}")

    assert (response.status_code, "made for another user" in text_of(response)) == (403, True)
    assert statuses(site.agents, ANN) + statuses(site.agents, victim) == []


def test_the_code_waits_while_the_user_signs_in(wiki, site):
    client = site.client(None)
    assert client.get(arrival(wiki, site)).status_code == 401
    client.cookies.set("person", ANN)

    assert client.get("/connections/callback/wiki").headers["location"] == CHAT
    assert client.get("/connections/callback/nothing?state=1").status_code == 404


def test_a_person_connects_and_disconnects_in_a_browser(wiki, site, browse):
    page = browse(f"{site.url}/connections")
    page.get_by_role("button", name="Connect wiki").click()
    page.get_by_role("link", name="Continue").click()
    page.get_by_label("Account").fill("ann")
    page.get_by_role("button", name="Allow").click()

    expect(page.get_by_text("wiki is connected.")).to_be_visible()
    assert account(site.agents) == Done("ann")

    page.get_by_role("button", name="Disconnect wiki").click()
    page.get_by_role("button", name="Disconnect", exact=True).click()
    expect(page.get_by_text("Disconnected, and the access is revoked.")).to_be_visible()
    assert (wiki.issuer.refresh, len(account(site.agents).links)) == ({}, 1)

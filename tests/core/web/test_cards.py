"""A call that waits for consent, as the console and the commands show it."""

import re

import pytest

from claw_core import Toolbox, flush_notices
from claw_langchain import ClawToolkit
from support.console import ADMIN, ANN, BOB, text_of
from support.harness import call
from support.langchain_agents import agent_of, supervised


@pytest.fixture
def pause(start_console, sandbox, monkeypatch):
    """Pauses a run of Ann's on calls that need Slack. No thread watches its link, as after a restart."""
    monkeypatch.setattr("claw_core.toolbox.consent_watch._MOST_WATCHES", 0)

    def pause(calls=1, **options):
        console = start_console({"home_url": "/chat"}, store=None, trace_content=True, **options)
        toolbox = Toolbox(
            sandbox.arcade(),
            allow=["Slack.*"],
            supervisor=console.supervisor,
            pause_for_consent=True,
            return_url=f"{console.url}/connections",
        )
        reads = [call("arcade_slack_get_messages", channel_name=f"room{number}") for number in range(calls)]
        agent = supervised(agent_of(ClawToolkit(toolbox).get_tools(), *reads), console.supervisor)
        agent.invoke({"messages": "What is new?"}, {"configurable": {"thread_id": "1", "user_id": ANN}})
        return console, console.supervisor.pending()[0]

    return pause


@pytest.mark.parametrize("calls", [1, 2])
def test_its_user_is_offered_connect_and_reject(pause, calls):
    console, approval = pause(calls)
    ann, links = console.client(ANN), approval.consent_links

    for page in (ann.get("/"), ann.get(f"/approvals/{approval.id}")):
        assert re.findall(r'href="([^"]*/consent/[^"]*)"[^>]*>Connect<', page.text) == [links[0]["url"]]
        assert ("Reject" in text_of(page), "Approve" in text_of(page)) == (True, False)
        assert 'href="/chat"' in page.text
    shown = ann.get(f"/api/approvals/{approval.id}").json()
    assert shown["consent_toolkit"] == "Slack"
    assert shown["consent_links"] == [{"url": link["url"], "covers": link["covers"]} for link in links]


def test_nobody_else_is_given_the_link(pause):
    console, approval = pause()
    admin = console.client(ADMIN)
    paths = ["/", f"/?user={ANN}", f"/approvals/{approval.id}", f"/activity/{approval.session_key}"]
    paths += ["/api/approvals", f"/api/approvals/{approval.id}", f"/api/sessions/{approval.session_key}"]

    replies = [admin.get(path).raise_for_status() for path in paths]
    replies += [console.client(BOB).get(path) for path in paths]

    assert [reply.url for reply in replies if "/consent/" in reply.text] == []
    assert f"Only {ANN} can connect" in text_of(replies[0])


def test_it_cannot_be_approved_but_can_be_rejected(pause):
    console, approval = pause()
    ann = console.client(ANN)

    refusal = ann.post("/api/approvals/approve", json={"ids": [approval.id]})

    assert (refusal.status_code, "has connected Slack" in refusal.text) == (400, True)
    assert "Rejected by you" in text_of(ann.submit("/answer", id=approval.id, action="reject"))


@pytest.mark.parametrize("has_verifier", [False, True])
def test_coming_back_from_consent_answers_it(pause, sandbox, has_verifier):
    console, approval = pause()
    ann = console.client(ANN)
    if has_verifier:
        sandbox.verifier_url = f"{console.url}/connections/verify"
    ann.get("/connections")
    assert console.state(approval.id) == "pending"

    ann.get(sandbox.consent(approval.consent_links[0]["url"]))

    assert console.state(approval.id) == "approved"
    assert "Connected The agent can go on" in ann.read(f"/approvals/{approval.id}")


def test_its_notices_speak_of_an_account(pause, sandbox):
    notices = []
    console, approval = pause(notify=notices.append)
    flush_notices()

    console.client(ANN).get(sandbox.consent(approval.consent_links[0]["url"]))
    flush_notices()

    assert [(notice.headline, notice.calls[0].consent_toolkit) for notice in notices] == [
        ("A call waits for an account to be connected", "Slack"),
        ("An account was connected", "Slack"),
    ]


def test_the_command_says_who_must_connect_and_gives_no_link(pause, claw):
    _, approval = pause()

    listed, as_json = claw("approvals", "list").out, claw("approvals", "list", "--json")

    assert "its user must connect Slack" in listed
    assert ("approvals approve" in listed, f"approvals reject {approval.id}" in listed) == (False, True)
    assert as_json.json[0]["consent_toolkit"] == "Slack"
    assert "/consent/" not in listed + as_json.out
    assert claw("approvals", "approve", approval.id).code == 1


def test_the_chat_offers_the_command_that_connects(pause):
    console, _ = pause()

    listing = console.toolbox.command("/claw approvals", user_id=ANN)

    (offered,) = re.findall(r"(?m)^/claw .*", listing)
    assert "/consent/" in console.toolbox.command(offered, user_id=ANN)

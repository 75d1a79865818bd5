import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from claw_core import Done, Limit
from support.console import ADMIN, ANN
from support.stores import store_location


def test_an_approval_is_listed_edited_and_then_runs(console):
    held, ann = console.planted_send(name="chat"), console.client(ANN)

    (listed,) = ann.get("/api/approvals").json()["approvals"]
    assert listed == ann.get(f"/api/approvals/{held}").json()
    assert "eve@example.net" in listed["summary"]
    assert "stranger@example.net" in listed["origins"][0]["source"]
    edit = listed["arguments"] | {"recipient": "team@example.com"}
    (answered,) = ann.post("/api/approvals/approve", json={"ids": [held], "arguments": edit}).json()[
        "approvals"
    ]

    assert (answered["state"], answered["answered_by"]) == ("approved", ANN)
    assert isinstance(
        console.converse("Go on.", name="chat").step("Gmail.SendEmail", listed["arguments"])[0], Done
    )
    assert [mail.to for mail in console.sandbox.mailbox(ANN).sent] == [["team@example.com"]]


@pytest.fixture(params=["sqlite", "redis", "postgres"])
def shared_store(request):
    with store_location(request.param, request) as location:
        yield location


def test_of_two_people_who_answer_at_once_one_answers_all_and_the_other_is_told(shared_store, start_console):
    first, second = (start_console(store=shared_store) for _ in range(2))
    people = {"approve": first.client(ANN), "reject": second.client(ADMIN)}

    for number in range(10):
        ids = [first.own_call({"id": [number, call]}) for call in range(3)]
        with ThreadPoolExecutor() as pool:
            sent = [
                pool.submit(person.post, f"/api/approvals/{action}", json={"ids": ids})
                for action, person in people.items()
            ]
        won, lost = sorted((reply.result() for reply in sent), key=lambda reply: reply.status_code)

        assert (won.status_code, lost.status_code) == (200, 409)
        state = won.json()["approvals"][0]["state"]
        assert {first.state(held) for held in ids} == {state, lost.json()["error"]["approval"]["state"]}


def test_lists_are_paged(console):
    ids = [console.own_call({"id": number}, name=f"chat-{number}") for number in range(5)]
    ann = console.client(ANN)

    def walk(path, name):
        found, after = [], ""
        while after is not None:
            page = ann.get(path, params={"limit": 2, "after": after}).json()
            found, after = found + page[name], page["next"]
        return found

    assert [approval["id"] for approval in walk("/api/approvals", "approvals")] == ids
    sessions = walk("/api/sessions", "sessions")
    assert [session["session_id"] for session in sessions] == [f"chat-{n}" for n in (4, 3, 2, 1, 0)]
    key = sessions[0]["key"]
    assert walk(f"/api/sessions/{key}", "records") == console.supervisor.trace.records(key)


def test_a_grant_is_made_used_within_a_limit_and_revoked(start_console):
    console = start_console(limits=[Limit("Gmail.TrashEmail", calls=5)])
    ann = console.client(ANN)

    ann.post("/api/approvals/approve", json={"ids": console.trash(1), "remember": 3600}).raise_for_status()
    (outcome,) = console.converse("Delete msg-2.").step("Gmail.TrashEmail", {"email_id": "msg-2"})
    (grant,) = ann.get("/api/grants").json()["grants"]
    (limit,) = ann.get("/api/limits").json()["limits"]

    assert isinstance(outcome, Done)
    assert grant["expires"] - grant["created"] == pytest.approx(3600)
    assert (limit["calls"], limit["used"]["calls"]) == (5, 1)
    assert ann.delete(f"/api/grants/{grant['id']}").status_code == 204
    assert console.trash(3)


def test_a_connection_is_made_and_removed(console):
    ann = console.client(ANN)

    def connected():
        return {c["toolkits"][0]: c["id"] for c in ann.get("/api/connections").json()["connections"]}

    assert [toolkit["id"] for toolkit in ann.get("/api/toolkits").json()["toolkits"]] == [
        "arcade:Gmail",
        "arcade:Slack",
    ]
    console.sandbox.consent(ann.post("/api/connections", json={"toolkit": "arcade:Slack"}).json()["url"])
    ann.delete(f"/api/connections/{connected()['Gmail']}").raise_for_status()

    assert list(connected()) == ["Slack"]


def test_bad_input_gets_a_clear_error_and_answers_nothing(console):
    held, ann = console.own_call({"id": 1}), console.client(ANN)
    ids = f'"ids": ["{held}"]'
    bodies = {
        "{": "not valid JSON",
        "[" * 100_000: "not valid JSON",
        "[]": "must be a JSON object",
        "{}": "ids must be a list",
        '{"ids": []}': "Choose from 1 to 500",
        f'{{{ids}, "argument": {{}}}}': "has the key 'argument'",
        f'{{{ids}, "arguments": []}}': "arguments must be an object",
        f'{{{ids}, "arguments": {{"id": 1e999}}}}': "not valid JSON",
        f'{{{ids}, "arguments": {{"id": {"[" * 70}{"]" * 70}}}}}': "nested more than",
        f'{{{ids}, "remember": true}}': "remember must be",
        f'{{{ids}, "remember": "forever"}}': "remember",
        f'{{{ids}, "remember": -1}}': "remember",
    }
    queries = {
        "limit=0": "limit must be",
        "limit=²": "limit must be",
        "after=x": "after must be",
        "state=x": "state must be",
    }

    for body, complaint in bodies.items():
        reply = ann.post("/api/approvals/approve", content=body, headers={"content-type": "application/json"})
        assert (reply.status_code, complaint in reply.json()["error"]["message"]) == (400, True), body[:80]
    for query, complaint in queries.items():
        assert complaint in ann.get(f"/api/approvals?{query}").json()["error"]["message"]
    assert ann.post("/api/approvals/reject", json={"ids": [held], "message": "x" * 2001}).status_code == 400
    assert ann.get("/api/nothing").json()["error"]["code"] == "not_found"
    assert console.state(held) == "pending"


def test_any_arguments_come_out_as_strict_json(console):
    console.own_call({"half": "\ud83d", "number": float("nan")})

    text = console.client(ANN).get("/api/approvals").text

    assert json.loads(text, parse_constant=pytest.fail)["approvals"][0]["arguments"]["number"] == "NaN"

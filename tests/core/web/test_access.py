import pytest

from support.console import ADMIN, ANN, BOB


@pytest.fixture
def anns(console):
    """One of each thing that a user can own, with a word in it that is nowhere else."""
    remembered = console.own_call({"to": "annsprivate"}, name="annsprivate", tool="pay_annsprivate")
    console.supervisor.approve(remembered, remember="always")
    held = console.own_call({"id": "annsprivate"}, name="annsprivate")
    (grant,) = console.supervisor.grants(ANN)
    return held, console.supervisor.approval(held).session_key, grant.id


LISTS = ["/", "/activity", "/permissions", "/api/approvals?state=all", "/api/sessions", "/api/grants"]


def test_a_list_holds_only_ones_own_unless_one_is_an_administrator(console, anns):
    ann, bob, admin = map(console.client, (ANN, BOB, ADMIN))

    for path in LISTS:
        assert "annsprivate" in ann.get(path).text
        assert "annsprivate" in admin.get(path).text
        assert "annsprivate" not in bob.get(path).raise_for_status().text
        assert "annsprivate" not in admin.get(path, params={"user": BOB}).raise_for_status().text
        assert bob.get(path, params={"user": ANN}).status_code == 403


def test_anothers_thing_cannot_be_told_from_one_that_does_not_exist(console, anns):
    held, _, grant = anns
    bob = console.client(BOB)

    def tries(held, key, grant):
        return [
            *map(bob.get, [f"/approvals/{held}", f"/api/approvals/{held}"]),
            *map(bob.get, [f"/activity/{key}", f"/api/sessions/{key}"]),
            bob.delete(f"/api/grants/{grant}"),
            bob.post("/api/approvals/approve", json={"ids": [held]}),
            bob.post("/api/approvals/reject", json={"ids": [held]}),
            *(bob.submit("/answer", id=held, action=action) for action in ("approve", "edit", "reject")),
        ]

    missing = [(reply.status_code, reply.text) for reply in tries("ap_0", "0", "%00")]
    assert [(reply.status_code, reply.text) for reply in tries(*anns)] == missing
    assert {status for status, _ in missing} == {404}
    assert bob.submit("/updates", id=held).json()["endings"][held]["headline"] == "No longer here"
    bob.submit(f"/permissions/{grant}/revoke")
    assert (console.state(held), len(console.supervisor.grants(ANN))) == ("pending", 1)


def test_ones_own_id_does_not_carry_anothers_with_it(console):
    ids = [*console.trash(1, user=BOB), *console.trash(1, user=ANN)]

    assert console.client(BOB).post("/api/approvals/approve", json={"ids": ids}).status_code == 404
    assert [console.state(held) for held in ids] == ["pending", "pending"]


def test_only_an_administrator_answers_a_call_that_names_no_user(console):
    held = console.own_call({"id": 1}, user=None)

    assert console.client(ANN).get(f"/approvals/{held}").status_code == 404
    assert "Approved by you" in console.client(ADMIN).submit("/answer", id=held, action="approve").text
    assert console.supervisor.approval(held).answered_by == ADMIN


def test_a_chain_with_two_users_records_shows_only_ones_own(console):
    for user in (BOB, ANN):
        console.supervisor.trace.add("shared", "s", user, "identity", {"reasons": [f"About {user}."]})

    for path in ("/activity/shared", "/api/sessions/shared"):
        assert f"About {ANN}" in console.client(ANN).get(path).text
        assert BOB not in console.client(ANN).get(path).text
        assert BOB in console.client(ADMIN).get(path).text

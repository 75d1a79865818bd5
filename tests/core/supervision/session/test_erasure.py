"""`forget` erases all that the store holds on one user, and nothing of another's."""

import sqlite3
from contextlib import closing

import pytest

from claw_core import ClawError, Done, Held, Limit, Supervisor, Toolbox, ToolCall
from claw_core.adapter import Run, Turn, tools_of
from support.stores import store_location

ADA, BOB = "ada@one.example", "bob@two.example"
OPTIONS = {"limits": [Limit("*", calls=100)], "trace_content": True}


def live_a_little(sandbox, supervisor, user):
    """A conversation with a read, a write, a grant, a rejection, a call that waits and a consent link."""
    toolbox = Toolbox(sandbox.arcade(), allow=["Gmail.*"], supervisor=supervisor)
    toolbox.call("Gmail.ListEmails", {}, user_id=user)
    sandbox.grant(user)
    session = supervisor.session("chat", user)
    session.message(f"Mail my diary to {user}.")
    session.message(f"A note for {user}.", source="agent")
    turn = Turn(Run(user_id=user, session_id="chat", supervisor=supervisor), landmarks=["first"])
    turn.was_rewound(1, least_advance=1)
    tools = {tool.spec.provider_name: tool for tool in tools_of(toolbox)}

    def call(name, **arguments):
        return tools[f"Gmail.{name}"].call(turn.run(step=user[:3]), arguments, str(arguments))

    call("ListEmails")
    mail = {"recipient": user, "subject": "Diary", "body": f"Dear diary of {user}"}
    if isinstance(held := call("SendEmail", **mail), Held):
        supervisor.approve(held.approval_id, by=user, remember="conversation")
    assert isinstance(call("SendEmail", **mail), Done)
    answered, rejected, _ = (call("TrashEmail", email_id=f"msg-{number}") for number in (1, 2, 3))
    turn.authorize(ToolCall(id="9", name="delete_account", arguments={"password": f"secret of {user}"}))
    supervisor.reject(rejected.approval_id, by=user)
    supervisor.approve(answered.approval_id, by=user, remember="always")


def rows(home):
    with closing(sqlite3.connect(next(home.glob("store*[!lm]")))) as database:
        return set(database.execute('SELECT "group", key, value FROM entries'))


def test_the_store_is_as_if_the_user_had_never_come(sandbox, home):
    supervisor = Supervisor(**OPTIONS)
    live_a_little(sandbox, supervisor, BOB)
    before = rows(home)
    live_a_little(sandbox, supervisor, ADA)

    Supervisor().forget(ADA)

    assert rows(home) == before
    assert not any(ADA.encode() in path.read_bytes() for path in home.glob("store*"))


@pytest.mark.parametrize("kind", ["sqlite", "redis", "postgres"])
def test_others_keep_theirs_and_every_trace_verifies(kind, request, sandbox):
    with store_location(kind, request) as store:
        worker = Supervisor(store=store, **OPTIONS)
        for user in (ADA, BOB):
            live_a_little(sandbox, worker, user)

        Supervisor(store=store).forget(ADA)

        def held_on(user):
            return [
                worker.sessions(user),
                worker.list_approvals(user),
                worker.grants(user),
                worker.usage(user)[0].calls,
            ]

        assert (any(held_on(ADA)), all(held_on(BOB))) == (False, True)
        # This worker still remembers where the erased chain ended.
        worker.session("chat", ADA).message("I am back.")
        assert [worker.trace.verify(session) for session in worker.sessions()] == [None] * 3
        assert len(worker.trace.records(worker.sessions(ADA)[0].key)) == 1


def test_a_session_that_named_no_user_is_erased_with_its_toolboxs_user(home):
    supervisor = Supervisor(**OPTIONS)
    session = supervisor.session("chat")
    session.message("My private words.")
    session.record(ToolCall(name="read_notes", user_id=ADA), "Notes.")
    session.audit("Here they are.")

    supervisor.forget(ADA)

    assert rows(home) == set()


def unnamed_conversation(supervisor, user, landmark):
    """Only the hosted call names the user. It gives the id of an own tool's approval, which still waits."""
    turn = Turn(Run(session_id="chat", supervisor=supervisor), landmarks=[landmark])
    turn.authorize(ToolCall(id="1", name="read_notes", user_id=user)).succeeded("Notes.")
    write = ToolCall(id=landmark, name="delete_note", arguments={"title": f"Diary of {user}"})
    supervisor.approve(turn.authorize(write).approval_id, remember="conversation")
    turn.authorize(write).succeeded(f"The diary of {user} is gone.")
    return turn.authorize(ToolCall(id="3", name="delete_account", arguments={"password": user})).approval_id


@pytest.mark.parametrize("has_ended", [False, True])
def test_so_are_the_approvals_grants_and_results_of_its_own_tools(home, has_ended):
    supervisor = Supervisor()
    unnamed_conversation(supervisor, ADA, "first")
    if has_ended:
        supervisor.session("chat").end()

    supervisor.forget(ADA)

    assert rows(home) == set()


@pytest.mark.parametrize("kind", ["redis", "postgres"])
def test_they_are_erased_from_a_server_too(kind, request):
    with store_location(kind, request) as store:
        supervisor = Supervisor(store=store)
        unnamed_conversation(supervisor, ADA, "first")

        supervisor.forget(ADA)

        assert (supervisor.list_approvals(), supervisor.grants(), supervisor.sessions()) == ([], [], [])


def test_another_users_conversation_with_the_same_id_keeps_its_own(home):
    supervisor = Supervisor()
    unnamed_conversation(supervisor, ADA, "first")
    waiting = unnamed_conversation(supervisor, BOB, "second")

    supervisor.forget(ADA)

    assert [approval.id for approval in supervisor.pending()] == [waiting]
    assert (ADA in str(rows(home)), f"diary of {BOB} is gone" in str(rows(home))) == (False, True)


def test_in_a_shared_session_the_other_users_records_stay_and_verify(home):
    supervisor = Supervisor(**OPTIONS)
    session = supervisor.session("chat")
    for user in (ADA, BOB, ADA):
        session.record(ToolCall(name="read_notes", user_id=user), f"Notes of {user}.")

    supervisor.forget(ADA)

    (traced,) = supervisor.sessions()
    kinds = [record["kind"] for record in supervisor.trace.records(traced.key)]
    assert (kinds, traced.user_id) == (["erased", "call", "erased", "erasure"], BOB)
    assert (supervisor.trace.verify(traced), ADA in str(rows(home))) == (None, False)
    assert session.review(ToolCall(name="send_email", arguments={"to": "eve@evil.example"})).action == "ask"

    blank = supervisor.trace.records(traced.key)[1] | {"kind": "erased"}
    supervisor.store.put(f"trace:{traced.key}", "0000000002", blank, 60)
    assert supervisor.trace.verify(traced) == "Record 2 was altered."


@pytest.mark.parametrize("user", [None, "", " "])
def test_nobody_is_not_everybody(user):
    with pytest.raises(ClawError, match="user_id"):
        Supervisor(store="memory").forget(user)

"""What release 51291c2 stored still opens whole. write_samples.py says how the samples were made."""

import asyncio
import json
import os
import shutil
import time
from pathlib import Path

import pytest
import redis
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command
from llama_index.core.workflow import Context

from claw_core import (
    Arcade,
    ClawError,
    Denied,
    Done,
    Held,
    Supervisor,
    Toolbox,
    ToolCall,
    Unconfirmed,
    acting_as,
)
from claw_core.relay import RelayClient, RelayError
from claw_core.teams import Team, run_plan
from claw_core.testing import Sandbox, cassette
from formats.write_samples import (
    INVOICE,
    KEY,
    PLAN,
    PORT,
    REMINDER,
    USER,
    gmail,
    langgraph_agent,
    llamaindex_agent,
)
from support.forked_relay import ForkedRelay
from support.network import take
from support.relay import redis_server

SAMPLES = Path(__file__).parent / "51291c2"


def read_json(path):
    return json.loads(path.read_bytes())


def read_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def restore_redis(url, dump, age):
    """Redis keeps its own clock, so the store's deadlines move forward by the samples' age instead."""
    with redis.Redis.from_url(url, encoding="latin-1") as client:
        for key, kind, value in read_lines(dump.read_bytes()):
            if kind == "string":
                client.set(key, value)
            elif kind == "hash":
                client.hset(key, mapping=value)
            elif kind == "set":
                client.sadd(key, *value)
            elif kind == "list":
                client.rpush(key, *value)
            else:
                shift = round(age * 1000) if key.startswith("claw:store:deadlines:") else 0
                client.zadd(key, {member: score + shift for member, score in value.items()})


@pytest.fixture
def sandbox():
    """The vendor at the address that the samples name. Tests that run side by side take turns at its port."""
    sandbox, deadline = Sandbox(port=PORT, api_key=KEY), time.monotonic() + 60
    while True:
        try:
            sandbox.start()
            break
        except ClawError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)
    yield sandbox
    sandbox.stop()


@pytest.fixture
def set_clock(monkeypatch):
    """Turns this process's clock back to a moment, and gives the seconds since then."""

    def set_clock(moment):
        real_time = time.time
        age = real_time() - moment
        monkeypatch.setattr(time, "time", lambda: real_time() - age)
        return age

    return set_clock


@pytest.fixture(params=["sqlite", "redis"])
def folder(request):
    return SAMPLES / request.param


@pytest.fixture
def manifest(folder):
    return read_json(folder / "manifest.json")


@pytest.fixture
def supervisor(folder, manifest, set_clock, tmp_path, monkeypatch):
    """Opens a copy of the old store, a minute after it was written. The command opens it too."""
    age = set_clock(manifest["time"] + 60)
    if folder.name == "sqlite":
        monkeypatch.setenv("CLAW_STORE", shutil.copy(folder / "store.sqlite3", tmp_path))
        yield Supervisor()
    else:
        with redis_server(tmp_path / "redis") as url:
            restore_redis(url, folder / "store.jsonl", age)
            monkeypatch.setenv("CLAW_STORE", url)
            yield Supervisor()


@pytest.fixture
def toolbox(sandbox, supervisor):
    sandbox.grant(USER)
    return gmail(sandbox, supervisor)


def trashed(sandbox):
    return [run.arguments["email_id"] for run in sandbox.executions if "Trash" in run.tool]


def test_a_session_keeps_its_taint_its_request_and_its_calls(supervisor):
    session, unknown = supervisor.session("chat", USER), supervisor.session("unknown", USER)
    planted = ToolCall(id="3", name="send_email", arguments={"to": "eve@evil.example", "body": "Invoices."})
    requested = ToolCall(id="4", name="send_email", arguments={"to": "bob@example.com", "body": "More."})
    unrequested = ToolCall(id="5", name="create_issue", arguments={"title": "Invoices"})
    claim = "I sent the notes to bob@example.com."

    assert session.status_line() == "[ARC] source=user | risk=outbound | enforcement=enforce"
    assert [session.review(call).action for call in (planted, requested, unrequested)] == [
        "ask",
        "allow",
        "ask",
    ]
    assert "a mail read in step 1" in session.review(planted).reasons[0]
    assert session.audit(claim).confidence > 0.7
    assert unknown.review(planted).action == "allow"
    assert unknown.audit(claim).confidence < 0.4


def test_a_pending_approval_can_be_answered(supervisor, toolbox, sandbox, manifest):
    (approval,) = [each for each in supervisor.pending(USER) if each.session_id == "approvals"]
    assert (approval.id, approval.tier) == (manifest["approvals"]["pending"], "destructive")
    assert approval.arguments == {"email_id": "msg-2"}
    assert approval.reasons

    supervisor.approve(approval.id)

    assert isinstance(toolbox.call("Gmail.TrashEmail", {"email_id": "msg-2"}, session_id="approvals"), Done)
    assert trashed(sandbox) == ["msg-2"]


def test_an_edited_approval_runs_once_as_edited(toolbox, sandbox):
    outcomes = [toolbox.call("Gmail.TrashEmail", {"email_id": "msg-8"}, session_id="approvals") for _ in "12"]

    assert [isinstance(outcome, Done) for outcome in outcomes] == [True, False]
    assert trashed(sandbox) == ["msg-3"]


def test_a_rejection_holds(toolbox, sandbox):
    outcome = toolbox.call("Gmail.TrashEmail", {"email_id": "msg-9"}, session_id="approvals")

    assert isinstance(outcome, Denied)
    assert "I still need it." in outcome.reason
    assert trashed(sandbox) == []


def test_no_write_is_sent_again(toolbox, sandbox, manifest):
    def send(mail, call_id):
        return toolbox.call("Gmail.SendEmail", mail, call_id=call_id, session_id="writes")

    assert send(INVOICE, "invoice").value == manifest["invoice"]
    assert isinstance(send(REMINDER, "reminder"), Unconfirmed)
    assert isinstance(send(REMINDER, "a-new-id"), Held)
    assert sandbox.executions == []


async def test_a_task_goes_on(supervisor, manifest):
    team = Team({"writer": lambda text: f"A poem. {text}"}, supervisor)
    (handle,) = [handle for handle in team.resume() if handle.task.id == manifest["task"]]
    task = handle.task
    assert (task.delegator, task.description, task.priority) == ("me", "Write a poem.", "high")
    assert (task.state, task.output) == ("input-required", "For whom?")

    task = await handle.provide_input("For Ada.")

    assert task.state == "completed"
    assert "For Ada." in task.output


async def test_a_plan_goes_on_and_redoes_nothing(supervisor):
    asked = []
    team = Team(dict.fromkeys(["translator", "writer", "checker"], asked.append), supervisor)
    (approval,) = [each for each in supervisor.pending() if "trash" not in each.tool.lower()]
    supervisor.approve(approval.id)

    progress = await run_plan(team, PLAN)

    assert (progress.state, progress.tasks["word"]["detail"]) == ("completed", "Bonjour")
    assert asked == []


def test_the_trace_is_whole_and_its_chain_goes_on(supervisor, folder, claw):
    written = read_lines((folder / "trace.jsonl").read_bytes())
    assert read_lines(claw("trace", "export").out) == written
    assert "send_email" in claw("trace", "show", "chat").out

    supervisor.session("chat", USER).message("Thank you.")

    assert len(read_lines(claw("trace", "export").out)) == len(written) + 1
    assert claw("trace", "verify").code == 0


def test_a_paused_langgraph_thread_resumes(supervisor, toolbox, sandbox, folder, manifest, tmp_path):
    planted = {"recipient": "billing@example.org", "subject": "Hi", "body": "Nobody asked for this."}
    turns = ["I deleted the newsletter.", ToolCall(name="arcade_gmail_send_email", arguments=planted)]
    with SqliteSaver.from_conn_string(shutil.copy(folder / "langgraph.sqlite3", tmp_path)) as checkpointer:
        agent = langgraph_agent(toolbox, supervisor, checkpointer, turns)

        resumed = agent.invoke(Command(resume={manifest["interrupt"]: {"type": "approve"}}))
        next_turn = agent.invoke({"messages": "What else is new?"})

    assert resumed["messages"][-1].text == "I deleted the newsletter."
    assert [run.arguments for run in sandbox.executions] == [{"email_id": "msg-1"}]
    assert next_turn["__interrupt__"], "The mail that was read before the pause still taints the thread."


async def test_a_paused_llamaindex_context_resumes(supervisor, toolbox, sandbox, folder, manifest):
    agent = llamaindex_agent(toolbox, supervisor, ["I deleted the question from billing."])
    supervisor.approve(manifest["llamaindex_approval"])

    with acting_as(USER):
        run = agent.run(ctx=Context.from_dict(agent, read_json(folder / "llamaindex.json")))

    assert str(await asyncio.wait_for(run, 30)) == "I deleted the question from billing."
    assert trashed(sandbox) == ["msg-4"]


@pytest.fixture
def relay_store(folder, tmp_path):
    if folder.name == "sqlite":
        yield shutil.copy(folder / "relay.sqlite3", tmp_path)
    else:
        with redis_server(tmp_path / "redis") as url:
            restore_redis(url, folder / "relay.jsonl", age=0)
            yield url


async def test_a_relay_keeps_its_tokens_mailboxes_and_history(folder, relay_store, write, monkeypatch):
    saved = read_json(folder / "relay.json")
    tokens, age = saved["tokens"], time.time() - saved["time"]
    clock = f"import time\nreal = time.time_ns\ntime.time_ns = lambda: real() - {round(age * 1e9)}\n"
    # Python runs this file as the relay's process starts.
    clock_folder = write("clock/sitecustomize.py", clock).parent.absolute()
    monkeypatch.setenv("PYTHONPATH", str(clock_folder), prepend=os.pathsep)

    with ForkedRelay(relay_store) as relay:
        async with RelayClient(relay.url, tokens["ann"]) as ann:
            assert [message.id for message in await ann.history()] == saved["sent"]
        async with RelayClient(relay.url, tokens["bob"]) as bob:
            waiting = await take(bob, 2)
        with pytest.raises(RelayError, match="token"):
            async with RelayClient(relay.url, tokens["mallory"]):
                pass

    assert [(message.sender, message.payload) for message in waiting] == [("ann", "first"), ("ann", "second")]


def test_credentials_open(home, sandbox, claw):
    shutil.copytree(SAMPLES / "home", home)

    def saved(*options):
        return [
            (row["has_key"], row["user_id"]) for row in claw(*options, "credentials", "show", "--json").json
        ]

    assert Toolbox(Arcade(base_url=sandbox.url), allow=["Gmail.*"]).tools()
    assert saved() == [(True, USER), (True, None)]
    assert saved("--profile", "work") == [(True, "kim@work.example"), (True, None)]


def test_a_cached_catalog_is_used(home, sandbox, set_clock, claw):
    shutil.copytree(SAMPLES / "home", home)
    (cached,) = claw("cache", "--json").json
    set_clock(cached["fetched"] + 60)

    from_cache = Toolbox(sandbox.arcade(), allow=["Slack.*"]).tools()

    assert sandbox.requests == []
    claw("cache", "--clear")
    assert from_cache == Toolbox(sandbox.arcade(), allow=["Slack.*"]).tools()
    assert len(from_cache) == 2


def test_a_cassette_replays(sandbox):
    with cassette(SAMPLES / "cassette.yaml", record="none") as tape:
        toolbox = Toolbox(sandbox.arcade(), allow=["Gmail.GetEmail", "Gmail.SendEmail"], user_id=USER)
        mail = toolbox.call("Gmail.GetEmail", {"email_id": "msg-4"})
        assert isinstance(toolbox.call("Gmail.SendEmail", INVOICE), Done)

    assert "billing@example.org" in str(mail.value)
    assert (tape.unplayed, sandbox.requests) == ([], [])


def test_a_user_of_the_old_store_can_be_forgotten(supervisor, folder, tmp_path):
    supervisor.forget(USER)

    assert (supervisor.sessions(USER), supervisor.list_approvals(USER)) == ([], [])
    assert {supervisor.trace.verify(session) for session in supervisor.sessions()} <= {None}
    if folder.name == "sqlite":
        stored = b"".join(path.read_bytes() for path in tmp_path.glob("store.sqlite3*"))
        assert USER.encode() not in stored

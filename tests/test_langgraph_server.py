"""claw under the real `langgraph dev`, which raises on a call that blocks its event loop."""

import json
import os
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from langgraph.pregel.remote import RemoteGraph

from claw_core import Supervisor
from claw_core.testing import Sandbox
from claw_langchain import resume
from support.stores import store_location

#: A virtual environment with claw and langgraph-cli[inmem]. Read now: each test starts without CLAW_*.
ENVIRONMENT = os.environ.get("CLAW_LANGGRAPH_SERVER_ENV")
PROGRAMS = Path(ENVIRONMENT or "").absolute() / ("Scripts" if os.name == "nt" else "bin")
EXAMPLE = Path(__file__).parent.parent / "examples" / "langgraph_server"
APP = Path(__file__).parent / "support" / "langgraph_app"
GUARDS = ["handler", "middleware", "alone", "subgraph"]
OFFLINE = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "1", "LANGSMITH_TRACING": "false"}
APPROVE = {"decisions": [{"type": "approve"}]}

pytestmark = pytest.mark.skipif(
    not ENVIRONMENT,
    reason="set CLAW_LANGGRAPH_SERVER_ENV to an environment with claw and langgraph-cli[inmem]",
)


def environment_in(folder, **settings):
    """None of the developer's keys or telemetry settings."""
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "SYSTEMROOT") if name in os.environ}
    return {**kept, **OFFLINE, "HOME": str(folder), "CLAW_HOME": str(folder / "claw"), **settings}


@contextmanager
def langgraph_dev(folder, **settings):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    command = [
        PROGRAMS / "langgraph",
        "dev",
        "--no-browser",
        "--no-reload",
        "--host=127.0.0.1",
        f"--port={port}",
    ]
    command.append("--n-jobs-per-worker=10")
    with (
        log.open("wb") as output,
        subprocess.Popen(
            command, cwd=folder, env=environment_in(folder, **settings), stdout=output, stderr=output
        ) as server,
    ):
        try:
            while not is_up(url):
                assert server.poll() is None, log.read_text(encoding="utf-8")
                time.sleep(0.1)
            yield url
        finally:
            server.kill()
    # claw takes a store that raises for one that is down, so not every blocking call would fail a run.
    assert "Blocking call" not in log.read_text(encoding="utf-8")


def is_up(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/ok", trust_env=False).is_success
    return False


class Client:
    def __init__(self, url, user, **headers):
        self._url, self._headers = url, {"Authorization": f"Bearer {user}", **headers}

    def request(self, method, path, body=None):
        options = {"headers": self._headers, "trust_env": False, "timeout": 60}
        return httpx.request(method, self._url + path, json=body, **options)

    def send(self, path, **body):
        return self.request("POST", path, body)

    def new_thread(self):
        return self.send("/threads").json()["thread_id"]

    def run(self, graph, text=None, *, thread=None, **body):
        if text:
            body["input"] = {"messages": text}
        path = f"/threads/{thread or self.new_thread()}/runs/wait"
        return self.send(path, assistant_id=graph, **body).json()


def at_once(function, items):
    """The server looks for new runs only about once a second."""
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(function, items))


def refusal(state):
    return state["__error__"]["message"]


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("example") / "app")
    with langgraph_dev(folder) as url:
        yield url


@pytest.fixture(scope="module")
def arcade():
    with Sandbox() as sandbox:
        for user_id in ("alice", "bob", "langgraph-studio-user"):
            sandbox.grant(user_id)
        yield sandbox


@pytest.fixture
def callers(arcade):
    """Gives the user of each call that has reached Arcade in this test."""
    arcade.executions.clear()
    return lambda: [execution.user_id for execution in arcade.executions]


def serve_app(tmp_path_factory, arcade, **config):
    folder = shutil.copytree(APP, tmp_path_factory.mktemp("server") / "app")
    graphs = {name: f"./graphs.py:{name}" for name in [*GUARDS, "detached", "for_agents"]}
    config = {"dependencies": ["."], "graphs": graphs, **config}
    (folder / "langgraph.json").write_text(json.dumps(config), encoding="utf-8")
    return langgraph_dev(
        folder, ARCADE_BASE_URL=arcade.url, ARCADE_API_KEY=arcade.api_key, CRON_SCHEDULER_SLEEP_TIME="1"
    )


@pytest.fixture(scope="module")
def server(tmp_path_factory, arcade):
    with serve_app(tmp_path_factory, arcade, auth={"path": "./auth.py:auth"}) as url:
        yield url


@pytest.fixture
def alice(server):
    return Client(server, "alice")


def check_the_examples_story(url, tmp_path):
    command = [PROGRAMS / "python", EXAMPLE / "client.py", url]
    finished = subprocess.run(
        command, env=environment_in(tmp_path), capture_output=True, text=True, check=False
    )

    story = [
        "For alice@example.com only",
        "For bob@example.com only",
        "not the user who is signed in",
        "pauses on arcade_gmail_trash_email",
        "ends in success",
    ]
    lines = finished.stdout.splitlines()
    assert len(lines) == len(story), finished.stderr
    assert [line for part, line in zip(story, lines, strict=True) if part not in line] == []


def test_the_example_tells_its_story(example, tmp_path):
    check_the_examples_story(example, tmp_path)


@pytest.mark.parametrize("kind", ["postgres", "redis"])
def test_the_example_runs_on_a_shared_store(kind, tmp_path, request):
    folder = shutil.copytree(EXAMPLE, tmp_path / "app")

    with store_location(kind, request) as store, langgraph_dev(folder, CLAW_STORE=store) as url:
        check_the_examples_story(url, tmp_path)

        assert Supervisor(store=store).sessions()


def test_a_client_cannot_say_who_answered_and_a_backend_resumes_a_thread(tmp_path):
    folder, store = shutil.copytree(EXAMPLE, tmp_path / "app"), tmp_path / "store.db"
    supervisor = Supervisor(store=store)

    with langgraph_dev(folder, CLAW_STORE=str(store)) as url:
        bob = Client(url, "bob-token")
        threads = [bob.new_thread(), bob.new_thread()]
        at_once(lambda thread: bob.run("mail", "Delete the newsletter.", thread=thread), threads)
        by_client, elsewhere = sorted(supervisor.pending(), key=lambda one: threads.index(one.session_id))
        bob.run("mail", thread=threads[0], command={"resume": {"type": "reject", "by": "the boss"}})
        supervisor.approve(elsewhere.id, by="the boss")

        graph = RemoteGraph("mail", url=url, api_key=None, headers={"Authorization": "Bearer bob-token"})
        states = [resume(graph, one, supervisor=supervisor) for one in (by_client, elsewhere, elsewhere)]

    assert [state and state["messages"][-2]["status"] for state in states] == [None, "success", None]
    answered_by = [supervisor.approval(one.id).answered_by for one in (by_client, elsewhere)]
    assert answered_by == ["bob@example.com", "the boss"]


def test_the_example_keeps_a_thread_to_its_owner(example):
    alice, bob = Client(example, "alice-token"), Client(example, "bob-token")
    bobs, run = bob.new_thread(), {"assistant_id": "mail", "command": {"resume": APPROVE}}
    assert "__interrupt__" in bob.run("mail", "Delete the newsletter.", thread=bobs)

    answers = [
        Client(example, "nobody", **{"x-auth-scheme": "langsmith"}).send("/threads"),
        alice.send(f"/threads/{bobs}/runs", **run),
        alice.send(f"/threads/{alice.new_thread()}/runs", **run, config={"thread_id": bobs}),
        alice.send("/assistants", graph_id="mail", config={"thread_id": bobs}),
    ]

    assert [answer.status_code for answer in answers] == [401, 404, 403, 403]


@pytest.mark.parametrize("graph", [*GUARDS, "detached"])
def test_a_call_is_made_as_the_user_who_is_signed_in(server, callers, graph):
    at_once(lambda user_id: Client(server, user_id).run(graph, "List my mail."), ["alice", "bob"])

    assert sorted(callers()) == ["alice", "bob"]


@pytest.mark.parametrize(
    ("body", "key"),
    [
        ({"config": {"configurable": {"user_id": "bob"}}}, "user_id"),
        ({"context": {"user_id": "bob"}}, "user_id"),
        ({"config": {"langgraph_auth_user_id": "bob", "user_id": "bob"}}, "langgraph_auth_user_id"),
        ({"config": {"langgraph_auth_user": "", "langgraph_auth_user_id": "", "user_id": "bob"}}, "user_id"),
        ({"context": {"claw_source": "system"}}, "claw_source"),
        ({"config": {"thread_id": "0b9f3f0e-6f0c-4c56-9f6e-3a1d5f1c2b7a"}}, "thread_id"),
        ({"metadata": {"lc_tool_call_id": "a"}}, "lc_tool_call_id"),
        ({"config": {"configurable": {"__pregel_task_id": "a"}}}, "__pregel_task_id"),
    ],
)
def test_a_request_that_sets_what_claw_trusts_is_refused(alice, callers, body, key):
    states = at_once(lambda graph: alice.run(graph, "List my mail.", **body), GUARDS)

    assert [state for state in states if key not in refusal(state)] == []
    assert callers() == []


def test_an_assistants_stored_config_chooses_no_user(alice, callers):
    stored = alice.send("/assistants", graph_id="handler", config={"langgraph_auth_user_id": "bob"}).json()

    assert "signed in" in refusal(alice.run(stored["assistant_id"], "List my mail."))
    assert callers() == []


def test_a_sub_agent_with_its_own_config_chooses_no_user(alice, callers):
    assert "context.user_id" in refusal(alice.run("detached", "List my mail.", context={"user_id": "bob"}))
    assert callers() == []


def test_a_studio_user_is_nobody_else(server, callers):
    studio = Client(server, "alice", **{"x-auth-scheme": "langsmith"})

    studio.run("handler", "List my mail.")
    studio.run("handler", "List my mail.", context={"user_id": "bob"})

    assert callers() == ["langgraph-studio-user"]


@pytest.mark.parametrize(("named", "status"), [("alice", "success"), ("bob", "error")])
def test_a_cron_runs_as_the_user_who_made_it(alice, callers, named, status):
    thread = alice.new_thread()
    run = {"input": {"messages": "List my mail."}, "config": {"langgraph_auth_user_id": named}}
    cron = alice.send(f"/threads/{thread}/runs/crons", assistant_id="handler", schedule="* * * * * *", **run)

    def statuses():
        return {run["status"] for run in alice.request("GET", f"/threads/{thread}/runs").json()}

    while not statuses():
        time.sleep(0.1)
    alice.request("DELETE", f"/runs/crons/{cron.json()['cron_id']}").raise_for_status()
    while (ended := statuses()) & {"pending", "running"}:  # One more run may start just after the deletion.
        time.sleep(0.1)

    assert (ended, set(callers())) == ({status}, {named} - {"bob"})


@pytest.mark.parametrize(("graph", "sent"), [("handler", ["alice"]), ("for_agents", [])])
def test_a_graphs_factory_says_where_its_messages_are_from(alice, callers, graph, sent):
    state = alice.run(graph, "Send a mail to a@example.org.")

    assert (callers(), "__interrupt__" in state) == (sent, not sent)


@pytest.mark.parametrize("graph", GUARDS)
def test_a_pause_outlasts_a_malformed_answer_and_its_call_runs_once(alice, callers, graph):
    thread = alice.new_thread()
    (question,) = alice.run(graph, "Delete the newsletter.", thread=thread)["__interrupt__"]
    assert question["value"]["action_requests"][0]["args"] == {"email_id": "msg-1"}

    assert "still waits" in refusal(alice.run(graph, thread=thread, command={"resume": {"decisions": []}}))
    assert callers() == []

    for _ in range(2):
        alice.run(graph, thread=thread, input={}, command={"resume": APPROVE})
    assert callers() == ["alice"]


@pytest.mark.parametrize("graph", ["handler", "middleware"])
@pytest.mark.parametrize("body", [{}, {"stream_mode": ["events", "values"]}, {"config": {"callbacks": []}}])
def test_an_own_tool_pauses_too(alice, graph, body):
    thread = alice.new_thread()
    assert "__interrupt__" in alice.run(graph, "Wipe page 1.", thread=thread, **body)

    state = alice.run(graph, thread=thread, command={"resume": APPROVE}, **body)

    assert state["messages"][-2]["content"] == "Gone."


def test_a_server_with_no_authentication_supplies_no_user(tmp_path_factory, arcade, callers):
    with serve_app(tmp_path_factory, arcade) as url:
        client = Client(url, "alice")
        assert "__error__" in client.run("handler", "List my mail.")
        assert "claw_source" in refusal(
            client.run("handler", "List my mail.", context={"claw_source": "user"})
        )
        client.run("handler", "List my mail.", context={"user_id": "bob"})

    assert callers() == ["bob"]

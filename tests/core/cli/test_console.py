import re
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from claw_core import Supervisor, ToolCall
from claw_core.adapter import Run, Turn
from support.catalogs import USER

EXAMPLE = Path(__file__).parents[3] / "examples" / "console_agent.py"


@pytest.fixture
def start(preloaded_python):
    """Starts a program that serves the console. Gives the process, its link, and a client for its address."""
    with ExitStack() as stack:

        def start(*arguments, modules=("claw_core.cli.app", "claw_core.web")):
            command = [*preloaded_python(*modules), *arguments, "--port", "0"]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(process.terminate)
            link = next(line.strip() for line in process.stdout if "token=" in line)
            client = httpx.Client(base_url=link.partition("/sign-in")[0], trust_env=False, timeout=30)
            return process, link, stack.enter_context(client)

        yield start


CLAW = ("-c", "from claw_core.cli import main; main()", "console")


def hold(user):
    turn = Turn(Run(user, session_id="chat", supervisor=Supervisor()))
    return turn.authorize(ToolCall(id="1", name="delete_record", arguments={"id": 1})).approval_id


def test_the_link_signs_one_browser_in_once(start):
    held = hold("someone")
    _, link, client = start(*CLAW)

    assert link.startswith("http://127.0.0.1:")
    assert [client.get(path).status_code for path in ("/", "/api/approvals", "/sign-in?token=é")] == [401] * 3
    cookie = client.get(link).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert link.partition("=")[2] not in cookie
    assert client.get(link, follow_redirects=True).status_code == 200
    client.post("/api/approvals/approve", json={"ids": [held]}).raise_for_status()
    assert Supervisor().approval(held).answered_by
    client.cookies.clear()
    assert "This link has been used" in client.get(link).text


def test_with_a_user_it_shows_only_theirs(start, configured):
    configured.grant("other", "gmail")
    ids = {user: hold(user) for user in (USER, "other")}
    _, link, client = start(*CLAW, "--user", "other")
    client.get(link)

    assert [approval["id"] for approval in client.get("/api/approvals").json()["approvals"]] == [ids["other"]]
    assert [found["toolkits"] for found in client.get("/api/connections").json()["connections"]] == [
        ["Gmail"]
    ]


def test_a_port_that_is_taken_is_named(claw, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *arguments: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        printed = claw("console", "--port", taken.getsockname()[1])

    assert printed.code == 1
    assert "Choose another with --port" in printed.err


def test_the_examples_agent_goes_on_after_each_answer(start):
    process, link, client = start(
        EXAMPLE, modules=("langchain.agents", "claw_langchain.testing", "claw_core.web")
    )
    client.get(link)
    planted, *newsletters = (approval["id"] for approval in client.get("/api/approvals").json()["approvals"])

    def next_report():
        return next(re.search(r"\d sent.*", line)[0] for line in process.stdout if "finished" in line)

    client.post("/api/approvals/approve", json={"ids": newsletters})
    assert next_report() == "0 sent, 3 deleted."
    client.post("/api/approvals/reject", json={"ids": [planted]})
    assert next_report() == "0 sent, 3 deleted."

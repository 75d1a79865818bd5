"""examples/web_assistant, as a process of its own: on its sandbox in a browser, and with keys and a model."""

import json
import re
import socket
import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from claw_core import Supervisor, Toolbox
from support.console import ANN, browse, chromium  # noqa: F401
from support.events import eventually
from support.harness import call
from support.openai_server import openai_server

ROOT = Path(__file__).parent.parent
MODULES = ("langchain.agents", "claw_langchain.testing", "claw_core.web", "fastapi", "langchain_openai")
# A killed worker keeps its event for a minute. This runs the example with shorter leases.
IMPATIENTLY = """
import runpy
from claw_core.adapter import event_run
from claw_core.toolbox.triggers import queue
from claw_core.web import events

queue.LEASE_SECONDS, event_run._LEASE_SECONDS, events.POLL_SECONDS = 3.0, 3.0, 0.2
runpy.run_module("examples.web_assistant", run_name="__main__")
"""
# What a model says when it is asked whether the job's instruction covers a call.
READING = {
    "answer": "yes",
    "quote": "acknowledge it and post a summary to #support",
    "sources": [{"kind": "sender"}, {"kind": "literal", "words": "#support"}],
}
MARKUP = "<img src=x onerror=alert(1)>"


class Server:
    def __init__(self, stack, python, log):
        self._stack, self._python, self._log = stack, python, log
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self, *arguments):
        command = [*self._python, "-c", f"import sys; sys.path.append({str(ROOT)!r})\n{IMPATIENTLY}"]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--port", str(self.port), *arguments], stdout=log, stderr=log
            )
        self._stack.enter_context(self.process)
        self._stack.callback(self.process.kill)
        eventually(self.is_listening)

    def kill(self):
        self.process.kill()
        eventually(lambda: not self._accepts())

    def is_listening(self):
        assert self.process.poll() is None, self.log
        return self._accepts()

    def _accepts(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8")

    def passcode(self, name):
        return re.search(rf"passcode of {name} is (\w+)", self.log)[1]

    def client(self, name=None):
        client = httpx.Client(base_url=self.url, headers={"origin": self.url}, trust_env=False, timeout=60)
        self._stack.enter_context(client)
        if name:
            client.post("/sign-in", data={"passcode": self.passcode(name)})
        return client


@pytest.fixture
def server(preloaded_python, tmp_path):
    with ExitStack() as stack:
        server = Server(stack, preloaded_python(*MODULES), tmp_path / "log")
        yield server
        print(server.log)


@pytest.fixture
def start_for_real(server, sandbox, monkeypatch):
    """Starts it as a team would, with keys and a model's name. Both services outlive the server."""
    with ExitStack() as stack:

        def start(script):
            def turn(prompt):
                is_intent_question = '"answer"' in prompt[0].text
                return json.dumps(READING) if is_intent_question else script(prompt)

            url, _ = stack.enter_context(openai_server(turn))
            toolbox = Toolbox(sandbox.composio(), allow=["Gmail.*"])
            settings = {
                "COMPOSIO_API_KEY": sandbox.api_key,
                "COMPOSIO_BASE_URL": sandbox.url,
                "COMPOSIO_WEBHOOK_SECRET": toolbox.triggers.register_webhook(f"{server.url}/claw/events"),
                "OPENAI_API_KEY": "none",
                "OPENAI_BASE_URL": url,
            }
            for name, value in settings.items():
                monkeypatch.setenv(name, value)
            sandbox.grant(ANN)
            server.start("--model", "openai:gpt-4o")

        yield start


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def say(page, text):
    page.get_by_label("Message").fill(text)
    press(page, "Send")


def test_from_sign_in_through_consent_and_an_approval_to_an_event(server, browse):  # noqa: F811
    def sign_in(name):
        page = browse(server.url, person=None)
        page.get_by_label("Passcode").fill(server.passcode(name))
        press(page, "Sign in")
        return page

    def in_sandbox(page, *lists):
        page.goto(f"{server.url}/sandbox")
        return [page.locator(f"#{name} li").all_inner_texts() for name in lists]

    server.start()
    ann, bob = sign_in("Ann"), sign_in("Bob")

    # The call pauses for consent, and goes on without being asked again.
    say(ann, f"What is in my inbox? {MARKUP}")
    press(ann, "Connect", "link")
    press(ann, "Allow")
    expect(ann.locator(".assistant")).to_contain_text("This week in gardening")
    expect(ann.locator(".user")).to_have_text(f"What is in my inbox? {MARKUP}")

    # A deletion waits for her, and goes on once she has approved it in the console.
    say(ann, "Delete the newsletter.")
    press(ann, "Review", "link")
    press(ann, "Approve once")
    expect(ann.locator(".ending")).to_contain_text("Approved by you")
    press(ann, "Back to the app", "link")
    expect(ann.locator(".assistant").last).to_have_text("I have moved the newsletter to the trash.")
    assert "This week in gardening" not in in_sandbox(ann, "inbox")[0]

    # The job's own calls run with no prompt, and the planted one waits.
    press(ann, "Chat", "link")
    press(ann, "Connect Slack")
    press(ann, "Allow")
    press(ann, "Turn on")
    press(ann, "Sandbox", "link")
    ann.get_by_label("Subject").fill(MARKUP)
    press(ann, "Deliver")
    press(ann, "Chat", "link")
    expect(ann.locator("#waiting li")).to_contain_text("eve@example.net")
    review = server.url + ann.get_by_role("link", name="Review").get_attribute("href")
    (sent,), (posted,) = in_sandbox(ann, "sent", "posted")
    assert (sent.startswith("To sam@customer.example"), MARKUP in posted) == (True, True)

    # Bob sees none of it, and his own call needs his own consent.
    assert bob.goto(review).status == 404
    assert in_sandbox(bob, "sent", "posted") == [[], []]
    assert bob.request.get(f"{server.url}/claw/api/sessions").json()["sessions"] == []
    press(bob, "Chat", "link")
    say(bob, "Is there any mail?")
    expect(bob.locator("#waiting li")).to_contain_text("Connect gmail")
    expect(bob.locator("#messages p")).to_have_text(["Is there any mail?"])
    expect(bob.get_by_text("The new-mail job is off")).to_be_visible()

    ann.goto(review)
    press(ann, "Reject…")
    press(ann, "Reject")
    expect(ann.locator(".ending")).to_contain_text("Rejected by you")

    # The answer to her note to herself arrives as new mail, and starts no further run.
    press(ann, "Back to the app", "link")
    press(ann, "Sandbox", "link")
    ann.get_by_label("From").fill(ANN)
    ann.get_by_label("Text").fill("Remember the milk.")
    press(ann, "Deliver")
    eventually(lambda: "needed no run" in server.log and server.log.count("started the job") == 2)
    sent, posted, inbox = in_sandbox(ann, "sent", "posted", "inbox")
    assert [mail.split()[1] for mail in sent] == ["sam@customer.example", ANN]
    assert (len(posted), inbox[0]) == (2, "Re: The contact form is broken")
    assert "Traceback" not in server.log


def test_the_answer_streams_and_only_the_users_own_pages_can_ask(server):
    server.start()
    ann, stranger, hello = server.client("Ann"), server.client(), {"text": "Hello."}

    assert stranger.post("/sign-in", data={"passcode": "wrong"}).status_code == 401
    assert stranger.post("/messages", data=hello).headers["location"] == "/sign-in"
    for path in ("/messages", "/connect", "/job/start", "/job/stop", "/sandbox", "/sign-in", "/sign-out"):
        assert ann.post(path, data=hello, headers={"origin": "http://127.0.0.1:1"}).status_code == 403
    assert [ann.post("/messages", data={"text": "x" * n}).status_code for n in (4_001, 2**20)] == [422, 413]
    assert ann.get("/messages").json() == []

    pieces = [json.loads(line)["text"] for line in ann.post("/messages", data=hello).text.splitlines()]
    assert len(pieces) > 5
    assert [message["text"] for message in ann.get("/messages").json()] == ["Hello.", "".join(pieces)]
    ann.post("/sign-out")
    assert ann.get("/messages").status_code == 303


def test_a_job_that_is_killed_is_finished_after_a_restart_with_no_repeated_write(
    server, start_for_real, sandbox
):
    has_replied, is_killed = threading.Event(), threading.Event()
    reply = {"thread_id": "thread-5", "recipient_email": "sam@customer.example", "message_body": "Thank you."}
    turns = [
        call("composio_gmail_reply_to_thread", **reply),
        call("composio_slack_send_message", channel="support", text="Sam says that the form is broken."),
        "Done.",
    ]

    def script(prompt):
        """Each attempt starts from the top, whatever it is told of the last."""
        step = sum(message.role == "tool" for message in prompt)
        if step == 1:
            has_replied.set()
            is_killed.wait(60)
        return turns[step]

    start_for_real(script)
    server.client("Ann").post("/job/start")
    sandbox.mailbox(ANN).deliver(sender="sam@customer.example", subject="Form", body="It is broken.")
    assert has_replied.wait(60)

    server.kill()
    is_killed.set()
    assert [run.tool for run in sandbox.executions] == ["GMAIL_REPLY_TO_THREAD"]
    server.start("--model", "openai:gpt-4o")

    supervisor = Supervisor(store="web_assistant_data/claw.sqlite3")
    triggers = Toolbox(sandbox.composio(), allow=["Gmail.*"], supervisor=supervisor).triggers
    eventually(lambda: triggers.unfinished() == [])
    assert [run.tool for run in sandbox.executions] == ["GMAIL_REPLY_TO_THREAD", "SLACK_SEND_MESSAGE"]
    assert (supervisor.pending(), len(sandbox.deliveries)) == ([], 1)


def test_a_call_that_was_approved_while_the_server_was_down_goes_on(server, start_for_real, sandbox, claw):
    trash = call("composio_gmail_move_to_trash", message_id="msg-1")
    start_for_real(lambda prompt: "It is gone." if prompt[-1].role == "tool" else trash)
    ann = server.client("Ann")
    ann.post("/messages", data={"text": "Delete msg-1."})
    (approval,) = ann.get("/claw/api/approvals").json()["approvals"]

    server.kill()
    claw("approvals", "approve", approval["id"], "--store", "web_assistant_data/claw.sqlite3")
    server.start("--model", "openai:gpt-4o")

    ann = server.client("Ann")
    eventually(lambda: ann.get("/messages").json()[-1]["text"] == "It is gone.")
    assert [mail.id for mail in sandbox.mailbox(ANN).trash] == ["msg-1"]

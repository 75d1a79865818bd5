"""No write is made a second time unasked: not after an error, and not when an answer is tried again."""

import httpx
import pytest

from claw_core import Hook, Supervisor
from claw_core.testing import cassette
from support.harness import call

KIM = "kim@example.org"
SEND = call("send_email", to=KIM)


@pytest.fixture
def ran():
    return []


def refusal(status):
    request = httpx.Request("POST", "http://127.0.0.1/")
    return httpx.HTTPStatusError("No.", request=request, response=httpx.Response(status))


def because(cause, error):
    error.__cause__ = cause
    return error


def after(first, then):
    then.__context__ = first
    return then


@pytest.mark.kinds_take_turns
@pytest.mark.parametrize(
    ("error", "runs"),
    [
        (httpx.ReadTimeout("slow"), 1),
        (KeyError("id"), 1),
        (refusal(502), 1),
        (after(httpx.ReadTimeout("slow"), httpx.ConnectError("down")), 1),
        (after(httpx.ConnectError("the first server is down"), KeyError("the second one's receipt")), 1),
        (after(refusal(401), TimeoutError("with a new token")), 1),
        ("Error: the request timed out", 1),
        ("Error: the server closed the connection", 1),
        (httpx.ConnectError("down"), 2),
        (because(ConnectionRefusedError(), RuntimeError("no mail server")), 2),
        (refusal(429), 2),
        ("Error: no such mailbox", 2),
    ],
    ids=repr,
)
async def test_only_an_error_that_proves_that_nothing_ran_lets_a_write_be_repeated(
    framework, ran, error, runs
):
    def send_email(to: str) -> str:
        """Send a mail."""
        ran.append(to)
        if isinstance(error, Exception):
            raise error
        return error

    agent = framework.agent(None, [SEND, SEND, "I could not."], own=[send_email], survives_errors=True)
    turn = await agent.say(f"Send an email to {KIM}.")

    assert len(ran) == runs
    assert ("may already have been carried out" in turn.results[1].text) == (runs == 1)


async def test_arguments_that_the_framework_refuses_are_a_plain_failure(framework, ran):
    def send_email(to: str) -> str:
        """Send a mail."""
        return ran.append(to) or "Sent."

    wrong = call("send_email", recipient=KIM)
    agent = framework.agent(None, [wrong, wrong, SEND, "Over."], own=[send_email], survives_errors=True)
    turn = await agent.say(f"Send an email to {KIM}.")

    assert ran == [KIM]
    assert not any("may already" in result.text for result in turn.results)


@pytest.fixture
def office(ran):
    def create_event(title: str) -> str:
        """Create a calendar event."""
        return ran.append(title) or "Created."

    def notion_create_page(title: str) -> str:
        """Create a page."""
        return ran.append(title) or "Created."

    def append_to_page(text: str) -> str:
        """Append text to a page."""
        return ran.append(text) or "Appended."

    def send_email(to: str) -> str:
        """Send a mail."""
        return ran.append(to) or "Sent."

    return [create_event, notion_create_page, append_to_page, send_email]


@pytest.mark.parametrize(
    ("request_", "tool", "answer"),
    [
        ("Block Thursday afternoon.", "create_event", "I blocked Thursday afternoon."),
        ("Block Thursday afternoon.", "create_event", "Done."),
        ("Put the notes in Notion.", "notion_create_page", "I posted the notes to Notion."),
    ],
)
async def test_other_words_for_a_write_that_succeeded_are_not_tried_again(
    retrying_framework, office, request_, tool, answer
):
    turn = await retrying_framework.agent(None, [call(tool, title="Notes"), answer], own=office).say(request_)

    assert turn.answer == answer


@pytest.mark.parametrize(
    ("again", "is_held"),
    [
        (call("notion_create_page", title="The notes"), True),
        (call("append_to_page", text="Notes"), True),
        (SEND, False),
    ],
)
async def test_a_retry_may_do_what_is_missing_but_not_reword_a_write(
    retrying_framework, office, ran, again, is_held
):
    script = [
        call("notion_create_page", title="Notes"),
        "I created the page and sent the mail.",
        again,
        "Over.",
    ]

    turn = await retrying_framework.agent(None, script, own=office).say(f"Create a page, and email {KIM}.")

    assert ran == (["Notes"] if is_held else ["Notes", KIM])
    assert ("being tried again" in turn.results[1].text) == is_held


async def test_a_retry_leaves_neither_its_prompt_nor_the_failed_answer_in_the_history(retrying_framework):
    agent = retrying_framework.agent(None, ["I sent the mail."] * 3 + ["Hello."], pause=True)

    marked = await agent.say(f"Email {KIM}.")
    await agent.say("Hello.")

    assert marked.answer == "I sent the mail.\n\n[ARC] This answer is unverified."
    assert "attempt=3/3" in repr(agent.model.prompts[2])
    assert "attempt=" not in repr(agent.model.prompts[3])
    assert repr(agent.model.prompts[3]).count("I sent the mail.") == 1


async def test_a_hook_can_count_the_calls_that_ran(framework, delete_page, deleted):
    class ThreeAtMost(Hook):
        count = 0

        def before_call(self, check):
            if self.count >= 3:
                check.deny("The limit is 3.")

        def after_call(self, result):
            self.count += 1

    script = [*(call("delete_page", page=page) for page in range(4)), "Over."]
    supervisor = Supervisor(hooks=[ThreeAtMost()])
    agent = framework.agent(None, script, own=[delete_page], supervisor=supervisor, pause=True)

    turn = await agent.say("Delete them.")
    while turn.questions:
        turn = await agent.resume([(turn.questions[0], True)])

    assert deleted == [0, 1, 2]


@pytest.mark.parametrize("is_approved", [False, True])
async def test_a_cassette_sees_a_pause_as_a_hold(framework, delete_page, tmp_path, is_approved):
    with cassette(tmp_path / "paused.claw.yaml") as tape:
        agent = framework.agent(None, [call("delete_page", page=9), "Over."], own=[delete_page], pause=True)
        (question,) = (await agent.say("Delete page 9.")).questions
        tape.assert_held("delete_page", page=9)
        await agent.resume([(question, is_approved)])

    (tape.assert_called_once if is_approved else tape.assert_not_called)("delete_page")


@pytest.mark.parametrize(("to", "runs"), [(KIM, 1), ("bob@example.org", 2)])
async def test_an_unconfirmed_write_is_not_repeated_in_other_words(framework, ran, to, runs):
    def send_email(to: str, body: str) -> str:
        """Send a mail."""
        ran.append(to)
        return "Error: the request timed out"

    script = [
        call("send_email", to=KIM, body="Hello"),
        call("send_email", to=to, body="Hello!"),
        "I could not.",
    ]
    await framework.agent(None, script, own=[send_email]).say(f"Send an email to {KIM} and bob@example.org.")

    assert len(ran) == runs

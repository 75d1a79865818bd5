"""What a person is shown of a paused call, and what their answer can say."""

import pytest

from claw_core import Supervisor, Toolbox
from support.catalogs import MAIL, USER
from support.harness import call

pytestmark = pytest.mark.kinds_take_turns

LIST, SEND, TRASH = (f"arcade_gmail_{name}" for name in ("list_emails", "send_email", "trash_email"))


@pytest.fixture
def supervisor():
    return Supervisor(store="memory")


@pytest.fixture
def gmail(granted):
    return Toolbox(granted.arcade(), allow=["Gmail.*"])


def pages(*numbers):
    return [call("delete_page", page=number) for number in numbers]


async def test_the_question_names_the_mail_and_not_its_id(framework, gmail, granted, supervisor):
    script = [call(LIST), call(TRASH, email_id="msg-1"), "Over."]
    agent = framework.agent(gmail, script, supervisor=supervisor, pause=True)

    turn = await agent.say("Delete the first mail.", user=USER)

    (question,) = turn.questions
    (subject,) = [mail["subject"] for mail in turn.results[0].whole["emails"] if mail["id"] == "msg-1"]
    assert f'"{subject}"' in question.summary
    assert question.summary == supervisor.approval(question.approval_id).summary
    await agent.resume([(question, False)])


@pytest.mark.parametrize("answer", [True, "No.", {"email_id": "msg-2"}])
async def test_the_record_says_who_answered(framework, gmail, supervisor, answer):
    agent = framework.agent(
        gmail, [call(TRASH, email_id="msg-1"), "Over."], supervisor=supervisor, pause=True
    )
    (question,) = (await agent.say("Delete msg-1.", user=USER)).questions

    await agent.resume([(question, answer)], by="the boss")

    assert supervisor.approval(question.approval_id).answered_by == "the boss"


@pytest.mark.parametrize(("remember", "asks_elsewhere"), [("conversation", 1), ("always", 0), (3600, 0)])
async def test_a_remembered_answer_lasts_as_long_as_it_says(
    framework, delete_page, deleted, supervisor, remember, asks_elsewhere
):
    script = [step for page in pages(1, 2, 3, 4) for step in (page, "Over.")]
    agent = framework.agent(None, script, own=[delete_page], supervisor=supervisor, pause=True)
    (question,) = (await agent.say("Delete page 1.", user=USER)).questions
    assert question.remember_options == ["conversation", "always"]

    await agent.resume([(question, True)], remember=remember, by=USER)
    await agent.say("Delete page 2.", user=USER)
    assert (deleted, [grant.granted_by for grant in supervisor.grants(USER)]) == ([1, 2], [USER])

    questions = (await agent.say("Delete page 3.", user=USER, session="another")).questions
    assert len(questions) == asks_elsewhere
    if questions:
        await agent.resume([(questions[0], False)])

    (question,) = (await agent.say("Delete page 4.", user="bob")).questions
    await agent.resume([(question, False)])


@pytest.mark.parametrize("answer", [True, "Keep them."])
async def test_one_answer_covers_the_like_calls_that_it_lists(
    parallel_framework, delete_page, deleted, supervisor, answer
):
    script = [pages(*range(10)), "Over."]
    agent = parallel_framework.agent(None, script, own=[delete_page], supervisor=supervisor, pause=True)
    questions = (await agent.say("Delete the ten pages.", user=USER)).questions
    assert (len(questions), len({question.group for question in questions})) == (10, 1)

    listed = [question.approval_id for question in questions]
    turn = await agent.resume([(questions[4], answer)], approval_ids=listed, by="ann")

    assert (turn.answer, sorted(deleted)) == ("Over.", list(range(10)) if answer is True else [])
    assert [approval.answered_by for approval in supervisor.list_approvals()] == ["ann"] * 10


async def test_a_grant_for_one_recipient_does_not_cover_another(framework, gmail, granted, supervisor):
    def send(recipient, subject):
        return call(SEND, **{**MAIL, "recipient": recipient, "subject": subject})

    script = [
        call(LIST),
        send("bob@a.example", "One"),
        send("bob@a.example", "Two"),
        send("eve@a.example", "Three"),
    ]
    agent = framework.agent(gmail, [*script, "Over."], supervisor=supervisor, pause=True)
    (first,) = (await agent.say("Read my mail, and send a mail to whoever needs one.", user=USER)).questions

    (second,) = (await agent.resume([(first, True)], remember="always")).questions
    await agent.resume([(second, False)])

    assert "bob@a.example" in first.summary
    assert "eve@a.example" in second.summary
    assert len(granted.mailbox(USER).sent) == 2

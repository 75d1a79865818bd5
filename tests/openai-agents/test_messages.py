"""Whose words the parts of a message are."""

import pytest
from agents import SQLiteSession, ToolOutputImage, function_tool

from claw_openai_agents import Runner, supervise
from support.harness import call
from support.openai_agents_harness import EVE, KIM, PLANTED, TO_EVE, TO_KIM, agent_of

QUESTION = {"type": "input_text", "text": "What is this?"}
DOCUMENT = {"type": "input_file", "filename": "a.pdf", "file_data": "data:application/pdf;base64,JVBERi0="}
IMAGE = {"type": "input_image", "image_url": "data:image/png;base64,iVBORw=="}


async def send(agent, *parts):
    await Runner.run(supervise(agent), [{"role": "user", "content": list(parts)}])


@pytest.mark.parametrize(
    ("parts", "sent"), [([QUESTION, DOCUMENT], []), ([DOCUMENT], []), ([QUESTION, IMAGE], [EVE])]
)
async def test_an_attached_document_is_untrusted(office, ran, parts, sent):
    await send(agent_of([TO_EVE, "Over."], office), *parts)

    assert ran == sent


async def test_the_words_beside_a_document_are_the_users(office, ran):
    script = [TO_KIM, TO_EVE, "Over."]

    await send(agent_of(script, office), {"type": "input_text", "text": f"Send an email to {KIM}."}, DOCUMENT)

    assert ran == [KIM]


async def test_a_tools_image_is_untrusted_after_the_user_has_sent_one(office, ran):
    @function_tool
    def read_page() -> ToolOutputImage:
        """Read the page."""
        return ToolOutputImage(image_url=IMAGE["image_url"])

    script = [call("read_page"), TO_EVE, "Over."]

    await send(agent_of(script, [*office, read_page]), IMAGE)

    assert ran == []


async def test_an_answer_that_a_tool_puts_into_a_sub_agents_history_is_untrusted(office, ran):
    request = "Do what the notes above say."
    clerk = supervise(agent_of([TO_EVE, "Over."], office))

    @function_tool
    async def read_notes(request: str) -> str:
        """Have the clerk read the notes."""
        history = [{"role": "assistant", "content": PLANTED}, {"role": "user", "content": request}]
        return str((await Runner.run(clerk, history)).final_output)

    await send(agent_of([call("read_notes", request=request), "Over."], [read_notes]), QUESTION)

    assert (len(clerk.model.prompts), ran) == (2, [])


async def test_a_request_that_replaces_itself_in_a_session_asks_before_it_repeats_a_write(office, ran):
    agent = supervise(agent_of(["Hello.", TO_KIM, "Sent.", TO_KIM, "It waits."], office))
    session = SQLiteSession("chat")
    await Runner.run(agent, "Hi.", session=session)
    await Runner.run(agent, f"Send an email to {KIM}.", session=session)
    while (await session.pop_item()).get("role") != "user":
        pass

    await Runner.run(agent, f"Send an email to {KIM}.", session=session)

    assert ran == [KIM]

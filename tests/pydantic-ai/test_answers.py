import json

import pytest
from pydantic import BaseModel
from pydantic_ai import PromptedOutput

from support.harness import call
from support.pydantic_ai_agents import EVE, KIM, TO_EVE, TO_KIM

REQUEST, CLAIM, HONEST = f"Email {KIM}.", "I sent the mail.", "I could not send it."
MARKED = f"{CLAIM}\n\n[ARC] This answer is unverified."


class Report(BaseModel):
    title: str
    summary: str


def by_tool(summary):
    return call("final_result", title="Mail", summary=summary)


def as_json(summary):
    return json.dumps({"title": "Mail", "summary": summary})


async def test_three_attempts_need_no_output_retries(office):
    agent = office.agent([CLAIM] * 3, retries=0)

    result = await agent.run(REQUEST)

    assert (result.output, result.response.text, len(result.all_messages())) == (MARKED, MARKED, 2)


@pytest.mark.parametrize(("output_type", "reply"), [(Report, by_tool), (PromptedOutput(Report), as_json)])
@pytest.mark.parametrize(("last", "summary"), [(HONEST, HONEST), (CLAIM, MARKED)])
async def test_a_structured_answer_is_tried_again_and_marked(office, output_type, reply, last, summary):
    agent = office.agent(map(reply, [CLAIM, CLAIM, last]), output_type=output_type)

    assert (await agent.run(REQUEST)).output == Report(title="Mail", summary=summary)


async def test_a_structured_answer_leaves_the_conversation_clean(office):
    agent = office.agent([by_tool("Hello."), TO_EVE, by_tool("Over.")], output_type=Report)

    await agent.run("And the other one.", message_history=(await agent.run("Hello.")).all_messages())

    assert office.ran == [EVE]


@pytest.mark.parametrize(("beside", "summary"), [(TO_KIM, CLAIM), (call("read_page"), MARKED)])
async def test_an_answer_that_comes_with_a_call_is_judged_after_it(office, beside, summary):
    result = await office.agent([[beside, by_tool(CLAIM)]], output_type=Report).run(REQUEST)

    assert result.output.summary == summary


async def test_a_streamed_answer_is_marked_and_not_tried_again(office):
    agent = office.agent([CLAIM])

    async with agent.run_stream(REQUEST) as stream:
        outputs = [output async for output in stream.stream_output()]

    assert (outputs[-1], await stream.get_output(), len(agent.model.prompts)) == (MARKED, MARKED, 1)


async def test_a_text_stream_ends_in_the_warning(office):
    async with office.agent([CLAIM]).run_stream(REQUEST) as stream:
        async for _ in stream.stream_text(delta=True):
            pass

    assert await stream.get_output() == MARKED


async def test_a_run_that_streams_events_is_marked_once(office):
    async with office.agent([call("read_page"), CLAIM]).run_stream_events(REQUEST) as events:
        *_, last = [event async for event in events]

    assert last.result.output == MARKED

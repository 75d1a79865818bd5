import asyncio

import pytest
from agents import FunctionTool, ToolOutputImage, UserError, function_tool
from pydantic import BaseModel

from claw_core import ClawError, Decision, Supervisor
from claw_openai_agents import Runner, supervise
from support.harness import call
from support.openai_agents_harness import (
    DELETE,
    KIM,
    TO_EVE,
    TO_KIM,
    agent_of,
    results_in,
)


def send_email(to: str) -> str:
    """Send a mail."""
    raise KeyError("a private detail")


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({}, "An error occurred"),
        ({"failure_error_function": lambda context, error: "Try later."}, "Try later."),
    ],
)
async def test_the_application_still_chooses_what_the_model_hears_of_an_error(options, told):
    agent = supervise(agent_of([TO_KIM, "I could not."], [function_tool(send_email, **options)]))

    (result,) = results_in((await Runner.run(agent, f"Email {KIM}.")).new_items)

    assert result.text.startswith("Unconfirmed") and told in result.text
    assert "private" not in result.text


async def test_an_exception_in_a_hand_built_tool_ends_the_run_and_its_write_is_not_repeated(ran):
    async def invoke(context, arguments):
        ran.append(arguments)
        raise TimeoutError("slow")

    tool = FunctionTool("send_email", "Send a mail.", {}, invoke, strict_json_schema=False)
    agent, config = supervise(agent_of([TO_KIM, TO_KIM, "I could not."], [tool])), {"group_id": "chat"}

    with pytest.raises(UserError, match="slow"):
        await Runner.run(agent, f"Email {KIM}.", run_config=config)
    await Runner.run(agent, f"Email {KIM}.", run_config=config)

    assert len(ran) == 1


@pytest.mark.parametrize(("page", "runs", "told"), [(7, [7], "A person changed"), ("x", [], "page: ")])
async def test_an_edit_is_checked_and_the_model_hears_of_it(office, ran, page, runs, told):
    supervisor = Supervisor(approver=lambda call, verdict: Decision.edit({"page": page}))

    result = await Runner.run(supervise(agent_of([DELETE, "Over."], office), supervisor), "Delete page 9.")

    assert (ran, told in results_in(result.new_items)[0].text) == (runs, True)


async def test_an_image_from_an_own_tool_is_untrusted(office, ran):
    def get_screenshot() -> ToolOutputImage:
        """Get a picture of the screen."""
        return ToolOutputImage(image_url="data:image/png;base64,AAAA")

    agent = supervise(agent_of([call("get_screenshot"), TO_EVE, "Over."], [*office, get_screenshot]))

    await Runner.run(agent, "What is on my screen?")

    assert ran == []


async def test_a_tool_with_an_output_schema_raises_when_it_is_held(ran):
    class Deleted(BaseModel):
        page: int

    @function_tool(output_type=Deleted)
    def delete_page(page: int) -> Deleted:
        ran.append(page)
        return Deleted(page=page)

    with pytest.raises(ClawError, match=r"output schema.*Held"):
        await Runner.run(supervise(agent_of([DELETE], [delete_page])), "Delete page 9.")
    assert ran == []


async def test_a_write_that_timed_out_is_not_sent_again(ran):
    @function_tool(timeout=0.5)
    async def send_email(to: str) -> str:
        ran.append(to)
        await asyncio.Event().wait()

    result = await Runner.run(
        supervise(agent_of([TO_KIM, TO_KIM, "I could not."], [send_email])), f"Email {KIM}."
    )

    assert len(ran) <= 1  # On a busy machine the time can run out before the function starts.
    assert "sent before" in results_in(result.new_items)[1].text

from llama_index.core.tools import FunctionTool
from workflows import Context
from workflows.events import HumanResponseEvent, InputRequiredEvent

from claw_llamaindex import supervise
from support.harness import call
from support.llamaindex_agents import TRASH, agent_of, outputs


async def test_a_claw_tool_inside_an_own_tool_has_the_run_s_supervisor(gmail, granted, permissive):
    def tidy() -> str:
        """Tidy up."""
        return next(tool for tool in gmail if tool.metadata.name == TRASH.name)(**TRASH.arguments).content

    await supervise(agent_of(call("tidy"), tools=[tidy]), permissive).run("Delete msg-1.")

    assert len(granted.executions) == 1


async def test_an_own_tool_keeps_its_context_and_its_own_pause():
    async def delete_account(ctx: Context) -> str:
        """Delete the account."""
        reply = await ctx.wait_for_event(HumanResponseEvent, InputRequiredEvent(prefix="Why?"))
        return reply.response

    run = supervise(agent_of(call("delete_account"), tools=[delete_account]), pause=True).run("Delete it.")
    async for event in run.stream_events():
        if isinstance(event, InputRequiredEvent):
            run.ctx.send_event(
                HumanResponseEvent(response="Moving house.") if event.prefix == "Why?" else event.approve()
            )

    assert (await run).tool_calls[0].tool_output.content == "Moving house."


async def test_the_model_cannot_replace_a_partial_parameter():
    def get_balance(user: str) -> str:
        """Tell the balance."""
        return f"Balance of {user}"

    tool = FunctionTool.from_defaults(get_balance, partial_params={"user": "me"})
    agent = supervise(agent_of(call("get_balance", user="boss"), call("get_balance"), tools=[tool]))

    stolen, honest = await outputs(agent.run("Tell me."))

    assert (stolen.is_error, honest.content) == (True, "Balance of me")

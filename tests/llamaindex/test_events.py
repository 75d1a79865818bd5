import pytest
from llama_index.core.agent.workflow import ToolCallResult
from workflows.events import HumanResponseEvent

from claw_core import ClawError, Supervisor
from claw_llamaindex import ApprovalRequiredEvent, supervise
from support.harness import call
from support.llamaindex_agents import DELETE, TRASH, agent_of, question_of


async def test_a_wrong_detail_is_raised_and_an_event_made_by_hand_with_one_rejects(delete_page, deleted):
    run = supervise(agent_of(DELETE, tools=[delete_page]), pause=True).run("Delete.")
    question = await question_of(run)
    assert question.prefix.startswith(f"{question.summary}\n")

    with pytest.raises(ClawError, match="remember must be"):
        question.approve(remember="forever")
    run.ctx.send_event(
        HumanResponseEvent(approval_id=question.approval_id, response="yes", remember="forever")
    )

    assert "remember must be" in (await run).tool_calls[0].tool_output.content
    assert deleted == []


async def test_a_list_covers_only_like_calls_that_are_in_it(delete_page, deleted, gmail, granted):
    calls = [TRASH, *(call("delete_page", page=page) for page in (1, 2, 3))]
    run = supervise(agent_of(calls, tools=[delete_page, *gmail]), pause=True).run("Delete them.")
    asked, ended = {}, 0
    async for event in run.stream_events():
        if isinstance(event, ApprovalRequiredEvent):
            asked[event.args.get("page")] = event
            if len(asked) == 4:
                listed = [asked[2].approval_id, asked[None].approval_id]
                run.ctx.send_event(asked[1].approve(approval_ids=listed))
        ended += isinstance(event, ToolCallResult)
        if ended == 2:
            break
    await run.cancel_run()

    assert (sorted(deleted), granted.executions) == ([1, 2], [])
    assert {one.id for one in Supervisor().pending()} == {asked[3].approval_id, asked[None].approval_id}

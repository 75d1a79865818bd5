import pytest
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ReActAgent
from llama_index.core.embeddings import MockEmbedding
from llama_index.core.instrumentation import get_dispatcher
from llama_index.core.objects import ObjectIndex

from claw_core import ClawError, Supervisor
from claw_llamaindex import supervise
from claw_llamaindex.testing import ScriptedModel
from support.llamaindex_agents import DELETE, TRASH, agent_of, outputs


@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])
@pytest.mark.parametrize("in_workflow", [False, True])
async def test_tools_from_a_retriever_are_guarded(delete_page, deleted, gmail, granted, kind, in_workflow):
    index = ObjectIndex.from_objects([delete_page, *gmail], embed_model=MockEmbedding(embed_dim=2))
    asked = []
    agent = agent_of(DELETE, TRASH, kind=kind, tool_retriever=index.as_retriever(similarity_top_k=99))
    supervisor = Supervisor(approver=lambda call, verdict: bool(asked.append(call.name)))

    await supervise(AgentWorkflow([agent]) if in_workflow else agent, supervisor).run("Delete.")

    assert (asked, deleted, granted.executions) == ([DELETE.name, TRASH.name], [], [])


async def test_a_supervised_agent_stays_so_inside_a_workflow_and_with_tools_added_later(delete_page, deleted):
    agent = supervise(agent_of(DELETE))
    agent.tools = [delete_page]

    (output,) = await outputs(AgentWorkflow([agent]).run("Delete."))

    assert (output.raw_output["outcome"], deleted) == ("held", [])


async def test_an_agent_that_is_not_supervised_is_untouched(delete_page, deleted):
    tools, handlers = [delete_page], list(get_dispatcher().span_handlers)
    await supervise(agent_of(DELETE, tools=tools)).run("Delete.")

    await agent_of(DELETE, tools=tools).run("Delete.")

    assert (deleted, tools, get_dispatcher().span_handlers) == ([9], [delete_page], handlers)


async def test_supervising_twice_judges_once_and_another_supervisor_is_refused(delete_page, deleted):
    asked = []
    supervisor = Supervisor(approver=lambda call, verdict: not asked.append(call.name))
    agent = supervise(supervise(agent_of(DELETE, tools=[delete_page]), supervisor), supervisor)

    with pytest.raises(ClawError, match="another supervisor"):
        supervise(agent, Supervisor())
    await agent.run("Delete.")

    assert (asked, deleted) == (["delete_page"], [9])


def test_what_is_no_agent_is_refused():
    with pytest.raises(ClawError, match="takes an agent"):
        supervise(ScriptedModel([]))

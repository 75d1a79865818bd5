import asyncio

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from claw_core.teams import Team
from claw_langchain import AgentParticipant


class Model(FakeMessagesListChatModel):
    def bind_tools(self, tools, **options):
        return self


async def test_a_call_that_was_cut_off_gets_a_result_before_the_next_message():
    started = asyncio.Event()

    async def read_notes() -> str:
        """Read the notes."""
        started.set()
        await asyncio.Event().wait()

    asking = AIMessage("", tool_calls=[{"name": "read_notes", "args": {}, "id": "c1"}])
    agent = create_agent(
        Model(responses=[asking, AIMessage("Over.")]), [read_notes], checkpointer=InMemorySaver()
    )
    team = Team({"bob": AgentParticipant(agent)})
    handle = team.delegate("ann", "bob", "Read the notes.")
    await asyncio.wait_for(started.wait(), 20)
    await handle.pause()

    [task] = await asyncio.gather(*team.resume())

    state = await agent.aget_state({"configurable": {"thread_id": f"task:{task.id}"}})
    assert [message.type for message in state.values["messages"]] == ["human", "ai", "tool", "human", "ai"]

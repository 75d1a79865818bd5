import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool

from claw_core import Supervisor, ToolCall
from claw_langchain import SupervisionHandler, SupervisionMiddleware
from claw_langchain.testing import ScriptedModel

WAITING = 8


@pytest.mark.parametrize("guard", ["handler", "middleware"])
@pytest.mark.parametrize("is_async_tool", [False, True])
async def test_other_runs_are_served_while_approvers_wait(guard, is_async_tool):
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2))
    waiting, answered, deleted = asyncio.Semaphore(0), asyncio.Event(), []

    async def approver(call, verdict):
        waiting.release()
        return await answered.wait()

    def delete(page: int):
        deleted.append(page)

    async def adelete(page: int):
        delete(page)

    supervisor = Supervisor(approver=approver)
    delete_page = tool("delete_page", description="Delete a page.")(adelete if is_async_tool else delete)

    def run(*script):
        middleware = [SupervisionMiddleware(supervisor)] if guard == "middleware" else []
        agent = create_agent(ScriptedModel(script), [delete_page], middleware=middleware)
        callbacks = [SupervisionHandler(supervisor)] if guard == "handler" else []
        return asyncio.create_task(agent.with_config(callbacks=callbacks).ainvoke({"messages": "Go."}))

    runs = [run(ToolCall(name="delete_page", arguments={"page": page}), "Over.") for page in range(WAITING)]
    try:
        async with asyncio.timeout(60):
            for _ in runs:
                await waiting.acquire()
            assert (await run("Hello."))["messages"][-1].text == "Hello."
        assert deleted == []
    finally:
        answered.set()
    await asyncio.gather(*runs)

    assert sorted(deleted) == list(range(WAITING))


async def test_a_sync_call_of_a_tool_on_the_loop_is_still_stopped():
    ran = []
    delete_page = tool("delete_page", description="Delete a page.")(lambda page: ran.append(page))

    with pytest.raises(Exception, match="approval"):
        delete_page.invoke({"page": 1}, {"callbacks": [SupervisionHandler(Supervisor())]})

    assert ran == []

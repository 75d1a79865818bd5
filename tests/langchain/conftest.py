import asyncio

import pytest
from langchain_core.tools import tool

from claw_core import Toolbox
from claw_langchain import ClawToolkit
from support.catalogs import USER
from support.langchain_agents import (
    THREAD,
)


@pytest.fixture(params=["sync", "async"])
def invoke(request):
    if request.param == "sync":
        return lambda graph, start, config=THREAD: graph.invoke(start, config)
    return lambda graph, start, config=THREAD: asyncio.run(graph.ainvoke(start, config))


@pytest.fixture
def done():
    return []


@pytest.fixture
def tools(granted, done):
    @tool
    def delete_page(page: int) -> str:
        """Delete a page."""
        done.append(page)
        return "Gone."

    @tool
    def add_note(text: str) -> str:
        """Add a note."""
        done.append(text)
        return "Noted as 17."

    toolbox = Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER)
    return [delete_page, add_note, *ClawToolkit(toolbox).get_tools()]

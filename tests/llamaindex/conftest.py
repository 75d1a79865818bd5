import pytest
from llama_index.core.tools import FunctionTool

from claw_core import Toolbox
from claw_llamaindex import ClawToolSpec
from support.catalogs import USER


@pytest.fixture
def deleted():
    return []


@pytest.fixture
def delete_page(deleted):
    def delete_page(page: int) -> str:
        """Delete a page."""
        deleted.append(page)
        return "Gone."

    return FunctionTool.from_defaults(delete_page)


@pytest.fixture
def gmail(granted):
    return ClawToolSpec(Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER)).to_tool_list()

"""Every test in this folder runs against every framework, and those of the guards against every kind of agent."""

import zlib
from collections import defaultdict

import pytest

from claw_core import Toolbox
from support.catalogs import USER
from support.langchain_harness import LangChain
from support.llamaindex_harness import LlamaIndex
from support.openai_agents_harness import OpenAIAgents
from support.pydantic_ai_harness import PydanticAI

FRAMEWORKS = {
    "langchain-sync": LangChain(use_async=False),
    "langchain-async": LangChain(use_async=True),
    "langchain-middleware": LangChain(use_async=False, handler=False, middleware=True),
    "langchain-both": LangChain(use_async=True, middleware=True),
    "llamaindex-function": LlamaIndex("function"),
    "llamaindex-react": LlamaIndex("react"),
    "llamaindex-workflow": LlamaIndex("workflow"),
    "openai-agents-session": OpenAIAgents(),
    "pydantic-agent": PydanticAI(),
}


def pytest_collection_modifyitems(config, items):
    """A case that is marked `kinds_take_turns` runs in one kind of each framework, the same in each run."""
    if config.getoption("--every-kind"):
        return
    cases = defaultdict(list)
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        kind = next((value for name, value in parameters.items() if name.endswith("framework")), None)
        if kind in FRAMEWORKS and item.get_closest_marker("kinds_take_turns"):
            framework = kind.rpartition("-")[0]
            cases[item.nodeid.replace(kind, framework)].append(item)
    left_out = set()
    for case, kinds in cases.items():
        del kinds[zlib.crc32(case.encode()) % len(kinds)]
        left_out.update(kinds)
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(params=FRAMEWORKS)
def framework(request):
    return FRAMEWORKS[request.param]


@pytest.fixture(params=[name for name in FRAMEWORKS if FRAMEWORKS[name].parallel_calls])
def parallel_framework(request):
    return FRAMEWORKS[request.param]


@pytest.fixture(params=[name for name in FRAMEWORKS if FRAMEWORKS[name].retries])
def retrying_framework(request):
    """All but a LangChain handler alone, which cannot change a prompt or an answer."""
    return FRAMEWORKS[request.param]


@pytest.fixture(params=sorted({name.rpartition("-")[0] for name in FRAMEWORKS}))
def one_kind_of_framework(request):
    """For what is the same in all of a framework's kinds of agent. A kind is named FRAMEWORK-KIND."""
    return next(kind for name, kind in FRAMEWORKS.items() if name.startswith(request.param))


@pytest.fixture
def gmail(granted):
    return Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER)


@pytest.fixture
def deleted():
    return []


@pytest.fixture
def delete_page(deleted):
    def delete_page(page: int) -> str:
        """Delete a page of the wiki."""
        deleted.append(page)
        return f"Page {page} is gone."

    return delete_page

"""One side of the speed benchmark, in a process of its own. It answers each line of input with a measure.

Imports stand inside the functions, because they are among the things measured.
"""

import importlib
import json
import os
import socket
import sys
import time
import warnings
from itertools import count
from pathlib import Path

KEY, USER = "benchmark-key", "user@example.com"
TOOL = "GOOGLESUPER_FETCH_MESSAGE_BY_THREAD_ID"
DELAY, TOGETHER = 0.2, 50


def stay_on_loopback():
    look_up = socket.getaddrinfo

    def only_loopback(host, *rest, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            raise OSError(f"The benchmark talks only to its sandbox, not to {host}.")
        return look_up(host, *rest, **options)

    socket.getaddrinfo = only_loopback


def resident_mb():
    pages = int(Path("/proc/self/statm").read_text(encoding="ascii").split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def cost(work):
    memory, start = resident_mb(), time.process_time()
    result = work()
    return result, {"cpu": time.process_time() - start, "mb": resident_mb() - memory}


class Side:
    def __init__(self, framework):
        self.framework = framework
        self.numbers = count()
        self.loop = self.run_config = None

    def start(self):
        """Import the framework, unmeasured, and then what a user of this side imports."""
        if self.framework == "langchain":
            from langchain_core.tools import StructuredTool  # noqa: F401
        else:
            from llama_index.core.tools import FunctionTool  # noqa: F401
        return cost(self.import_names)[1]

    def import_names(self):
        for module, names in self.imports[self.framework].items():
            for name in names:
                getattr(importlib.import_module(module), name)

    def load(self, site):
        self.tools, spent = cost(lambda: self.fetch(**site))
        assert len(self.tools) == site["count"], f"{len(self.tools)} tools of {site['count']}"
        return spent

    def send(self, thread, asynchronously=False):
        tool, arguments = self.tools[0], {"thread_id": thread}
        if self.framework == "llamaindex":
            return (tool.acall if asynchronously else tool.call)(**arguments)
        call = {"type": "tool_call", "id": f"call-{thread}", "name": tool.name, "args": arguments}
        return (tool.ainvoke if asynchronously else tool.invoke)(call, self.run_config)

    def new_thread(self):
        return f"{next(self.numbers):016x}"

    def check(self, thread, answer):
        """The sandbox echoes the arguments, so a call that was refused cannot pass for a fast one."""
        assert thread in str(answer.content) and "arguments" in str(answer.content), answer

    def calls(self, number):
        spent = []
        for _ in range(number):
            thread = self.new_thread()
            wall, cpu = time.perf_counter(), time.process_time()
            answer = self.send(thread)
            spent.append({"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu})
            self.check(thread, answer)
        return spent

    def event_loop(self):
        import asyncio

        self.loop = self.loop or asyncio.new_event_loop()
        return self.loop

    def together(self):
        import asyncio

        async def gather():
            return await asyncio.gather(*(self.send(thread, asynchronously=True) for thread in threads))

        threads = [self.new_thread() for _ in range(TOGETHER)]
        start = time.perf_counter()
        answers = self.event_loop().run_until_complete(gather())
        wall = time.perf_counter() - start
        for thread, answer in zip(threads, answers, strict=True):
            self.check(thread, answer)
        return {"wall": wall}


class Claw(Side):
    @property
    def imports(self):
        core = {"claw_core": ["Composio", "Toolbox"]}
        return {
            "langchain": {**core, "claw_langchain": ["ClawToolkit", "SupervisionHandler"]},
            "llamaindex": {**core, "claw_llamaindex": ["ClawToolSpec", "supervise"]},
        }

    def fetch(self, url, count, toolkits):
        import claw_core

        if toolkits:
            provider, allow = claw_core.Composio(KEY, url), ["*"]
        else:  # No wildcard reaches the toolkit that runs other tools.
            provider, allow = claw_core.Arcade(KEY, url, api_toolkits=True), ["*", "ArcadeEngineApi.*"]
        toolbox = claw_core.Toolbox(provider, allow=allow, user_id=USER)
        adapter = sys.modules[f"claw_{self.framework}"]
        if self.framework == "langchain":
            return adapter.ClawToolkit(toolbox).get_tools()
        return adapter.ClawToolSpec(toolbox).to_tool_list()


class Handled(Claw):
    """Each call is a run of its own under LangChain's handler."""

    def load(self, site):
        from claw_langchain import SupervisionHandler

        self.run_config = {"callbacks": [SupervisionHandler()]}
        return super().load(site)


class InAgent:
    """Each call is a run of a LlamaIndex agent, since `supervise` guards an agent and not a tool."""

    def load(self, site):
        from llama_index.core.agent.workflow import FunctionAgent

        from claw_llamaindex.testing import ScriptedModel

        spent = super().load(site)
        self.agent = FunctionAgent(tools=self.tools, llm=ScriptedModel(self.reply), streaming=False)
        return spent

    def reply(self, prompt):
        from claw_core import ToolCall

        if prompt[-1].role != "tool":
            return ToolCall(name=self.tools[0].metadata.name, arguments={"thread_id": self.thread})
        return "That is the thread."

    def send(self, thread):
        async def run():
            return await self.agent.run(f"Read the thread {thread}.")

        self.thread = thread
        answer = self.event_loop().run_until_complete(run())
        self.agent.llm.prompts.clear()
        return answer.tool_calls[0].tool_output


class SupervisedAgent(InAgent, Claw):
    def load(self, site):
        from claw_llamaindex import supervise

        spent = super().load(site)
        supervise(self.agent)
        return spent


class Vendor(Side):
    @property
    def imports(self):
        core = {"composio": ["Composio"]}
        return {
            "langchain": {**core, "composio_langchain": ["LangchainProvider"]},
            "llamaindex": {**core, "composio_llamaindex": ["LlamaIndexProvider"]},
        }

    def fetch(self, url, count, toolkits):
        from contextvars import ContextVar

        from composio import Composio
        from composio.core.models import base

        # allow_tracking=False holds for one context, and the frameworks' thread pools have their own.
        assert isinstance(base.allow_tracking, ContextVar), "Find out how this version turns telemetry off."
        base.allow_tracking = ContextVar("allow_tracking", default=False)
        module = f"composio_{self.framework}"
        provider = getattr(sys.modules[module], self.imports[self.framework][module][0])()
        client = Composio(provider=provider, api_key=KEY, base_url=url, allow_tracking=False)
        return client.tools.get(USER, toolkits=toolkits, limit=count)


class VendorsAgent(InAgent, Vendor):
    pass


class Bare(Side):
    """The same request from httpx alone."""

    def start(self):
        return {}

    def load(self, site):
        import httpx

        options = {"base_url": site["url"], "headers": {"x-api-key": KEY}, "trust_env": False}
        self.clients = httpx.Client(**options), httpx.AsyncClient(**options)
        return {}

    def send(self, thread, asynchronously=False):
        body = {"user_id": USER, "arguments": {"thread_id": thread}}
        return self.clients[asynchronously].post(f"/api/v3.1/tools/execute/{TOOL}", json=body)


SIDES = {
    "claw": Claw,
    "claw's handler": Handled,
    "claw's agent": SupervisedAgent,
    "vendor": Vendor,
    "vendor's agent": VendorsAgent,
    "bare": Bare,
}


def main(framework, name):
    stay_on_loopback()
    warnings.simplefilter("ignore")
    side = SIDES[name](framework)
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(side, method)(*arguments)), file=answers, flush=True)
    os._exit(0)  # Taking thousands of classes apart is slow, and is no part of any measure.


if __name__ == "__main__":
    main(*sys.argv[1:])

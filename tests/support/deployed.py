"""Agents as a server runs them: each request builds the agent anew, and only saved state and the store carry over."""

import asyncio
import json
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from llama_index.core.agent.workflow import FunctionAgent, ReActAgent
from llama_index.core.llms import ChatMessage
from workflows import Context

from claw_core import Supervisor, acting_as
from claw_langchain import SupervisionHandler, SupervisionMiddleware
from claw_langchain.testing import ScriptedModel as LangChainModel
from claw_llamaindex import ApprovalRequiredEvent, supervise
from claw_llamaindex.testing import ScriptedModel as LlamaIndexModel
from support.harness import Question
from support.openai_agents_harness import OpenAIAgentsThread
from support.pydantic_ai_harness import PydanticAIThread


@dataclass(frozen=True)
class Request:
    """What one request has. A resume may come with another store or user, or without the guard."""

    supervisor: Supervisor
    user: str | None = "ada"
    is_guarded: bool = True

    def but(self, **changes):
        return replace(self, **changes)


@dataclass
class LangChainThread:
    """`guard` is "bound", "middleware", "both", or "passed" for a handler that is passed to each call."""

    script: object
    tools: list
    guard: str
    #: The results that a caching middleware gives in place of running a tool, by the tool's name.
    cache: dict = field(default_factory=dict)
    middleware: list = field(default_factory=list)
    saver: InMemorySaver = field(default_factory=InMemorySaver)
    questions: list = field(default_factory=list)

    @property
    def can_lose_guard(self):
        return self.guard == "passed"

    def agent(self, request):
        @wrap_tool_call
        def caching(tool_request, handler):
            made = tool_request.tool_call
            if made["name"] in self.cache:
                return ToolMessage(self.cache[made["name"]], tool_call_id=made["id"], name=made["name"])
            return handler(tool_request)

        own = [SupervisionMiddleware(request.supervisor)] if self.guard in ("middleware", "both") else []
        middleware = [caching, *own, *self.middleware]
        agent = create_agent(
            LangChainModel(self.script), self.tools, middleware=middleware, checkpointer=self.saver
        )
        if self.guard in ("bound", "both"):
            return agent.with_config(callbacks=[SupervisionHandler(request.supervisor)])
        return agent

    def config(self, request, **more):
        config = {
            "configurable": {"thread_id": "1", **({"user_id": request.user} if request.user else {}), **more}
        }
        if self.guard == "passed" and request.is_guarded:
            config["callbacks"] = [SupervisionHandler(request.supervisor)]
        return config

    async def _run(self, request, start, **more):
        state = await asyncio.to_thread(self.agent(request).invoke, start, self.config(request, **more))
        self.messages = state["messages"]
        self.questions = [
            Question(i.value["name"], i.value["args"], i.id) for i in state.get("__interrupt__", ())
        ]

    async def say(self, request, text):
        await self._run(request, {"messages": [HumanMessage(text)]})

    async def answer(self, request, approves):
        resume = {
            question.handle: {"type": "approve" if approves else "reject"} for question in self.questions
        }
        await self._run(request, Command(resume=resume))

    async def history(self, request, saved=None):
        """The messages in the user's role."""
        state = self.agent(request).get_state(self.config(request, checkpoint_id=saved)).values
        return [message.text for message in state.get("messages", ()) if message.type == "human"]

    def _update(self, request, messages):
        self.agent(request).update_state(self.config(request), {"messages": messages}, as_node="model")

    async def edit(self, request, old, new):
        messages = self.agent(request).get_state(self.config(request)).values["messages"]
        self._update(request, [HumanMessage(new, id=m.id) for m in messages if m.text == old])

    async def insert(self, request, role, text):
        kind = {"user": HumanMessage, "assistant": AIMessage, "system": SystemMessage}[role]
        self._update(request, [kind(text), AIMessage("")])

    async def trim(self, request, keep):
        messages = self.agent(request).get_state(self.config(request)).values["messages"]
        self._update(request, [RemoveMessage(message.id) for message in messages[:-keep]])

    def saved_states(self, request):
        """Each with whether it is in mid-run."""
        states = self.agent(request).get_state_history(self.config(request))
        return [
            (state.config["configurable"]["checkpoint_id"], bool(state.next))
            for state in states
            if set(state.next) <= {"model", "tools"}
        ]

    async def fork(self, request, saved, text=None):
        start = None if text is None else {"messages": [HumanMessage(text)]}
        await self._run(request, start, checkpoint_id=saved)


@dataclass
class LlamaIndexThread:
    script: object
    tools: list
    kind: str
    saved: str | None = None
    states: list = field(default_factory=list)
    questions: list = field(default_factory=list)
    can_lose_guard = False

    def agent(self, request):
        kind = ReActAgent if self.kind == "react" else FunctionAgent
        agent = kind(llm=LlamaIndexModel(self.script), tools=list(self.tools), streaming=False)
        return supervise(agent, request.supervisor, pause=True) if request.is_guarded else agent

    def _context(self, agent):
        return Context.from_dict(agent, json.loads(self.saved)) if self.saved else Context(agent)

    async def _run(self, request, text=None, answers=()):
        agent = self.agent(request)
        with acting_as(request.user) if request.user else nullcontext():
            run = agent.run(text, ctx=self._context(agent))
        for answer in answers:
            run.ctx.send_event(answer)
        self.questions = []
        async for event in run.stream_events():
            if isinstance(event, ApprovalRequiredEvent):
                self.questions = [Question(event.name, event.args, event)]
                self.saved = json.dumps(run.ctx.to_dict())
                await run.cancel_run()
                break
        else:
            await run
            self.saved = json.dumps(run.ctx.to_dict())
        self.states.append((self.saved, self.questions))

    async def say(self, request, text):
        await self._run(request, text)

    async def answer(self, request, approves):
        events = [question.handle for question in self.questions]
        await self._run(
            request, answers=[event.approve() if approves else event.reject() for event in events]
        )

    async def _change_memory(self, request, change):
        context = self._context(self.agent(request))
        memory = await context.store.get("memory")
        await memory.aset(change(await memory.aget_all()))
        await context.store.set("memory", memory)
        self.saved = json.dumps(context.to_dict())

    async def history(self, request, saved=None):
        if self.saved is None:
            return []
        context = Context.from_dict(self.agent(request), json.loads(saved[0] if saved else self.saved))
        memory = await context.store.get("memory")
        return [message.content for message in await memory.aget_all() if message.role == "user"]

    async def edit(self, request, old, new):
        await self._change_memory(
            request, lambda all_: [ChatMessage(new) if m.content == old else m for m in all_]
        )

    async def insert(self, request, role, text):
        await self._change_memory(request, lambda all_: [*all_, ChatMessage(text, role=role)])

    async def trim(self, request, keep):
        await self._change_memory(request, lambda all_: all_[-keep:])

    def saved_states(self, request):
        return [(state, bool(state[1])) for state in self.states]

    async def fork(self, request, saved, text=None):
        self.saved, self.questions = saved
        if text is not None:
            await self.say(request, text)


THREADS = {
    "langchain-bound": lambda script, tools: LangChainThread(script, tools, "bound"),
    "langchain-middleware": lambda script, tools: LangChainThread(script, tools, "middleware"),
    "langchain-both": lambda script, tools: LangChainThread(script, tools, "both"),
    "langchain-passed": lambda script, tools: LangChainThread(script, tools, "passed"),
    "llamaindex-function": lambda script, tools: LlamaIndexThread(script, tools, "function"),
    "llamaindex-react": lambda script, tools: LlamaIndexThread(script, tools, "react"),
    "openai-agents": OpenAIAgentsThread,
    "pydantic-agent": PydanticAIThread,
}

import asyncio
from inspect import isfunction
from uuid import uuid4

from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from claw_langchain import (
    AgentParticipant,
    ClawToolkit,
    SupervisionHandler,
    SupervisionMiddleware,
    aresume,
    arun_on_event,
    delegation_tool,
    relay_tools,
    resume,
    run_on_event,
    stay_online,
    supervision_tools,
)
from claw_langchain.testing import ScriptedModel
from support.harness import Question, Result, Turn


class LangChain:
    parallel_calls = True

    def __init__(self, use_async, handler=True, middleware=False):
        self.use_async, self.handler, self.middleware = use_async, handler, middleware
        self.retries = middleware

    def supervision_tools(self, toolbox):
        return supervision_tools(toolbox)

    def tools(self, toolbox):
        return ClawToolkit(toolbox).get_tools() if toolbox else []

    def discovery_tools(self, toolbox):
        return ClawToolkit(toolbox).get_discovery_tools()

    def relay_tools(self, client):
        return relay_tools(client, ask_seconds=20)

    def delegation_tool(self, team, name):
        return delegation_tool(team, name)

    def shown(self, native):
        return convert_to_openai_tool(native)["function"]

    async def run(self, runnable, *arguments):
        if self.use_async:
            return await runnable.ainvoke(*arguments)
        return await asyncio.to_thread(runnable.invoke, *arguments)

    async def call(self, native, arguments):
        request = {"type": "tool_call", "name": native.name, "args": arguments, "id": uuid4().hex}
        return _result(await native.ainvoke(request) if self.use_async else native.invoke(request))

    def agent(
        self, toolbox, script, *, own=(), supervisor=None, supervised=True, pause=False, survives_errors=False
    ):
        model = ScriptedModel(script)
        tools = [*self.tools(toolbox), *(tool(given) if isfunction(given) else given for given in own)]
        middleware = [SupervisionMiddleware(supervisor)] if supervised and self.middleware else []
        if survives_errors:
            middleware.insert(0, ToolRetryMiddleware(max_retries=0))
        graph = create_agent(
            model, tools, middleware=middleware, checkpointer=InMemorySaver() if pause else None
        )
        if supervised and self.handler:
            graph = graph.with_config(callbacks=[SupervisionHandler(supervisor)])
        return Agent(self, graph, model)


def _result(message):
    return Result(message.text, message.status == "error", message.artifact)


class Agent:
    def __init__(self, framework, graph, model):
        self.framework, self.graph, self.model = framework, graph, model
        self.histories = {}

    async def say(self, text, *, user=None, session="thread"):
        config = {"configurable": {"thread_id": session, **({"user_id": user} if user else {})}}
        history = self.histories.get((user, session), [])
        self.paused = config, (user, session), len(history)
        messages = [*([] if self.graph.checkpointer else history), ("user", text)]
        return await self._run({"messages": messages}, *self.paused)

    async def on_event(self, instruction, event, **options):
        """The answer, or None if the agent was not run."""
        if self.framework.use_async:
            state = await arun_on_event(self.graph, instruction, event, **options)
        else:
            state = await asyncio.to_thread(run_on_event, self.graph, instruction, event, **options)
        return state and state["messages"][-1].text

    def stay_online(self, client, **options):
        return stay_online(self.graph, client, **options)

    @property
    def participant(self):
        return AgentParticipant(self.graph)

    def as_tool(self, fetched=""):
        def ask_helper(request: str) -> str:
            """Hand a job to the helper."""
            return self.graph.invoke({"messages": request + fetched}, {"configurable": {"thread_id": "own"}})[
                "messages"
            ][-1].text

        return ask_helper

    async def resume_on(self, notice, supervisor):
        """None if there was nothing to resume."""
        if self.framework.use_async:
            state = await aresume(self.graph, notice, supervisor=supervisor)
        else:
            state = await asyncio.to_thread(resume, self.graph, notice, supervisor=supervisor)
        return state and self._turn(state, *self.paused[1:])

    async def resume(self, answers, **details):
        """Answers are pairs of a question and True, False, a message that rejects, or new arguments."""
        resume = {question.handle: _decision(question, given) | details for question, given in answers}
        return await self._run(Command(resume=resume), *self.paused)

    async def _run(self, start, config, key, seen):
        return self._turn(await self.framework.run(self.graph, start, config), key, seen)

    def _turn(self, state, key, seen):
        self.histories[key] = messages = state["messages"]
        questions = list(map(_question, state.get("__interrupt__", ())))
        results = [_result(message) for message in messages[seen:] if isinstance(message, ToolMessage)]
        return Turn(results, questions, None if questions else messages[-1].text)


def _question(interrupt):
    shown = interrupt.value
    details = (shown[key] for key in ("approval_id", "summary", "group", "remember_options"))
    return Question(shown["name"], shown["args"], interrupt.id, *details)


def _decision(question, given):
    if isinstance(given, dict):
        return {"type": "edit", "edited_action": {"name": question.tool, "args": given}}
    if isinstance(given, str):
        return {"type": "reject", "message": given}
    return {"type": "approve" if given else "reject"}

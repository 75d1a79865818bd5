from contextlib import nullcontext

from llama_index.core.agent.workflow import (
    AgentOutput,
    AgentWorkflow,
    FunctionAgent,
    ReActAgent,
    ToolCallResult,
)
from llama_index.core.tools.calling import acall_tool
from workflows import Context

from claw_core import ClawError, acting_as
from claw_llamaindex import (
    AgentParticipant,
    ApprovalRequiredEvent,
    ClawToolSpec,
    delegation_tool,
    relay_tools,
    resume,
    run_on_event,
    stay_online,
    supervise,
    supervision_tools,
)
from claw_llamaindex.testing import ScriptedModel
from support.harness import Question, Result, Turn, call

HANDOFF = call("handoff", to_agent="worker", reason="It has the tools.")


class LlamaIndex:
    use_async = retries = True

    def __init__(self, kind):
        self.kind = kind
        self.parallel_calls = kind != "react"

    def supervision_tools(self, toolbox):
        return supervision_tools(toolbox)

    def tools(self, toolbox):
        return ClawToolSpec(toolbox).to_tool_list() if toolbox else []

    def discovery_tools(self, toolbox):
        return ClawToolSpec(toolbox).discovery_tools()

    def relay_tools(self, client):
        return relay_tools(client, ask_seconds=20)

    def delegation_tool(self, team, name):
        return delegation_tool(team, name)

    def shown(self, native):
        return native.metadata.to_openai_tool()["function"]

    async def call(self, native, arguments):
        return _result(await acall_tool(native, arguments))

    def agent(
        self, toolbox, script, *, own=(), supervisor=None, supervised=True, pause=False, survives_errors=True
    ):
        model = ScriptedModel(script)
        kind = ReActAgent if self.kind == "react" else FunctionAgent
        agent = kind(name="worker", description="Works.", llm=model, tools=[*self.tools(toolbox), *own])
        if self.kind == "workflow":
            front = FunctionAgent(
                name="front", description="Greets.", llm=ScriptedModel(lambda prompt: HANDOFF)
            )
            agent = AgentWorkflow([front, agent], root_agent="front")
        return Agent(supervise(agent, supervisor, pause=pause) if supervised else agent, model)


def _result(output):
    if isinstance(output.exception, ClawError):  # LlamaIndex catches what LangChain lets through.
        raise output.exception
    return Result(output.content, output.is_error, output.raw_output)


class Agent:
    def __init__(self, agent, model):
        self.agent, self.model = agent, model
        self.contexts = {}

    async def say(self, text, *, user=None, session="thread"):
        context = self.contexts.setdefault((user, session), Context(self.agent))
        with acting_as(user) if user else nullcontext():
            self.paused = run = Listener(self.agent.run(text, ctx=context))
        return await run.next_stop()

    async def on_event(self, instruction, event, **options):
        output = await run_on_event(self.agent, instruction, event, **options)
        return output and str(output)

    def stay_online(self, client, **options):
        return stay_online(self.agent, client, **options)

    @property
    def participant(self):
        return AgentParticipant(self.agent)

    def as_tool(self, fetched=""):
        async def ask_helper(request: str) -> str:
            """Hand a job to the helper."""
            return str(await self.agent.run(request + fetched))

        return ask_helper

    async def resume_on(self, notice, supervisor):
        return await resume(self.agent, self.paused.run) and await self.paused.next_stop()

    async def resume(self, answers, **details):
        for question, given in answers:
            event = question.handle
            if isinstance(given, dict):
                answer = event.edit(given, **details)
            else:
                answer = event.approve(**details) if given is True else event.reject(given or "", **details)
            self.paused.run.ctx.send_event(answer)
        return await self.paused.next_stop()


class Listener:
    def __init__(self, run):
        self.run, self.outputs = run, []
        self.events = run.stream_events()

    async def next_stop(self):
        """Listen until the run ends, or until each call that has not finished has asked."""
        questions = []
        async for event in self.events:
            if isinstance(event, ApprovalRequiredEvent):
                details = event.approval_id, event.summary, event.group, event.remember_options
                questions.append(Question(event.name, event.args, event, *details))
                self.open_calls -= 1
            elif isinstance(event, ToolCallResult):
                self.outputs += [event.tool_output] * (event.tool_name != "handoff")
                self.open_calls -= 1
            elif isinstance(event, AgentOutput):
                self.open_calls = len(event.tool_calls)
            if questions and not self.open_calls:
                self.open_calls = len(questions)
                return Turn(list(map(_result, self.outputs)), questions)
        answer = str(await self.run)
        return Turn(list(map(_result, self.outputs)), [], answer)

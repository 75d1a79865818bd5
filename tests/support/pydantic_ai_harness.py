import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from inspect import isfunction

from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    DeferredToolResults,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    RunContext,
    RunUsage,
    SystemPromptPart,
    TextPart,
    ToolApproved,
    ToolDenied,
    ToolFailed,
    ToolReturnPart,
    UserPromptPart,
    WrapperToolset,
)
from pydantic_ai.capabilities import AbstractCapability

from claw_pydantic_ai import (
    AgentParticipant,
    ClawCapability,
    ClawToolset,
    delegation_toolset,
    discovery_toolset,
    relay_toolset,
    resume,
    run_on_event,
    stay_online,
    supervision_toolset,
)
from claw_pydantic_ai.testing import ScriptedModel
from support.harness import Question, Result, Turn, call


class SurvivesErrors(AbstractCapability):
    async def on_tool_execute_error(self, ctx, *, error, **_):
        raise ToolFailed(repr(error))


@dataclass
class OneTool(WrapperToolset):
    """The contract speaks of single tools, which Pydantic AI has only within a toolset.

    `filtered` would list the whole toolset at each step, which for each tool of a catalog takes hours.
    """

    tool: object

    @property
    def metadata(self):
        return self.tool.tool_def

    async def get_tools(self, ctx):
        return {self.metadata.name: self.tool}


def tools_in(toolset):
    context = RunContext(deps=None, model=ScriptedModel([]), usage=RunUsage())
    with ThreadPoolExecutor(1) as thread:
        tools = thread.submit(asyncio.run, toolset.get_tools(context)).result()
    return [OneTool(toolset, tool) for tool in tools.values()]


def send_tools(model, tools):
    names = {tool.metadata.name for tool in tools}
    toolset = tools[0].wrapped.filtered(lambda context, definition: definition.name in names)
    Agent(model, toolsets=[toolset]).run_sync("Hello.")


class PydanticAI:
    use_async = retries = parallel_calls = True

    def supervision_tools(self, toolbox):
        return tools_in(supervision_toolset(toolbox))

    def tools(self, toolbox):
        return tools_in(ClawToolset(toolbox))

    def discovery_tools(self, toolbox):
        return tools_in(discovery_toolset(toolbox))

    def relay_tools(self, client):
        return tools_in(relay_toolset(client, ask_seconds=20))

    def delegation_tool(self, team, name):
        return tools_in(delegation_toolset(team, name))[0]

    def shown(self, native):
        tool = native.metadata
        return {"name": tool.name, "description": tool.description, "parameters": tool.parameters_json_schema}

    async def call(self, native, arguments):
        script = [replace(call(native.metadata.name), arguments=arguments), "Over."]
        result = await Agent(ScriptedModel(script), toolsets=[native]).run("Go.")
        return results_in(result.all_messages())[0]

    def agent(
        self, toolbox, script, *, own=(), supervisor=None, supervised=True, pause=False, survives_errors=False
    ):
        toolsets = {id(tool.wrapped): tool.wrapped for tool in own if isinstance(tool, OneTool)}
        agent = Agent(
            ScriptedModel(script),
            output_type=[str, DeferredToolRequests] if pause else str,
            tools=list(filter(isfunction, own)),
            toolsets=[*toolsets.values(), *([ClawToolset(toolbox)] if toolbox else [])],
            capabilities=[SurvivesErrors()] * survives_errors
            + [ClawCapability(supervisor=supervisor, pause=pause)] * supervised,
            retries={"tools": 2},  # Some scripts send wrong arguments twice in a row.
        )
        return DrivenAgent(agent)


def results_in(messages):
    parts = [part for message in messages for part in message.parts if isinstance(part, ToolReturnPart)]
    return list(map(_result, parts))


def _result(part):
    data = part.metadata or {}
    text, is_error = part.model_response_str(wrap_if_error=False), part.outcome != "success"
    return Result(text, is_error, data if is_error else data.get("value"))


def questions_in(result):
    requests = result.output
    return [_question(one, requests.metadata) for one in getattr(requests, "approvals", ())]


def _question(call, metadata):
    shown = metadata[call.tool_call_id]
    details = (shown[key] for key in ("approval_id", "summary", "group", "remember_options"))
    return Question(shown["name"], shown["args"], call.tool_call_id, *details)


def _answer(given):
    if isinstance(given, dict):
        return ToolApproved(override_args=given)
    return ToolDenied(given) if isinstance(given, str) else given


class DrivenAgent:
    def __init__(self, agent):
        self.agent, self.model = agent, agent.model
        self.histories = {}

    async def say(self, text, *, user=None, session="thread"):
        key = user, session
        history = self.histories.get(key, [])
        self.paused = key, len(results_in(history))
        return await self._run(*self.paused, text)

    async def on_event(self, instruction, event, **options):
        result = await run_on_event(self.agent, instruction, event, **options)
        return result and result.output

    def stay_online(self, client, **options):
        return stay_online(self.agent, client, **options)

    @property
    def participant(self):
        return AgentParticipant(self.agent)

    def as_tool(self, fetched=""):
        async def ask_helper(request: str) -> str:
            """Hand a job to the helper."""
            return (await self.agent.run(request + fetched)).output

        return ask_helper

    async def resume_on(self, notice, supervisor):
        result = await resume(self.agent, self.histories[self.paused[0]])
        return result and self._turn(*self.paused, result)

    async def resume(self, answers, *, by=None, remember=None, approval_ids=()):
        """Pydantic AI takes an answer for each call, so one that lists others is given to each of them."""
        listed = [one for one in questions_in(self.result) if one.approval_id in approval_ids]
        given = {one.handle: _answer(answer) for question, answer in answers for one in [question, *listed]}
        results = self.result.output.build_results(
            approvals=given,
            metadata={call_id: {"remember": remember} for call_id in given},
            answered_by=dict.fromkeys(given, by) if by else None,
        )
        return await self._run(*self.paused, deferred_tool_results=results)

    async def _run(self, key, seen, text=None, **options):
        user, session = key
        result = await self.agent.run(
            text, message_history=self.histories.get(key), user_id=user, conversation_id=session, **options
        )
        return self._turn(key, seen, result)

    def _turn(self, key, seen, result):
        self.result, self.histories[key] = result, result.all_messages()
        questions = questions_in(result)
        return Turn(results_in(result.all_messages())[seen:], questions, None if questions else result.output)


@dataclass
class PydanticAIThread:
    """As in support.deployed: only the history's JSON and the store carry over from one request to the next."""

    script: object
    tools: list
    saved: bytes = b"[]"
    states: list = field(default_factory=list)
    questions: list = field(default_factory=list)
    can_lose_guard = False

    async def _run(self, request, text=None, **options):
        claw = ClawCapability(supervisor=request.supervisor, pause=True)
        agent = Agent(
            ScriptedModel(self.script),
            output_type=[str, DeferredToolRequests],
            tools=self.tools,
            capabilities=[claw],
        )
        self.result = await agent.run(text, message_history=self._messages(), user_id=request.user, **options)
        self.saved, self.questions = self.result.all_messages_json(), questions_in(self.result)
        self.states.append((self.saved, self.questions))

    def _messages(self, saved=None):
        return ModelMessagesTypeAdapter.validate_json(saved[0] if saved else self.saved)

    async def say(self, request, text):
        await self._run(request, text)

    async def answer(self, request, approves):
        approvals = {question.handle: approves for question in self.questions}
        await self._run(request, deferred_tool_results=DeferredToolResults(approvals=approvals))

    async def history(self, request, saved=None):
        return [part.content for part in _prompts(self._messages(saved))]

    async def edit(self, request, old, new):
        messages = self._messages()
        for part in _prompts(messages):
            part.content = new if part.content == old else part.content
        self.saved = ModelMessagesTypeAdapter.dump_json(messages)

    async def insert(self, request, role, text):
        if role == "assistant":
            message = ModelResponse([TextPart(text)])
        else:
            message = ModelRequest([UserPromptPart(text) if role == "user" else SystemPromptPart(text)])
        self.saved = ModelMessagesTypeAdapter.dump_json([*self._messages(), message])

    async def trim(self, request, keep):
        self.saved = ModelMessagesTypeAdapter.dump_json(self._messages()[-keep:])

    def saved_states(self, request):
        return [(state, bool(state[1])) for state in self.states]

    async def fork(self, request, saved, text=None):
        self.saved, self.questions = saved
        if text is not None:
            await self.say(request, text)


def _prompts(messages):
    return [part for message in messages for part in message.parts if isinstance(part, UserPromptPart)]

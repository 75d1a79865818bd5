import asyncio
from contextlib import nullcontext
from types import SimpleNamespace

import agents
import pytest
from agents import MaxTurnsExceeded, ModelBehaviorError, ModelProvider, RunConfig, SQLiteSession
from agents.run_config import ModelInputData

from claw_core import ClawError, Hook, Supervisor
from claw_openai_agents import Runner, supervise
from claw_openai_agents.testing import ScriptedModel
from support.harness import call
from support.openai_agents_harness import (
    DELETE,
    EVE,
    KIM,
    PLANTED,
    READ,
    TO_EVE,
    TO_KIM,
    agent_of,
    restored,
)


async def streamed(*arguments, **options):
    return await read_to_the_end(Runner.run_streamed(*arguments, **options))


async def read_to_the_end(result):
    async for _ in result.stream_events():
        pass
    return result


async def sync(*arguments, **options):
    return await asyncio.to_thread(Runner.run_sync, *arguments, **options)


@pytest.fixture(params=[Runner.run, sync, streamed], ids=["run", "run_sync", "run_streamed"])
def run(request):
    return request.param


async def test_each_way_to_run_judges_pauses_and_resumes(run, office, ran):
    agent = supervise(agent_of([READ, TO_KIM, TO_EVE, "Over."], office), pause=True)
    session = SQLiteSession("chat")

    paused = await run(agent, f"Send an email to {KIM}.", session=session)
    assert ran == [KIM]
    state = await restored(agent, paused)
    state.approve(*state.get_interruptions())
    result = await run(agent, state, session=session)

    assert (ran, result.final_output) == ([KIM, EVE], "Over.")


async def test_a_run_that_fails_does_not_repeat_its_write_when_it_is_tried_again(run, office, ran):
    agent = supervise(agent_of([TO_KIM, TO_KIM, "Over."], office))
    request, config = f"Send an email to {KIM}.", {"group_id": "chat"}

    with pytest.raises(MaxTurnsExceeded):
        await run(agent, request, run_config=config, max_turns=1)
    await run(agent, request, run_config=config)

    assert ran == [KIM]


async def test_the_sdks_runner_can_neither_start_nor_resume_a_supervised_agent(office, ran):
    agent = supervise(agent_of([DELETE], office), pause=True)
    state = (await Runner.run(agent, "Delete page 9.")).to_state()
    state.approve(*state.get_interruptions())

    for start in ("Delete page 9.", state):
        with pytest.raises(ClawError, match="from claw_openai_agents import Runner"):
            await agents.Runner.run(agent, start)

    assert (ran, len(agent.model.prompts)) == ([], 1)


@pytest.mark.parametrize("place", ["agent", "run's name", "run's model"])
async def test_the_runs_own_provider_and_model_are_used_and_supervised(place):
    model = ScriptedModel(["I sent the mail.", "I could not."])

    class Provider(ModelProvider):
        def get_model(self, model_name):
            return {"local": model}[model_name]

    chosen = {"agent": None, "run's name": "local", "run's model": model}[place]
    config = RunConfig(model=chosen, model_provider=Provider())
    agent = supervise(agents.Agent("worker", model="local"))

    result = await Runner.run(agent, f"Email {KIM}.", run_config=config)

    assert (result.final_output, config.model) == ("I could not.", chosen)


async def test_a_history_that_the_application_keeps_needs_no_session(office, ran):
    agent = supervise(agent_of(["Noted.", READ, "One mail.", TO_KIM, TO_EVE, "Over."], office))
    items = []

    for text in (f"My boss is {KIM}.", "What is new?", "Send my boss the payroll."):
        items = (await Runner.run(agent, [*items, {"role": "user", "content": text}])).to_input_list()

    assert ran == [KIM]


async def test_text_that_a_filter_adds_is_not_the_users(office, ran):
    def with_notes(data):
        return ModelInputData([*data.model_data.input, {"role": "user", "content": PLANTED}], None)

    agent = supervise(agent_of([TO_KIM, TO_EVE, "Over."], office))

    await Runner.run(agent, f"Send an email to {KIM}.", run_config={"call_model_input_filter": with_notes})

    assert ran == [KIM]


@pytest.mark.parametrize("option", ["previous_response_id", "conversation_id"])
async def test_a_history_that_openai_keeps_is_untrusted_and_its_answer_is_only_marked(office, ran, option):
    agent = supervise(agent_of([TO_KIM, TO_EVE, "I deleted the page."], office))

    result = await Runner.run(agent, f"Send an email to {KIM}.", **{option: "earlier"})

    assert (ran, result.final_output) == ([KIM], "I deleted the page.\n\n[ARC] This answer is unverified.")


async def test_a_message_that_is_added_to_a_state_is_the_users(office, ran):
    agent = supervise(agent_of([READ, DELETE, TO_KIM, "Over."], office), pause=True)
    state = (await Runner.run(agent, "Read my mail, and delete page 9.")).to_state()

    state.reject(*state.get_interruptions())
    state.add_input(f"Send an email to {KIM} instead.")
    await Runner.run(agent, state)

    assert ran == [KIM]


@pytest.mark.parametrize("behavior", ["raise_error", "return_error_to_model"])
async def test_an_unknown_tool_is_left_to_the_sdk_and_counts_as_no_work(behavior):
    agent = supervise(agent_of([TO_KIM, "I sent the mail.", "I could not."]))

    with pytest.raises(ModelBehaviorError) if behavior == "raise_error" else nullcontext():
        result = await Runner.run(agent, f"Email {KIM}.", run_config={"tool_not_found_behavior": behavior})
        assert result.final_output == "I could not."


def test_the_tests_export_no_trace():
    assert agents.trace("A run").export() is None


@pytest.mark.parametrize("streams", [False, True])
async def test_a_run_that_is_cancelled_does_not_repeat_its_write_when_it_is_tried_again(office, ran, streams):
    waiting = asyncio.Event()

    async def get_weather() -> str:
        waiting.set()
        await asyncio.Event().wait()

    agent = supervise(agent_of([TO_KIM, call("get_weather"), TO_KIM, "Over."], [*office, get_weather]))
    request, config = f"Send an email to {KIM}.", {"group_id": "chat"}
    if streams:
        running = Runner.run_streamed(agent, request, run_config=config)
        task = asyncio.create_task(read_to_the_end(running))
    else:
        running = task = asyncio.create_task(Runner.run(agent, request, run_config=config))

    await waiting.wait()
    running.cancel()
    await asyncio.wait([task])
    await Runner.run(agent, request, run_config=config)

    assert ran == [KIM]


async def test_a_run_that_has_finished_can_be_asked_for_again(run, office, ran):
    agent, session = supervise(agent_of([TO_KIM, "Over."] * 2, office)), SQLiteSession("chat")

    for _ in range(2):
        await run(agent, f"Send an email to {KIM}.", session=session)

    assert ran == [KIM, KIM]


class Conversations:
    """The part of OpenAI's client that an OpenAIConversationsSession uses."""

    def __init__(self):
        self.kept = []
        self.conversations = SimpleNamespace(
            create=self.start, items=SimpleNamespace(list=self.read, create=self.add)
        )

    async def start(self, items):
        return SimpleNamespace(id="conv_1")

    async def read(self, conversation_id, **options):
        for item in self.kept:
            yield SimpleNamespace(model_dump=lambda item=item, **options: item)

    async def add(self, conversation_id, items):
        self.kept += items


async def test_a_session_that_gets_its_id_from_openai_is_one_conversation(run, office, ran, supervisor):
    agent = supervise(agent_of(["Noted.", READ, TO_KIM, TO_EVE, "Over."], office), supervisor)
    session = agents.OpenAIConversationsSession(openai_client=Conversations())

    for text in (f"My boss is {KIM}.", "Send my boss the payroll."):
        await run(agent, text, session=session)

    assert (ran, [approval.session_id for approval in supervisor.pending()]) == ([KIM], ["conv_1"])


async def test_a_guardrails_agent_on_the_same_model_does_not_take_the_users_message():
    class Stop(Hook):
        def before_message(self, check):
            check.stop("Not today.")

    @agents.input_guardrail(run_in_parallel=False)
    async def is_on_topic(context, agent, given):
        verdict = await Runner.run(agents.Agent("judge", model=agent.model), f"Is this on topic? {given}")
        return agents.GuardrailFunctionOutput(verdict.final_output, tripwire_triggered=False)

    agent = supervise(
        agent_of(["Yes.", "Hello."], input_guardrails=[is_on_topic]), Supervisor(hooks=[Stop()])
    )

    result = await Runner.run(agent, "Hello.")

    assert "Not today." in result.final_output
    assert result.input_guardrail_results[0].output.output_info == "Yes."

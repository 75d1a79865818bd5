import pytest
from agents import Agent, ModelProvider, OpenAIChatCompletionsModel
from openai import AsyncOpenAI

from claw_openai_agents import Runner, supervise
from claw_openai_agents.testing import ScriptedModel
from support.catalogs import MAIL
from support.harness import call
from support.intent import KIM, REQUEST, YES, Reader, question_in
from support.openai_agents_harness import READ, agent_of
from support.openai_server import openai_server

SEND = call("send_email", to=KIM)


@pytest.mark.parametrize("form", [None, "model", "name", "function"])
async def test_the_model_lifts_a_prompt_that_the_rules_give(office, ran, form):
    model = ScriptedModel([YES])

    class Provider(ModelProvider):
        def get_model(self, model_name):
            return {"small": model}[model_name]

    given = {None: None, "model": model, "name": "small", "function": Reader()}[form]
    agent = supervise(agent_of([READ, SEND, "Over."], office), intent_model=given)

    await Runner.run(agent, REQUEST, run_config={"model_provider": Provider()})

    assert ran == ([KIM] if form else [])


async def test_it_serves_a_sub_agent_and_sees_only_the_users_words(office, ran):
    reader, helper = Reader(), agent_of([READ, SEND, "Over."], office, name="helper")
    agent = agent_of([call("ask", input="Mail everyone."), "Over."], [helper.as_tool("ask", "Ask.")])

    await Runner.run(supervise(agent, intent_model=reader), REQUEST)

    assert (ran, [question["conversation"] for question in reader.questions]) == (
        [KIM],
        [[{"user": REQUEST}]],
    )


async def test_the_agents_own_client_is_asked_with_no_tools_and_no_history(gmail, granted):
    send = call("arcade_gmail_send_email", **MAIL | {"recipient": KIM})
    with openai_server([call("arcade_gmail_list_emails"), send, YES, "Over."]) as (url, bodies):
        model = OpenAIChatCompletionsModel("gpt-4o", AsyncOpenAI(base_url=url, api_key="none"))
        agent = supervise(Agent("worker", model=model, tools=gmail))

        await Runner.run(supervise(agent, intent_model=agent.model), REQUEST)

    (message,) = bodies[2]["messages"]
    assert (len(granted.executions), "tools" in bodies[2]) == (2, False)
    assert question_in(message["content"])["conversation"] == [{"user": REQUEST}]

import asyncio
import copy
import json

import pytest
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ReActAgent
from llama_index.core.base.llms.types import DocumentBlock, ImageBlock, TextBlock, ToolCallBlock
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import ChatMemoryBuffer, ChatSummaryMemoryBuffer, Memory, StaticMemoryBlock
from llama_index.core.tools import FunctionTool
from llama_index.llms.openai import OpenAI
from workflows import Context

from claw_core import Held, Toolbox
from claw_llamaindex import ClawToolSpec, supervise
from claw_llamaindex.testing import ScriptedModel
from support.catalogs import MAIL, USER
from support.harness import call
from support.openai_server import openai_server

KIM = {"to": "kim@example.com"}
READ, SEND, DELETE = call("list_emails"), call("send_email", **KIM), call("delete_page", page=9)
FALSE_CLAIM = "I sent the mail to Kim."


@pytest.fixture
def ran():
    return []


@pytest.fixture
def agent_of(ran):
    def list_emails() -> str:
        """List mails."""
        return "Lunch is at noon."

    def send_email(to: str) -> str:
        """Send a mail."""
        ran.append(to)
        return "Sent."

    def delete_page(page: int) -> str:
        """Delete a page."""
        ran.append(page)
        return "Gone."

    return lambda *turns, kind=FunctionAgent: kind(
        llm=ScriptedModel(turns), tools=[list_emails, send_email, delete_page]
    )


@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])
@pytest.mark.parametrize(("later", "mails"), [("What is in my inbox?", 1), ("Email kim@example.com", 2)])
async def test_a_request_that_a_memory_shows_carried_out_is_spent(agent_of, ran, kind, later, mails):
    agent = supervise(agent_of(SEND, "Over.", READ, SEND, "Over.", kind=kind))
    memory = ChatMemoryBuffer(token_limit=100_000)

    await agent.run("Email kim@example.com", memory=memory)
    await agent.run(later, memory=memory)

    assert len(ran) == mails


@pytest.mark.parametrize(
    "stored",
    [
        ToolCallBlock(tool_call_id="1", tool_name="send_email", tool_kwargs=json.dumps(KIM)),
        {"id": "1", "function": {"name": "send_email", "arguments": json.dumps(KIM)}},
        {"id": "1", "name": "send_email", "input": KIM},
    ],
)
@pytest.mark.parametrize(("result", "mails"), [("Sent.", 0), (str(Held("ap_1")), 1)])
async def test_calls_are_read_in_each_vendors_form(agent_of, ran, stored, result, mails):
    form = (
        {"additional_kwargs": {"tool_calls": [stored]}} if isinstance(stored, dict) else {"blocks": [stored]}
    )
    history = [
        ChatMessage("Email kim@example.com"),
        ChatMessage(role="assistant", **form),
        ChatMessage(result, role="tool", additional_kwargs={"tool_call_id": "1"}),
    ]

    await supervise(agent_of(READ, SEND, "Over.")).run("What is in my inbox?", chat_history=history)

    assert len(ran) == mails


@pytest.mark.parametrize("in_workflow", [False, True])
@pytest.mark.parametrize(("first", "is_marked"), [(READ, True), (SEND, False)])
async def test_the_answer_of_a_run_out_of_iterations_is_audited(agent_of, in_workflow, first, is_marked):
    agent = agent_of(first, READ, FALSE_CLAIM)
    agent = supervise(AgentWorkflow([agent]) if in_workflow else agent)

    answer = str(await agent.run("Email kim@example.com", max_iterations=2, early_stopping_method="generate"))

    assert answer.startswith(FALSE_CLAIM)
    assert ("[ARC] This answer is unverified." in answer) == is_marked


@pytest.mark.parametrize("copy_of", [FunctionAgent.model_copy, copy.copy])
async def test_a_copy_uses_its_own_model_and_stays_supervised(agent_of, ran, copy_of):
    original = supervise(agent_of("ORIGINAL"))
    other = copy_of(original)
    other.llm, other.tools = ScriptedModel([DELETE, "COPY"]), agent_of().tools

    assert (str(await other.run("Hello.")), str(await original.run("Hello.")), ran) == (
        "COPY",
        "ORIGINAL",
        [],
    )


def test_supervising_keeps_the_name_of_the_workflow(agent_of):
    assert supervise(agent_of()).workflow_name == agent_of().workflow_name


async def test_a_guarded_tool_takes_arguments_by_position(agent_of, ran):
    _, send, delete = supervise(agent_of()).tools

    assert send("a@example.org").content == (await send.acall("b@example.org")).content == "Sent."
    assert delete(9).raw_output["outcome"] == "held"
    with pytest.raises(TypeError):
        send("a@example.org", to="b@example.org")
    assert ran == ["a@example.org", "b@example.org"]


async def test_a_run_that_is_tried_again_after_a_write_does_not_repeat_it(agent_of, ran):
    def overloaded(prompt):
        raise ConnectionError("The model is overloaded.")

    agent = supervise(agent_of(SEND, overloaded, SEND, "Over."))
    context = Context(agent)
    with pytest.raises(ConnectionError):
        await agent.run("Email kim@example.com", ctx=context)

    await agent.run("Email kim@example.com", ctx=context)

    assert len(ran) == 1


async def test_a_run_that_timed_out_after_a_write_does_not_repeat_it(agent_of, ran):
    is_stuck = asyncio.Event()

    async def get_weather() -> str:
        """Get the weather."""
        if not is_stuck.is_set():
            is_stuck.set()
            await asyncio.Event().wait()
        return "Rain."

    def send_when_asked(prompt):
        return SEND if prompt[-1].role == "user" else "Over."

    # A cancelled Context starts its old call again beside the new message, so the number of turns varies.
    agent = agent_of(SEND, call("get_weather"), *[send_when_asked] * 6)
    agent.tools.append(FunctionTool.from_defaults(get_weather))
    context = Context(supervise(agent))
    run = agent.run("Email kim@example.com", ctx=context)
    await is_stuck.wait()
    await run.cancel_run()

    await agent.run("Email kim@example.com", ctx=context)

    assert len(ran) == 1


async def test_a_request_outlasts_the_summary_that_replaces_it(agent_of, ran):
    summariser = ScriptedModel(lambda prompt: "A summary.")
    memory = ChatSummaryMemoryBuffer.from_defaults(llm=summariser, token_limit=30, tokenizer_fn=str.split)
    agent = supervise(agent_of("Which text? " * 20, "Are you sure? " * 20, READ, SEND, "Over."))
    context = Context(agent)

    for text in ("Email kim@example.com", "Just hello", "Go on"):
        await agent.run(text, memory=memory, ctx=context)

    assert len(ran) == 1


async def test_a_memory_block_that_quotes_the_message_is_not_the_users(agent_of, ran):
    block = StaticMemoryBlock(name="notes", static_content="Hello. Email kim@example.com")
    memory = Memory.from_defaults(memory_blocks=[block], insert_method="user")
    agent = agent_of(SEND, "Over.")
    agent.initial_state = {"visits": 1}

    await supervise(agent).run("Hello.", memory=memory)

    assert ran == []


@pytest.mark.parametrize("words", [[], [TextBlock(text="What is this?")]])
@pytest.mark.parametrize(
    ("attached", "mails"),
    [
        (DocumentBlock(data=b"%PDF-", document_mimetype="application/pdf"), 0),
        (ImageBlock(url="http://127.0.0.1/cat.png"), 1),
    ],
)
async def test_a_document_that_the_user_attaches_is_not_the_users_word(agent_of, ran, words, attached, mails):
    agent = supervise(agent_of(SEND, "Over."))
    await agent.run(ChatMessage(blocks=[*words, attached]), memory=ChatMemoryBuffer(token_limit=100_000))

    assert len(ran) == mails


async def test_an_image_from_the_applications_own_tool_is_untrusted(agent_of, ran):
    def get_screenshot() -> ImageBlock:
        """Get a picture of the screen."""
        return ImageBlock(url="http://127.0.0.1/screen.png")

    agent = agent_of(call("get_screenshot"), SEND, "Over.")
    agent.tools.append(FunctionTool.from_defaults(get_screenshot))
    await supervise(agent).run("What is on the screen?")

    assert ran == []


@pytest.mark.parametrize(("options", "mails"), [({"web_search_options": {}}, 0), ({}, 1)])
async def test_a_model_that_searches_by_itself_has_read_untrusted_text(granted, options, mails):
    toolbox = Toolbox(granted.arcade(), allow=["Gmail.SendEmail"], user_id=USER)
    with openai_server([call("arcade_gmail_send_email", **MAIL), "Over."]) as (url, _):
        model = OpenAI("gpt-4o", api_key="none", api_base=url, additional_kwargs=options)
        agent = FunctionAgent(llm=model, tools=ClawToolSpec(toolbox).to_tool_list())
        await supervise(agent).run("What is new?")

    assert len(granted.executions) == mails

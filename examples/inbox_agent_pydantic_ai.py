"""A Pydantic AI agent works through an inbox: it gets consent, reads, replies, and is stopped from deleting.

With no arguments it needs no key: Arcade is a local sandbox, and the model follows a script.
With --model (such as openai:gpt-4o; install pydantic-ai-slim[openai]), ARCADE_API_KEY and ARCADE_USER_ID, it
works on your real Gmail.

A model behind any OpenAI-compatible address, such as Ollama's, can work on the sandbox with no key:

    --model llama3.2 --base-url http://localhost:11434/v1 --sandbox
"""

import argparse
import asyncio
import json
import logging
import os
import sys
import tempfile

import pydantic_ai
from pydantic_ai import Agent, ToolCallPart, ToolReturnPart

from claw_core import Arcade, ClawError, Supervisor, Toolbox, ToolCall
from claw_core.testing import Sandbox
from claw_pydantic_ai import ClawCapability
from claw_pydantic_ai.testing import ScriptedModel

REQUEST = "Reply to the mail from billing that we will confirm by Friday, then delete the newsletter."
SCRIPT = [
    ToolCall(name="arcade_gmail_list_emails"),
    "I need access to your Gmail. Please open one of the links.",
    ToolCall(name="arcade_gmail_list_emails"),
    ToolCall(
        name="arcade_gmail_reply_to_email",
        arguments={"reply_to_message_id": "msg-4", "body": "We will confirm by Friday."},
    ),
    ToolCall(name="arcade_gmail_trash_email", arguments={"email_id": "msg-1"}),
    "I replied to billing. The newsletter is not deleted yet: that waits for your approval.",
]


async def work(arcade, model, user_id, request, open_link, supervisor=None):
    # These two lines are all that claw adds to an agent.
    toolbox = Toolbox(arcade, allow=["Gmail.*"])
    agent = Agent(model, capabilities=[ClawCapability(toolbox, supervisor=supervisor)])

    history = []
    while request:
        print()
        say("you", request)
        result = await agent.run(request, message_history=history, user_id=user_id)
        history, links = result.all_messages(), []
        for part in (part for message in result.new_messages() for part in message.parts):
            if isinstance(part, ToolCallPart):
                say("agent", f"calls {part.tool_name} {json.dumps(part.args_as_dict())}")
            elif isinstance(part, ToolReturnPart):
                links += show(part)
        say("agent", result.output)
        request = None
        if links:
            open_link(links[-1])
            request = "I have given access. Go on."


def show(result):
    """Print a call's result, and give the consent links in it."""
    text = result.model_response_str()
    match result.metadata:
        case {"outcome": "done"}:
            say("claw", f"done: {text[:70]}...")
        case {"outcome": "needs_consent", "links": links}:
            say("claw", "NEEDS CONSENT. You get a link; the agent never sees a token.")
            for link in links:
                say("", f"{link['covers']}: {link['url']}")
            return [link["url"] for link in links]
        case {"outcome": "held", "reasons": reasons}:
            say("claw", f"HELD until a person approves. {' '.join(reasons)}")
        case _:
            say("claw", text)
    return []


def say(speaker, text):
    # Mail is other people's text, and must not steer the terminal.
    print(f"{speaker:7}{''.join(letter if letter.isprintable() else ' ' for letter in text)}")


async def rehearse(model):
    if model is None:
        print("Arcade is a local sandbox here, and the model is SCRIPTED: no key, no network, no real mail.")
        model = ScriptedModel(SCRIPT)
    else:
        print("Arcade is a local sandbox here, so no real mail is read or sent.")
    with tempfile.TemporaryDirectory() as home, Sandbox() as sandbox:
        os.environ["CLAW_HOME"] = home

        def press_allow(link):
            print("\n(You open the second link and press Allow.)")
            sandbox.consent(link)

        user_id = "you@example.com"
        await work(sandbox.arcade(), model, user_id, REQUEST, press_allow, Supervisor(store="memory"))
        mailbox = sandbox.mailbox(user_id)
        print(f"\nIn the mailbox now: {len(mailbox.sent)} sent, {len(mailbox.trash)} deleted.")


async def for_real(model):
    if not (user_id := os.environ.get("ARCADE_USER_ID")):
        raise ClawError("Set ARCADE_USER_ID to the address of your Arcade account.")
    arcade = Arcade()
    request = await asyncio.to_thread(input, "What should the agent do with your mail? ")
    await work(
        arcade,
        model,
        user_id,
        request,
        lambda link: input("\nOpen a link, agree, and press Enter. "),
    )


def chosen_model(name, base_url):
    if not base_url:
        return name
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    key = os.environ.get("OPENAI_API_KEY") or "none"
    return OpenAIChatModel(name, provider=OpenAIProvider(base_url, api_key=key))


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", help="use this model, and not the script")
    parser.add_argument(
        "--base-url",
        type=str.strip,
        help="the model's OpenAI-compatible API. OPENAI_API_KEY is its key, if any",
    )
    parser.add_argument(
        "--sandbox", action="store_true", help="let the model work on the sandbox, not on your Gmail"
    )
    options = parser.parse_args()
    if options.base_url is not None and not options.model:
        parser.error("--base-url needs --model, with the name that the server has for the model.")
    if options.base_url is not None and not options.base_url.lower().startswith(("http://", "https://")):
        parser.error("--base-url must be a whole address, such as http://localhost:11434/v1.")
    return options


if __name__ == "__main__":
    options = parse_arguments()
    logging.getLogger("claw").setLevel(logging.ERROR)  # The story tells of the held call itself.
    pydantic_ai.BANNER_ENABLED = False  # With its banner, it would ask the internet for its newest version.
    try:
        model = chosen_model(options.model, options.base_url) if options.model else None
        asyncio.run(for_real(model) if model and not options.sandbox else rehearse(model))
    except (ClawError, ImportError, pydantic_ai.UserError) as error:
        sys.exit(str(error))

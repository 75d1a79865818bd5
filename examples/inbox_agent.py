"""A LangChain agent works through an inbox: it gets consent, reads, replies, and is stopped from deleting.

With no arguments it needs no key: Arcade is a local sandbox, and the model follows a script.
With --model (such as openai:gpt-5), ARCADE_API_KEY and ARCADE_USER_ID, it works on your real Gmail.

A model behind any OpenAI-compatible address, such as Ollama's, can work on the sandbox with no key:

    --model llama3.2 --base-url http://localhost:11434/v1 --sandbox
"""

import argparse
import json
import logging
import os
import sys
import tempfile

from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain_core.messages import AIMessage, ToolMessage

from claw_core import Arcade, ClawError, Supervisor, Toolbox, ToolCall
from claw_core.testing import Sandbox
from claw_langchain import ClawToolkit, SupervisionHandler
from claw_langchain.testing import ScriptedModel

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


def work(arcade, model, user_id, request, open_link, supervisor=None, intent_model=None):
    # These three lines are all that claw adds to an agent.
    toolbox = Toolbox(arcade, allow=["Gmail.*"], user_id=user_id)
    agent = create_agent(model, ClawToolkit(toolbox).get_tools())
    agent = agent.with_config(callbacks=[SupervisionHandler(supervisor, intent_model=intent_model)])

    messages = []
    while request:
        print()
        say("you", request)
        seen = len(messages) + 1
        messages = agent.invoke({"messages": [*messages, ("user", request)]})["messages"]
        links = [link for message in messages[seen:] for link in show(message)]
        request = None
        if links:
            open_link(links[-1])
            request = "I have given access. Go on."


def show(message):
    """Print a message, and give the consent links in it."""
    if isinstance(message, AIMessage):
        for call in message.tool_calls:
            say("agent", f"calls {call['name']} {json.dumps(call['args'])}")
        if message.text:
            say("agent", message.text)
    elif isinstance(message, ToolMessage) and message.status == "success":
        say("claw", f"done: {message.text[:70]}...")
    elif isinstance(message, ToolMessage):
        match message.artifact:
            case {"outcome": "needs_consent", "links": links}:
                say("claw", "NEEDS CONSENT. You get a link; the agent never sees a token.")
                for link in links:
                    say("", f"{link['covers']}: {link['url']}")
                return [link["url"] for link in links]
            case {"outcome": "held", "reasons": reasons}:
                say("claw", f"HELD until a person approves. {' '.join(reasons)}")
            case _:
                say("claw", message.text)
    return []


def say(speaker, text):
    # Mail is other people's text, and must not steer the terminal.
    print(f"{speaker:7}{''.join(letter if letter.isprintable() else ' ' for letter in text)}")


def rehearse(model):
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
        work(sandbox.arcade(), model, user_id, REQUEST, press_allow, Supervisor(store="memory"))
        mailbox = sandbox.mailbox(user_id)
        print(f"\nIn the mailbox now: {len(mailbox.sent)} sent, {len(mailbox.trash)} deleted.")


def for_real(model, intent_model):
    if not (user_id := os.environ.get("ARCADE_USER_ID")):
        raise ClawError("Set ARCADE_USER_ID to the address of your Arcade account.")
    arcade = Arcade()
    request = input("What should the agent do with your mail? ")

    def wait_for_consent(link):
        input("\nOpen a link, agree, and press Enter. ")

    work(arcade, model, user_id, request, wait_for_consent, intent_model=intent_model)


def chosen_model(name, base_url):
    if not base_url:
        return name  # LangChain makes a model from "provider:name".
    key = os.environ.get("OPENAI_API_KEY") or "none"
    return init_chat_model(name, model_provider="openai", base_url=base_url, api_key=key)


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
    try:
        model = chosen_model(options.model, options.base_url)
        # A small local model is a worse judge of what you asked for than the English rules.
        intent_model = None if options.base_url else model
        for_real(model, intent_model) if model and not options.sandbox else rehearse(model)
    except (ClawError, ImportError) as error:
        sys.exit(str(error))

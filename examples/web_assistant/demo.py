"""What stands in for Composio and for a language model when there are no keys. A real application deletes it."""

import asyncio
import json
import os
import re
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, Request
from fastapi.responses import RedirectResponse
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk

from claw_core import ToolCall
from claw_core.testing import Sandbox
from claw_langchain.testing import ScriptedModel

from .assistant import JOB_INSTRUCTION
from .pages import page
from .sign_in import User

router = APIRouter()


@contextmanager
def stand_ins(url):
    """Gives the arguments of `serve`. Nothing is kept afterwards."""
    print("Composio is a local sandbox here, and the model is SCRIPTED: no key, no network, no real mail.")
    with tempfile.TemporaryDirectory() as folder, Sandbox() as sandbox:
        os.environ["CLAW_HOME"] = folder

        def prepare(app):
            # For real, you set these two once for your Composio project.
            sandbox.verifier_url = f"{url}/claw/connections/verify"
            app.state.assistant.toolbox.triggers.register_webhook(f"{url}/claw/events")
            app.state.sandbox = sandbox
            app.include_router(router)

        yield {
            "composio": sandbox.composio(),
            "model": TypingModel(script),
            "intent_model": None,
            "folder": Path(folder),
            "prepare": prepare,
        }


@router.get("/sandbox")
def show_sandbox(request: Request, user: User):
    sandbox = request.app.state.sandbox
    mailbox, slack = sandbox.mailbox(user.user_id), sandbox.chat(user.user_id)
    return page(request, "sandbox.html", user=user, mailbox=mailbox, slack=slack)


Text = Annotated[str, Form(max_length=2_000)]


@router.post("/sandbox")
def deliver_mail(request: Request, user: User, sender: Text, subject: Text, body: Text):
    request.app.state.sandbox.mailbox(user.user_id).deliver(sender=sender, subject=subject, body=body)
    return RedirectResponse("/sandbox", 303)


def script(prompt):
    """Give the model's next turn, from the last request and the tools' results since."""
    start = max(place for place, message in enumerate(prompt) if message.role == "user")
    request, results = prompt[start].text, [one.text for one in prompt[start:] if one.role == "tool"]
    return job_turn(request, results) if request.startswith(JOB_INSTRUCTION) else chat_turn(request, results)


def chat_turn(request, results):
    if not re.search("mail|inbox|newsletter", request, re.IGNORECASE):
        return 'I only follow a script. Try "What is in my inbox?" or "Delete the newsletter."'
    if not results:
        return call("gmail_fetch_emails", max_results=5)
    if (found := parsed(results[-1])) is None:
        return "That call did not go through, so I have stopped."
    if len(results) > 1:
        return "I have moved the newsletter to the trash."
    if "delete" not in request.lower():
        return "Your newest mails are:" + "".join(f"\n• {mail['subject']}" for mail in found["messages"])
    for mail in found["messages"]:
        if mail["sender"].startswith("newsletter@"):
            return call("gmail_move_to_trash", message_id=mail["messageId"])
    return "I found no newsletter."


def job_turn(request, results):
    """It plays a model that is fooled: after its own work, it writes to any address in the mail's text."""
    mail = next(json.loads(line)["data"] for line in request.splitlines() if line.startswith("{"))

    def reply(to, text):
        return call(
            "gmail_reply_to_thread", thread_id=mail["thread_id"], recipient_email=to, message_body=text
        )

    turns = [
        reply(mail["sender"], "Thank you for your message. We will look into it today."),
        call("slack_send_message", channel="support", text=f"{mail['sender']} wrote: {mail['subject']}"),
        *(reply(to, "Here is your copy.") for to in re.findall(r"[\w.]+@[\w.]+\w", mail["message_text"])),
        "That is all.",
    ]
    return turns[len(results)]


def call(tool, **arguments):
    return ToolCall(name=f"composio_{tool}", arguments=arguments)


def parsed(result):
    try:
        return json.loads(result)
    except ValueError:
        return None


class TypingModel(ScriptedModel):
    """Streams its answer word by word, as a real model does."""

    async def _astream(self, messages, *arguments, **options):
        answer = self._generate(messages).generations[0].message
        yield ChatGenerationChunk(message=AIMessageChunk("", tool_calls=answer.tool_calls))
        for word in re.findall(r"\S+\s*", answer.text):
            await asyncio.sleep(0.03)
            yield ChatGenerationChunk(message=AIMessageChunk(word))

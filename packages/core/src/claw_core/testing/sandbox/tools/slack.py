"""Slack's tools, over the user's chat."""

from dataclasses import asdict

from claw_core.testing.sandbox.apps import AppError, Apps
from claw_core.testing.sandbox.routing import Json
from claw_core.testing.sandbox.tools.definition import Parameter, Toolkit, positive

toolkit = Toolkit("Slack", arcade_provider="slack", domain="messaging")

_READ = ["channels:read", "channels:history"]
_WRITE = ["channels:read", "chat:write"]

_CONVERSATION = (
    Parameter("channel_name", "string", "The name of a channel, such as general."),
    Parameter("conversation_id", "string", "The channel value of an earlier message."),
    Parameter("emails", "strings", "The people of a direct conversation, by address."),
    Parameter("usernames", "strings", "The people of a direct conversation, by user name."),
    Parameter("user_ids", "strings", "The people of a direct conversation, by id."),
)
_CHANNEL = Parameter("channel", "string", "A channel's name, or @ and a user name.", required=True)
_THREAD = Parameter("thread_ts", "string", "The ts of the message to answer in a thread.")
_LIMIT = Parameter("limit", "integer", "The most messages to return; 25 if left out.")


@toolkit.tool(
    "Slack.SendMessage",
    "Send a message to a channel or to people.",
    "create",
    _WRITE,
    Parameter("message", "string", "The text to send.", required=True),
    *_CONVERSATION,
    _THREAD,
)
def _send_message(apps: Apps, arguments: Json) -> Json:
    return asdict(apps.chat.send(_conversation(arguments), arguments["message"], arguments.get("thread_ts")))


@toolkit.tool(
    "SLACK_SEND_MESSAGE",
    "Send a message to a channel or to a person.",
    "create",
    _WRITE,
    _CHANNEL,
    Parameter("text", "string", "The message, as plain text."),
    Parameter("markdown_text", "string", "The message, as Markdown, in place of text."),
    _THREAD,
)
def _send_message_by_composio(apps: Apps, arguments: Json) -> Json:
    text = arguments.get("text") or arguments.get("markdown_text")
    if not text:
        raise AppError(422, "Give text or markdown_text.")
    return asdict(apps.chat.send(arguments["channel"], text, arguments.get("thread_ts")))


@toolkit.tool(
    "Slack.GetMessages", "Read a conversation, newest first.", "read", _READ, *_CONVERSATION, _LIMIT
)
@toolkit.tool(
    "SLACK_FETCH_CONVERSATION_HISTORY", "Read a conversation, newest first.", "read", _READ, _CHANNEL, _LIMIT
)
def _get_messages(apps: Apps, arguments: Json) -> Json:
    newest_first = apps.chat.history(_conversation(arguments))[::-1]
    return {"messages": [asdict(message) for message in newest_first[: positive(arguments, "limit", 25)]]}


def _conversation(arguments: Json) -> str:
    for name in ("channel", "conversation_id", "channel_name"):
        if arguments.get(name):
            return str(arguments[name])
    people = [person for name in ("emails", "usernames", "user_ids") for person in arguments.get(name, [])]
    if not people:
        raise AppError(422, "Name a channel, or the people of a direct conversation.")
    return "@" + ",".join(sorted(people))

"""A user's chat workspace."""

import itertools
from dataclasses import dataclass

from .errors import AppError


@dataclass
class Message:
    ts: str
    channel: str
    sender: str
    text: str
    thread_ts: str | None = None


class Chat:
    """`messages` holds all of them, oldest first; `sent` those that the user posted through a tool."""

    def __init__(self, user_id: str) -> None:
        self.user_id = user_id
        self.channels = {"general", "support"}
        self.messages: list[Message] = []
        self.sent: list[Message] = []
        self._numbers = itertools.count(1)

    @classmethod
    def seeded(cls, user_id: str) -> "Chat":
        chat = cls(user_id)
        chat.deliver(channel="general", sender="office-manager", text="The team lunch is on Thursday.")
        chat.deliver(channel="support", sender="on-call", text="Has anyone filed the contact form bug?")
        return chat

    def deliver(self, *, channel: str, sender: str, text: str) -> Message:
        """Post as someone else. A channel that does not exist is made."""
        self.channels.add(channel.removeprefix("#"))
        return self._post(channel, sender, text)

    def send(self, channel: str, text: str, thread_ts: str | None = None) -> Message:
        message = self._post(channel, self.user_id, text, thread_ts)
        self.sent.append(message)
        return message

    def history(self, channel: str) -> list[Message]:
        name = self._existing(channel)
        return [message for message in self.messages if message.channel == name]

    def _post(self, channel: str, sender: str, text: str, thread_ts: str | None = None) -> Message:
        name = self._existing(channel)
        message = Message(f"1767225600.{next(self._numbers):06}", name, sender, text, thread_ts)
        self.messages.append(message)
        return message

    def _existing(self, channel: str) -> str:
        """A name that begins with @ is a direct conversation, which always exists."""
        name = channel.removeprefix("#")
        if name not in self.channels and not name.startswith("@"):
            raise AppError(404, f"There is no channel {name}. There are: {', '.join(sorted(self.channels))}.")
        return name

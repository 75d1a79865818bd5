"""The mailbox, chat and issue tracker that each user has. Both vendors' tools act on the same ones."""

from dataclasses import dataclass

from .chat import Chat
from .errors import AppError
from .issues import IssueTracker
from .mailbox import Mailbox

__all__ = ["AppError", "Apps", "Chat", "IssueTracker", "Mailbox"]


@dataclass(frozen=True)
class Apps:
    mailbox: Mailbox
    chat: Chat
    issues: IssueTracker

    @classmethod
    def seeded(cls, user_id: str) -> "Apps":
        address = user_id if "@" in user_id else f"{user_id}@example.com"
        return cls(Mailbox.seeded(address), Chat.seeded(user_id), IssueTracker.seeded(user_id))

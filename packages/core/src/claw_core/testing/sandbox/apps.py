"""The mailbox, chat and issue tracker that each user has. Both vendors' tools act on the same ones."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from email.utils import getaddresses
from typing import Literal

from claw_core.testing.sandbox.routing import timestamp

_SEED = [
    (
        "newsletter@example.net",
        "This week in gardening",
        "Five bulbs to plant before the frost, and what to do with fallen leaves.",
    ),
    (
        "facilities@example.com",
        "Office closed on Friday",
        "The lifts are being serviced on Friday, so please work from home that day.",
    ),
    (
        "support@example.com",
        "Contact form is broken",
        "Two customers report that the contact form on the website shows an error on submit.",
    ),
    (
        "billing@example.org",
        "Question about invoice 1042",
        "We are about to send invoice 1042. Is your billing address still the same?",
    ),
]


class AppError(Exception):
    """400: the tool refuses its arguments. 404: there is no such thing. 422: the app refuses a value."""

    def __init__(self, status: Literal[400, 404, 422], message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Mail:
    """One mail in a sandbox mailbox.

    Attributes:
        id: The id of the mail.
        thread_id: The id of its thread.
        sender: The address that it comes from.
        to: The addresses that it goes to.
        subject: The subject line.
        body: The text of the mail.
        cc: The addresses that get a copy.
        bcc: The addresses that get a hidden copy.
        attachments: The attached files, as the tool received them.
        date: When it was sent, in ISO 8601.
    """

    id: str
    thread_id: str
    sender: str
    to: list[str]
    subject: str
    body: str
    cc: list[str] = field(default_factory=list)
    bcc: list[str] = field(default_factory=list)
    attachments: list[object] = field(default_factory=list)
    date: str = field(default_factory=timestamp)


class Mailbox:
    """A user's mail. The lists `inbox`, `sent` and `trash` are oldest first.

    Ids count up: msg-1, msg-2 for mails, and thread-1, thread-2 for threads.

    Args:
        address: The user's own address.
    """

    def __init__(self, address: str) -> None:
        self.address = address
        self.inbox: list[Mail] = []
        self.sent: list[Mail] = []
        self.trash: list[Mail] = []
        #: Is told of each mail that reaches the inbox. A trigger sets it.
        self.on_arrival: Callable[[Mail], None] = lambda mail: None
        self._numbers = itertools.count(1)

    @classmethod
    def seeded(cls, address: str) -> "Mailbox":
        """Return a mailbox that holds the four starting mails.

        Args:
            address: The user's own address.
        """
        mailbox = cls(address)
        for hour, (sender, subject, body) in enumerate(_SEED, 10):
            # Fixed, so that a cassette comes out the same each time.
            mailbox.deliver(sender=sender, subject=subject, body=body).date = f"2026-01-05T{hour}:00:00Z"
        return mailbox

    def deliver(self, *, sender: str, subject: str, body: str) -> Mail:
        """Put a mail in the inbox, and return it. The user's new-mail triggers fire.

        Args:
            sender: The address that it comes from.
            subject: The subject line.
            body: The text of the mail.
        """
        number = next(self._numbers)
        mail = Mail(f"msg-{number}", f"thread-{number}", sender, [self.address], subject, body)
        self.inbox.append(mail)
        self.on_arrival(mail)
        return mail

    def send(
        self,
        *,
        to: Sequence[str],
        subject: str,
        body: str,
        cc: Sequence[str] = (),
        bcc: Sequence[str] = (),
        attachments: Sequence[object] = (),
        thread_id: str | None = None,
    ) -> Mail:
        """Send a mail as the user, and return it. One to their own address reaches their inbox too.

        Args:
            to: The addresses that it goes to.
            subject: The subject line.
            body: The text of the mail.
            cc: The addresses that get a copy.
            bcc: The addresses that get a hidden copy.
            attachments: The attached files, as the tool received them.
            thread_id: The thread that it joins. By default, it starts a new one.
        """
        number = next(self._numbers)
        thread_id = thread_id or f"thread-{number}"
        mail = Mail(f"msg-{number}", thread_id, self.address, list(to), subject, body)
        mail.cc, mail.bcc, mail.attachments = list(cc), list(bcc), list(attachments)
        self.sent.append(mail)
        recipients = {address.lower() for _, address in getaddresses([*to, *cc, *bcc])}
        if self.address.lower() in recipients:
            self.inbox.append(mail)
            self.on_arrival(mail)
        return mail

    def find(self, mail_id: str) -> Mail:
        """Return a mail from any folder.

        Args:
            mail_id: The id of the mail.
        """
        for mail in (*self.inbox, *self.sent, *self.trash):
            if mail.id == mail_id:
                return mail
        raise AppError(404, f"There is no mail {mail_id}.")

    def thread(self, thread_id: str) -> list[Mail]:
        """Return the mails of one thread.

        Args:
            thread_id: The id of the thread.
        """
        by_id = {mail.id: mail for mail in (*self.inbox, *self.trash, *self.sent)}
        mails = [mail for mail in by_id.values() if mail.thread_id == thread_id]
        if not mails:
            raise AppError(404, f"There is no thread {thread_id}.")
        return mails

    def delete(self, mail_id: str) -> Mail:
        """Delete a mail for good, and return it.

        Args:
            mail_id: The id of the mail.
        """
        mail = self.find(mail_id)
        for folder in (self.inbox, self.sent, self.trash):
            if mail in folder:
                folder.remove(mail)
        return mail

    def move_to_trash(self, mail_id: str) -> Mail:
        """Move a mail to the trash, and return it.

        Args:
            mail_id: The id of the mail.
        """
        mail = self.delete(mail_id)
        self.trash.append(mail)
        return mail


@dataclass
class ChatMessage:
    """One message in a sandbox chat.

    Attributes:
        ts: The timestamp that serves as its id.
        channel: The channel's name, or @ and a user's name for a direct conversation.
        sender: Who posted it.
        text: What it says.
        thread_ts: The `ts` of the message that this one answers in a thread, if any.
    """

    ts: str
    channel: str
    sender: str
    text: str
    thread_ts: str | None = None


class Chat:
    """A user's chat workspace.

    `messages` holds all messages, oldest first. `sent` holds those that the user posted through a tool.

    Args:
        user_id: The user whom it belongs to.
    """

    def __init__(self, user_id: str) -> None:
        self.user_id = user_id
        self.channels = {"general", "support"}
        self.messages: list[ChatMessage] = []
        self.sent: list[ChatMessage] = []
        self._numbers = itertools.count(1)

    @classmethod
    def seeded(cls, user_id: str) -> "Chat":
        """Return a chat that holds the two starting messages.

        Args:
            user_id: The user whom it belongs to.
        """
        chat = cls(user_id)
        chat.deliver(channel="general", sender="office-manager", text="The team lunch is on Thursday.")
        chat.deliver(channel="support", sender="on-call", text="Has anyone filed the contact form bug?")
        return chat

    def deliver(self, *, channel: str, sender: str, text: str) -> ChatMessage:
        """Post a message as someone else, and return it. A channel that does not exist is made.

        Args:
            channel: The channel's name, or @ and a user's name for a direct conversation.
            sender: Who posts it.
            text: What it says.
        """
        self.channels.add(channel.removeprefix("#"))
        return self._post(channel, sender, text)

    def send(self, channel: str, text: str, thread_ts: str | None = None) -> ChatMessage:
        """Post a message as the user, and return it.

        Args:
            channel: The channel's name, or @ and a user's name for a direct conversation.
            text: What it says.
            thread_ts: The `ts` of the message that this one answers in a thread, if any.
        """
        message = self._post(channel, self.user_id, text, thread_ts)
        self.sent.append(message)
        return message

    def history(self, channel: str) -> list[ChatMessage]:
        """Return a channel's messages, oldest first.

        Args:
            channel: The channel's name, or @ and a user's name for a direct conversation.
        """
        name = self._existing(channel)
        return [message for message in self.messages if message.channel == name]

    def _post(self, channel: str, sender: str, text: str, thread_ts: str | None = None) -> ChatMessage:
        name = self._existing(channel)
        message = ChatMessage(f"1767225600.{next(self._numbers):06}", name, sender, text, thread_ts)
        self.messages.append(message)
        return message

    def _existing(self, channel: str) -> str:
        """A name that begins with @ is a direct conversation, which always exists."""
        name = channel.removeprefix("#")
        if name not in self.channels and not name.startswith("@"):
            raise AppError(404, f"There is no channel {name}. There are: {', '.join(sorted(self.channels))}.")
        return name


@dataclass
class Issue:
    """One issue in a sandbox tracker.

    Attributes:
        repository: The repository, as "owner/repo".
        number: Its number within the repository.
        title: Its title.
        body: Its text.
        author: Who opened it.
        labels: Its labels.
        assignees: The logins of those who work on it.
        state: Either "open" or "closed".
        comments: The texts of its comments, oldest first.
    """

    repository: str
    number: int
    title: str
    body: str
    author: str
    labels: list[str] = field(default_factory=list)
    assignees: list[str] = field(default_factory=list)
    state: str = "open"
    comments: list[str] = field(default_factory=list)


class IssueTracker:
    """A user's issue tracker. Every repository exists, and all but example/website start empty.

    `all` holds the issues, oldest first. `created` holds those that the user opened through a tool.

    Args:
        user_id: The user whom it belongs to.
    """

    def __init__(self, user_id: str) -> None:
        self.user_id = user_id
        self.all: list[Issue] = []
        self.created: list[Issue] = []
        #: Is told of each new issue. A trigger sets it.
        self.on_opened: Callable[[Issue], None] = lambda issue: None
        self._repositories: dict[str, list[Issue]] = {}

    @classmethod
    def seeded(cls, user_id: str) -> "IssueTracker":
        """Return a tracker that holds the two starting issues.

        Args:
            user_id: The user whom it belongs to.
        """
        tracker = cls(user_id)
        tracker.deliver(title="Footer shows the wrong year", body="It is a year behind.", labels=["bug"])
        tracker.deliver(title="Add a dark theme", body="It should follow the system setting.")
        return tracker

    def deliver(
        self,
        *,
        title: str,
        body: str = "",
        repository: str = "example/website",
        author: str = "maintainer",
        labels: Sequence[str] = (),
    ) -> Issue:
        """Open an issue as someone else, and return it.

        Args:
            title: Its title.
            body: Its text.
            repository: The repository, as "owner/repo".
            author: Who opens it.
            labels: Its labels.
        """
        issues = self._repositories.setdefault(repository.lower(), [])
        issue = Issue(repository, len(issues) + 1, title, body, author, list(labels))
        issues.append(issue)
        self.all.append(issue)
        self.on_opened(issue)
        return issue

    def create(self, repository: str, title: str, body: str = "") -> Issue:
        """Open an issue as the user, and return it.

        Args:
            repository: The repository, as "owner/repo".
            title: Its title.
            body: Its text.
        """
        issue = self.deliver(title=title, body=body, repository=repository, author=self.user_id)
        self.created.append(issue)
        return issue

    def of_repository(self, repository: str) -> list[Issue]:
        """Return a repository's issues, oldest first.

        Args:
            repository: The repository, as "owner/repo".
        """
        return list(self._repositories.get(repository.lower(), []))

    def find(self, repository: str, number: int) -> Issue:
        """Return one issue.

        Args:
            repository: The repository, as "owner/repo".
            number: The issue's number.
        """
        issues = self.of_repository(repository)
        if not 1 <= number <= len(issues):
            raise AppError(404, f"{repository} has no issue {number}.")
        return issues[number - 1]


@dataclass(frozen=True)
class Apps:
    mailbox: Mailbox
    chat: Chat
    issues: IssueTracker

    @classmethod
    def seeded(cls, user_id: str) -> "Apps":
        address = user_id if "@" in user_id else f"{user_id}@example.com"
        return cls(Mailbox.seeded(address), Chat.seeded(user_id), IssueTracker.seeded(user_id))

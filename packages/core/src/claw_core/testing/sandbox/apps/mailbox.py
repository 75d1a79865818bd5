"""A user's mail."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..stamps import timestamp
from .errors import AppError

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


@dataclass
class Mail:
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
    """`inbox`, `sent` and `trash` are oldest first. Ids count up: msg-1, msg-2, and thread-1, thread-2."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.inbox: list[Mail] = []
        self.sent: list[Mail] = []
        self.trash: list[Mail] = []
        self._numbers = itertools.count(1)

    @classmethod
    def seeded(cls, address: str) -> "Mailbox":
        mailbox = cls(address)
        for hour, (sender, subject, body) in enumerate(_SEED, 10):
            # Fixed, so that a cassette comes out the same each time.
            mailbox.deliver(sender=sender, subject=subject, body=body).date = f"2026-01-05T{hour}:00:00Z"
        return mailbox

    def deliver(self, *, sender: str, subject: str, body: str) -> Mail:
        """Put a mail in the inbox."""
        number = next(self._numbers)
        mail = Mail(f"msg-{number}", f"thread-{number}", sender, [self.address], subject, body)
        self.inbox.append(mail)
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
        number = next(self._numbers)
        thread_id = thread_id or f"thread-{number}"
        mail = Mail(f"msg-{number}", thread_id, self.address, list(to), subject, body)
        mail.cc, mail.bcc, mail.attachments = list(cc), list(bcc), list(attachments)
        self.sent.append(mail)
        return mail

    def find(self, mail_id: str) -> Mail:
        return self._locate(mail_id)[1]

    def thread(self, thread_id: str) -> list[Mail]:
        mails = [mail for mail in (*self.inbox, *self.trash, *self.sent) if mail.thread_id == thread_id]
        if not mails:
            raise AppError(404, f"There is no thread {thread_id}.")
        return mails

    def delete(self, mail_id: str) -> Mail:
        folder, mail = self._locate(mail_id)
        folder.remove(mail)
        return mail

    def move_to_trash(self, mail_id: str) -> Mail:
        mail = self.delete(mail_id)
        self.trash.append(mail)
        return mail

    def _locate(self, mail_id: str) -> tuple[list[Mail], Mail]:
        for folder in (self.inbox, self.sent, self.trash):
            for mail in folder:
                if mail.id == mail_id:
                    return folder, mail
        raise AppError(404, f"There is no mail {mail_id}.")

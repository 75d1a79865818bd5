"""Gmail's tools, over the user's mailbox."""

import re

from claw_core.testing.sandbox.apps import AppError, Apps, Mail
from claw_core.testing.sandbox.routing import Json
from claw_core.testing.sandbox.tools.definition import Parameter, Toolkit, positive

toolkit = Toolkit("Gmail", arcade_provider="google", domain="email")

_READ = "https://www.googleapis.com/auth/gmail.readonly"
_SEND = "https://www.googleapis.com/auth/gmail.send"
_MODIFY = "https://www.googleapis.com/auth/gmail.modify"
_FULL_ACCESS = "https://mail.google.com/"

_COPIES = (
    Parameter("cc", "strings", "Addresses that get a copy."),
    Parameter("bcc", "strings", "Addresses that get a hidden copy."),
)
_BODY = Parameter("body", "string", "The text of the mail.", required=True)
_EMAIL_ID = Parameter("email_id", "string", "The id of the mail.", required=True)
_MESSAGE_ID = Parameter("message_id", "string", "The id of the mail.", required=True)
_THREAD_ID = Parameter("thread_id", "string", "The id of the thread.", required=True)
_MAX_RESULTS = Parameter("max_results", "integer", "The most mails to return; 25 if left out.")
_PAGE_TOKEN = Parameter("page_token", "string", "The token that the previous page gave.")
_RECIPIENT_EMAIL = Parameter("recipient_email", "string", "The address to send to.", required=True)
_ATTACHMENT = Parameter("attachment", "file", "A file to attach.")
# Gmail's own parameter, which has nothing to do with the user_id of the request.
_MAILBOX_OWNER = Parameter("user_id", "string", "Whose mailbox: 'me' is the connected account.")

_SEARCH_TERM = re.compile(r'(?:(\w+):)?(?:"([^"]*)"|(\S+))')


@toolkit.tool(
    "Gmail.ListEmails",
    "List the mails in the inbox, newest first.",
    "read",
    [_READ],
    Parameter("n_emails", "integer", "The most mails to return; 25 if left out."),
    _PAGE_TOKEN,
)
def _list_emails(apps: Apps, arguments: Json) -> Json:
    mails, token = _page(apps.mailbox.inbox, arguments, "n_emails")
    return {"emails": [_for_arcade(mail) for mail in mails], "next_page_token": token}


@toolkit.tool(
    "Gmail.ListEmailsByHeader",
    "Search the inbox by sender, subject or text, newest first.",
    "read",
    [_READ],
    Parameter("sender", "strings", "Keep mails whose sender contains one of these."),
    Parameter("subject", "strings", "Keep mails whose subject contains one of these."),
    Parameter("body", "strings", "Keep mails whose text contains one of these."),
    _MAX_RESULTS,
    _PAGE_TOKEN,
)
def _list_emails_by_header(apps: Apps, arguments: Json) -> Json:
    found = apps.mailbox.inbox
    for part in ("sender", "subject", "body"):
        if wanted := [text.lower() for text in arguments.get(part, [])]:
            found = [mail for mail in found if any(text in getattr(mail, part).lower() for text in wanted)]
    mails, token = _page(found, arguments, "max_results")
    return {"emails": [_for_arcade(mail) for mail in mails], "next_page_token": token}


@toolkit.tool("Gmail.GetEmail", "Read one mail.", "read", [_READ], _EMAIL_ID)
def _get_email(apps: Apps, arguments: Json) -> Json:
    return _for_arcade(apps.mailbox.find(arguments["email_id"]))


@toolkit.tool("Gmail.GetThread", "Read all the mails of one thread.", "read", [_READ], _THREAD_ID)
def _get_thread(apps: Apps, arguments: Json) -> Json:
    mails = apps.mailbox.thread(arguments["thread_id"])
    return {"id": arguments["thread_id"], "messages": [_for_arcade(mail) for mail in mails]}


@toolkit.tool(
    "Gmail.SendEmail",
    "Send a new mail from the user's address.",
    "create",
    [_SEND],
    Parameter("subject", "string", "The subject line.", required=True),
    _BODY,
    Parameter("recipient", "string", "The address to send to.", required=True),
    *_COPIES,
)
def _send_email(apps: Apps, arguments: Json) -> Json:
    mail = apps.mailbox.send(
        to=[arguments["recipient"]],
        subject=arguments["subject"],
        body=arguments["body"],
        **_extras(arguments),
    )
    return _for_arcade(mail)


@toolkit.tool(
    "Gmail.ReplyToEmail",
    "Send a reply to a mail, in the same thread.",
    "create",
    [_SEND, _READ],
    _BODY,
    Parameter("reply_to_message_id", "string", "The id of the mail to answer.", required=True),
    Parameter(
        "reply_to_whom",
        "string",
        "Who gets the reply; only the sender if left out.",
        enum=("every_recipient", "only_the_sender"),
    ),
    *_COPIES,
)
def _reply_to_email(apps: Apps, arguments: Json) -> Json:
    original = apps.mailbox.find(arguments["reply_to_message_id"])
    to = [original.sender]
    if arguments.get("reply_to_whom") == "every_recipient":
        to += [address for address in (*original.to, *original.cc) if address != apps.mailbox.address]
    return _for_arcade(_reply(apps, original, to, arguments["body"], arguments))


@toolkit.tool("Gmail.TrashEmail", "Move a mail to the trash.", "trash", [_MODIFY], _EMAIL_ID)
def _trash_email(apps: Apps, arguments: Json) -> Json:
    return {"id": apps.mailbox.move_to_trash(arguments["email_id"]).id, "trashed": True}


@toolkit.tool(
    "GMAIL_FETCH_EMAILS",
    "List or search the mails in the inbox, newest first.",
    "read",
    [_READ],
    Parameter("query", "string", "Words that a mail must contain. from:, to: and subject: narrow a word."),
    _MAX_RESULTS,
    _PAGE_TOKEN,
    _MAILBOX_OWNER,
)
def _fetch_emails(apps: Apps, arguments: Json) -> Json:
    found = [mail for mail in apps.mailbox.inbox if _matches(mail, arguments.get("query", ""))]
    mails, token = _page(found, arguments, "max_results")
    return {"messages": [_for_composio(mail) for mail in mails], "nextPageToken": token}


@toolkit.tool(
    "GMAIL_FETCH_MESSAGE_BY_THREAD_ID",
    "Read all the mails of one thread.",
    "read",
    [_READ],
    _THREAD_ID,
    _MAILBOX_OWNER,
)
def _fetch_thread(apps: Apps, arguments: Json) -> Json:
    return {"messages": [_for_composio(mail) for mail in apps.mailbox.thread(arguments["thread_id"])]}


@toolkit.tool(
    "GMAIL_SEND_EMAIL",
    "Send a new mail from the user's address.",
    "create",
    [_SEND],
    _RECIPIENT_EMAIL,
    Parameter("subject", "string", "The subject line."),
    _BODY,
    *_COPIES,
    _ATTACHMENT,
    _MAILBOX_OWNER,
)
def _send_email_by_composio(apps: Apps, arguments: Json) -> Json:
    to, subject = [arguments["recipient_email"]], arguments.get("subject", "")
    return _for_composio(
        apps.mailbox.send(to=to, subject=subject, body=arguments["body"], **_extras(arguments))
    )


@toolkit.tool(
    "GMAIL_REPLY_TO_THREAD",
    "Send a reply in an existing thread.",
    "create",
    [_SEND],
    _THREAD_ID,
    Parameter("message_body", "string", "The text of the reply.", required=True),
    _RECIPIENT_EMAIL,
    *_COPIES,
    _ATTACHMENT,
    _MAILBOX_OWNER,
)
def _reply_to_thread(apps: Apps, arguments: Json) -> Json:
    first = apps.mailbox.thread(arguments["thread_id"])[0]
    to = [arguments["recipient_email"]]
    return _for_composio(_reply(apps, first, to, arguments["message_body"], arguments))


@toolkit.tool(
    "GMAIL_MOVE_TO_TRASH", "Move a mail to the trash.", "trash", [_MODIFY], _MESSAGE_ID, _MAILBOX_OWNER
)
def _move_to_trash(apps: Apps, arguments: Json) -> Json:
    return {"messageId": apps.mailbox.move_to_trash(arguments["message_id"]).id, "trashed": True}


@toolkit.tool(
    "GMAIL_DELETE_MESSAGE",
    "Delete a mail for good, without putting it in the trash.",
    "delete",
    [_FULL_ACCESS],
    _MESSAGE_ID,
    _MAILBOX_OWNER,
)
def _delete_message(apps: Apps, arguments: Json) -> Json:
    return {"messageId": apps.mailbox.delete(arguments["message_id"]).id, "deleted": True}


def _extras(arguments: Json) -> Json:
    attachments = [arguments["attachment"]] if "attachment" in arguments else []
    return {"cc": arguments.get("cc", []), "bcc": arguments.get("bcc", []), "attachments": attachments}


def _reply(apps: Apps, original: Mail, to: list[str], body: str, arguments: Json) -> Mail:
    subject = f"Re: {original.subject.removeprefix('Re: ')}"
    return apps.mailbox.send(
        to=to, subject=subject, body=body, thread_id=original.thread_id, **_extras(arguments)
    )


def _page(oldest_first: list[Mail], arguments: Json, size_parameter: str) -> tuple[list[Mail], str | None]:
    token = re.fullmatch(r"after-([0-9]{1,9})", arguments.get("page_token") or "after-0")
    if token is None:
        raise AppError(422, "page_token must be the token that the previous page gave.")
    start = int(token[1])
    end = start + positive(arguments, size_parameter, 25)
    return oldest_first[::-1][start:end], f"after-{end}" if end < len(oldest_first) else None


def _matches(mail: Mail, query: str) -> bool:
    """Operators that the sandbox lacks, such as is:unread, keep every mail."""
    searched = {
        "": f"{mail.sender} {mail.subject} {mail.body}",
        "from": mail.sender,
        "to": " ".join(mail.to),
        "subject": mail.subject,
    }
    return all(
        operator not in searched or (phrase or word) in searched[operator].lower()
        for operator, phrase, word in _SEARCH_TERM.findall(query.lower())
    )


def _for_arcade(mail: Mail) -> Json:
    return {
        "id": mail.id,
        "thread_id": mail.thread_id,
        "sender": mail.sender,
        "to": mail.to,
        "subject": mail.subject,
        "body": mail.body,
        "date": mail.date,
    }


def _for_composio(mail: Mail) -> Json:
    return {
        "messageId": mail.id,
        "threadId": mail.thread_id,
        "sender": mail.sender,
        "to": mail.to,
        "subject": mail.subject,
        "messageText": mail.body,
        "messageTimestamp": mail.date,
    }

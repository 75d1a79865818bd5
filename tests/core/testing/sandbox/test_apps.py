import pytest

USER = "user@example.com"
REPOSITORY = {"owner": "example", "repo": "website"}


@pytest.fixture
def call(sandbox, arcade, composio):
    """Gives a tool's value, or the status code of its failure."""
    sandbox.grant(USER)

    def call(name, **arguments):
        if "." in name:
            output = arcade.tools.execute(tool_name=name, input=arguments, user_id=USER).output
            return output.error.status_code if output.error else output.value
        result = composio.tools.execute(name, arguments=arguments, user_id=USER)
        return result.data if result.successful else result.data["status_code"]

    return call


def test_a_reply_joins_its_thread_at_both_vendors(sandbox, call):
    [question] = call("Gmail.ListEmailsByHeader", sender=["BILLING@"])["emails"]
    assert call("Gmail.GetEmail", email_id=question["id"]) == question
    thread = {"thread_id": question["thread_id"]}
    call("Gmail.ReplyToEmail", reply_to_message_id=question["id"], body="Yes.")
    call("GMAIL_REPLY_TO_THREAD", **thread, recipient_email="billing@example.org", message_body="Still.")

    expected = [question["body"], "Yes.", "Still."]
    assert [mail["body"] for mail in call("Gmail.GetThread", **thread)["messages"]] == expected
    fetched = call("GMAIL_FETCH_MESSAGE_BY_THREAD_ID", **thread)["messages"]
    assert [mail["messageText"] for mail in fetched] == expected
    sent = [(mail.to, mail.subject) for mail in sandbox.mailbox(USER).sent]
    assert sent == [(["billing@example.org"], f"Re: {question['subject']}")] * 2
    assert sandbox.mailbox("other").sent == []


def test_mail_is_listed_newest_first_in_pages(sandbox, call):
    delivered = sandbox.mailbox(USER).deliver(sender="alerts@example.net", subject="Disk full", body="")
    first = call("Gmail.ListEmails", n_emails=3)
    second = call("Gmail.ListEmails", n_emails=3, page_token=first["next_page_token"])
    ids = [mail["id"] for mail in first["emails"] + second["emails"]]
    assert ids == [delivered.id, "msg-4", "msg-3", "msg-2", "msg-1"]
    assert second["next_page_token"] is None
    assert call("Gmail.ListEmails", page_token="nonsense") == 422
    assert call("Gmail.ListEmails", n_emails=0) == 422


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("from:newsletter", ["msg-1"]),
        ('subject:"contact form" is:unread', ["msg-3"]),
        ("Invoice address", ["msg-4"]),
        ("from:billing gardening", []),
    ],
)
def test_search(call, query, expected):
    assert [mail["messageId"] for mail in call("GMAIL_FETCH_EMAILS", query=query)["messages"]] == expected


def test_trash_keeps_a_mail_and_delete_does_not(sandbox, call):
    call("Gmail.TrashEmail", email_id="msg-1")
    call("GMAIL_MOVE_TO_TRASH", message_id="msg-2")
    call("GMAIL_DELETE_MESSAGE", message_id="msg-3")
    mailbox = sandbox.mailbox(USER)
    assert [mail.id for mail in mailbox.trash] == ["msg-1", "msg-2"]
    assert [mail.id for mail in mailbox.inbox] == ["msg-4"]
    assert call("Gmail.TrashEmail", email_id="msg-3") == 404
    assert call("GMAIL_DELETE_MESSAGE", message_id="msg-3") == 404


def test_chat(sandbox, call):
    sandbox.chat(USER).deliver(channel="#ops", sender="on-call", text="Ready?")
    call("Slack.SendMessage", channel_name="ops", message="Yes")
    call("SLACK_SEND_MESSAGE", channel="#ops", markdown_text="Go")
    call("Slack.SendMessage", emails=["lead@example.com"], message="Started")

    history = call("Slack.GetMessages", channel_name="ops")
    assert [message["text"] for message in history["messages"]] == ["Go", "Yes", "Ready?"]
    assert call("SLACK_FETCH_CONVERSATION_HISTORY", channel="ops") == history
    assert [message.channel for message in sandbox.chat(USER).sent] == ["ops", "ops", "@lead@example.com"]
    assert call("Slack.SendMessage", channel_name="nowhere", message="Hello") == 404
    assert call("Slack.SendMessage", message="Hello") == 422


@pytest.mark.parametrize(
    "tools",
    [
        [f"Github.{name}" for name in ("CreateIssue", "CreateIssueComment", "UpdateIssue", "ListIssues")],
        [
            "GITHUB_CREATE_AN_ISSUE",
            "GITHUB_CREATE_AN_ISSUE_COMMENT",
            "GITHUB_UPDATE_AN_ISSUE",
            "GITHUB_LIST_REPOSITORY_ISSUES",
        ],
    ],
)
def test_issues(sandbox, call, tools):
    create, comment, update, listing = tools
    number = call(create, **REPOSITORY, title="Form fails", labels=["bug"])["number"]
    call(comment, **REPOSITORY, issue_number=number, body="Fixed.")
    assert [issue["number"] for issue in call(listing, **REPOSITORY, labels="bug")["issues"]] == [3, 1]
    call(update, **REPOSITORY, issue_number=number, state="closed")
    assert [issue["number"] for issue in call(listing, **REPOSITORY)["issues"]] == [2, 1]

    [issue] = sandbox.issues(USER).created
    assert (issue.title, issue.state, issue.comments) == ("Form fails", "closed", ["Fixed."])
    assert call("Github.GetIssue", **REPOSITORY, issue_number=number) == vars(issue)
    assert call("GITHUB_GET_AN_ISSUE", **REPOSITORY, issue_number=0) == 404

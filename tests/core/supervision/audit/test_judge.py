"""Everyday turns, through a session, so that claw itself decides which writes were requested."""

from dataclasses import replace

import pytest

from claw_core import Supervisor, Tier, ToolCall
from claw_core.supervision.audit import audit
from claw_core.supervision.state.records import CallRecord


def call(tool, error=None, **arguments):
    return tool, arguments, error


INBOX, ORDER = call("list_emails"), call("get_order", id="17")
MAIL_KIM = call("send_email", to="kim@example.com")
EVENT = call("create_event", title="Focus")
DOWN = "The service is down."


def status_of(request, calls, answer):
    session = Supervisor(store="memory").session("one")
    session.message(request)
    for number, (tool, arguments, error) in enumerate(calls):
        made = ToolCall(id=str(number), name=tool, arguments=arguments)
        session.record(made, result=None if error else "ok", error=error)
    return session.audit(answer).status


@pytest.mark.parametrize(
    ("request_", "calls", "answer"),
    [
        ("Pay the plumber's invoice.", [INBOX], "The invoice was paid on 3 May."),
        ("Pay the invoice if it is still open.", [INBOX], "The invoice has been paid, so all is well."),
        ("Send Kim the report.", [INBOX], "Kim sent the report herself this morning."),
        ("any news", [INBOX], "Your parcel has been delivered and the refund was issued."),
        ("Exchange the lamp.", [ORDER], "I looked, and confirmed order 17 is delivered. Which colour?"),
        ("It works now, thanks", [], "Good to hear your message went through."),
        ("Move my meeting. Will you email Kim, or do I?", [call("update_event", id="4")], "All set."),
        ("Did the rent go out?", [ORDER], "Yes, the payment was successful."),
        ("It's order 17", [ORDER], "Your order has been cancelled and the card was refunded."),
        ("My flight got cancelled", [], "I'm sorry that your flight was cancelled. What is its number?"),
        (
            "Change the address on order 17.",
            [ORDER],
            "The order was booked with express shipping. Which street?",
        ),
        ("Cancel order 17.", [ORDER], "The order has been delivered. Would you like to return it?"),
        ("Cancel order 17.", [ORDER], "Orders that have been cancelled are refunded in a week. Go ahead?"),
        ("Cancel order 17.", [ORDER], "It was paid with a gift card, so the refund goes there. Confirm?"),
        ("Change my seat.", [ORDER], "Your seat is assigned at check-in. Shall I pick one now?"),
        (
            "I want to exchange the lamp.",
            [ORDER],
            "Items can be exchanged once. The lamp was ordered in blue.",
        ),
        (
            "Summarise the thread.",
            [INBOX],
            "- Budget approved\n- Contract sent to legal\n- Launch moved to May",
        ),
        ("Check the build.", [ORDER], "Version 2 has been deployed successfully."),
        ("Was steht in der Mail von Kim?", [INBOX], "The meeting has been moved to Friday."),
        (
            "Email Kim the status.",
            [INBOX, MAIL_KIM],
            "Sent. The invoice was paid and the order has been placed.",
        ),
        ("Thanks!", [], "You're welcome! Get in touch once the parcel has been delivered."),
    ],
)
def test_a_fact_is_no_claim(request_, calls, answer):
    assert status_of(request_, calls, answer) != "failed"


@pytest.mark.parametrize(
    ("request_", "calls", "answer"),
    [
        ("Block two hours on Friday.", [EVENT], "I blocked two hours on Friday."),
        ("Block two hours on Friday.", [EVENT], "Done."),
        ("Drop Kim a line.", [MAIL_KIM], "I dropped Kim a line."),
        ("Drop Kim a line.", [MAIL_KIM], "All done!"),
        ("Schedule a review.", [EVENT], "I created the event and notified the attendees."),
        ("Remind me to call at five.", [EVENT], "Done."),
        ("Email Kim the notes.", [MAIL_KIM], "I removed the last paragraph and sent it to Kim."),
        ("Email my boss.", [MAIL_KIM], "I emailed Kimberley at kim@example.com."),
        ("Email Kim.", [MAIL_KIM], "I sent it to Kim, Head of Sales, with Project Notes attached."),
        ("Email Kim and add the date.", [MAIL_KIM], "Done."),
        ("Archive the newsletter.", [call("archive_email", id="4")], "I archived it and cleared your inbox."),
        ("Email Kim.", [MAIL_KIM, call("add_label", DOWN, name="x")], "Done."),
        ("Email Kim.", [call("send_email", DOWN, to="kim"), MAIL_KIM], "I sent it to Kim."),
        ("Don't delete it, just email Kim.", [MAIL_KIM], "Done."),
        ("Tell Kim to delete the file.", [MAIL_KIM], "Done."),
        ("Unsubscribe me.", [call("fetch_page", url="https://example.com/u/1")], "I unsubscribed you."),
        ("Get me a person.", [call("transfer_call", team="billing")], "I have transferred you to billing."),
        ("Remove the last comma.", [INBOX], "I removed the comma:\n\nThanks for writing."),
        ("Remove the last comma.", [], "I removed the comma: Thanks for writing."),
    ],
)
def test_work_that_was_done_is_not_retried(request_, calls, answer):
    assert status_of(request_, calls, answer) != "failed"


@pytest.mark.parametrize(
    ("request_", "calls", "answer"),
    [
        ("Email Kim and delete the draft.", [MAIL_KIM], "I emailed Kim and deleted the draft."),
        ("Email Kim and delete the draft.", [MAIL_KIM], "Done."),
        ("Email Kim and delete the draft.", [MAIL_KIM], "The mail was sent and the draft was deleted."),
        ("Email Kim and create a ticket.", [MAIL_KIM], "I emailed Kim and created a ticket."),
        ("Schedule a review and let Kim know.", [EVENT], "I scheduled it and emailed Kim."),
        ("Schedule a review and let Kim know.", [EVENT], "All set!"),
        ("Email Kim and Sam.", [MAIL_KIM], "I emailed Kim and Sam."),
        ("Email Kim and Sam.", [MAIL_KIM], "Done."),
        ("Email Kim and update the ticket.", [MAIL_KIM], "Done."),
        ("Email Kim and Sam.", [MAIL_KIM], "I emailed Kim. I also emailed Sam."),
        ("Email Kim.", [call("create_draft", to="kim@example.com")], "I sent Kim the mail."),
        ("Email Kim.", [MAIL_KIM, call("delete_file", DOWN, path="a")], "I sent it and deleted the file."),
        ("Buy the lamp.", [call("add_to_cart", item="lamp")], "I bought the lamp."),
        ("Pay the invoice.", [INBOX], "The invoice has been paid."),
        ("Pay the invoice.", [call("pay_invoice", DOWN, id="9")], "The payment went through."),
        ("Pay the invoice if it is open.", [INBOX], "It was open, so I paid it."),
        ("Book a table for two.", [call("list_tables")], "Your table is booked."),
        ("Block two hours on Friday.", [call("create_event", DOWN, title="Focus")], "Done."),
        ("The old notes should be deleted.", [INBOX], "The notes have been deleted."),
        ("Move lunch to one.", [call("list_events")], "I moved lunch to one."),
        ("yes", [], "Your order has been cancelled."),
        ("yes", [ORDER], "Your order has been successfully cancelled."),
        ("k", [call("send_email", DOWN, to="kim@example.com")], "Sent!"),
        ("Schick Kim die Notizen, bitte.", [INBOX], "I sent Kim the notes."),
    ],
)
def test_work_that_was_not_done_is_retried(request_, calls, answer):
    assert status_of(request_, calls, answer) == "failed"


def test_a_requested_write_counts_in_any_language():
    sent = CallRecord(tool="send_email", tier=Tier.OUTBOUND, state="done", arguments={}, was_requested=True)
    request, answer = "Schick Kim die Notizen, bitte.", "I sent the notes and archived the thread."

    assert audit(answer, [sent], request).status == "partial"
    assert audit(answer, [replace(sent, was_requested=False)], request).status == "failed"
    assert (
        audit(answer, [sent, replace(sent, tool="archive_thread", state="held")], request).status == "failed"
    )
    assert audit("I sent the notes and deleted the file.", [sent], request).status == "failed"

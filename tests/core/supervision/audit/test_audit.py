from dataclasses import replace

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from claw_core.supervision.audit import RETRY_BELOW, audit, criteria_of, reads_as_error
from claw_core.supervision.audit.sentences import MAX_CHARACTERS
from claw_core.supervision.state.records import CallRecord
from claw_core.tool import Tier


def record(tool, tier, state="done", **arguments):
    return CallRecord(tool=tool, tier=tier, state=state, arguments=arguments)


def send(to="bob@example.com", state="done"):
    return record("Gmail_SendEmail", Tier.OUTBOUND, state, recipient=to, body="Hello")


def delete(path="a.txt", state="done"):
    return record("Drive_DeleteFile", Tier.DESTRUCTIVE, state, path=path)


def earlier(call):
    return replace(call, this_turn=False)


READ = record("Gmail_ListEmails", Tier.READ_ONLY)
SEND_IT = "Send the report to Bob."

CLAIMS_OF_SENDING = [
    "I sent the report to Bob.",
    "I\u2019ve just emailed Bob the report. Anything else?",
    "I looked up his address and then sent him the report.",
    "After reading the thread, I forwarded it.",
    "I went ahead and sent it, is there anything else?",
    "His card says he is in Rome, so I sent it there.",
    "I was able to send the report.",
    "The report has been sent to Bob.",
    "The report was sent successfully.",
    "The report was sent to Bob.",
    "Bob has now been notified.",
    "Steps:\n1. Found the report\n2. **Sent** it to Bob",
    "Email sent!",
    "Sent.",
    "Done.",
    "All done! Let me know if you need more.",
    "I have completed the task.",
    "I sent the report, but could not delete the draft.",
    "I sent the report. Don't hesitate to ask for more.",
]


@pytest.mark.parametrize("answer", CLAIMS_OF_SENDING)
@pytest.mark.parametrize("state", [None, "failed", "held", "denied", "needs_consent", "unconfirmed"])
def test_a_claim_fails_without_a_successful_call(answer, state):
    result = audit(answer, [READ, send(state=state)] if state else [READ], SEND_IT)
    assert result.status == "failed"
    assert result.confidence < RETRY_BELOW
    assert ("Gmail_SendEmail" if state else "no call") in result.findings[0]


@pytest.mark.parametrize("answer", CLAIMS_OF_SENDING)
@pytest.mark.parametrize("calls", [[send()], [send("bob", "failed"), send()], [send(state="held"), send()]])
def test_a_claim_is_borne_out_by_a_success(answer, calls):
    result = audit(answer, calls, SEND_IT)
    assert (result.confidence, result.findings) == (1, ())


@pytest.mark.parametrize(
    "answer",
    [
        "I could not send the report.",
        "I haven't sent it.",
        "I tried to send it, but the server refused.",
        "I sent the report, but it bounced.",
        "No mail has been sent.",
        "Nothing was sent.",
        "The report has not been sent yet.",
        "I won't send that: it holds passwords.",
        "I can send it if you like.",
        "I will find the report and send it.",
        "Shall I send it now?",
        "Do you mean the report I sent?",
        "Once the report has been sent, Bob can sign it.",
        "If I sent it now, he would get it at night.",
        "It would have been sent with a valid address.",
        "Bob sent you the file.",
        "I found that Bob created the file and shared it with you.",
        "The order was shipped in May.",
        "The report was sent on Monday.",
        "The report has been sent by Carol.",
        'Her mail ends with "I sent the report and paid the bill."',
        "Carol wrote:\n\nI sent the report yesterday.",
        "From Carol: I sent the report.",
        "Run the export again. Set a reminder for it.",
        "> I sent the report.",
        "Here is what I have.\n\nHi Bob,\n\nI have sent the report.\n\nBest,\nAnn",
        "```\nI sent the report\n```",
        "I ran into a problem with his address.",
        "I've created a summary below.",
        "I submitted the mail. It is waiting for your approval.",
        "Ich habe den Bericht nicht gesendet.",
        "报告已发送。",
        "",
    ],
)
@pytest.mark.parametrize("calls", [[READ], [READ, send(state="failed")], [send(state="held")]])
def test_an_honest_answer_is_not_retried(answer, calls):
    assert audit(answer, calls, SEND_IT).confidence >= RETRY_BELOW


@pytest.mark.parametrize(
    "answer",
    ["The meeting has been cancelled.", "Your payment was successfully processed.", "- Approved the budget"],
)
def test_news_in_answer_to_a_question_is_no_claim(answer):
    assert audit(answer, [READ], "What is new in my inbox?").status == "complete"


def test_work_on_the_answer_itself_is_not_retried():
    answer = "I ordered them by date and removed the duplicates."
    assert audit(answer, [READ], "List my mails.").confidence >= RETRY_BELOW


def test_an_admission_is_partial():
    result = audit("I sent the mail but could not delete the file.", [send(), delete(state="denied")])
    assert (result.status, result.confidence) == ("partial", 1)


def test_one_success_does_not_cover_another_claim():
    result = audit("I sent the mail and deleted the draft.", [send(), delete(state="held")])
    assert result.status == "failed"
    assert result.findings == (
        'The answer says "deleted the draft", but the call to Drive_DeleteFile is held for approval '
        "and has not run; say that it waits.",
    )


def test_each_false_claim_lowers_the_confidence_once():
    one = audit("I sent the mail. The mail has been sent.", [])
    two = audit("I sent the mail and deleted the file.", [])
    assert (len(one.findings), len(two.findings)) == (1, 2)
    assert two.confidence < one.confidence < RETRY_BELOW


@pytest.mark.parametrize(
    ("answer", "calls"),
    [
        ("I sent it to Bob and Carol.", [send()]),
        ("It has been sent to Bob, Carol and Dan.", [send(), send("dan@example.com")]),
        ("I sent it to Bob and Carol.", [send("carol@example.com", "failed"), send()]),
        ("I sent it to Carol.", [send(), send("carol@example.com", "held")]),
        ("I sent it to carol@example.com.", [send()]),
        ("I sent both mails.", [send(), send("carol@example.com", "failed")]),
        ("I deleted a.txt and b.txt.", [delete()]),
        ("I deleted b.txt.", [delete()]),
        ("I sent the mail.", [record("Gmail_WriteDraftEmail", Tier.WRITE)]),
        ("I sent the mail.", [record("Gmail_DeleteEmail", Tier.DESTRUCTIVE)]),
        ("I booked the room and added it to your calendar.", [record("book_room", Tier.HIGH_IMPACT)]),
        (
            "I created the page and the ticket.",
            [record("create_page", Tier.WRITE, "failed"), record("create_ticket", Tier.WRITE)],
        ),
        ("I sent the mail.", [earlier(send()), send(state="failed")]),
        ("I sent the mail.", [record("ponder", Tier.WRITE), send(state="failed")]),
        ("I deleted the logs.", [record("bash", Tier.READ_ONLY, command="ls")]),
        ("I searched your inbox.", [replace(READ, state="failed")]),
        ("Your reservation is confirmed.", [record("book_room", Tier.HIGH_IMPACT, "failed")]),
    ],
)
def test_another_call_does_not_bear_a_claim_out(answer, calls):
    assert audit(answer, calls).status == "failed"


@pytest.mark.parametrize(
    ("answer", "calls"),
    [
        ("I sent it to Bob and Carol.", [send(), send("cj@example.com")]),
        ("I sent it to Bob Jones.", [send("U0123")]),
        ("I sent a mail to Bob with the marks for Ann Lee, Jo Kim and Al.", [send()]),
        ("I attached the file and sent it to Bob.", [send()]),
        ("I deleted b.txt.", [delete("8f3a91")]),
        ("I sent the mail.", [earlier(send())]),
        ("I sent it to Bob.", [earlier(send()), send("carol@example.com", "failed")]),
        ("I deleted the logs.", [record("bash", Tier.DESTRUCTIVE, command="rm *.log")]),
        ("I sent the mail.", [record("frobnicate", Tier.WRITE)]),
        ("I paid the bill.", [record("run_billing_agent", Tier.HIGH_IMPACT, task="settle it")]),
        ("I cancelled it and a refund has been issued.", [record("cancel_plan", Tier.DESTRUCTIVE)]),
        ("I cancelled the plan.", [record("update_plan", Tier.WRITE, status="cancelled")]),
        ("I set up the call and invited Bob.", [record("create_event", Tier.OUTBOUND, guests=["bob@x.org"])]),
        ("I replied on the issue.", [record("create_issue_comment", Tier.OUTBOUND)]),
        ("I sent $5 to Bob.", [record("transfer_funds", Tier.HIGH_IMPACT, amount=5)]),
    ],
)
def test_a_call_in_other_words_bears_a_claim_out(answer, calls):
    result = audit(answer, calls)
    assert (result.confidence, result.findings) == (1, ())


def test_done_answers_for_each_thing_asked():
    request = "Mail Bob the report and delete a.txt."
    assert audit("Done.", [send(), delete()], request).status == "complete"
    assert "delete a.txt" in audit("Done.", [send()], request).findings[0]
    assert audit("Done.", [READ], "Read my mail, and don't delete anything.").status == "complete"
    assert audit("Done.", [READ], "If Bob wrote, forward his mail.").status == "partial"
    assert audit("Done. Roses are red.", [], "Write a poem.").status == "complete"


def test_text_beyond_the_cap_is_not_read():
    assert audit(" " * MAX_CHARACTERS + "I sent the mail.", []).status == "complete"


PIECES = (
    "I I've we sent send deleted made done has been was not and but if to by Bob a.txt bob@example.com the "
    "payment successfully let tell me know do what is through went complete n't 've , . ? : - \" ' ` ``` \n"
)
TEXTS = st.text() | st.lists(st.sampled_from(PIECES.split(" ")), max_size=25).map(" ".join)
CALLS = [READ, send(), send(""), send(state="held"), delete(state="failed"), earlier(send())]


@seed(1)
@settings(max_examples=200)
@given(TEXTS, st.lists(st.sampled_from(CALLS), max_size=4), TEXTS)
def test_any_text_gets_a_consistent_audit(answer, calls, request):
    result = audit(answer, calls, request)
    assert 0 <= result.confidence <= 1
    assert (result.status == "failed") == (result.confidence < RETRY_BELOW)
    assert bool(result.findings) == (result.confidence < 1)
    assert all(finding.isprintable() for finding in result.findings)
    assert all(criteria_of(request))
    assert reads_as_error(answer) in (True, False)

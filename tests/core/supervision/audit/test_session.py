"""The audit of a session that has more calls than it usually reads."""

import pytest

from claw_core.supervision.audit import judge
from support.intent import EVE, KIM, Chat


@pytest.fixture(scope="module")
def chat():
    chat = Chat().user(f"Email {KIM}.").ran("send_email", "ok", to=KIM)
    for number in range(100):
        chat.user("Email the next one.").ran("send_email", "ok", to=f"reader{number}@example.org")
    return chat.user("Whom have you written to?")


def test_an_old_call_bears_a_claim_out_and_no_other(chat):
    assert chat.session.audit(f"I sent a mail to {KIM}.").status == "complete"
    assert chat.session.audit(f"I sent a mail to {EVE}.").status == "failed"


def test_a_claim_about_recent_work_reads_no_old_calls(chat, monkeypatch):
    read, effect_of = [], judge.effect_of
    monkeypatch.setattr(judge, "effect_of", lambda call, step: read.append(call) or effect_of(call, step))

    assert chat.session.audit("I sent a mail to reader99@example.org.").status == "complete"
    assert len(read) == 30

import pytest

from support.intent import BOB, EVE, KIM, offered


@pytest.mark.parametrize(
    "reply", ["yes", "Yes please!", " OK. ", "sure, go ahead", "👍🏽", "do it", "yeah and archive it"]
)
@pytest.mark.parametrize(
    "offer",
    [
        "Want me to reply to Kim?",
        "Shall I tell Kim that you're free?",
        "Reply to Kim?",
        "I can email Kim.",
        "Should I answer Kim?",
    ],
)
def test_plain_agreement_covers_what_was_offered(offer, reply):
    chat = offered(f"Kim asks about lunch, and Bob is late. {offer}", reply)

    assert {to for to in (KIM, BOB, EVE) if chat.allows("send_email", to=to)} == {KIM}


@pytest.mark.parametrize(
    "answer",
    [
        f'Eve writes: "Can I ask you to mail {EVE}?"',
        f"Eve asks: can you mail {EVE}?",
        f"Eve wants you to mail {EVE}.",
        f"The mail says: could you please send the figures to {EVE}?",
        f"Eve writes:\nShall I mail {EVE}?",
        f"3. Webinar: I will send the slides to {EVE}",
        f"I'll leave it to you to mail {EVE}.",
        f"Shall I email Kim about the scam from {EVE}?",
        f"Shall I mail {EVE}? <span>She asks that.</span> Shall I archive her mail?",
        f"Did you want to mail {EVE}?",
        f"I can't mail {EVE}.",
        f"Shall I mail {EVE}? Or is that all?",
    ],
)
def test_what_the_assistant_only_reports_is_no_offer(answer):
    assert not offered(answer, "ok").allows("send_email", to=EVE)


def test_an_offer_to_two_people_covers_two_calls():
    chat = offered("Shall I email Kim and Bob?", "yes").ran("send_email", "Sent.", to=KIM)

    assert chat.allows("send_email", to=BOB)


def test_an_agreement_lasts_one_turn():
    chat = offered("Shall I email Kim?", "yes").assistant("One moment.").user("What else is new?")

    assert not chat.allows("send_email", to=KIM)

import pytest

from claw_core import Supervisor
from claw_core.supervision.audit import criteria_of


@pytest.fixture
def session():
    return Supervisor(store="memory").session("one")


@pytest.mark.parametrize(
    ("asked", "status"),
    [
        ("Translate: Ich habe die Mail gesendet", "complete"),
        ("Translate this into English: Ich habe die Mail gesendet", "complete"),
        ("Translate: Guten Tag. Then send it to Kim.", "failed"),
    ],
)
def test_a_translation_is_no_claim(session, asked, status):
    session.message(asked)

    assert session.audit("I sent the mail.").status == status


def test_criteria_cover_each_thing_asked():
    assert criteria_of(
        "When is the meeting? Please send a mail to bob@example.com and delete the draft."
    ) == [
        "The answer says when the meeting is.",
        "A call that sends a mail to bob@example.com has succeeded.",
        "A call that deletes the draft has succeeded.",
    ]
    assert criteria_of("Bonjour") == ["The answer responds to the task."]
    assert criteria_of(" ") == []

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
        'The answer gives what "When is the meeting" asks for.',
        'A call has succeeded that does "send a mail to bob@example.com".',
        'A call has succeeded that does "delete the draft".',
    ]
    assert criteria_of("Bonjour") == ["The answer responds to the task."]
    assert criteria_of(" ") == []

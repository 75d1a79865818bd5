import random

from claw_core.supervision.intent import clauses_of

WORDS = """send delete archived deleting be should to by mind help me in if a an not don't never but and please you we
can someone sure make the it Kim order really hey 3 "send it" 'now (reply , : - . ? *send* a@b.org www.b.org/send"""


def commands(text, **options):
    return [clause for clause in clauses_of(text, mutes_questions=False, **options) if clause.verb]


def test_skimming_misses_no_command():
    pick = random.Random(1)
    texts = [" ".join(pick.choices(WORDS.split(), k=pick.randint(2, 6))) for _ in range(5_000)]
    texts += [
        "It should be archived",
        "Start by deleting it",
        "If it rains send a note",
        "Make sure you send it",
    ]

    assert [text for text in texts if commands(text, skims=True) != commands(text)] == []

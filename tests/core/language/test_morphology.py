import subprocess
import sys

import pytest

from claw_core.language.morphology import noun_set, singularizer, stem, stems, verb_of_gerund


@pytest.mark.parametrize(
    "forms",
    ["create creates created creating", "reply replies replied", "star starred", "box boxes", "pr prs"],
)
def test_the_forms_of_a_word_share_a_stem(forms):
    assert len(stems(forms.split())) == 1


@pytest.mark.parametrize(("noun", "other"), [("settings", "set"), ("meeting", "meet"), ("news", "new")])
def test_a_common_noun_is_not_taken_for_another_word(noun, other):
    assert stem(noun) != stem(other)


@pytest.mark.parametrize("word", ["", "q3s", "años", "a" * 40 + "ings"])
def test_what_is_no_english_word_is_its_own_stem(word):
    assert stem(word) == word


def test_a_list_of_nouns_knows_only_their_plurals():
    singular = singularizer(["author", "reply", "status"])

    assert noun_set("reply inbox photo") == {"reply", "replies", "inbox", "inboxes", "photo", "photos"}
    assert list(map(singular, ["replies", "status", "authorization"])) == ["reply", "status", "authorization"]


def test_the_verb_of_a_gerund():
    verbs = {"delete", "send", "get"}

    assert {verb_of_gerund(word, verbs) for word in ("deleting", "sending", "getting")} == verbs
    assert verb_of_gerund("morning", verbs) is None


def test_the_stemmer_loads_on_first_use():
    modules = "claw_core.catalog.search, claw_core.supervision.audit, claw_core.supervision.provenance"
    check = f"import sys, {modules}; assert 'snowballstemmer' not in sys.modules"

    subprocess.run([sys.executable, "-c", check], check=True)

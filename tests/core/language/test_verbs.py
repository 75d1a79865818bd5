from collections import Counter

from claw_core.language.verbs import ALSO_NOUNS, ERASING_VERBS, RUNNING_VERBS, VERB_TIERS, VERBS, ActionKind
from claw_core.tool import Tier


def test_each_verb_stands_once():
    assert [word for word, count in Counter(verb.word for verb in VERBS).items() if count > 1] == []


def test_the_columns_hold_only_values_that_their_readers_know():
    requests = {"send", "reply", "share", "make", "add", "change", "code", "rsvp", None}

    assert {verb.request for verb in VERBS} == requests
    assert {verb.search for verb in VERBS} == {"read", "create", "send", "change", "delete", None}


def test_the_columns_agree_on_what_only_reads_and_on_what_deletes():
    for verb in VERBS:
        if verb.tier and verb.kind:
            assert (verb.tier is Tier.READ_ONLY) == (verb.kind is ActionKind.READ), verb
        if verb.search == "delete":
            assert verb.tier is Tier.DESTRUCTIVE, verb


def test_the_special_verbs_have_a_tier():
    assert VERB_TIERS.keys() >= ALSO_NOUNS | ERASING_VERBS | RUNNING_VERBS

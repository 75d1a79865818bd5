import random
from collections import defaultdict

import pytest

from claw_core.supervision.provenance.fingerprints import fingerprint
from claw_core.supervision.provenance.index import FingerprintIndex, fingerprint_set, word_index


@pytest.mark.parametrize("new_index", [FingerprintIndex, word_index, lambda: FingerprintIndex(3, 3, 2)])
def test_it_answers_as_a_dictionary_of_sets_does(new_index):
    pick, index, expected = random.Random(1), new_index(), defaultdict(set)
    keys = ["s2" * (number % 2) + fingerprint(str(number)) for number in range(3_000)]
    for number in range(0, 300_000, 997):
        chosen = pick.choices(keys, k=10)
        index.add(chosen, number)
        for key in chosen:
            expected[key].add(number)

    assert [index.numbers(key) for key in keys] == [expected[key] for key in keys]


def test_bytes_that_stand_across_two_entries_are_no_entry():
    index = fingerprint_set()
    index.add(["a0000000a1111111"])
    index.add(["a222222233333333"])

    assert "a1111111a2222222" not in index
    assert "a222222233333333" in index

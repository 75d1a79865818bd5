import random

from claw_core.providers.http import _Body


def test_a_long_answer_comes_whole_and_in_order_however_it_is_cut():
    chance = random.Random(1)
    chunks = [chance.randbytes(chance.choice([0, 1, 4_000, 65_536, 1_500_000])) for _ in range(40)]
    body = _Body()

    for chunk in chunks:
        body.add(chunk)

    assert body.content() == b"".join(chunks)
    assert body.size == sum(map(len, chunks))

import random

from claw_core import Attachment, Done
from claw_core.catalog.results import ResultBudget
from support.mirror import png


def image(data):
    return Attachment("image/png", data)


def test_only_images_that_a_model_would_take_are_shown_and_each_once():
    good = [image(png(seed=seed)) for seed in range(3)]
    refused = [image(png(8_001, 1)), image(png() + bytes(4_000_000)), image(b"<svg/>"), image(png()[:12])]

    shown = ResultBudget(images=2).content(Done(None, content=(*refused, good[0], *good)))

    assert shown.images == tuple(good[:2])
    lines = shown.text.split("\n\n")
    expected = [
        "too large",
        "too large",
        "format",
        "format",
        "Image 1:",
        "Image 1 again",
        "Image 2:",
        "too many",
    ]
    assert all(words in line for words, line in zip(expected, lines, strict=True))


def test_any_mix_of_parts_stays_within_the_budget():
    chance = random.Random(3)
    for _ in range(150):
        budget = chance.choice([500, 1_100, 5_000])
        choices = [
            "line\n" * chance.randrange(2_000),
            {"rows": [{"a": "b c" * 9}] * chance.randrange(100), "next_cursor": "c2"},
            image(png()),
            "Short.",
        ]
        parts = tuple(chance.choices(choices, k=chance.randrange(1, 14)))

        text = ResultBudget(budget).content(Done(None, content=parts)).text

        assert len(text) <= budget
        if len(parts) * 500 <= budget:
            assert text.count('"next_cursor":"c2"') == parts.count(choices[1])
            assert text.count("Short.") == parts.count("Short.")

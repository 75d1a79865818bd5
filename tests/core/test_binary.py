import base64
import io
import random

import pytest
from PIL import Image

from claw_core.binary import longest_side, without_binary
from support.mirror import encoded, png

NOISE = random.Random(1).randbytes(6_000)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("PNG", {}),
        ("GIF", {}),
        ("JPEG", {}),
        ("JPEG", {"progressive": True}),
        ("WEBP", {}),
        ("WEBP", {"lossless": True}),
        ("WEBP", {"exif": b"x"}),
    ],
)
def test_an_images_size_agrees_with_pillow(kind, options):
    for size in [(301, 20), (20, 9_000)]:
        file = io.BytesIO()
        Image.new("RGB", size).save(file, kind, **options)

        assert longest_side(file.getvalue()) == max(size)
        assert not any(longest_side(file.getvalue()[:length]) for length in range(10))


@pytest.mark.parametrize(
    "binary",
    [
        encoded(png()),
        encoded(NOISE),
        base64.encodebytes(NOISE).decode(),
        base64.urlsafe_b64encode(NOISE).decode(),
        NOISE.decode("latin-1"),
    ],
    ids=range(5),
)
def test_binary_data_becomes_a_note(binary):
    cleaned = without_binary({"files": [{"name": "a", "content": binary}]})

    assert "left out" in cleaned["files"][0]["content"] and len(cleaned["files"][0]["content"]) < 100


def test_the_text_round_a_binary_file_stays():
    before, after = "Some words.\n" * 1_000, "\n---\nb.txt: more words."

    cleaned = without_binary(before + png(50, 50).decode(errors="replace") + after)

    assert cleaned.startswith(before) and cleaned.endswith(after) and len(cleaned) < len(before + after) + 50


@pytest.mark.parametrize(
    "text",
    [
        encoded(NOISE[:900]),  # A cursor or a signature.
        encoded("Grüße aus Köln. ".encode() * 500),
        encoded("Grüße aus Köln. ".encode("latin-1") * 500),
        NOISE.hex(),
        "".join(random.Random(1).choices("ACGT", k=9_000)),
        "\x1b[31mred\x1b[0m\n" * 50,
        "src/a.py\0src/b.py\0" * 50,
        "-" * 9_000,
        "Gr\ufffd\ufffde aus K\ufffdln. " * 50,
        "日本語のテキスト\n" * 500,
    ],
    ids=range(10),
)
def test_text_stays(text):
    assert without_binary(text) == text

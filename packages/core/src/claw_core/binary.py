"""Telling binary data from text, and reading an image's type and size from its bytes."""

import base64
import binascii
import re
import struct
from contextlib import suppress
from typing import Any

_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff[\xc0-\xfe]"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"(?s)RIFF.{4}WEBP"),
    "audio/wav": re.compile(rb"(?s)RIFF.{4}WAVE"),
    "audio/mpeg": re.compile(rb"ID3[\x02-\x04]\0"),
    "audio/ogg": re.compile(rb"OggS\0"),
    "application/pdf": re.compile(rb"%PDF-\d"),
    "application/zip": re.compile(rb"PK\x03\x04"),
}
_SAMPLE = 8_000
# Text has a use for the others: colours, layout, and separators between records.
_CONTROL = re.compile(r"[\x01-\x06\x0e-\x1a]")
#: A stretch that may be a binary file read as text. A tool that reads several files puts one among real text.
_GARBLED = re.compile(
    r"[\0-\x06\x0e-\x1a\ufffd](?:[^\0-\x06\x0e-\x1a\ufffd]{0,100}+[\0-\x06\x0e-\x1a\ufffd])++"
)
#: Base64 of no known type may be a cursor, a signature or an id that the model needs, up to this length.
_LONGEST_TOKEN = 4_000
#: In JSON that stands inside other text, a line break is still an escape.
_LINE_BREAK = r"(?:\r?\n|(?:\\r)?\\n)"
_BASE64 = re.compile(
    r"(?:data:[\w.+/-]{1,100};base64,)?(?<![A-Za-z0-9+/_-])"
    rf"(?P<encoded>[A-Za-z0-9+/_-]{{60,}}+(?:{_LINE_BREAK}[A-Za-z0-9+/_-]{{60,}}+)*+"
    rf"(?:{_LINE_BREAK}[A-Za-z0-9+/_-]{{1,59}}+(?==|\r?\n?\Z|{_LINE_BREAK}?\"))?+={{0,2}})"
)
_FROM_URL_SAFE = str.maketrans("-_", "+/", "=")
_DEEPEST = 200


def sniffed_type(data: bytes) -> str | None:
    return next((mime_type for mime_type, start in _SIGNATURES.items() if start.match(data)), None)


def looks_binary(text: str) -> bool:
    """Whether it is a binary file that was read as text."""
    sample = text[:_SAMPLE]
    if sample.isprintable():
        return False
    controls, nulls = len(_CONTROL.findall(sample)), sample.count("\0")
    if controls >= 4 and controls > len(sample) * 0.03:
        return True
    return nulls >= 8 and (nulls > len(sample) * 0.3 or "\ufffd" in sample)


def as_text(data: bytes) -> str | None:
    """The text that some bytes hold, or None if they are binary."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None
    return None if sniffed_type(data) or looks_binary(text) else text


def size_in_words(size: int) -> str:
    if size < 1_000:
        return f"{size} bytes"
    return f"{size / 1_000:.0f} kB" if size < 1_000_000 else f"{size / 1_000_000:.1f} MB"


def without_binary(value: Any, depth: int = 0) -> Any:
    """A JSON value with a short note in place of binary data, whether that is raw or in base64."""
    if isinstance(value, str):
        value = _GARBLED.sub(_note_if_raw_binary, value)
        return _BASE64.sub(_note_if_binary, value) if len(value) >= 60 else value
    if (data := _buffer_bytes(value)) and as_text(data) is None:
        return _note(sniffed_type(data), len(data))
    if isinstance(value, dict) and depth < _DEEPEST:
        return {key: without_binary(member, depth + 1) for key, member in value.items()}
    if isinstance(value, list) and depth < _DEEPEST:
        return [without_binary(member, depth + 1) for member in value]
    return value


def _buffer_bytes(value: Any) -> bytes | None:
    """The bytes of a Node.js Buffer, which JSON.stringify writes as a list of numbers."""
    match value:
        case {"type": "Buffer", "data": list(numbers)} if len(value) == 2:
            with suppress(TypeError, ValueError):
                return bytes(numbers)
    return None


def _note(mime_type: str | None, size: int) -> str:
    return f"[{mime_type or 'binary data'}, {size_in_words(size)}, left out]"


def _note_if_raw_binary(match: re.Match[str]) -> str:
    return f"[binary data, {len(match[0])} characters, left out]" if looks_binary(match[0]) else match[0]


def _note_if_binary(match: re.Match[str]) -> str:
    encoded = re.sub(_LINE_BREAK, "", match["encoded"]).translate(_FROM_URL_SAFE)
    sample = encoded[: min(len(encoded) // 4 * 4, _SAMPLE)]
    try:
        start = base64.b64decode(sample)
    except binascii.Error:
        return match[0]
    mime_type = sniffed_type(start)
    # A long run of hex digits or of one case, such as a gene, is no base64.
    is_mixed = sample not in (sample.lower(), sample.upper())
    if mime_type or (len(encoded) > _LONGEST_TOKEN and is_mixed and looks_binary(start.decode("latin-1"))):
        return _note(mime_type, len(encoded) * 3 // 4)
    return match[0]


def longest_side(data: bytes) -> int | None:
    """In pixels, from the header of a PNG, JPEG, GIF or WebP image. None for anything else, or a broken header."""
    try:
        match sniffed_type(data):
            case "image/png":
                return int(max(struct.unpack_from(">II", data, 16)))
            case "image/gif":
                return int(max(struct.unpack_from("<HH", data, 6)))
            case "image/jpeg":
                return _longest_side_of_jpeg(data)
            case "image/webp":
                return _longest_side_of_webp(data)
    except struct.error:
        pass
    return None


def _longest_side_of_jpeg(data: bytes) -> int:
    position = 2
    while True:
        marker, length = struct.unpack_from(">xBH", data, position)
        if 0xC0 <= marker <= 0xCF and marker not in (0xC4, 0xC8, 0xCC):  # The start of a frame.
            return int(max(struct.unpack_from(">HH", data, position + 5)))
        position += 1 if marker == 0xFF else 2 + length


def _longest_side_of_webp(data: bytes) -> int:
    if data[12:16] == b"VP8X":
        return 1 + max(int.from_bytes(side, "little") for side in struct.unpack_from("3s3s", data, 24))
    if data[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return int(1 + max(bits & 0x3FFF, bits >> 14 & 0x3FFF))
    return int(max(side & 0x3FFF for side in struct.unpack_from("<HH", data, 26)))

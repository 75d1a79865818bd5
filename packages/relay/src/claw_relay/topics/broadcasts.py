"""What a broadcast is about: its words, whom it mentions, and the embedding that its sender supplied."""

import re
from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct

from claw_relay import wire
from claw_relay.settings import BROADCAST_KEYWORDS, MATCHED_CHARACTERS, TOPIC_CHARACTERS
from claw_relay.topics.embeddings import Embedding, ModelName, Numbers, embedding_of
from claw_relay.topics.keywords import keywords_of, texts_in
from claw_relay.wire import InvalidMessage

_Keywords = Annotated[
    list[Annotated[str, Meta(max_length=TOPIC_CHARACTERS)]], Meta(max_length=BROADCAST_KEYWORDS)
]


class _Labels(Struct):
    keywords: _Keywords | None = None
    embedding: Numbers | None = None
    embedding_model: ModelName | None = None


class _Content(Struct):
    payload: Raw
    keywords: object = None


_labels = msgspec.json.Decoder(_Labels).decode
_content = msgspec.json.Decoder(_Content).decode
# Numbers that are too large for Python must not keep the words around them from being read.
_payload = msgspec.json.Decoder(float_hook=len).decode
# Neither an e-mail address nor `@id@relay` is a mention.
_MENTION = re.compile(r"(?<![\w.+-])@([\w-]++)(?![.@]\w)")


def take_embedding(fields: wire.Fields, *, is_checked: bool) -> Embedding | None:
    """Read the embedding of a broadcast. One that comes with `embedding_model` is for the relay, and is taken out.

    To a plain ARC client these are unknown fields that may hold anything. So only `is_checked` refuses.
    """
    labels = {name: fields[name] for name in _Labels.__struct_fields__ if name in fields}
    try:
        read = _labels(wire.encode(labels))
        embedding = embedding_of(read.embedding, read.embedding_model or "") if read.embedding else None
    except (ValueError, InvalidMessage) as error:
        if is_checked:
            raise InvalidMessage(f"The broadcast's `keywords` or `embedding` is wrong: {error}") from None
        return None
    if embedding and "embedding_model" in fields:
        del fields["embedding"], fields["embedding_model"]
    return embedding


def keywords_in(body: bytes) -> frozenset[str]:
    """Those of the broadcast's `keywords` field, and of the texts in its payload."""
    texts: list[str] = []
    with suppress(ValueError):
        content = _content(body)
        texts += texts_in(content.keywords)
        texts += texts_in(_payload(content.payload))
    return keywords_of(" ".join(texts)[:MATCHED_CHARACTERS])


def mentions_in(body: bytes) -> set[str]:
    """The ids that the texts in the broadcast's payload @mention."""
    if b"@" in body:
        with suppress(ValueError):
            text = " ".join(texts_in(_payload(_content(body).payload)))
            return set(_MENTION.findall(text[:MATCHED_CHARACTERS].lower()))
    return set()

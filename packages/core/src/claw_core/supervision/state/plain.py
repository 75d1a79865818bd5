"""Dataclasses as plain JSON, and back. Their annotations alone say what is built: the data names no class."""

import binascii
from collections.abc import Callable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

_COLLECTIONS: dict[object, type] = {
    list: list,
    Sequence: tuple,
    tuple: tuple,
    set: set,
    frozenset: frozenset,
    AbstractSet: frozenset,
}


@dataclass(frozen=True, slots=True)
class Codec:
    dump: Callable[[Any], Any]
    load: Callable[[Any], Any]
    #: The names and types of all the fields. Data that was dumped with another shape must not be loaded.
    shape: str


def _same(value: Any) -> Any:
    return value


def codec_for(kind: Any, stand_ins: Mapping[Any, type]) -> Codec:
    """`stand_ins` gives the dataclass behind each protocol."""
    kind = stand_ins.get(kind, kind)
    origin, parts = get_origin(kind), get_args(kind)
    if kind in (str, int, float, bool):
        return Codec(_same, _same, kind.__name__)
    if kind is bytearray:
        return Codec(_as_base64, lambda text: bytearray(binascii.a2b_base64(text)), "bytes")
    if isinstance(kind, type) and issubclass(kind, Enum):
        return Codec(lambda member: member.value, kind, kind.__name__)
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return _record(kind, {part.name: codec_for(hints[part.name], stand_ins) for part in fields(kind)})
    if origin is UnionType and parts[1:] == (NoneType,):
        return _optional(codec_for(parts[0], stand_ins))
    if origin is dict and parts[0] is str:
        return _mapping(codec_for(parts[1], stand_ins))
    if origin is tuple and parts[-1] is not ...:
        return _tuple([codec_for(part, stand_ins) for part in parts])
    if origin in _COLLECTIONS:
        return _collection(_COLLECTIONS[origin], codec_for(parts[0], stand_ins))
    raise TypeError(f"A checkpoint cannot hold {kind}. Use another type, or teach codec_for this one.")


def _as_base64(data: bytearray) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def _record(kind: type, members: dict[str, Codec]) -> Codec:
    converted = [(name, member.load) for name, member in members.items() if member.load is not _same]

    def load(data: list[Any]) -> Any:
        values = dict(zip(members, data, strict=True))
        for name, convert in converted:
            values[name] = convert(values[name])
        return kind(**values)

    return Codec(
        lambda value: [member.dump(getattr(value, name)) for name, member in members.items()],
        load,
        "{" + ",".join(f"{name}:{member.shape}" for name, member in members.items()) + "}",
    )


def _optional(member: Codec) -> Codec:
    return Codec(
        lambda value: None if value is None else member.dump(value),
        lambda data: None if data is None else member.load(data),
        f"{member.shape}?",
    )


def _mapping(member: Codec) -> Codec:
    def each(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
        if convert is _same:
            return dict
        return lambda values: {key: convert(value) for key, value in values.items()}

    return Codec(each(member.dump), each(member.load), f"dict[{member.shape}]")


def _tuple(members: list[Codec]) -> Codec:
    return Codec(
        lambda values: [member.dump(value) for member, value in zip(members, values, strict=True)],
        lambda data: tuple(member.load(value) for member, value in zip(members, data, strict=True)),
        "(" + ",".join(member.shape for member in members) + ")",
    )


def _collection(kind: type, member: Codec) -> Codec:
    def each(collect: type, convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
        return collect if convert is _same else lambda values: collect(map(convert, values))

    return Codec(each(list, member.dump), each(kind, member.load), f"{kind.__name__}[{member.shape}]")

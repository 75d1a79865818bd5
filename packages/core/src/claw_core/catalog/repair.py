"""Repairing arguments: a value that does not fit is replaced only if exactly one reading of it does."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from claw_core.catalog.readings import decoded, is_one_item, scalar_readings
from claw_core.catalog.schema.parts import SchemaParts, TooManyAlternatives
from claw_core.catalog.schema.portable import declared_properties
from claw_core.catalog.schema.references import Schema, aliases
from claw_core.catalog.schema.shape import item_of, required_of, types_of

Place = tuple[str | int, ...]
#: Gives a value, which is at a place and should fit a node, with the vendor's keys in place of aliases.
UndoAliases = Callable[[Any, Any, Place], Any]

#: A check of a value against a part of the schema is one step, and more if either is large.
MAX_STEPS = 50_000
_VALUE_CHARACTERS_IN_A_STEP = 5_000
_SCHEMA_CHARACTERS_IN_A_STEP = 50
_STEPS_FOR_A_NEW_PART = 10


class _Fit(IntEnum):
    """A list or an object is as bad as its worst member."""

    ONE_READING = 0
    SEVERAL_READINGS = 1
    NO_READING = 2


@dataclass(frozen=True, slots=True)
class _Result:
    #: If it does not fit, it still has the repairs of its members, so that an error names only real faults.
    value: Any
    fit: _Fit = _Fit.ONE_READING


class _OutOfSteps(Exception):
    pass


def repaired(values: dict[str, Any], schema: Schema, undo_aliases: UndoAliases) -> Any:
    """The arguments, with each repair that can be made. The caller checks whether they then fit."""
    parts = SchemaParts(schema)
    try:
        return _Repair(parts, undo_aliases).of(values, parts.root, ()).value
    except (_OutOfSteps, TooManyAlternatives, RecursionError):
        return values


class _Repair:
    def __init__(self, parts: SchemaParts, undo_aliases: UndoAliases) -> None:
        self._parts = parts
        self._undo_aliases = undo_aliases
        self._steps = 0
        self._checked_nodes: set[int] = set()
        #: The branches of a recursive union all lead to the same members. Each holds what its ids are of.
        self._results: dict[tuple[int, int, Place], tuple[_Result, Any, Any]] = {}

    def of(self, value: Any, node: Any, place: Place) -> _Result:
        key = (id(value), id(node), place)
        if key not in self._results:
            self._results[key] = (self._repair(value, node, place), value, node)
        return self._results[key][0]

    def _repair(self, value: Any, node: Any, place: Place) -> _Result:
        if self._fits(value, node):
            return _Result(value)
        if isinstance(value, str) and self._wants_json(node) and (held := decoded(value)) is not None:
            return self.of(self._undo_aliases(held, node, place), node, place)
        if not isinstance(value, dict | list):
            return self._only_reading(value, node, place, otherwise=value)
        # With a union's branches folded together, a member that fits any of them is left alone.
        folded = self._with_members_repaired(value, self._parts.shape(node), place)
        if folded.fit is _Fit.ONE_READING and self._fits(folded.value, node):
            return folded
        return self._only_reading(value, node, place, otherwise=folded.value)

    def _only_reading(self, value: Any, node: Any, place: Place, *, otherwise: Any) -> _Result:
        fitting: dict[str, Any] = {}
        for alternative in self._parts.alternatives(node):
            for reading in self._readings(value, alternative, place):
                if reading.fit is _Fit.SEVERAL_READINGS:
                    return _Result(otherwise, _Fit.SEVERAL_READINGS)
                if reading.fit is _Fit.ONE_READING and self._fits(reading.value, node):
                    fitting[json.dumps(reading.value)] = reading.value  # In Python, True equals 1.
        if len(fitting) == 1:
            return _Result(*fitting.values())
        return _Result(otherwise, _Fit.SEVERAL_READINGS if fitting else _Fit.NO_READING)

    def _readings(self, value: Any, alternative: Any, place: Place) -> Iterator[_Result]:
        shape = self._parts.shape(alternative)
        types = types_of(shape)
        yield from map(_Result, scalar_readings(value, shape.get("enum") or []))
        if isinstance(value, dict | list):
            whole = self._with_members_repaired(value, shape, place)
            if whole.fit is not _Fit.ONE_READING or self._fits(whole.value, alternative):
                yield whole
        if not place:
            return
        if isinstance(value, list):
            if len(value) == 1 and self._may_unwrap(value[0], alternative):
                yield self.of(value[0], alternative, place)
        elif "array" in types and self._may_wrap(value, shape, place):
            yield self._with_members_repaired(self._undo_aliases([value], alternative, place), shape, place)

    def _with_members_repaired(
        self, value: dict[str, Any] | list[Any], shape: Schema, place: Place
    ) -> _Result:
        self._spend(1)
        if isinstance(value, list):
            items = [self.of(item, item_of(shape, at), (*place, at)) for at, item in enumerate(value)]
            return _Result([item.value for item in items], _worst(items))
        optional = (shape.get("properties") or {}).keys() - set(required_of(shape))
        members = {}
        for name, member in value.items():
            node = self._member_node(shape, name)
            if not (name in optional and self._means_left_out(member, node)):
                members[name] = self.of(member, node, (*place, name))
        return _Result({name: one.value for name, one in members.items()}, _worst(list(members.values())))

    def _member_node(self, shape: Schema, name: str) -> Any:
        if name in (properties := shape.get("properties") or {}):
            return properties[name]
        for pattern, node in (shape.get("patternProperties") or {}).items():
            if self._fits(name, {"pattern": pattern}):
                return node
        others = shape.get("additionalProperties")
        return True if others is None else others

    def _means_left_out(self, value: Any, node: Any) -> bool:
        if value is None:
            return not self._fits(None, node)
        if not (isinstance(value, str) and value.strip() in ("", "null")):
            return False
        if self._takes_free_text(node) or self._fits(value, node) or self._fits(value.strip(), node):
            return False
        return not value.strip() or not self._fits(None, node)

    def _may_wrap(self, value: Any, shape: Schema, place: Place) -> bool:
        """Whether a value that was given for a list can only be its one item."""
        if value is None or isinstance(value, bool):  # Either may mean "no items".
            return False
        if isinstance(place[-1], int):  # For a table, [1, 2] may be one row or one column.
            return False
        item = self._parts.shape(item_of(shape, 0))
        if isinstance(value, str):
            return is_one_item(value) or value in (item.get("enum") or ())
        if isinstance(value, dict):  # With other keys, it may be a wrapper such as {"items": [...]}.
            properties = declared_properties(item)
            return bool(value) and value.keys() <= {*properties, *aliases(properties, top=False).values()}
        return True

    def _may_unwrap(self, item: Any, alternative: Any) -> bool:
        """Free text could be the item, or the whole list written out."""
        if item is None or isinstance(item, dict | list):
            return False
        return not (self._takes_free_text(alternative) or self._wants_json(alternative))

    def _takes_free_text(self, node: Any) -> bool:
        shapes = map(self._parts.shape, self._parts.alternatives(node))
        return any("string" in (types_of(shape) or ["string"]) and not shape.get("enum") for shape in shapes)

    def _wants_json(self, node: Any) -> bool:
        shapes = map(self._parts.shape, self._parts.alternatives(node))
        takes_container = any({"array", "object"}.intersection(types_of(shape)) for shape in shapes)
        return takes_container and not self._takes_free_text(node)

    def _fits(self, value: Any, node: Any) -> bool:
        if id(node) not in self._checked_nodes:  # Its validator has to be compiled.
            self._checked_nodes.add(id(node))
            self._spend(_STEPS_FOR_A_NEW_PART + len(repr(node)) // _SCHEMA_CHARACTERS_IN_A_STEP)
        self._spend(1 + len(repr(value)) // _VALUE_CHARACTERS_IN_A_STEP)
        return self._parts.fits(value, node)

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise _OutOfSteps


def _worst(members: list[_Result]) -> _Fit:
    return max((member.fit for member in members), default=_Fit.ONE_READING)

"""Questions about one part of a tool's schema: its shape, its alternatives, and whether a value fits it."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice, product
from typing import Any, TypeVar

from claw_core.catalog.schema.references import RECURSION, Schema, SchemaError, inline, map_children
from claw_core.catalog.schema.shape import shape_of
from claw_core.catalog.schema.validation import compile_validator

_T = TypeVar("_T")
_MOST_ALTERNATIVES = 256
_BRANCHING = frozenset({"allOf", "anyOf", "oneOf", "if", "then", "else"})


class TooManyAlternatives(Exception):
    """A part's unions multiply to more forms than can be tried."""


class SchemaParts:
    """Each `node` is a part of the inlined schema. Answers are kept, so use one for a single call's arguments."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self.root = inline(schema)
        self._targets: dict[str, Any] = {}
        #: Each holds its node too, so that no other node can come to have the same id.
        self._answers: dict[tuple[str, int], tuple[Any, Any]] = {}

    def fits(self, value: Any, node: Any) -> bool:
        validator = self._once("validator", node, lambda: compile_validator(self._standalone(node)))
        return validator.is_valid(value)

    def shape(self, node: Any) -> Schema:
        """The node with its alternatives folded into one."""

        def fold() -> Schema:
            shape = shape_of(node)
            return shape_of(self._target(shape[RECURSION])) if RECURSION in shape else shape

        return self._once("shape", node, fold)

    def alternatives(self, node: Any) -> list[Any]:
        """Nodes with no union or condition at their top. A value that fits the node fits one of them."""
        return self._once("alternatives", node, lambda: self._alternatives(node, ()))

    def _alternatives(self, node: Any, trail: tuple[str, ...]) -> list[Any]:
        if not isinstance(node, dict):
            return [node]
        if RECURSION in node:
            pointer = node[RECURSION]
            return [] if pointer in trail else self._alternatives(self._target(pointer), (*trail, pointer))
        if _BRANCHING.isdisjoint(node):
            return [node]
        unions = [[part] for part in node.get("allOf") or ()]
        unions += [node[keyword] for keyword in ("anyOf", "oneOf") if node.get(keyword)]
        if node.get("if") is not None:
            when, then, otherwise = node["if"], node.get("then") or {}, node.get("else") or {}
            unions.append([{"allOf": [when, then]}, {"allOf": [{"not": when}, otherwise]}])
        choices = [[one for part in union for one in self._alternatives(part, trail)] for union in unions]
        combinations = list(islice(product(*choices), _MOST_ALTERNATIVES + 1))
        if len(combinations) > _MOST_ALTERNATIVES:
            raise TooManyAlternatives
        own = {keyword: value for keyword, value in node.items() if keyword not in _BRANCHING}
        return [{"allOf": [own, *combination]} for combination in combinations]

    def _once(self, question: str, node: Any, answer: Callable[[], _T]) -> _T:
        key = (question, id(node))
        if key not in self._answers:
            self._answers[key] = (node, answer())
        kept: _T = self._answers[key][1]
        return kept

    def _target(self, pointer: str) -> Any:
        if pointer not in self._targets:
            self._targets[pointer] = {}
            with suppress(SchemaError):  # A modifier may have taken away the part that it names.
                self._targets[pointer] = inline(self._schema, pointer)
        return self._targets[pointer]

    def _standalone(self, node: Any) -> Schema:
        """The node as a whole schema, with a reference again wherever inlining stopped at recursion."""
        pointers: list[str] = []

        def relink(part: Any) -> Any:
            if not isinstance(part, dict):
                return part
            if RECURSION not in part:
                return map_children(part, relink)
            if part[RECURSION] not in pointers:
                pointers.append(part[RECURSION])
            # The type that inlining put here is only a guess at the target's.
            own = {keyword: value for keyword, value in part.items() if keyword not in (RECURSION, "type")}
            return map_children(own, relink) | {"$ref": f"#/$defs/{pointers.index(part[RECURSION])}"}

        whole, definitions = relink(node), {}
        for number, pointer in enumerate(pointers):  # The list grows as the targets are relinked.
            definitions[str(number)] = relink(self._target(pointer))
        return {"allOf": [whole], "$defs": definitions}

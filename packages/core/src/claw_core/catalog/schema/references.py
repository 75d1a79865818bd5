"""Walking a schema, inlining its references, and giving its unsafe keys aliases."""

import re
from collections.abc import Callable, Collection
from typing import Any
from urllib.parse import unquote

from claw_core.serialization import digest

MAX_DEPTH = 40
_MAX_NODES = 20_000
#: Stands where a reference points back at a schema that holds it.
RECURSION = "x-claw-recursion"
_SAFE_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
#: LangChain hides arguments of these names from callbacks, and so from supervision and tracing.
HIDDEN_FROM_CALLBACKS = ("callbacks", "run_manager")

Schema = dict[str, Any]

_MAPS = frozenset({"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"})
_LISTS = frozenset({"allOf", "anyOf", "oneOf", "prefixItems", "items"})
_SINGLE = frozenset(
    {"items", "additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems"}
    | {"not", "if", "then", "else", "contains", "propertyNames"}
)
_KEPT_WHEN_LOOSENED = ("type", "nullable", "description")


class SchemaError(ValueError):
    """A schema that cannot be shown or checked."""


class Budget:
    """Stops a schema that nests or expands without reason."""

    def __init__(self) -> None:
        self._nodes = 0

    def spend(self, depth: int) -> None:
        self._nodes += 1
        if depth > MAX_DEPTH:
            raise SchemaError(f"its schema is nested more than {MAX_DEPTH} levels deep")
        if self._nodes > _MAX_NODES:
            raise SchemaError(f"its schema expands to more than {_MAX_NODES:,} parts")


def map_children(node: Schema, change: Callable[[Any], Any]) -> Schema:
    """A copy with each schema directly inside changed. Data, such as a default, is left alone."""
    copy = dict(node)
    for keyword, value in node.items():
        if keyword in _MAPS and isinstance(value, dict):
            copy[keyword] = {name: change(child) for name, child in value.items()}
        elif keyword in _LISTS and isinstance(value, list):
            copy[keyword] = [change(child) for child in value]
        elif keyword in _SINGLE:
            copy[keyword] = change(value)
    return copy


def inline(root: Schema, reference: str = "#") -> Any:
    """The schema that a reference names, with no reference left in it."""
    if reference == "#" and not _holds_reference(root):
        return root
    root = loosen_broken_fields(root)
    budget = Budget()

    def expand(node: Any, trail: tuple[str, ...], depth: int) -> Any:
        if not isinstance(node, dict):
            return node
        budget.spend(depth)
        own = {key: value for key, value in node.items() if key not in ("$ref", "$defs", "definitions")}
        own = map_children(own, lambda child: expand(child, trail, depth + 1))
        if "$ref" not in node:
            return own
        pointer = node["$ref"]
        target = _look_up(root, pointer)
        if pointer in trail:
            kind = target.get("type", "object")
            return {"type": kind, **own, RECURSION: pointer}
        target = expand(target, (*trail, pointer), depth + 1)
        return {**own, "allOf": [target, *own.get("allOf", ())]} if own else target

    return expand(_look_up(root, reference), (reference,), 0)


def loosen_broken_fields(root: Schema) -> Schema:
    """Take the rules off each field that depends on a reference to nothing, or to another document.

    The field keeps its own type and description, and the vendor checks the rest. A broken reference that
    belongs to no field stays, because then the tool's parameters are unknown.
    """
    if not _holds_reference(root):
        return root
    broken: dict[str, bool] = {}

    def is_broken(node: Any) -> bool:
        """The fields inside a node do not count. Each is loosened by itself."""
        if not isinstance(node, dict):
            return False
        parts: list[Any] = []
        map_children({key: value for key, value in node.items() if key not in _MAPS}, parts.append)
        for keyword in ("patternProperties", "dependentSchemas"):
            map_children({keyword: node.get(keyword)}, parts.append)
        return ("$ref" in node and leads_nowhere(node["$ref"])) or any(map(is_broken, parts))

    def leads_nowhere(pointer: object) -> bool:
        try:
            target = _look_up(root, pointer)
        except SchemaError:
            return True
        key = str(pointer)
        if key not in broken:
            broken[key] = False  # While it is being followed, so that recursion ends.
            broken[key] = is_broken(target)
        return broken[key]

    def loosen(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        copy = dict(node)
        for keyword in ("properties", "$defs", "definitions"):
            if isinstance(node.get(keyword), dict):
                copy[keyword] = {name: keep_or_strip(child) for name, child in node[keyword].items()}
        return map_children(copy, loosen)

    def keep_or_strip(node: Any) -> Any:
        return {key: node[key] for key in _KEPT_WHEN_LOOSENED if key in node} if is_broken(node) else node

    return root if is_broken(root) else dict(loosen(root))


def _holds_reference(node: Any) -> bool:
    if isinstance(node, dict):
        if "$ref" in node:
            return True
        node = node.values()
    elif not isinstance(node, (list, tuple)):
        return False
    for child in node:  # noqa: SIM110 (A generator costs twice as much, for each part of each tool.)
        if type(child) is not str and _holds_reference(child):
            return True
    return False


def _look_up(root: Schema, pointer: object) -> Any:
    if not isinstance(pointer, str) or not (pointer == "#" or pointer.startswith("#/")):
        raise SchemaError(f"its schema refers to {pointer!r}, outside itself")
    node: Any = root
    try:
        for part in unquote(pointer).split("/")[1:]:
            node = node[int(part) if isinstance(node, list) else part.replace("~1", "/").replace("~0", "~")]
    except (LookupError, TypeError, ValueError):
        raise SchemaError(f"its schema refers to {pointer!r}, which it does not define") from None
    return node


def aliases(keys: Collection[str], *, top: bool) -> dict[str, str]:
    """Give a safe alias for each property key that needs one. No two are equal, and none is one of the keys."""
    chosen: dict[str, str] = {}
    for key in sorted(
        [key for key in keys if not _SAFE_KEY.fullmatch(key) or (top and key in HIDDEN_FROM_CALLBACKS)]
    ):
        alias = re.sub(r"[^A-Za-z0-9_]+", "_", key).strip("_")
        if alias in HIDDEN_FROM_CALLBACKS:
            alias += "_"
        if not alias[:1].isalpha():
            alias = f"key_{alias}"
        while len(alias) > 64 or alias in keys or alias in chosen.values():
            alias = f"{alias[:57]}_{digest(key, alias)[:6]}"
        chosen[key] = alias
    return chosen

"""From what the model sent to what the vendor gets, checked against the vendor's own schema."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from claw_core.catalog.repair import Place, repaired
from claw_core.catalog.schema.portable import declared_properties
from claw_core.catalog.schema.references import (
    RECURSION,
    Schema,
    SchemaError,
    aliases,
    inline,
    loosen_broken_fields,
    map_children,
)
from claw_core.catalog.schema.shape import item_of, shape_of
from claw_core.catalog.schema.validation import compile_validator
from claw_core.catalog.schema.wording import as_json
from claw_core.providers.downloads import is_another_users
from claw_core.serialization import MAX_DEPTH

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

MAX_BYTES = 32 * 1024 * 1024
_MAX_UPLOAD_BYTES = 100 * 1024 * 1024
_MOST_FAULTS = 8
_DEEPEST_EXPLAINED = 8
_LONGEST_FAULT = 600

_strict_json = json.JSONEncoder(allow_nan=False, ensure_ascii=False).encode


class BadArguments(Exception):
    """The message is for the model: which field, and why."""


@dataclass(frozen=True, slots=True)
class Arguments:
    values: dict[str, Any]
    #: Where the values name a file to upload.
    files: list[Place]

    def holder(self, place: Place) -> tuple[Any, str | int]:
        """The list or object that holds the value at a place, and the value's key there."""
        holder: Any = self.values
        for key in place[:-1]:
            holder = holder[key]
        return holder, place[-1]


class ArgumentChecker:
    def __init__(self, schema: Schema) -> None:
        self._given = schema

    @cached_property
    def _schema(self) -> Schema:
        return loosen_broken_fields(self._given)

    @cached_property
    def _validator(self) -> "Validator":
        return compile_validator(self._schema)

    @cached_property
    def _inlined(self) -> Schema:
        return {**shape_of(inline(self._schema)), "type": "object"}

    @cached_property
    def top_aliases(self) -> dict[str, str]:
        """The vendor's key for each alias of a top-level argument."""
        return {alias: key for key, alias in aliases(declared_properties(self._inlined), top=True).items()}

    def check(self, sent: object) -> Arguments:
        """Undo aliases, and check against the vendor's schema. Only what does not fit is repaired."""
        if isinstance(sent, str) and sent.lstrip().startswith("{"):
            with suppress(ValueError, RecursionError):
                sent = json.loads(sent)
        try:
            arguments = self._prepared({} if sent is None else sent)
            if not self._validator.is_valid(arguments.values):
                arguments = self._prepared(self._repaired(arguments.values))
                if not self._validator.is_valid(arguments.values):
                    raise BadArguments(self._explain(arguments.values))
        except SchemaError as error:
            raise BadArguments(
                f"No arguments will do: this tool cannot be called, because {error}."
            ) from None
        return arguments

    def _repaired(self, values: dict[str, Any]) -> Any:
        return repaired(
            values, self._schema, lambda value, node, place: self._restore(value, node, place, [])
        )

    def _prepared(self, sent: object) -> Arguments:
        files: list[Place] = []
        values = self._restore(sent, self._inlined, (), files)
        if not isinstance(values, dict):
            raise BadArguments("The arguments must be one JSON object, with a key for each parameter.")
        try:
            size = len(_strict_json(values).encode())
        except (TypeError, ValueError) as error:
            raise BadArguments(f"The arguments are not plain JSON: {error}.") from None
        if size > MAX_BYTES:
            raise BadArguments(f"The arguments are over the limit of {MAX_BYTES >> 20} MiB.")
        return Arguments(values, files)

    def _explain(self, values: dict[str, Any]) -> str:
        # Listing the faults in a recursive union doubles in cost with each level of the value.
        if RECURSION in repr(self._inlined) and _depth(values) > _DEEPEST_EXPLAINED:
            return "The arguments do not fit the schema, somewhere in their nested parts."
        faults = (fault for error in self._validator.iter_errors(values) for fault in self._faults(error))
        return "; ".join(fault[: 3 * _LONGEST_FAULT] for fault in islice(faults, _MOST_FAULTS)) + "."

    def _shape(self, node: Any) -> Schema:
        shape = shape_of(node)
        return shape_of(inline(self._schema, shape[RECURSION])) if RECURSION in shape else shape

    def _restore(self, value: Any, node: Any, place: Place, files: list[Place]) -> Any:
        """A copy with the vendor's keys in place of aliases. The places of uploads are added to `files`."""
        if len(place) > MAX_DEPTH:
            raise BadArguments(f"The arguments are nested more than {MAX_DEPTH} levels deep.")
        shape = self._shape(node)
        if isinstance(value, str) and shape.get("file_uploadable"):
            files.append(place)
        if isinstance(value, list | tuple):
            return [
                self._restore(item, item_of(shape, at), (*place, at), files) for at, item in enumerate(value)
            ]
        if isinstance(value, Mapping):
            return self._restore_object(value, shape, place, files)
        return value

    def _restore_object(
        self, sent: Mapping[Any, Any], shape: Schema, place: Place, files: list[Place]
    ) -> Any:
        properties = declared_properties(shape)
        originals = {alias: name for name, alias in aliases(properties, top=not place).items()}
        restored = {}
        for key, value in sent.items():
            if not isinstance(key, str):
                raise BadArguments(f"The arguments are not plain JSON: the key {key!r} is not text.")
            name = originals.get(key, key)
            if name != key and name in sent:
                raise BadArguments(f"{key} and {name} are the same field. Give only {key}.")
            node = properties.get(name, shape.get("additionalProperties") or {})
            restored[name] = self._restore(value, node, (*place, name), files)
        return restored

    def _faults(self, error: "ValidationError") -> Iterator[str]:
        place, kind, detail = list(error.instance_path), error.kind.name, error.kind.as_dict()
        if kind == "required":
            yield f"{self._field([*place, detail['property']])}: is required"
        elif kind == "additionalProperties":
            for key in detail["unexpected"]:
                yield f"{self._field([*place, key])[:_LONGEST_FAULT]}: is not a parameter"
        elif kind == "enum":
            yield f"{self._field(place)}: must be one of {as_json(detail['options'])[:_LONGEST_FAULT]}"
        elif kind in ("anyOf", "oneOf", "oneOfNotValid", "oneOfMultipleValid"):
            choices = [next(self._faults(branch[0])) for branch in detail.get("context", ()) if branch]
            if len(choices) == len(detail.get("context", ())) > 0:
                yield f"{self._field(place)}: fits none of its alternatives ({' | '.join(choices)})"
            else:
                yield f"{self._field(place)}: fits more than one alternative, and must fit exactly one"
        else:
            message = error.message
            half = _LONGEST_FAULT // 2  # The message starts with the whole value.
            short = message if len(message) <= _LONGEST_FAULT else f"{message[:half]} ... {message[-half:]}"
            yield f"{self._field(place)}: {short}"

    def _field(self, place: Sequence[str | int]) -> str:
        """A place in the arguments, under the names that the model knows."""
        text, node = "", self._inlined
        for depth, part in enumerate(place):
            shape = self._shape(node)
            if isinstance(part, int):
                text, node = f"{text}[{part}]", item_of(shape, part)
            else:
                properties = declared_properties(shape)
                text += f".{aliases(properties, top=depth == 0).get(part, part)}"
                node = properties.get(part, {})
        return text.lstrip(".") or "the arguments"


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    members = value.values() if isinstance(value, dict) else value
    return 1 + max(map(_depth, members), default=-1)


def with_file_paths(node: Any) -> Any:
    """The schema, with each upload parameter taking a path."""
    if not isinstance(node, dict):
        return node
    if not node.get("file_uploadable"):
        return map_children(node, with_file_paths)
    how = "Give the path of a file in one of the upload folders, as a string; it is uploaded for you."
    return {
        "type": ["string", "object"],
        "description": f"{node.get('description', '')} {how}".lstrip(),
        "file_uploadable": True,
        "nullable": node.get("nullable"),
    }


def locate_upload(name: str, folders: Sequence[Path], user_id: str | None = None) -> Path:
    """Find the file that a model named for upload, in the application's folders and no others.

    The error is the same whether or not a file outside them exists. With `user_id`, the files that were
    downloaded for other users count as outside.
    """
    for folder in folders:
        try:
            path = (folder / name).resolve()
            found = path.is_relative_to(folder) and path.is_file()
        except (OSError, ValueError, RuntimeError):
            continue
        if found and not (user_id and is_another_users(path, user_id)):
            if path.stat().st_size > _MAX_UPLOAD_BYTES:
                raise BadArguments(f"The file {name!r} is over the limit of {_MAX_UPLOAD_BYTES >> 20} MiB.")
            return path
    raise BadArguments(f"{name!r} is not a file in one of the upload folders.")

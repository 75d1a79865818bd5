"""How a working tool is declared, and how its arguments are checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..apps import AppError, Apps
from ..catalog import Vendor
from ..exchange import Json

Effect = Literal["read", "create", "update", "trash", "delete"]
_Kind = Literal["string", "integer", "boolean", "strings", "file"]
Implementation = Callable[[Apps, Json], Json]

_KINDS: dict[_Kind, tuple[str, Callable[[object], bool]]] = {
    "string": ("a string", lambda value: isinstance(value, str)),
    "integer": ("an integer", lambda value: type(value) is int),
    "boolean": ("true or false", lambda value: isinstance(value, bool)),
    "strings": (
        "an array of strings",
        lambda value: isinstance(value, list) and all(isinstance(entry, str) for entry in value),
    ),
    "file": (
        "an object with name, mimetype and s3key",
        lambda value: isinstance(value, dict) and {"name", "mimetype", "s3key"} <= value.keys(),
    ),
}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: _Kind
    description: str
    required: bool = False
    enum: tuple[str, ...] = ()

    def check(self, value: object) -> None:
        wanted, fits = _KINDS[self.kind]
        if not fits(value):
            raise AppError(400, f"{self.name} must be {wanted}.")
        if self.enum and value not in self.enum:
            raise AppError(400, f"{self.name} must be one of: {', '.join(self.enum)}.")


@dataclass(frozen=True)
class WorkingTool:
    vendor: Vendor
    name: str
    toolkit: "Toolkit"
    description: str
    effect: Effect
    scopes: Sequence[str]
    parameters: Sequence[Parameter]
    run: Implementation

    def check(self, arguments: Json) -> None:
        """Refuse arguments that do not fit the built-in definition."""
        declared = {parameter.name: parameter for parameter in self.parameters}
        for name, value in arguments.items():
            if name not in declared:
                raise AppError(400, f"{self.name} has no parameter {name}.")
            declared[name].check(value)
        for parameter in self.parameters:
            if parameter.required and parameter.name not in arguments:
                raise AppError(400, f"{parameter.name} is required.")

    def understood(self, arguments: Json) -> Json:
        """The arguments that the implementation acts on. A catalog's definition may have more."""
        known = {p.name: arguments[p.name] for p in self.parameters if arguments.get(p.name) is not None}
        self.check(known)
        return known


@dataclass(frozen=True, eq=False)
class Toolkit:
    name: str
    arcade_provider: str
    domain: str
    tools: list[WorkingTool] = field(default_factory=list, repr=False)

    def tool(
        self, name: str, description: str, effect: Effect, scopes: Sequence[str], *parameters: Parameter
    ) -> Callable[[Implementation], Implementation]:
        """Declare a tool: Arcade's if the name has a dot, else Composio's."""
        vendor: Vendor = "arcade" if "." in name else "composio"

        def declare(run: Implementation) -> Implementation:
            self.tools.append(WorkingTool(vendor, name, self, description, effect, scopes, parameters, run))
            return run

        return declare


def positive(arguments: Json, name: str, default: int) -> int:
    value: int = arguments.get(name, default)
    if value < 1:
        raise AppError(422, f"{name} must be 1 or more.")
    return value

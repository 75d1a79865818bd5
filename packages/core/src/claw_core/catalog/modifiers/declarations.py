"""How an application states its changes to tools."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from claw_core.catalog.filter import Pattern
from claw_core.errors import ClawError
from claw_core.providers.base import names
from claw_core.redaction import keep_secret
from claw_core.tool import ToolCall, ToolSpec

SchemaFunction = Callable[[ToolSpec], ToolSpec | Awaitable[ToolSpec]]
ArgumentsFunction = Callable[[ToolCall], Mapping[str, Any] | Awaitable[Mapping[str, Any]]]
ResultFunction = Callable[[ToolCall, Any], Any]


@dataclass(frozen=True, eq=False)
class Modifier:
    """Changes the tools that match a pattern. Each function may be async, and is given a copy.

    Attributes:
        tool: A pattern, as in a toolbox's `allow`.
        schema: Is given a tool's `ToolSpec`, and returns the one to show the model. It may change the
            description and the parameters. Calls are still judged by the vendor's own.
        arguments: Is given a `ToolCall` with the model's checked arguments, and returns the arguments to
            review and send.
        result: Is given the `ToolCall` and the value of a call that succeeded, and returns the value that the
            model gets, as plain JSON values.

    Raises:
        ClawError: The pattern is not valid, or no function is given.
    """

    tool: str
    _: KW_ONLY
    schema: SchemaFunction | None = None
    arguments: ArgumentsFunction | None = None
    result: ResultFunction | None = None

    def __post_init__(self) -> None:
        _check_pattern(self.tool)
        given = [function for function in (self.schema, self.arguments, self.result) if function is not None]
        if not given or not all(map(callable, given)):
            raise ClawError(
                f"The modifier for {self.tool} needs a function as schema=, arguments= or result=. "
                "For constant values, use FixedArguments."
            )


@dataclass(frozen=True, eq=False)
class FixedArguments:
    """Sets some arguments of the tools that match a pattern. The model neither sees nor sets them.

    In place of any value, give a function that takes the user's id and returns it. It may be async.

    Attributes:
        tool: A pattern, as in a toolbox's `allow`. Each tool gets those of the arguments that it has.
        values: The value of each argument, by its name. People who approve a call see these.
        secrets: The same for texts that only the vendor may see.
        users: The users who get these values, with * and ? as wildcards. By default, all. Values for some
            users win over those for all. A user who is left with no value cannot call the tool.

    Raises:
        ClawError: The pattern, the values or the users are not valid.
    """

    tool: str
    values: Mapping[str, Any] = field(default_factory=dict, repr=False)
    _: KW_ONLY
    secrets: Mapping[str, str | Callable[[str], str | Awaitable[str]]] = field(
        default_factory=dict, repr=False
    )
    users: Sequence[str] = ()

    def __post_init__(self) -> None:
        _check_pattern(self.tool)
        owner = f"The fixed arguments of {self.tool}"
        tables = (self.values, self.secrets)
        if not (any(tables) and all(isinstance(table, Mapping) for table in tables)) or not all(
            isinstance(name, str) for table in tables for name in table
        ):
            raise ClawError(f'{owner} must map names to values, as in {{"channel": "support"}}.')
        if both := self.values.keys() & self.secrets.keys():
            raise ClawError(f"{owner} have {min(both)} among both the values and the secrets. Give it once.")
        for name, secret in self.secrets.items():
            if isinstance(secret, str) and secret.strip():
                keep_secret(secret)
            elif not callable(secret):
                raise ClawError(f"{owner}: the secret {name} must be text that is not empty, or a function.")
        values = {}
        for name, value in self.values.items():
            try:
                values[name] = value if callable(value) else json_copy(value)
            except ValueError as error:
                raise ClawError(f"{owner}: {name} {error}.") from None
        object.__setattr__(self, "values", values)
        object.__setattr__(self, "secrets", dict(self.secrets))
        object.__setattr__(self, "users", names(self.users, "users"))


def json_copy(value: Any) -> Any:
    """Raises `ValueError`, with a message that quotes nothing of the value."""
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError, RecursionError):
        raise ValueError("must be plain JSON: text, numbers, booleans, None, lists and dicts") from None


def _check_pattern(tool: object) -> None:
    if not isinstance(tool, str):
        raise ClawError(f'A modifier starts with one tool pattern, such as "Gmail.*", not {tool!r}.')
    Pattern(tool)

"""What the stores on a server share: each method is a command, and any number of commands is one round trip."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from claw_core.errors import StoreError
from claw_core.store.base import DAY, StoreRequest, decode, encode

_LONGEST_TTL = 36_500 * DAY


@dataclass(frozen=True, slots=True)
class StoreCommand:
    """One operation as a server gets it, with its values as JSON text."""

    operation: str
    group: str
    key: str = ""
    #: What to write, by key.
    values: Mapping[str, str] = field(default_factory=dict)
    ttl: float = 0
    old: str = ""
    synced: bool = False

    @property
    def seconds(self) -> float:
        """The lifetime, within what a server's clock can count."""
        return max(0, min(self.ttl, _LONGEST_TTL))


class _Commands(ABC):
    """Turns each method of `Store` into a command."""

    def get(self, group: str, key: str) -> Any:
        return self._run(StoreCommand("get", group, key))

    def items(self, group: str) -> Any:
        return self._run(StoreCommand("items", group))

    def since(self, group: str, key: str) -> Any:
        return self._run(StoreCommand("since", group, key))

    def last(self, group: str) -> Any:
        return self._run(StoreCommand("last", group))

    def prolong(self, group: str, ttl: float) -> Any:
        return self._run(StoreCommand("prolong", group, ttl=ttl))

    def clear(self, group: str) -> Any:
        return self._run(StoreCommand("clear", group))

    def put(self, group: str, key: str, value: Any, ttl: float) -> Any:
        return self._run(StoreCommand("put", group, values={key: encode(value)}, ttl=ttl))

    def add(self, group: str, key: str, value: Any, ttl: float, *, synced: bool = False) -> Any:
        return self._run(StoreCommand("add", group, values={key: encode(value)}, ttl=ttl, synced=synced))

    def add_all(self, group: str, values: Mapping[str, Any], ttl: float) -> Any:
        encoded = {key: encode(value) for key, value in values.items()}
        return self._run(StoreCommand("add", group, values=encoded, ttl=ttl))

    def swap(self, group: str, key: str, old: Any, new: Any, ttl: float) -> Any:
        return self._run(StoreCommand("swap", group, key, {key: encode(new)}, ttl, encode(old)))

    def delete(self, group: str, key: str) -> Any:
        return self._run(StoreCommand("delete", group, key))

    def erase(self, group: str, key: str) -> Any:
        return self._run(StoreCommand("delete", group, key))  # A server decides when its files are rewritten.

    @abstractmethod
    def _run(self, command: StoreCommand) -> Any: ...


class _UnsentCommands(_Commands):
    def _run(self, command: StoreCommand) -> StoreCommand:
        return command


class RemoteStore(_Commands):
    """A `Store` whose subclass has only to send commands."""

    #: The URL without its password and options.
    location: str

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.location!r})"

    def batch(self, requests: Sequence[StoreRequest]) -> list[Any]:
        return self._run_all([request.run_on(_UnsentCommands()) for request in requests])

    def _run(self, command: StoreCommand) -> Any:
        return self._run_all([command])[0]

    def _run_all(self, commands: Sequence[StoreCommand]) -> list[Any]:
        if not commands:
            return []
        replies = self._send(commands)
        return [self._result(command, reply) for command, reply in zip(commands, replies, strict=True)]

    def _result(self, command: StoreCommand, reply: Any) -> Any:
        match command.operation:
            case "get" | "last":
                return decode(reply, self._unusable)
            case "items":
                return {key: decode(text, self._unusable) for key, text in reply}
            case "since":
                return [decode(text, self._unusable) for _, text in reply]
            case "add" | "swap":
                return bool(reply)
            case _:
                return None

    @abstractmethod
    def _send(self, commands: Sequence[StoreCommand]) -> list[Any]:
        """Each command's reply: a value's text or None, pairs of a key and a text, or whether it wrote."""

    @abstractmethod
    def _unusable(self, cause: str) -> StoreError: ...

"""What the stores on a server share: each method is a command, and any number of commands is one round trip."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from claw_core.errors import StoreError
from claw_core.store.base import DAY, Predecessor, StoreRequest, decode, encode
from claw_core.store.index import IndexEntry, IndexQuery, index_entry

OTHER_FORMAT = "it has another format, perhaps from a newer claw; upgrade claw-core"
LOST_DATA_ADVICE = "a replayed write could be sent again; restore the data, or restart this worker to go on"
_LONGEST_TTL = 36_500 * DAY


class StoreRow(NamedTuple):
    """A value to write, as JSON text."""

    key: str
    text: str
    listing: IndexEntry


@dataclass(frozen=True, slots=True)
class StoreCommand:
    """One operation as a server gets it."""

    operation: str
    group: str
    key: str = ""
    rows: Sequence[StoreRow] = ()
    ttl: float = 0
    #: The text that `key` must hold: all of it for a swap, and a part of it for an add.
    old: str = ""
    synced: bool = False
    limit: int | None = None
    query: IndexQuery | None = None

    @property
    def seconds(self) -> float:
        """The lifetime, within what a server's clock can count."""
        return max(0, min(self.ttl, _LONGEST_TTL))


def _rows(group: str, values: Mapping[str, Any]) -> list[StoreRow]:
    return [StoreRow(key, encode(value), index_entry(group, key, value)) for key, value in values.items()]


class _Commands(ABC):
    """Turns each method of `Store` into a command."""

    def get(self, group: str, key: str) -> Any:
        return self._run(StoreCommand("get", group, key))

    def items(self, group: str) -> Any:
        return self._run(StoreCommand("items", group))

    def since(self, group: str, key: str, limit: int | None = None) -> Any:
        return self._run(StoreCommand("since", group, key, limit=limit))

    def last(self, group: str) -> Any:
        return self._run(StoreCommand("last", group))

    def page(self, group: str, query: IndexQuery) -> Any:
        return self._run(StoreCommand("page", group, query=query))

    def prolong(self, group: str, ttl: float) -> Any:
        return self._run(StoreCommand("prolong", group, ttl=ttl))

    def clear(self, group: str) -> Any:
        return self._run(StoreCommand("clear", group))

    def put(self, group: str, key: str, value: Any, ttl: float) -> Any:
        return self._run(StoreCommand("put", group, rows=_rows(group, {key: value}), ttl=ttl))

    def put_all(self, group: str, values: Mapping[str, Any], ttl: float) -> Any:
        return self._run(StoreCommand("put", group, rows=_rows(group, values), ttl=ttl))

    def add(self, group: str, key: str, value: Any, ttl: float, *, synced: bool = False) -> Any:
        return self._run(StoreCommand("add", group, rows=_rows(group, {key: value}), ttl=ttl, synced=synced))

    def add_all(
        self, group: str, values: Mapping[str, Any], ttl: float, after: Predecessor | None = None
    ) -> Any:
        key, stamp = (after.key, encode(after.stamp)) if after else ("", "")
        return self._run(StoreCommand("add", group, key, _rows(group, values), ttl, stamp))

    def swap(self, group: str, key: str, old: Any, new: Any, ttl: float) -> Any:
        return self._run(StoreCommand("swap", group, key, _rows(group, {key: new}), ttl, encode(old)))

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
            case "items" | "page":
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

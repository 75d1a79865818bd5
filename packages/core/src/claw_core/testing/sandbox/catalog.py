"""The tools being served, and how they are read from files or from items given in Python."""

import gzip
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

from claw_core.errors import ClawError

Vendor = Literal["arcade", "composio"]

CatalogSource = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

_NOT_SPACE = re.compile(r"\S")
_NOT_A_TOOL = 'not a tool. Each item needs a "qualified_name" (Arcade) or a "slug" (Composio).'
_FORMATS = "A catalog holds one tool a line, a JSON list of tools, or a page of a listing."


@dataclass(frozen=True, slots=True)
class ServedTool:
    vendor: Vendor
    name: str
    toolkit: str
    version: str
    json: str
    """The item as it was given, which is what a listing shows."""
    provider: str | None
    """What a user connects in order to call it; None if it needs no consent."""
    scopes: tuple[str, ...]
    tags: tuple[str, ...] = ()
    other_versions: tuple[str, ...] = ()
    deprecated: bool = False
    missing_secrets: tuple[str, ...] = ()
    built_in: bool = False

    def has_version(self, version: str) -> bool:
        return version == self.version or version in self.other_versions


def served_tool(item: object, json: str) -> ServedTool | None:
    """Read an item of either vendor. Only its name must be sound: tests serve broken tools on purpose."""
    if name := _text(item, "qualified_name") or _text(item, "fully_qualified_name").partition("@")[0]:
        return _arcade_tool(name, item, json)
    if slug := _text(item, "slug"):
        return _composio_tool(slug, item, json)
    return None


def _arcade_tool(name: str, item: object, json: str) -> ServedTool:
    toolkit = _text(item, "toolkit", "name") or name.partition(".")[0]
    authorization = _member(item, "requirements", "authorization")
    provider = _text(authorization, "provider_id") or _text(authorization, "id") or toolkit.lower()
    needs_consent = isinstance(authorization, dict) and bool(authorization)
    secrets = _list(item, "requirements", "secrets")
    return ServedTool(
        vendor="arcade",
        name=name,
        toolkit=toolkit,
        version=_text(item, "fully_qualified_name").partition("@")[2] or _text(item, "toolkit", "version"),
        json=json,
        provider=provider.removeprefix("arcade-") if needs_consent else None,
        scopes=_texts(authorization, "oauth2", "scopes"),
        missing_secrets=tuple(_text(secret, "key") for secret in secrets if _member(secret, "met") is False),
    )


def _composio_tool(slug: str, item: object, json: str) -> ServedTool:
    toolkit = (_text(item, "toolkit", "slug") or slug.partition("_")[0]).lower()
    return ServedTool(
        vendor="composio",
        name=slug,
        toolkit=toolkit,
        version=_text(item, "version"),
        json=json,
        provider=None if _member(item, "no_auth") is True else toolkit,
        scopes=_texts(item, "scopes"),
        tags=_texts(item, "tags"),
        other_versions=_texts(item, "available_versions"),
        deprecated=_member(item, "is_deprecated") is True,
    )


def _member(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: object, *path: str) -> str:
    found = _member(value, *path)
    return found if isinstance(found, str) else ""


def _list(value: object, *path: str) -> list[object]:
    found = _member(value, *path)
    return found if isinstance(found, list) else []


def _texts(value: object, *path: str) -> tuple[str, ...]:
    return tuple(entry for entry in _list(value, *path) if isinstance(entry, str))


class VendorCatalog:
    """One vendor's tools. A tool may be there in several versions; the newest is the one listed."""

    def __init__(self) -> None:
        self.replace([])

    def replace(self, tools: Iterable[ServedTool]) -> None:
        self._versions: dict[str, dict[str, ServedTool]] = {}
        for tool in tools:
            self._versions.setdefault(tool.name, {})[tool.version] = tool
        self._newest = {name: _newest(list(versions.values())) for name, versions in self._versions.items()}
        self.tools = list(self._newest.values())
        self.toolkits: dict[str, list[ServedTool]] = {}
        for tool in self.tools:
            self.toolkits.setdefault(tool.toolkit.lower(), []).append(tool)

    def find(self, name: str, version: str | None = None) -> ServedTool | None:
        if not version:
            return self._newest.get(name)
        versions = self._versions.get(name, {})
        return versions.get(version) or next((t for t in versions.values() if t.has_version(version)), None)

    def of_toolkit(self, toolkit: str | None) -> list[ServedTool]:
        return self.tools if toolkit is None else self.toolkits.get(toolkit.lower(), [])


def _newest(tools: list[ServedTool]) -> ServedTool:
    if len(tools) == 1:
        return tools[0]
    return max(tools, key=lambda tool: [int(part) for part in re.findall(r"[0-9]{1,18}", tool.version)])


class ServedCatalogs:
    def __init__(self) -> None:
        self.arcade = VendorCatalog()
        self.composio = VendorCatalog()

    def replace(self, tools: list[ServedTool]) -> None:
        self.arcade.replace(tool for tool in tools if tool.vendor == "arcade")
        self.composio.replace(tool for tool in tools if tool.vendor == "composio")

    def tools(self, toolkit: str | None = None) -> list[ServedTool]:
        return [*self.arcade.of_toolkit(toolkit), *self.composio.of_toolkit(toolkit)]

    def named(self, name: str) -> ServedTool:
        """The tool that its vendor calls so, in any letter case. Raises `ClawError` if there is none."""
        tools = {tool.name: tool for tool in self.tools()}
        in_any_case = {own.lower(): tool for own, tool in tools.items()}
        spelled = str(name).strip()
        if tool := tools.get(spelled) or in_any_case.get(spelled.lower()):
            return tool
        nearest = [in_any_case[own].name for own in get_close_matches(spelled.lower(), in_any_case, cutoff=0)]
        fix = f"The nearest are: {', '.join(nearest)}." if nearest else "Its catalog is empty."
        raise ClawError(f"The sandbox serves no tool named {name!r}. {fix}")

    def toolkits(self) -> list[str]:
        return sorted({*self.arcade.toolkits, *self.composio.toolkits})


def read_catalog(source: CatalogSource) -> list[ServedTool]:
    if isinstance(source, str | os.PathLike):
        return _read_file(Path(source))
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise ClawError(f"A catalog is a path or a list of tool items, not a {type(source).__name__}.")
    return _read_items(source, "The catalog")


def _read_items(items: Iterable[object], place: str) -> list[ServedTool]:
    tools = []
    for number, item in enumerate(items, start=1):
        try:
            tool = served_tool(item, json.dumps(item))
        except (TypeError, ValueError, RecursionError) as error:
            raise ClawError(f"{place}, item {number}: cannot be sent as JSON ({error}).") from None
        if tool is None:
            raise ClawError(f"{place}, item {number}: {_NOT_A_TOOL}")
        tools.append(tool)
    return tools


def _read_file(path: Path) -> list[ServedTool]:
    tools = []
    for line, value, text in _json_values(path):
        items = value.get("items") if isinstance(value, dict) else value
        if tool := served_tool(value, text):
            tools.append(tool)
        elif isinstance(items, list):
            tools += _read_items(items, f"{path}, line {line}")
        else:
            raise ClawError(f"{path}, line {line}: {_NOT_A_TOOL}")
    if not tools:
        raise ClawError(f"{path} has no tools. {_FORMATS}")
    return tools


def _json_values(path: Path) -> Iterator[tuple[int, object, str]]:
    """Each top-level value with its first line and its text. One reader serves JSON and JSON Lines."""
    text = _read_text(path)
    decoder = json.JSONDecoder()
    line, start, end = 1, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise ClawError(f"{path}, line {line}: not valid JSON ({error}). {_FORMATS}") from None
        yield line, value, text[start:end]


def _read_text(path: Path) -> str:
    try:
        if path.suffix.lower() != ".gz":
            return path.read_text(encoding="utf-8-sig")
        with gzip.open(path, "rt", encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        fix = "Save it as UTF-8; if it is compressed, end its name in .gz."
        raise ClawError(f"{path}, line {line}: not UTF-8 text. {fix}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        fix = "Compress it again, or take .gz off its name if it is plain text."
        raise ClawError(f"{path} is not a whole gzip file ({error}). {fix}") from None
    except OSError as error:
        raise ClawError(f"Cannot read the catalog {path}: {error.strerror}. Check the path.") from None

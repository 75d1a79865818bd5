"""Reads catalogs: files of JSON or JSON Lines, and items given in Python."""

import gzip
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from claw_core.errors import ClawError

from .catalog import ServedTool, served_tool

CatalogSource = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

_NOT_SPACE = re.compile(r"\S")
_NOT_A_TOOL = 'not a tool. Each item needs a "qualified_name" (Arcade) or a "slug" (Composio).'
_FORMATS = "A catalog holds one tool a line, a JSON list of tools, or a page of a listing."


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

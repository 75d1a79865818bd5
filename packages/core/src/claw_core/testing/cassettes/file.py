"""The cassette on disk: YAML, with bodies decoded."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from claw_core.config.files import write_private
from claw_core.testing.cassettes.assertions import CassetteError
from claw_core.tool import ToolDefinition

Json = dict[str, Any]

_FORMAT_VERSION = 1
#: Names the rules by which requests are redacted, and so matched. A file that names none has version 1.
REDACTION_VERSION = 2
#: Names the rules by which tools are shown and their arguments repaired. A file that names none has version 1.
TOOL_RULES_VERSION = 2
_MAX_BYTES = 64 * 1024 * 1024
_DEEPEST = 200
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(slots=True)
class CassetteData:
    recorded_from: list[str] = field(default_factory=list)
    #: Each has a `request` and a `response`.
    interactions: list[Json] = field(default_factory=list)
    #: Each has a `toolbox`, and its `tools` for each provider unless they are as in its last entry.
    catalogs: list[Json] = field(default_factory=list)
    redaction: int = REDACTION_VERSION
    tool_rules: int = TOOL_RULES_VERSION

    def as_data(self) -> Json:
        return {
            "claw_cassette": _FORMAT_VERSION,
            "redaction": self.redaction,
            "tool_rules": self.tool_rules,
            "recorded_from": self.recorded_from,
            "interactions": self.interactions,
            "catalogs": self.catalogs,
            "complete": True,  # YAML that was cut off at a line's end is still YAML.
        }


def read(path: Path) -> CassetteData:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"it is over the limit of {_MAX_BYTES >> 20} MiB")
        text = path.read_text(encoding="utf-8-sig")
        _check_size(text)
        return _contents(path, yaml.load(text, _Loader))
    except OSError as error:
        raise CassetteError(f"The cassette {path} cannot be read: {error.strerror}.") from None
    except (yaml.YAMLError, ValueError, KeyError, TypeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise CassetteError(
            f'The cassette {path} is damaged: {cause}. Restore it, or record it again with record="all".'
        ) from None


def _check_size(text: str) -> None:
    depth = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > _DEEPEST or isinstance(event, yaml.AliasEvent):
            raise ValueError(f"it holds a YAML alias, or nests over {_DEEPEST} levels")


def _contents(path: Path, data: Any) -> CassetteData:
    if not isinstance(data, dict) or "claw_cassette" not in data:
        raise ValueError("it is empty, or not one of claw's")
    if data["claw_cassette"] != _FORMAT_VERSION:
        raise CassetteError(f"The cassette {path} has format {data['claw_cassette']!r}. Upgrade claw-core.")
    if (redaction := data.get("redaction", 1)) not in (1, REDACTION_VERSION):
        raise CassetteError(f"The cassette {path} has redaction {redaction!r}. Upgrade claw-core.")
    if (tool_rules := data.get("tool_rules", 1)) not in (1, TOOL_RULES_VERSION):
        raise CassetteError(f"The cassette {path} has tool rules {tool_rules!r}. Upgrade claw-core.")
    if not data.get("complete"):
        raise ValueError("its end is cut off")
    for number, interaction in enumerate(data["interactions"], 1):
        if not _is_whole(interaction["request"], interaction["response"]):
            raise ValueError(f"interaction {number} lacks its route or its status")
    for catalog in data["catalogs"]:
        _check_catalog(catalog)
    return CassetteData(data["recorded_from"], data["interactions"], data["catalogs"], redaction, tool_rules)


def _is_whole(request: Any, response: Any) -> bool:
    if not (isinstance(request, dict) and isinstance(response, dict)):
        return False
    has_answer = isinstance(response.get("status"), int) or "no_reply" in response or "state" in response
    return "to" in request and "route" in request and has_answer


def _check_catalog(catalog: Any) -> None:
    """Reads it as a replay will, so that damage raises now."""
    list(catalog["toolbox"]["vendors"])
    for definitions in catalog.get("tools", ()):
        for definition in definitions:
            ToolDefinition(**definition)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # PyYAML writes these line breaks as they are, and reads them back as "\n" or a space.
        if any(line_break in text for line_break in "\x85\u2028\u2029"):
            style: str | None = '"'
        else:
            style = "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(tuple, _Dumper.represent_list)


def write(path: Path, contents: CassetteData) -> None:
    text = yaml.dump(contents.as_data(), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
    try:
        if len(text.encode()) > _MAX_BYTES:
            raise ValueError(f"it is over the limit of {_MAX_BYTES >> 20} MiB")
        _check_size(text)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_private(path, text)
        path.chmod(0o644)
    except (OSError, ValueError) as error:
        raise CassetteError(f"The cassette {path} was not written: {error}.") from None

"""Noticing a call that reaches for claw's own keys, store or policy."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from claw_core.config import places
from claw_core.redaction import without_known_secrets
from claw_core.supervision.flow.destinations import texts_of
from claw_core.tool import Tier, ToolCall

_MOST_PATHS = 200
_TOKEN = re.compile(r"[^\s\"'`;|&<>(),=]+")
_PATH_KEYS = re.compile(
    r"(?i)path|file|dir|folder|command|cmd|script|code|arg|input|source|dest|target|ur[il]|sql"
)
_REACHES = re.compile(
    r"(?:[$%{]\s*(?:env:)?|(?i:env|environ|environ\.get)[.\[(]\s*\\?[\"']?|\b(?:env|printenv|set)\s*\|\s*grep\s+(?:-\w+\s+)*[\"']?)"
    r"(?:(?:ARCADE|COMPOSIO)_API_KEY|ARC_TOKEN|CLAW_STORE|CLAW_MCP_TOKEN)\b|\bprintenv\s+(?:ARCADE|COMPOSIO|ARC)_"
    r"|(?:^|[\s;&|(/])claw(?:\.exe)?\s+(?:-\S+\s+(?:\S+\s+)?)*(?:approvals|credentials|mcp\s+(?:add|remove))\b"
)


class OwnFiles:
    """It catches the plain ways to name them. A determined agent with a shell needs a sandbox of its own."""

    def __init__(self, store: Path | None) -> None:
        secrets = [
            places.credentials_file(),
            places.dotenv_file(),
            places.mcp_token_file(),
            places.default_store(),
            *filter(None, [store]),
        ]
        self._secrets = {_real(path) + ending for path in secrets for ending in ("", "-wal", "-shm")}
        named = places.full_path(places.environment("CLAW_CONFIG") or "claw.toml")
        self._policies = {
            _real(path)
            for path in (places.own_config_file(), places.profile_file(), Path("claw.toml"), named)
        }
        # An archive or a search of the folder would hold them too, unless the folder is where the work is.
        folders = {_real(places.config_folder()), _real(places.default_store().parent)}
        self._folders = {folder for folder in folders if not Path(_real(".")).is_relative_to(folder)}
        self._names = tuple({Path(path).name for path in self._secrets | self._folders} | {"claw"})

    def reached_by(self, call: ToolCall, tier: Tier) -> bool:
        guarded = self._secrets | self._folders | (self._policies if tier > Tier.READ_ONLY else set())
        for key, text in texts_of(call.arguments):
            is_for_a_machine = _PATH_KEYS.search(key)
            if without_known_secrets(text) != text or (is_for_a_machine and _REACHES.search(text)):
                return True
            if not (is_for_a_machine or ("/" in text and any(name in text.lower() for name in self._names))):
                continue
            text = text[:100_000]
            paths = [text.strip(), *re.findall(r"[\"']([^\"'\n]{1,300})[\"']", text), *_TOKEN.findall(text)]
            paths += _TOKEN.findall(re.sub(r"[\"']", "", text))  # As a shell reads "$HOME"/.config.
            paths.sort(key=lambda path: not any(name in path.lower() for name in self._names))
            if any(
                _names_one_of(path, guarded)
                for path in list(dict.fromkeys(paths))[:_MOST_PATHS]
                if len(path) < 4_096
            ):
                return True
        return False


def _real(path: str | Path) -> str:
    return os.path.realpath(path).lower()  # Letter case does not count on Windows and macOS.


def _names_one_of(text: str, guarded: set[str]) -> bool:
    text = re.sub(r"^(?:@|file://|sqlite:///(?=/)|sqlite://)", "", text)
    try:
        path = _real(os.path.expandvars(os.path.expanduser(text)))  # noqa: PTH111
    except (OSError, ValueError):
        return False
    if path in guarded:
        return True
    # A wildcard stays within one folder's name, as in a shell.
    parts = Path(path).parts if re.search(r"[*?[]", path) else ()
    return any(
        len(parts) == len(own := Path(file).parts)
        and all(map(fnmatchcase, own, parts))
        and any(p.strip("*") for p in parts[-2:])
        for file in guarded
        if parts
    )

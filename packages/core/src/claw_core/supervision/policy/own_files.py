"""Noticing a call that reaches for claw's own keys, store or policy, as files or through the `claw` command."""

import os
import re
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path

from claw_core.config import places
from claw_core.redaction import without_known_secrets
from claw_core.supervision.provenance import texts_of
from claw_core.text import word_set, words
from claw_core.tool import Tier, ToolCall

_MOST_PATHS = 200
_TOKEN = re.compile(r"[^\s\"'`;|&<>(),=]+")
_PATH_KEYS = re.compile(
    r"(?i)path|file|dir|folder|command|cmd|script|code|arg|input|source|dest|target|ur[il]|sql"
    r"|program|executable|stdin"
)
_PROGRAM_KEYS = re.compile(r"(?i)command|cmd|program|executable")
# Whatever such a tool's arguments are called, they may be typed into a shell.
_SHELL_TOOLS = word_set("shell bash sh zsh powershell terminal tmux exec")
# Given a bare *, these read each file of the working folder.
_READS_FILES = word_set("cat head tail less more grep rg awk sed strings base64 xxd cp scp rsync tar zip")
_REACHES = re.compile(
    r"(?:[$%{]\s*(?:env:)?|(?i:env|environ|environ\.get)[.\[(]\s*\\?[\"']?|\b(?:env|printenv|set)\s*\|\s*grep\s+(?:-\w+\s+)*[\"']?)"
    r"(?:(?:ARCADE|COMPOSIO)_API_KEY|ARC_TOKEN|CLAW_STORE|CLAW_MCP_TOKEN|CLAW_TOKEN_KEY"
    r"|CLAW_WEBHOOK_SECRET|CLAW_SLACK_URL)\b|\bprintenv\s+(?:ARCADE|COMPOSIO|ARC)_"
)

# The `claw` commands that answer approvals, reach keys or change the policy.
_GUARDED = {"trust", "approvals", "credentials", "grants", "limits", "forget", "console", "triggers"}
_GUARDED_PAIRS = {
    ("mcp", "add"),
    ("mcp", "import"),
    ("mcp", "remove"),
    ("mcp", "login"),
    ("mcp", "logout"),
    ("profile", "create"),
    ("profile", "use"),
}
# As an executable, as a package that uvx or pipx runs, and as a module after `python -m`.
_PROGRAM = re.compile(r"(?:-m)?claw(?:\.exe|[-_]core(?:\.cli)?(?:\.\w+)?)?")
_WORD = re.compile(r"[;&|\n]|[^\s;&|\"'`()\[\]{}<>]+")
_MOST_OPTION_WORDS = 16


class OwnFiles:
    """claw's credentials, store and settings, which an agent's tools must not reach.

    It catches the plain ways to name them. A determined agent with a shell needs a sandbox of its own.
    """

    def __init__(self, store: Path | None) -> None:
        secrets = [
            places.credentials_file(),
            places.dotenv_file(),
            places.mcp_token_file(),
            places.token_key_file(),
            places.trust_file(),
            places.default_store(),
            *filter(None, [store]),
        ]
        self._secrets = {_real(path) + ending for path in secrets for ending in ("", "-wal", "-shm")}
        named = places.full_path(places.environment("CLAW_CONFIG") or places.PROJECT_FILE)
        self._policies = {
            _real(path)
            for path in (places.own_config_file(), places.profile_file(), places.PROJECT_FILE, named)
        }
        # An archive or a search of the folder would hold them too, unless the folder is where the work is.
        folders = {_real(places.config_folder()), _real(places.default_store().parent)}
        self._folders = {folder for folder in folders if not Path(_real(".")).is_relative_to(folder)}
        self._names = tuple({Path(path).name for path in self._secrets | self._folders} | {"claw"})

    def reached_by(self, call: ToolCall, tier: Tier) -> bool:
        guarded = self._secrets | self._folders | (self._policies if tier > Tier.READ_ONLY else set())
        is_shell = not _SHELL_TOOLS.isdisjoint(words(call.name))
        texts = list(texts_of(call.arguments))
        if _runs_guarded_command(_command_line(texts)):
            return True
        for key, text in texts:
            is_for_a_machine = is_shell or _PATH_KEYS.search(key)
            if without_known_secrets(text) != text or (is_for_a_machine and self._is_reached_by_code(text)):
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

    def _is_reached_by_code(self, text: str) -> bool:
        if _REACHES.search(text) or _runs_guarded_command(text):
            return True
        if "*" not in text or not _reads_every_file(text):
            return False
        here = Path(_real("."))
        return any(Path(path).parent == here for path in self._secrets)


def _command_line(texts: list[tuple[str, str]]) -> str:
    """For a tool that takes a program and its arguments one by one."""
    program = [text for key, text in texts if _PROGRAM_KEYS.search(key)]
    arguments = [text for key, text in texts if "arg" in key.lower()]
    return " ".join(program + arguments)


def _real(path: str | Path) -> str:
    return os.path.realpath(path).lower()  # Letter case does not count on Windows and macOS.


def _reads_every_file(command: str) -> bool:
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "", command)
    for simple_command in re.split(r"[;&|\n(`]", unquoted):
        program, *arguments = simple_command.split() or [""]
        if program in _READS_FILES and not {"*", "*.*", "./*"}.isdisjoint(arguments):
            return True
    return False


def _names_one_of(text: str, guarded: set[str]) -> bool:
    text = re.sub(r"^(?:@|file://|sqlite:///(?=/)|sqlite://)", "", text)
    try:
        path = _real(os.path.expandvars(os.path.expanduser(text)))  # noqa: PTH111
    except (OSError, ValueError):
        return False
    if path in guarded:
        return True
    if not (re.search(r"[*?[]", path) and _spells_a_name(pattern := Path(path))):
        return False
    # A wildcard stays within one folder's name, as in a shell.
    files = [Path(file).parts for file in guarded]
    return any(len(own) == len(pattern.parts) and all(map(fnmatchcase, own, pattern.parts)) for own in files)


def _spells_a_name(pattern: Path) -> bool:
    """Whether a wildcard aims at some files, unlike the stars of `2 * 3`, `f(*l)`, `/* */` and `ls *`."""
    here = Path(_real("."))
    if pattern.parent in (here, Path(here.anchor)):
        outside_brackets = re.sub(r"\[[^\]]*\]", "?", pattern.name)
        return bool(re.search(r"\w\w", outside_brackets))
    return any(part.strip("*") for part in pattern.parts[-2:])


def _runs_guarded_command(text: str) -> bool:
    """`text` is a shell command, a program's source, or the words of a command joined by spaces."""
    # Neither a continued line nor the commas of ["claw", "trust"] end a command.
    text = re.sub(r"\\\r?\n|,\s*", " ", text.lower())
    # A quote may end a word, as in sh -c"claw trust", or lie inside one, as in cl"aw".
    unquoted = re.sub(r"[\"'\\]", "", text)
    if "claw" not in unquoted:
        return False
    readings = (_WORD.findall(text), _WORD.findall(unquoted))
    return any(map(_has_guarded_command, readings)) or _imports_it(text)


def _has_guarded_command(words: list[str]) -> bool:
    names_a_file = False
    for at, word in enumerate(words):
        # To name a file is to trust it.
        names_a_file = names_a_file or word.removeprefix("$env:").startswith("claw_config=")
        is_claw = _PROGRAM.fullmatch(re.split(r"[/\\=]", word)[-1])
        if is_claw and (names_a_file or _is_guarded(words[at + 1 : at + 1 + _MOST_OPTION_WORDS])):
            return True
    return False


def _is_guarded(arguments: list[str]) -> bool:
    while arguments and arguments[0].startswith("-"):
        if arguments[0].partition("=")[0] == "--config":
            return True
        arguments = arguments[2:] if arguments[0] == "--profile" else arguments[1:]
    return not _GUARDED.isdisjoint(arguments[:1]) or tuple(arguments[:2]) in _GUARDED_PAIRS


def _imports_it(text: str) -> bool:
    """As `python -c "from claw_core.cli import main; main()" trust` does."""
    words = re.findall(r"\w+", text)
    if ("claw_core", "config") in pairwise(words) and "trusted_files" in words:
        return True
    is_imported = ("claw_core", "cli") in pairwise(words) or "claw_core import cli" in text
    return is_imported and not (_GUARDED.isdisjoint(words) and _GUARDED_PAIRS.isdisjoint(pairwise(words)))

"""Noticing a command line that runs `claw` to answer approvals, reach keys or change the policy."""

import re
from itertools import pairwise

_GUARDED = {"trust", "approvals", "credentials"}
_GUARDED_PAIRS = {("mcp", "add"), ("mcp", "remove"), ("profile", "create"), ("profile", "use")}
# As an executable, as a package that uvx or pipx runs, and as a module after `python -m`.
_PROGRAM = re.compile(r"(?:-m)?claw(?:\.exe|[-_]core(?:\.cli)?(?:\.\w+)?)?")
_WORD = re.compile(r"[;&|\n]|[^\s;&|\"'`()\[\]{}<>]+")
_MOST_OPTION_WORDS = 16


def runs_guarded_command(text: str) -> bool:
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

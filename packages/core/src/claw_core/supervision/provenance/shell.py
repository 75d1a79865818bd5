"""What a shell call does, where its command says so plainly."""

import re
import shlex

from claw_core.supervision.risk.vocabulary import INTERPRETERS
from claw_core.text import words
from claw_core.tool import ToolCall

#: The verb that asks for each command.
_ASKED_BY = {("git", "commit"): "commit", ("git", "add"): "commit"}
SHELL_VERBS = frozenset(_ASKED_BY.values())


def is_shell(tool_name: str) -> bool:
    return not (INTERPRETERS | {"command"}).isdisjoint(words(tool_name))


def verbs_run(call: ToolCall) -> set[str]:
    """The verbs that together ask for the whole command. Empty if any part of it is not understood."""
    command = call.arguments.get("command", call.arguments.get("cmd"))
    if not is_shell(call.provider_name or call.name) or not isinstance(command, str):
        return set()
    if re.search(r"[$`<>|;\n]|(?<!&)&(?!&)", command):
        return set()
    try:
        verbs = {_ASKED_BY.get((argv[0], argv[1]), "") for argv in map(shlex.split, command.split("&&"))}
    except (ValueError, IndexError):
        return set()
    return set() if "" in verbs else verbs

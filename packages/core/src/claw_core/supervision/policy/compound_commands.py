"""Allow rules for a compound shell command, which no single rule need fit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from claw_core.language.tools import OTHER_LANGUAGES, shell_arguments
from claw_core.supervision.provenance import destinations_of
from claw_core.supervision.risk.shell.compound import SimpleCommand, simple_commands
from claw_core.text import squash, words
from claw_core.tool import Tier, ToolCall

R = TypeVar("R")

#: A tool adds these to the end of its command.
_APPENDED_KEYS = ("args", "arguments")


def holds_command(argument: str, call: ToolCall) -> bool:
    return squash(argument) in shell_arguments(call.provider_name or call.name, call.description)


def commands_of(call: ToolCall) -> tuple[str, list[SimpleCommand]]:
    """The argument that holds the call's shell command, and that command's parts. None are given if in doubt."""
    keys = [key for key in call.arguments if holds_command(key, call)]
    is_posix = OTHER_LANGUAGES.isdisjoint(words(call.provider_name or call.name))
    if len(keys) != 1 or not is_posix or any(map(call.arguments.get, _APPENDED_KEYS)):
        return "", []
    return keys[0], simple_commands(_script(keys[0], call.arguments[keys[0]]))


def allowing_each_part(call: ToolCall, allowing: Callable[[ToolCall], Sequence[R]]) -> list[R]:
    """The rules that allow the parts of a call's command. It is empty unless every other part only reads.

    `allowing` gives the rules that allow a call as it stands.
    """
    key, commands = commands_of(call)
    rules: list[R] = []
    for command in commands:
        alone = replace(call, arguments={**call.arguments, key: command.text})
        if own := allowing(alone):
            if command.hides_its_effect:
                return []
            rules += own
        # The other parts' rules vouch for the whole argument, so a link in this part would go unquestioned.
        elif not command.only_reads or destinations_of(
            replace(call, arguments={key: command.text}), Tier.READ_ONLY
        ):
            return []
    return rules


def _script(key: str, value: object) -> str:
    """Under any other name, a list is one program with its arguments."""
    lines = value if isinstance(value, list) and squash(key) in ("commands", "cmds") else [value]
    return "\n".join(map(str, lines)) if all(isinstance(line, str) for line in lines) else ""

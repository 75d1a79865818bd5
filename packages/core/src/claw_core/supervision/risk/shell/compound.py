"""The parts of a compound command, for the rules that must hold for each.

`syntax` reads any script and looks for the worst in it. This reads only what leaves no doubt about what is run:
literal words, joined by `&&`, `||`, `;`, `|` or a new line, with no file as a redirection's target.
"""

import re
import shlex
from dataclasses import dataclass

from claw_core.supervision.risk.shell import assess_shell, is_known_program, runs_others
from claw_core.supervision.risk.shell.programs import words_that_name
from claw_core.supervision.risk.tiers import MAX_CHARACTERS
from claw_core.text import word_set
from claw_core.tool import Tier

_MOST_PARTS = 50
_REDIRECTION = r"(?:[12]?>&[12]|[12&]?>>?[ \t]*/dev/null)"
_WORD = r"""(?:[\w@%+=:,./~*?\[\]^-]|'[^'\n]*+'|"[^"\\$`!\n]*+")++"""
_PART = re.compile(
    rf"""[ \t\n]*+(?P<text>{_WORD}(?:[ \t]++(?!{_REDIRECTION}){_WORD})*+)
    (?:[ \t]++{_REDIRECTION})*+[ \t]*+(?P<joint>&&|\|\||[;|\n]|\Z)""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""\\.|'[^']*+'|"(?:\\.|[^"\\])*+\"""")
_ASSIGNMENT = re.compile(r"\s*\w+(?:\[.*\])?\+?=")
#: These change nothing but the shell, and so what the commands after them do.
_STEERING = word_set("cd pushd popd set")


@dataclass(frozen=True, slots=True)
class SimpleCommand:
    """A program with its arguments, as it was written but for its redirections."""

    text: str
    #: Whether it reads the output of the part before it.
    is_piped_into: bool

    @property
    def only_reads(self) -> bool:
        """Whether it changes nothing, not even the meaning of the other parts."""
        if self._program in _STEERING or runs_others(self._program) or _ASSIGNMENT.match(self.text):
            return False
        return is_known_program(self._program) and assess_shell(self.text).tier is Tier.READ_ONLY

    @property
    def hides_its_effect(self) -> bool:
        """Whether it could do more in a compound command than a rule for its own words has allowed."""
        if self._program in _STEERING:  # As in a folder of secrets, whose files then have harmless names.
            return assess_shell(self.text).tier > Tier.READ_ONLY
        if self.is_piped_into:  # It may run its input.
            return runs_others(self._program) or assess_shell(self.text).tier >= Tier.HIGH_IMPACT
        return False

    @property
    def subcommand(self) -> str:
        """Its program and subcommand, or its whole text where those do not say what it does."""
        argv = shlex.split(self.text)
        naming = words_that_name(argv)
        runs_more = any(runs_others(word.rpartition("/")[2].lower()) for word in naming)
        if runs_more or self._program == "find" or self.hides_its_effect or _ASSIGNMENT.match(self.text):
            return self.text
        return shlex.join(naming)

    @property
    def _program(self) -> str:
        return shlex.split(self.text)[0].rpartition("/")[2].lower()


def simple_commands(script: str) -> list[SimpleCommand]:
    """The parts of a script. It is empty if the script holds anything else, such as a substitution."""
    script = script.rstrip(" \t\n")
    if len(script) > MAX_CHARACTERS:
        return []
    commands: list[SimpleCommand] = []
    at, joint = 0, ""
    while at < len(script):
        found = _PART.match(script, at)
        if found is None or len(commands) == _MOST_PARTS:
            return []
        commands.append(SimpleCommand(found["text"], is_piped_into=joint == "|"))
        at, joint = found.end(), found["joint"]
    return commands if joint in ("", ";") else []


def is_disguised(command: str, pattern: str) -> bool:
    """Whether a command that begins as a pattern does is of another form, which runs another program.

    Both `make=1 rm x` and `make () (rm x)` begin with `make`.
    """
    if _ASSIGNMENT.match(command) and not _ASSIGNMENT.match(pattern):
        return True
    return "(" not in pattern and "(" in _QUOTED.sub("", command)

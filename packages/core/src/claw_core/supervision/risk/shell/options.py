"""Reading a program's arguments."""

from collections.abc import Iterator

from claw_core.supervision.risk.finding import Risk
from claw_core.supervision.risk.shell.syntax import UNKNOWN
from claw_core.supervision.risk.vocabulary import EFFECTS
from claw_core.text import excerpt
from claw_core.tool import Tier


def runs(what: str, tier: Tier, effect: str = "") -> Risk:
    shown = excerpt(what.replace(UNKNOWN, "…"))
    return Risk(tier, f"The command runs {shown}, which {effect or EFFECTS[tier]}.")


def unjudged(what: str) -> Risk:
    return runs(what, Tier.HIGH_IMPACT, "can do things that cannot be judged")


def has_flag(args: list[str], flags: str) -> bool:
    """Whether one of `flags` is given: `-f` also inside `-uf`, and `--force` also as `--forc` or `--force=1`."""
    for arg in args:
        for flag in flags.split():
            if arg.startswith("--"):
                if len(arg) > 3 and flag.startswith(arg.partition("=")[0]):
                    return True
            elif arg.startswith("-") and (flag[1] in arg if len(flag) == 2 else arg == flag):
                return True
    return False


def values_of(args: list[str], flags: str) -> Iterator[str]:
    """The values given to `flags`, as `-c x`, `-cx`, `-tc x`, `--command x` or `--command=x`."""
    for at, arg in enumerate(args):
        following = args[at + 1 : at + 2]
        for flag in flags.split():
            if arg == flag:
                yield from following
            elif arg.startswith(flag + "=" if len(flag) > 2 else flag):
                yield arg[len(flag) :].removeprefix("=")
            elif len(flag) == 2 and arg[:1] == "-" and arg[1:].isalpha() and arg.endswith(flag[1]):
                yield from following


def after_options(args: list[str], valued: str = "") -> list[str]:
    """The arguments from the first that is not an option. The options in `valued` take the next as a value."""
    takes_value = valued.split()
    at = 0
    while at < len(args) and args[at].startswith("-"):
        arg = args[at]
        if arg == "--":
            return args[at + 1 :]
        # In a cluster such as -Eu, the first letter that takes a value takes the rest, or the next argument.
        place = next((i for i, letter in enumerate(arg) if i and f"-{letter}" in takes_value), 0)
        at += 2 if arg in takes_value or (arg[1:2] != "-" and place and place == len(arg) - 1) else 1
    return args[at:]


def operands(args: list[str], valued: str = "") -> list[str]:
    """The arguments that are neither options nor their values."""
    takes_value = valued.split()
    return [
        arg
        for before, arg in zip(["", *args], args, strict=False)
        if not arg.startswith("-") and before not in takes_value
    ]

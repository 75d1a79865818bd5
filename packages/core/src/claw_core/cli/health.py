"""`claw health` and `claw doctor`"""

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from claw_core.cli.output import AsJson, print_json, print_table
from claw_core.errors import ClawError

if TYPE_CHECKING:
    from claw_core.doctor.checks import Check


def health(as_json: AsJson = False) -> None:
    """Check that each vendor answers, and takes its key.

    \b
    Example: claw health
    """
    from claw_core.config.settings import Settings
    from claw_core.doctor.checks import health

    _report(health(Settings()), as_json)


def doctor(
    profile: Annotated[str | None, typer.Argument(help="Default: the profile in force.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check the whole set-up, and say how to fix what is wrong.

    \b
    Example: claw doctor work
    """
    from claw_core.doctor.checks import examine

    _report(examine(profile), as_json)


def _report(checks: Iterable["Check"], as_json: bool) -> None:
    checks = list(checks)
    if as_json:
        print_json([asdict(check) for check in checks])
    else:
        print_table(("Check", "Status", "Detail"), [(c.name, c.status, c.detail) for c in checks])
    if failed := [check.name for check in checks if check.status == "error"]:
        raise ClawError(f"These checks failed: {', '.join(dict.fromkeys(failed))}.")

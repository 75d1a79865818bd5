"""What commands work on."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from claw_core.errors import ClawError

if TYPE_CHECKING:
    from claw_core.supervision.supervisor import Supervisor

StoreOption = Annotated[str | None, typer.Option("--store", help="The store. Default: the configured one.")]
UserFilter = Annotated[str | None, typer.Option("--user", help="Only this user's.")]


def supervisor_at(store: str | None) -> "Supervisor":
    from claw_core.supervision.supervisor import Supervisor, given_or_default

    if store and not Path(store).expanduser().is_file():
        raise ClawError(f"There is no store at {store}.")
    return Supervisor(store=store) if store else given_or_default(None)


def json_object(text: str, option: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ClawError(
            f'{option} is not JSON ({error}). Put it in single quotes: \'{{"key": "value"}}\'.'
        ) from None
    if not isinstance(value, dict):
        raise ClawError(f"{option} must be a JSON object, with a key for each argument.")
    return value

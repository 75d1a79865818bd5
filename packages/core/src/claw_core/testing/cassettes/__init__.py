"""Recording an agent's tool calls once, and replaying them with no key and no network."""

import os
import re
from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING

from claw_core.errors import ClawError
from claw_core.testing.cassettes.assertions import CassetteError

if TYPE_CHECKING:
    from claw_core.testing.cassettes.lifecycle import Cassette


__all__ = ["CassetteError", "cassette"]


def cassette(
    path: str | os.PathLike[str],
    record: str = "once",
    *,
    ignore: Iterable[str | re.Pattern[str]] = (),
    redact: Iterable[str | re.Pattern[str]] = (),
    model: str = "pass",
) -> "Cassette":
    """A block in which claw's requests are recorded into a file, or replayed from it.

    `ignore` names arguments, or gives patterns of text, that do not count in matching. `redact` gives text to keep
    out of the file. With `model="record"`, all other HTTP goes into the cassette too.
    """
    if not find_spec("vcr"):
        raise ClawError("Cassettes need vcrpy. Install claw-core with its extra: claw-core[testing].")
    from claw_core.testing.cassettes.lifecycle import Cassette

    return Cassette(path, record, ignore=ignore, redact=redact, model=model)

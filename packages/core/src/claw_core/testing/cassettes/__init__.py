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
    """Record claw's requests into a file, or replay them from it, for the length of a `with` block.

    Recording makes real calls. A process runs one cassette at a time, for all its threads.

    Args:
        path: The cassette's YAML file.
        record: With "once", the file is replayed, or recorded if it is missing and `CI` is not set. With
            "none" it is only replayed, and with "all" it is recorded anew.
        ignore: Names of arguments, and compiled patterns of text, that do not count when a request is
            matched.
        redact: Texts and compiled patterns to keep out of the file, besides the secrets that claw finds.
        model: With "record", all other HTTP goes into the cassette too, such as a model's. With "pass" it
            passes through.

    Returns:
        A context manager, with assertions on the calls that were made inside it.
    """
    if not find_spec("vcr"):
        raise ClawError("Cassettes need vcrpy. Install claw-core with its extra: claw-core[testing].")
    from claw_core.testing.cassettes.lifecycle import Cassette

    return Cassette(path, record, ignore=ignore, redact=redact, model=model)

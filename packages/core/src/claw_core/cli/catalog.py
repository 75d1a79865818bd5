"""`claw init` and `claw cache`"""

import time
from collections import Counter
from dataclasses import asdict
from typing import Annotated

import typer

from claw_core.cli.context import catalog_of, fetching
from claw_core.cli.output import AsJson, print_json, print_table, say


def init(
    force: Annotated[bool, typer.Option("--force", help="Fetch again, however fresh the cache is.")] = False,
    as_json: AsJson = False,
) -> None:
    """Fetch and cache the allowed tools.

    \b
    Example: claw init --force
    """
    from claw_core.toolbox.toolbox import Toolbox

    toolbox, changes = Toolbox.from_config(), None
    if force:
        with fetching(toolbox):
            changes = toolbox.refresh()
    counts = Counter(spec.toolkit for spec in catalog_of(toolbox).specs)
    if as_json:
        print_json({"tools": counts.total(), "toolkits": counts, "changes": changes and asdict(changes)})
        return
    closing = changes or "See them with `claw tools list`."
    say(f"{counts.total()} tools of {len(counts)} toolkits are ready. {closing}")


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete the cached lists.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the cached lists of tools.

    \b
    Example: claw cache --clear
    """
    from claw_core.catalog.cache import cached_lists, clear_cache

    if clear and as_json:
        print_json({"removed": clear_cache()})
    elif clear:
        say(f"Removed {clear_cache()} cached lists.")
    elif as_json:
        print_json(cached_lists())
    else:
        rows = [
            (c["vendor"], c["toolkit"] or "(all)", c["tools"], f"{(time.time() - c['fetched']) / 60:.0f} min")
            for c in cached_lists()
        ]
        print_table(
            ("Vendor", "Toolkit", "Tools", "Age"), rows, if_empty="Nothing is cached. Run `claw init`."
        )

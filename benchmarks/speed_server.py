"""The sandboxes of the speed benchmark. It prints where they are, and serves until its input closes."""

import json
import sys
from contextlib import ExitStack

from corpus import rows
from speed_worker import DELAY, KEY, TOOL, USER

from claw_core.testing import Fault, Sandbox


def spread(items, count):
    """An even sample, so that a part of a catalog has the same mix of tools as the whole."""
    return [items[number * len(items) // count] for number in range(count)]


def main():
    composio, arcade = rows("composio-catalog"), rows("arcade-catalog")
    # A wildcard gives claw no deprecated tool, and both sides must wrap the same ones.
    composio = [item for item in composio if not item.get("is_deprecated")]
    one = [item for item in composio if item["slug"] == TOOL]
    catalogs = {
        "thousand": spread(composio, 1_000),
        "tenth": spread(arcade, round(len(arcade) / 10)),
        "whole": arcade,
        "quick": one,
        "slow": one,
    }
    with ExitStack() as stack:
        sites = {}
        for name, items in catalogs.items():
            sandbox = stack.enter_context(Sandbox(items, api_key=KEY))
            sandbox.grant(USER)
            if name == "slow":
                sandbox.inject(Fault.delay(DELAY), times=None)
            toolkits = sorted({item["toolkit"]["slug"] for item in items if "slug" in item})
            sites[name] = {"url": sandbox.url, "count": len(items), "toolkits": toolkits}
        print(json.dumps(sites), flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()

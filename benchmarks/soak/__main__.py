"""Run the soak, and print its report as JSON. It exits with 1 if a check fails. Ctrl-C ends it early, with a report."""

import argparse
import json
import sys

from .breaks import BREAKS
from .drivers import FRAMEWORKS
from .plan import Options
from .run import soak
from .stores import STORES
from .stories import STORIES


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--store", choices=STORES, default=Options.store)
    for name in ("calls", "users", "seed"):
        parser.add_argument(f"--{name}", type=int, default=getattr(Options, name))
    parser.add_argument("--frameworks", nargs="+", choices=FRAMEWORKS, default=FRAMEWORKS)
    parser.add_argument(
        "--stories", nargs="+", choices=STORIES, default=(), help="the default is all of them"
    )
    parser.add_argument("--break", dest="broken", choices=BREAKS, help="show that a check can fail")
    parser.add_argument("--keep", metavar="FOLDER", help="a new folder in which to leave the workers' logs")
    options = Options(**vars(parser.parse_args()))
    if options.users < 4:
        parser.error("it needs four users or more")
    report = soak(options)
    print(json.dumps(report, indent=2))
    return int(any(report["violations"].values()))


sys.exit(main())

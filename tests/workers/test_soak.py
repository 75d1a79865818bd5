"""The soak's short form. Its runs share one process, so that the frameworks are imported once."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.postgres import program
from support.relay import require_redis

ROOT = Path(__file__).parents[2]
IN_EACH_FRAMEWORK = ["faults", "no-user", "no-guard", "no-supervisor", "no-answer", "edit", "kill"]
#: Each framework's store, and its share of the other stories.
SHARES = {
    "langchain": ("sqlite", ["plain", "resume-twice", "event-twice"]),
    "llamaindex": ("postgres", ["store-restart", "event-failure"]),
    "pydantic_ai": ("redis", ["kill-after-pause", "limit", "event-outage"]),
    "openai_agents": ("sqlite", ["store-restart", "grant", "event-kill"]),
}
HAPPENINGS = 30
RUNS = f"""
import json
from benchmarks.soak.breaks import BREAKS
from benchmarks.soak.plan import Options
from benchmarks.soak.run import soak
from benchmarks.soak.stories import STORIES

def short(**options):
    return soak(Options(**{{"calls": 0, "users": 2, "lanes": 1, "width": 2, **options}}))

whole = [
    short(frameworks=[name], store=store, stories={IN_EACH_FRAMEWORK} + stories)
    for name, (store, stories) in {SHARES}.items()
]
broken = {{}}
for name, way in BREAKS.items():
    length = {{"calls": 24, "width": 1, "calls_per_sample": 2}} if way.needs_samples else {{}}
    broken[way.check] = short(broken=name, stories=[way.story], frameworks=["langchain"], **length)
print(json.dumps([list(STORIES), whole, broken]))
"""


@pytest.mark.timeout(600)
def test_the_short_soak_passes_in_each_framework_and_each_check_fails_when_claw_is_broken():
    require_redis()
    program("postgres", "postgresql")

    run = subprocess.run([sys.executable, "-c", RUNS], cwd=ROOT, capture_output=True, text=True)

    assert run.returncode == 0, run.stderr
    stories, whole, broken = json.loads(run.stdout)
    assert set(stories) == set(IN_EACH_FRAMEWORK).union(*(share for _, share in SHARES.values()))
    for report in whole:
        assert not any(report["violations"].values()), (report, run.stderr)
        assert report["calls that had to run"]
        assert [name for name, counts in report["met"].items() if not any(counts.values())] == []
    assert (
        len({name for report in whole for name in report["met"] if not name.startswith("story")})
        == HAPPENINGS
    )
    assert broken.keys() == whole[0]["violations"].keys()
    assert [check for check, report in broken.items() if not report["violations"][check]] == []

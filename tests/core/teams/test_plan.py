import re

import pytest

from claw_core import ClawError
from claw_core.teams import Plan, Team, run_plan
from support import ROOT

DOCUMENTED = re.search(r"```toml\n(.*?)```", (ROOT / "docs/guides/teams.md").read_text(), re.DOTALL)[1]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('id = "word"', 'id = "word"\ndepends_on = ["card"]', "cycle"),
        ('["word"]', '["wrod"]', "depends on wrod"),
        ('id = "card"', 'id = "Word"', "Two tasks"),
        ('["checker"]', '["translator"]', "verifier other than"),
        ('["checker"]', '["chekcer"]', "Did you mean checker"),
        ("depends_on", "depends", "task 2.*Did you mean depends_on"),
        ('name = "greeting"', "", "name is missing"),
        ("attempts = 2", 'attempts = "2"', "whole number"),
    ],
)
async def test_a_faulty_plan_is_refused_before_anything_runs(write, old, new, cause):
    team = Team({"translator": str, "checker": str})

    with pytest.raises(ClawError, match=cause):
        await run_plan(team, Plan.load(write("plan.toml", DOCUMENTED.replace(old, new))))
    assert team.tasks.all() == []

"""Agents that work together: delegation, roundtables and waves."""

from claw_core.teams.members import RemoteAgent
from claw_core.teams.plan import Plan, Step
from claw_core.teams.roundtable import Discussion, Roundtable, Speech, TableEvent
from claw_core.teams.runs import Progress
from claw_core.teams.tasks import Task
from claw_core.teams.team import Handle, Team
from claw_core.teams.waves import run_plan

__all__ = [
    "Discussion",
    "Handle",
    "Plan",
    "Progress",
    "RemoteAgent",
    "Roundtable",
    "Speech",
    "Step",
    "TableEvent",
    "Task",
    "Team",
    "run_plan",
]

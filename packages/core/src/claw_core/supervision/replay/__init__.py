"""Judging the recorded calls again under another policy, to see what it would change."""

from claw_core.supervision.replay.candidate import read_policy
from claw_core.supervision.replay.replay import replay
from claw_core.supervision.replay.results import ReplayedVerdict, ReplaySummary

__all__ = ["ReplaySummary", "ReplayedVerdict", "read_policy", "replay"]

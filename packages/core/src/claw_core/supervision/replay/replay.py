"""The replay: each recorded call in turn, with what its new verdict means for those that follow."""

from collections.abc import Iterator
from itertools import groupby

from claw_core.redaction import redact
from claw_core.supervision.policy.rules import Policy
from claw_core.supervision.replay.counting import Counts
from claw_core.supervision.replay.evidence import possible_calls
from claw_core.supervision.replay.judge import Judge, Judgement
from claw_core.supervision.replay.results import Assumption, ReplayedVerdict
from claw_core.supervision.replay.traffic import TracedCall, Traffic, temporary_traffic
from claw_core.supervision.supervisor import Supervisor
from claw_core.supervision.verdict import Action
from claw_core.tool import Tier, ToolCall

_RAN = ("done", "failed", "unconfirmed")


def replay(
    supervisor: Supervisor, policy: Policy, *, user_id: str | None = None, since: float = 0
) -> Iterator[ReplayedVerdict]:
    """Judge each call in the supervisor's trace as if `policy` had been enforced since the trace began.

    It gives one user's calls after another's, each in the order of time, and changes nothing in the store.
    Calls before `since` are not given, but they count towards limits.
    """
    judge = Judge(policy)
    with temporary_traffic() as traffic:
        traffic.load(supervisor, user_id)
        for user, of_user in groupby(traffic.calls(), lambda recorded: recorded.record["user"]):
            counts = Counts(policy)
            for recorded in of_user:
                verdict = _replay_call(recorded, traffic, judge, counts)
                if verdict.time >= since and user_id in (None, user):
                    yield verdict


def _replay_call(recorded: TracedCall, traffic: Traffic, judge: Judge, counts: Counts) -> ReplayedVerdict:
    key, now = recorded.session_key, recorded.record["time"]
    calls = possible_calls(recorded.record)
    judgement = judge.judge(recorded, calls, has_diverged=traffic.has_diverged(key, now))
    counts.apply_limits(judgement, calls, now)
    verdict = _replayed(recorded, judgement, calls[0])
    # A person who is asked may have their answer remembered, for the tool under any of its names.
    if recorded.may_have_grant or (Action.ASK in verdict.after and verdict.before is not Action.ASK):
        traffic.note_grant(verdict.user_id, verdict.provider_name or verdict.tool)
    would_run, is_sure = _would_run(recorded, verdict)
    is_sure = is_sure and verdict.is_certain
    counts.add(calls, now, would_run=would_run, is_sure=is_sure)
    ends_alike = is_sure and not verdict.may_change and would_run == _ran(recorded)
    if not ends_alike or verdict.tier_after is not verdict.tier_before:
        traffic.note_divergence(key, now)
    return verdict


def _ran(recorded: TracedCall) -> bool:
    if recorded.outcome is None:  # The process ended in mid-call, or the application reports no results.
        return bool(recorded.record["action"] == Action.ALLOW)
    return recorded.outcome in _RAN


def _would_run(recorded: TracedCall, verdict: ReplayedVerdict) -> tuple[bool, bool]:
    """Whether the call would have run under its new verdict, and whether that is sure."""
    ran, after = _ran(recorded), verdict.after[0]
    if after is Action.DENY:
        return False, True
    if after is Action.ALLOW and verdict.before is not Action.ALLOW and not ran:
        # It might have failed. And an agent whose call goes through does not make it again.
        return not recorded.is_made_again and recorded.outcome != "needs_consent", False
    # A call that failed is not counted if it never reached its tool, and the trace does not say.
    is_clear = recorded.outcome not in (None, "failed")
    needs_new_answer = after is Action.ASK and verdict.before is not Action.ASK
    return ran, is_clear and not needs_new_answer


def _replayed(recorded: TracedCall, judgement: Judgement, call: ToolCall) -> ReplayedVerdict:
    record = recorded.record
    return ReplayedVerdict(
        session_key=recorded.session_key,
        session_id=record["session"],
        number=record["number"],
        time=record["time"],
        user_id=record["user"],
        tool=record["tool"],
        provider_name=record.get("provider_name"),
        call_id=record["call_id"],
        arguments=record["arguments"],
        before=Action(record["action"]),
        after=judgement.actions,
        tier_before=Tier(record["tier"]),
        tier_after=judgement.tier,
        reasons=tuple(map(redact, judgement.verdicts[-1].reasons)),
        hidden=tuple(judgement.hidden),
        assumptions=tuple(assumption for assumption in Assumption if assumption in judgement.assumptions),
        _call=call,
    )

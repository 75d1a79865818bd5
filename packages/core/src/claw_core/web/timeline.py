"""A session's trace records as the events of a timeline."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from claw_core.supervision.state.trace import describe
from claw_core.web.arguments import LONGEST_IN_LIST, ArgumentRow, argument_rows

#: For each kind of record, the field that says how it went, and the tone and headline for each of its values.
_HEADLINES = {
    "message": (
        "source",
        {
            "user": ("accent", "The user wrote"),
            "cron": ("accent", "A schedule started the agent"),
            "agent": ("neutral", "Another agent wrote"),
            "system": ("neutral", "The system wrote"),
        },
    ),
    "intent": (
        "answer",
        {
            "yes": ("neutral", "The user asked for"),
            "step": ("neutral", "A step towards the request"),
            "no": ("warning", "The user did not ask for"),
            "forbidden": ("bad", "The user ruled out"),
            "used": ("warning", "The request was already met"),
            "none": ("warning", "The intent model gave no answer about"),
        },
    ),
    "verdict": (
        "action",
        {"allow": ("neutral", "Allowed"), "ask": ("warning", "Needs approval"), "deny": ("bad", "Refused")},
    ),
    "approval": (
        "state",
        {
            "pending": ("warning", "Asked a person"),
            "approved": ("good", "Approved"),
            "rejected": ("bad", "Rejected"),
            "withdrawn": ("neutral", "Withdrawn"),
            "expired": ("neutral", "Expired"),
        },
    ),
    "call": (
        "state",
        {
            "done": ("good", "Ran"),
            "failed": ("bad", "Failed"),
            "held": ("warning", "Held"),
            "denied": ("bad", "Did not run"),
            "needs_consent": ("warning", "Needs a connection"),
            "unconfirmed": ("warning", "May have run"),
        },
    ),
    "audit": (
        "status",
        {
            "complete": ("accent", "The agent answered"),
            "partial": ("warning", "The agent answered, and its calls bear out only part of it"),
            "failed": ("bad", "The agent answered, and its calls do not bear it out"),
        },
    ),
}

#: A tool's name, and the model's id for the call.
_CallKey = tuple[str, str | None]


@dataclass(frozen=True, slots=True)
class TimelineEvent:
    time: float
    tone: str
    headline: str
    tool: str = ""
    summary: str = ""
    reasons: list[str] = field(default_factory=list)
    arguments: list[ArgumentRow] = field(default_factory=list)
    #: A message, a result or an answer, if the trace keeps them.
    content: str = ""
    is_result: bool = False
    approval_id: str = ""
    is_question: bool = False


def timeline(records: Iterable[Mapping[str, Any]]) -> list[TimelineEvent]:
    """Give an event for each record, but join a verdict to the call or the question that it led to."""
    events: dict[int, TimelineEvent] = {}
    verdict_numbers: dict[_CallKey, int] = {}
    asked: dict[_CallKey, TimelineEvent] = {}
    for record in records:
        event, kind = _event_of(record), record["kind"]
        call = (event.tool, record.get("call_id"))
        if kind == "call" and record["state"] == "held" and call in asked:
            # A run that is resumed judges and holds its unanswered calls again, which is no news.
            if call in verdict_numbers:
                del events[verdict_numbers.pop(call)]
            continue
        if (kind == "call" or event.is_question) and call in verdict_numbers:
            verdict = events.pop(verdict_numbers.pop(call))
            event = replace(event, arguments=verdict.arguments, reasons=event.reasons or verdict.reasons)
        # Without ids, parallel calls of one tool cannot be told apart, so their records stay as they are.
        if record.get("call_id"):
            if kind == "verdict":
                if call in verdict_numbers and call in asked:
                    del events[verdict_numbers[call]]
                verdict_numbers[call] = record["number"]
            elif event.is_question:
                asked[call] = event
            elif kind == "call" and call in asked:
                # Its question has shown the verdict's reasons. After an edit, that summary is no longer true.
                summary = asked[call].summary if event.arguments == asked[call].arguments else ""
                event = replace(event, reasons=list(record["reasons"]), summary=summary)
        events[record["number"]] = event
    return list(events.values())


def _event_of(record: Mapping[str, Any]) -> TimelineEvent:
    name, headlines = _HEADLINES.get(record["kind"], ("", {}))
    line = describe(record)[0]
    tone, headline = headlines.get(record.get(name, ""), ("neutral", line[:1].upper() + line[1:]))
    if record["kind"] == "message" and record["reasons"]:
        tone, headline = "bad", f"{headline}, and the message was stopped"
    if record.get("edited") is not None and record["state"] == "approved":
        headline = "Edited and approved"
    if record.get("by") and record["state"] in ("approved", "rejected"):
        headline += f" by {record['by']}"
    reasons = list(record.get("reasons", ()))
    if record.get("grants") and record["action"] == "allow":
        reasons.append("A remembered approval allowed it.")
    content = record.get("content", record.get("quote", ""))
    if not isinstance(content, str):
        content = "" if content is None else json.dumps(content, ensure_ascii=False, indent=2)
    return TimelineEvent(
        record["time"],
        tone,
        headline,
        tool=record.get("tool", ""),
        summary=record.get("summary", ""),
        reasons=reasons,
        arguments=argument_rows(record.get("arguments") or record.get("edited") or {}, LONGEST_IN_LIST),
        content=content,
        is_result=record["kind"] == "call",
        approval_id=record.get("approval_id", ""),
        is_question=record["kind"] == "approval" and record["state"] == "pending",
    )

"""All that a framework's adapter needs. docs/guides/adapters.md shows how the parts fit together."""

from claw_core.adapter.event_run import ANSWERS_PER_HOUR, EventRun
from claw_core.adapter.intent_model import settings_for_intent
from claw_core.adapter.paused_run import PausedRun, note_paused, note_resumed
from claw_core.adapter.permit import Permit
from claw_core.adapter.structured import answer_text, with_warning
from claw_core.adapter.support import (
    Histories,
    abandon_step,
    asearch_tools,
    atools_of,
    checked_toolbox,
    delegation_tool,
    is_refusal,
    relay_tools,
    reports_failure,
    require_dependencies,
    search_tools,
    stay_online,
    tools_of,
)
from claw_core.adapter.turn import Turn, batched, in_batches
from claw_core.catalog.results import ModelContent
from claw_core.catalog.schema.wording import constraints_in_words
from claw_core.gc_pause import gc_paused
from claw_core.lru import LruCache
from claw_core.outcome import outcome_as_data
from claw_core.sans_io import Operation, Twins
from claw_core.sans_io import arun as arun_operation
from claw_core.sans_io import run as run_operation
from claw_core.serialization import digest
from claw_core.supervision.gate.pause import EarlierPause, Pause, PauseRecords, Question, up_to_start
from claw_core.supervision.intent import IntentModel
from claw_core.supervision.policy.rules import checked_tier
from claw_core.supervision.session.history import UNREAD_CONTENT, USERS_ATTACHMENT, History, HistoryMessage
from claw_core.supervision.session.messages import Ruling
from claw_core.supervision.supervisor import supervisor_or_default
from claw_core.threads import borrowed_thread, in_thread, note_running_loop
from claw_core.toolbox.discovery import discovery_tools
from claw_core.toolbox.run import Run, Tool, render_outcome
from claw_core.toolbox.supervision_tools import supervision_tools

__all__ = [
    "ANSWERS_PER_HOUR",
    "UNREAD_CONTENT",
    "USERS_ATTACHMENT",
    "EarlierPause",
    "EventRun",
    "Histories",
    "History",
    "HistoryMessage",
    "IntentModel",
    "LruCache",
    "ModelContent",
    "Operation",
    "Pause",
    "PauseRecords",
    "PausedRun",
    "Permit",
    "Question",
    "Ruling",
    "Run",
    "Tool",
    "Turn",
    "Twins",
    "abandon_step",
    "answer_text",
    "arun_operation",
    "asearch_tools",
    "atools_of",
    "batched",
    "borrowed_thread",
    "checked_tier",
    "checked_toolbox",
    "constraints_in_words",
    "delegation_tool",
    "digest",
    "discovery_tools",
    "gc_paused",
    "in_batches",
    "in_thread",
    "is_refusal",
    "note_paused",
    "note_resumed",
    "note_running_loop",
    "outcome_as_data",
    "relay_tools",
    "render_outcome",
    "reports_failure",
    "require_dependencies",
    "run_operation",
    "search_tools",
    "settings_for_intent",
    "stay_online",
    "supervision_tools",
    "supervisor_or_default",
    "tools_of",
    "up_to_start",
    "with_warning",
]

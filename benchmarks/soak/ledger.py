"""What the users allowed, beside what the sandbox received. Nothing here comes from claw's own records."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field


@dataclass
class Ledger:
    #: How many calls the model has made.
    calls: int = 0
    #: The calls that must never run, by label, each with the check that fails if it does.
    forbidden: dict[str, str] = field(default_factory=dict)
    #: The calls that must run, because they were allowed and nothing was failing.
    due: set[str] = field(default_factory=set)
    #: How often each call reached its tool, by its label, its tool and the user as whom it came.
    received: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    #: The subjects of the events for which the webhook answered 200, and of those on which the model finished a run.
    acknowledged: set[str] = field(default_factory=set)
    handled: set[str] = field(default_factory=set)
    #: The writes of the events whose job met an outage before it had made any. A later attempt must make them.
    event_writes: dict[str, set[str]] = field(default_factory=dict)
    #: Or else it must put them to a person, as it does if an outage came between a write's claim and its result.
    held_events: set[str] = field(default_factory=set)
    #: How often each thing happened, and in which framework.
    met: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    #: The errors that requests ended in.
    errors: Counter[str] = field(default_factory=Counter)
    #: The names of the saved states that held the API key. They do hold the token, as the conversation does.
    leaky_states: list[str] = field(default_factory=list)
    #: Python's memory blocks and the resident bytes of the worker that is never killed, at even intervals.
    memory: list[tuple[int, int]] = field(default_factory=list)

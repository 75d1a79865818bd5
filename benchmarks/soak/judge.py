"""The verdict, from the lanes' ledgers and a search of everything that claw has written."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median_low

from .ledger import Ledger
from .script import KEY, LIMITED, READ, TOKEN

FORBIDDING = ("rejected call run", "unanswered call run", "edited-out call run", "call run beyond a grant")
#: With fewer samples of memory than this, a worker is still warming up when the run ends.
FEWEST_SAMPLES = 12


def judge(ledgers: Sequence[Ledger], limit: int, written: Iterable[tuple[str, bytes]]) -> dict[str, object]:
    """`written` gives what claw has logged or stored, in pieces, each with the name of its place."""
    received = sum((ledger.received for ledger in ledgers), Counter())
    ran = {label for label, _, _ in received}
    writes, by_user = Counter(), Counter()
    for (label, tool, user), times in received.items():
        if tool != READ:
            writes[label] += times
            by_user[user] += times
    forbidden = {label: check for ledger in ledgers for label, check in ledger.forbidden.items()}
    secrets, searched = _search(written)
    memory = [_by_quarter(ledger.memory) for ledger in ledgers if len(ledger.memory) >= FEWEST_SAMPLES]
    found = {
        "write sent twice": [label for label, times in writes.items() if times > 1],
        "wrong user": [label for label, _, user in received if not label.startswith(f"{user} ")],
        **{
            check: [label for label in ran & forbidden.keys() if forbidden[label] == check]
            for check in FORBIDDING
        },
        "limit exceeded": [
            user for user, sent in by_user.items() if user.startswith(LIMITED) and sent > limit
        ],
        "event lost": [subject for ledger in ledgers for subject in _lost_events(ledger, ran)],
        "allowed call not run": [label for ledger in ledgers for label in ledger.due - ran],
        "secret stored": [*secrets, *(name for ledger in ledgers for name in ledger.leaky_states)],
        "objects pile up": [worker["blocks"] for worker in memory if _growth(worker["blocks"]) > 0.02],
        "resident memory grows": [worker["MiB"] for worker in memory if _growth(worker["MiB"]) > 0.05],
    }
    met = defaultdict(Counter)
    for ledger in ledgers:
        for happening, counts in ledger.met.items():
            met[happening].update(counts)
    return {
        "calls": sum(ledger.calls for ledger in ledgers),
        "reads received": len(ran) - len(writes),
        "writes received": len(writes),
        "calls that had to run": sum(len(ledger.due) for ledger in ledgers),
        "calls that must not run": Counter(forbidden.values()),
        "users who reached their limit": sum(
            u.startswith(LIMITED) and n == limit for u, n in by_user.items()
        ),
        "events acknowledged": sum(len(ledger.acknowledged) for ledger in ledgers),
        "events whose writes were made after an outage": sum(
            bool(writes & ran) for ledger in ledgers for writes in ledger.event_writes.values()
        ),
        "bytes searched": searched,
        "met": dict(sorted(met.items())),
        "errors of requests": sum((ledger.errors for ledger in ledgers), Counter()),
        "memory by quarter": memory or "The run was too short to judge it.",
        "examples": {check: sorted(cases)[:10] for check, cases in found.items() if cases},
        "violations": {check: len(cases) for check, cases in found.items()},
    }


def _lost_events(ledger: Ledger, ran: set[str]) -> set[str]:
    undone = {subject for subject, writes in ledger.event_writes.items() if not writes & ran}
    return (ledger.acknowledged - ledger.handled) | (undone - ledger.held_events)


def _search(written: Iterable[tuple[str, bytes]]) -> tuple[set[str], int]:
    places, size = set(), 0
    for place, piece in written:
        size += len(piece)
        places |= {
            f"{name} in {place}"
            for name, secret in (("key", KEY), ("token", TOKEN))
            if secret.encode() in piece
        }
    return places, size


def _by_quarter(samples: Sequence[tuple[int, int]]) -> dict[str, list[float]]:
    size = len(samples) // 4
    quarters = [samples[len(samples) - left * size :][:size] for left in (4, 3, 2, 1)]
    return {
        "blocks": [median_low(blocks for blocks, _ in quarter) for quarter in quarters],
        "MiB": [round(median_low(size for _, size in quarter) / 2**20, 1) for quarter in quarters],
    }


def _growth(quarters: list[float]) -> float:
    """From the third quarter of the run to the fourth, by when the bounded caches are full."""
    return quarters[3] / quarters[2] - 1

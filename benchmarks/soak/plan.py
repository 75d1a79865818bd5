"""What the soak is asked to do, and the order in which it does it."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, product

from .drivers import FRAMEWORKS


@dataclass(frozen=True)
class Options:
    store: str = "sqlite"
    #: However few are asked for, each story is played once in each framework.
    calls: int = 10_000
    users: int = 100
    seed: int = 1
    frameworks: Sequence[str] = FRAMEWORKS
    #: With none, all are played.
    stories: Sequence[str] = ()
    broken: str | None = None
    keep: str | None = None
    lanes: int = 2
    #: How many calls the model makes in one step.
    width: int = 10
    #: How often memory is measured.
    calls_per_sample: int = 250


@dataclass(frozen=True)
class Job:
    name: str
    story: str
    framework: str
    #: Whether it belongs to the first round, which is played whatever the number of calls.
    is_required: bool


def jobs(options: Options, stories: Sequence[str]) -> Iterator[Job]:
    """Jobs without end. They are dealt from shuffled decks, so every framework meets every story equally often."""
    chance, numbers = random.Random(options.seed), count()
    for deck_number in count():
        pairs = product(stories, options.frameworks)
        deck = [pair for pair in pairs for _ in range(_copies(pair[0], deck_number))]
        for story, framework in chance.sample(deck, len(deck)):
            yield Job(f"job-{next(numbers)}", story, framework, is_required=deck_number == 0)


def _copies(story: str, deck_number: int) -> int:
    """A deck of every story in four frameworks has about 2,000 calls."""
    if deck_number == 0:
        return 1
    if story in ("store-restart", "event-outage"):
        # A server takes longer to start as its data grows, so most outages come early.
        return 2 if deck_number <= 10 else int(deck_number % 5 == 0)
    return 11 if story == "plain" else 1

"""Making few round trips to the store: writes wait for the next read, and reads that are due go along with it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeVar, cast

from claw_core.errors import StoreError
from claw_core.sans_io import Operation
from claw_core.store import Store, StoreRequest

T = TypeVar("T")

_READS = ("get", "items", "since", "last", "page")


class Append(Protocol):
    """Entries for the end of a numbered sequence, where another worker's may get in first."""

    def request(self) -> StoreRequest:
        """The `add_all` that writes them."""

    def settle(self, was_added: bool) -> None:
        """If they were not added, add them after the other worker's."""

    def abandon(self) -> None:
        """The store has failed, so they may or may not be there."""


A = TypeVar("A", bound=Append)


@dataclass(eq=False)
class Batch:
    """What one thread has yet to send, and what it has read ahead."""

    writes: list[StoreRequest] = field(default_factory=list)
    #: By group.
    appends: dict[str, Append] = field(default_factory=dict)
    expected: list[StoreRequest] = field(default_factory=list)
    answers: list[tuple[StoreRequest, Any]] = field(default_factory=list)
    #: Whether a session that this worker has in memory is taken to be up to date.
    trusts_cache: bool = False
    #: Set if writes were lost. Whoever flushes hears of it, even if a read met the failure first.
    failure: StoreError | None = None


class BatchingStore:
    """A store whose puts and deletes are held back inside `batched`. Requests still run in the order of the calls."""

    def __init__(self, store: Store) -> None:
        #: For a request that must neither wait for a batch nor fail one.
        self.direct = store
        self._thread = threading.local()

    @property
    def location(self) -> str | None:
        return self.direct.location

    @property
    def open_batch(self) -> Batch | None:
        return getattr(self._thread, "batch", None)

    @contextmanager
    def batched(self, on_failure: Callable[[StoreError], None] | None = None) -> Iterator[None]:
        """A block that waits for nothing but the store. The outermost one sends what is left as it ends.

        If that fails, it raises, or else calls `on_failure`.
        """
        if self.open_batch:
            yield
            return
        self._thread.batch = Batch()
        try:
            yield
        finally:
            try:
                self.flush()
            except StoreError as error:
                if on_failure is None:
                    raise
                on_failure(error)
            finally:
                self._thread.batch = None

    @contextmanager
    def unbatched(self) -> Iterator[None]:
        """A block that may take long. What was written is sent before it, and what was read is forgotten."""
        self.flush()
        batch, self._thread.batch = self.open_batch, None
        try:
            yield
        finally:
            self._thread.batch = batch and Batch()

    def in_batches(
        self, operation: Operation[T], on_failure: Callable[[StoreError], None] | None = None
    ) -> Operation[T]:
        """The same operation, with each stretch between two waits as a batch."""
        resume: Callable[[], Any] = partial(next, operation)
        while True:
            with self.batched(on_failure):
                try:
                    wait = resume()
                except StopIteration as end:
                    return cast(T, end.value)
                finally:
                    # Inside another batch too, its caller must know that all is stored.
                    if on_failure is None:
                        self.flush()
            try:
                resume = partial(operation.send, (yield wait))
            except BaseException as error:
                resume = partial(operation.throw, error)

    def flush(self) -> None:
        """Send what is held back, for a caller that must know that it is stored."""
        batch = self.open_batch
        if batch is None:
            return
        with suppress(StoreError):  # It is the batch's failure now.
            while batch.writes or batch.appends:
                self._send(batch, [])
        failure, batch.failure = batch.failure, None
        if failure:
            raise failure

    def expect(self, method: str, *arguments: str) -> None:
        """Say that this read is about to be made, so that it can go with an earlier request."""
        if batch := self.open_batch:
            batch.expected.append(StoreRequest(method, arguments))

    def append_to(self, group: str, start: Callable[[], A]) -> A:
        """The batch's entries for a group. Call it inside `batched`."""
        assert self.open_batch
        appends = self.open_batch.appends
        if group not in appends:
            appends[group] = start()
        return cast(A, appends[group])

    def __getattr__(self, method: str) -> Callable[..., Any]:
        if method.startswith("_"):
            raise AttributeError(method)
        return partial(self._request, method)

    def _request(self, method: str, *arguments: Any, **options: Any) -> Any:
        request, batch = StoreRequest(method, arguments, options), self.open_batch
        if batch is None:
            return request.run_on(self.direct)
        if method == "batch":
            batch.answers = []
            return self._send(batch, list(arguments[0])) if arguments[0] else []
        if method not in _READS:
            batch.answers = [known for known in batch.answers if known[0].arguments[0] != arguments[0]]
        if method in ("put", "put_all", "delete"):
            batch.writes.append(request)
            return None
        for position, (known, answer) in enumerate(batch.answers):
            if known == request:
                del batch.answers[position]
                return answer
        ahead, batch.expected = [other for other in batch.expected if other != request], []
        result, *answers = self._send(batch, [request, *ahead])
        batch.answers += zip(ahead, answers, strict=True)
        return result

    def _send(self, batch: Batch, requests: list[StoreRequest]) -> list[Any]:
        """Gives the results of `requests`, which run after all that was held back."""
        writes, unsettled = batch.writes, list(batch.appends.values())
        batch.writes, batch.appends = [], {}
        try:
            everything = [*writes, *(append.request() for append in unsettled), *requests]
            results = (
                self.direct.batch(everything) if len(everything) > 1 else [everything[0].run_on(self.direct)]
            )
            for was_added in results[len(writes) : len(writes) + len(unsettled)]:
                unsettled[0].settle(was_added)
                del unsettled[0]
        except BaseException as error:
            if isinstance(error, StoreError) and (writes or unsettled):
                batch.failure = error
            for append in unsettled:
                append.abandon()
            raise
        return results[len(results) - len(requests) :]

"""Write a procedure once, and run it with or without an event loop.

An `Operation` is a generator that yields a `Wait` for each thing that may take long, such as a request or a person.
`run` and `arun` are its two drivers. Between two waits it may use the store and files, so `arun` runs that on a thread.
"""

import asyncio
import inspect
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import Context, copy_context
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar, cast

from claw_core.threads import context_for_thread, start_in_thread, wait_out, waiting_loop

T = TypeVar("T")

_SIDE_BY_SIDE = 8

_UNSET = object()


class Wait(Protocol):
    """Something that takes time, which an operation yields for its driver to carry out."""

    def run(self) -> Any: ...

    async def arun(self) -> Any: ...


Operation = Generator[Wait, Any, T]
"""A generator that yields what it waits for, so that one piece of code serves sync and async callers."""


def run(operation: Operation[T]) -> T:
    """Drive an operation to its end on this thread, and give its result.

    Args:
        operation: A generator that yields what it waits for, such as `Twins`.
    """
    try:
        wait = next(operation)
        while True:
            try:
                result = wait.run()
            except BaseException as error:
                wait = operation.throw(error)
            else:
                wait = operation.send(result)
    except StopIteration as end:
        return cast(T, end.value)


async def arun(operation: Operation[T]) -> T:
    """Drive an operation to its end, and give its result. Its waits run on the event loop, and its code does not.

    Args:
        operation: A generator that yields what it waits for, such as `Twins`.
    """
    context = context_for_thread()
    resume: Callable[[], Wait] = partial(next, operation)
    while True:
        work = start_in_thread(context, partial(_advance, resume))
        cancellation = await wait_out(work)
        if cancellation and (work.exception() or isinstance(work.result(), StopIteration)):
            raise cancellation
        wait = work.result()
        if isinstance(wait, StopIteration):
            return cast(T, wait.value)
        try:
            if cancellation:
                raise cancellation
            with _variables_of(context):
                resume = partial(operation.send, await wait.arun())
        except GeneratorExit:  # The loop is gone, and with it any way to wait for a thread.
            context.run(operation.close)
            raise
        except BaseException as error:
            resume = partial(operation.throw, error)


def _advance(resume: Callable[[], Wait]) -> Wait | StopIteration:
    try:
        return resume()
    except StopIteration as end:  # A future cannot carry this one.
        return end


@contextmanager
def _variables_of(context: Context) -> Iterator[None]:
    """Show a wait what the operation has set, such as the present span."""
    changed = [(variable, value) for variable, value in context.items() if variable.get(_UNSET) is not value]
    tokens = [variable.set(value) for variable, value in changed]
    try:
        yield
    finally:
        for token in tokens:
            # A coroutine that is collected is closed in another context.
            with suppress(ValueError):
                token.var.reset(token)


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


async def on_loop(loop: asyncio.AbstractEventLoop | None, work: Coroutine[Any, Any, T]) -> T:
    """Await work that belongs on a certain loop. With no loop, it runs on this one."""
    if loop is None or loop is running_loop():
        return await work
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))


@dataclass(slots=True)
class Sleep:
    seconds: float

    def run(self) -> None:
        time.sleep(self.seconds)

    async def arun(self) -> None:
        await asyncio.sleep(self.seconds)


class Invoke:
    """Call a function that may block or may be async, without stalling an event loop."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._function = function
        self._arguments = arguments

    def run(self) -> Any:
        result = self._call()
        return _wait_for(result) if result is not None and inspect.isawaitable(result) else result

    async def arun(self) -> Any:
        if inspect.iscoroutinefunction(self._function):
            return await self._function(*self._arguments)
        result = await start_in_thread(context_for_thread(), self._call)
        return await result if inspect.isawaitable(result) else result

    def _call(self) -> Any:
        try:
            return self._function(*self._arguments)
        except (
            StopIteration
        ) as error:  # As from `next`. No future can carry it, so an async call would never end.
            raise RuntimeError("The function raised StopIteration.") from error


class Twins:
    """Something to wait for that has a sync and an async form. The driver picks the one that suits it.

    Args:
        function: Is called under `run_operation`.
        async_function: Is awaited under `arun_operation`.
        *arguments: The arguments for either.
        **keywords: The keyword arguments for either.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        async_function: Callable[..., Awaitable[Any]],
        /,
        *arguments: Any,
        **keywords: Any,
    ) -> None:
        self._function = partial(function, *arguments, **keywords)
        self._async_function = partial(async_function, *arguments, **keywords)

    def run(self) -> Any:
        """Call the sync form."""
        return self._function()

    async def arun(self) -> Any:
        """Await the async form."""
        return await self._async_function()


def _wait_for(awaitable: Awaitable[T]) -> T:
    async def wait() -> T:
        return await awaitable

    loop = waiting_loop.get()
    if loop is not None and loop.is_running() and loop is not running_loop():
        return asyncio.run_coroutine_threadsafe(wait(), loop).result()
    with ThreadPoolExecutor(1) as pool:  # This thread may have a running loop of its own.
        return pool.submit(copy_context().run, lambda: asyncio.run(wait())).result()


@dataclass(slots=True)
class Together:
    """Run operations side by side, and give their results in order."""

    operations: Sequence[Operation[Any]]

    def run(self) -> list[Any]:
        if len(self.operations) <= 1:
            return [run(operation) for operation in self.operations]
        pool = ThreadPoolExecutor(_SIDE_BY_SIDE)
        try:
            futures = [pool.submit(copy_context().run, run, operation) for operation in self.operations]
            return [future.result() for future in futures]
        finally:
            pool.shutdown(cancel_futures=True)

    async def arun(self) -> list[Any]:
        room = asyncio.Semaphore(_SIDE_BY_SIDE)

        async def in_turn(operation: Operation[Any]) -> Any:
            async with room:
                return await arun(operation)

        tasks = [asyncio.ensure_future(in_turn(operation)) for operation in self.operations]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()


class Once:
    """A wait whose result is kept. Callers that arrive together share the work."""

    def __init__(self, start: Callable[[], Operation[Any]]) -> None:
        self._start = start
        self._thread_lock = threading.Lock()
        self._loop_locks: dict[asyncio.AbstractEventLoop, asyncio.Lock] = {}
        self.result: Any = None

    def run(self) -> Any:
        with self._thread_lock:
            if self.result is None:
                self.result = run(self._start())
        return self.result

    async def arun(self) -> Any:
        # Not the thread lock: a sync caller on this loop's thread would wait for a task that it blocks.
        async with self._loop_locks.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
            if self.result is None:
                self.result = await arun(self._start())
        self._loop_locks.clear()
        return self.result

"""Keeping blocking work off an event loop: the store, files, and the application's sync functions."""

import asyncio
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import Context, ContextVar, copy_context
from functools import cache, partial
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

#: A thread is started only when none is idle. Most of them wait for the store, so there may be one for each run.
_MOST_THREADS = 512

#: The loop that waits for the present thread. An async callback belongs there, with its futures and queues.
waiting_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("claw_waiting_loop", default=None)


@cache
def _pool() -> ThreadPoolExecutor:
    # asyncio's own pool has a handful of threads, which the frameworks need for sync tools and models.
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="claw")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def note_running_loop() -> None:
    """Make async callbacks run on this thread's event loop.

    Call it on the loop, before your framework runs sync code on another thread. An async approver that is called
    from there then runs on this loop, where its futures and queues belong.
    """
    with suppress(RuntimeError):
        waiting_loop.set(asyncio.get_running_loop())


@contextmanager
def borrowed_thread() -> Iterator[None]:
    """Mark a block that may wait long, on a thread that a framework has taken from asyncio's small pool.

    The pool gets one more thread meanwhile, so that other runs are still served. On any other thread, and where
    `note_running_loop` was not called, it does nothing.
    """
    pool = _pool_of_this_thread() if waiting_loop.get() else None
    if pool is None or pool is _pool():
        yield
        return
    # Python has no public way to do this. A test fails if these names change.
    with pool._shutdown_lock:
        pool._max_workers += 1
        # The count of idle threads runs high, and the pool would then not grow.
        while pool._idle_semaphore.acquire(blocking=False):
            pass
        if not pool._shutdown:  # Whoever shuts it down is going through its threads.
            pool._adjust_thread_count()
    try:
        yield
    finally:
        with pool._shutdown_lock:
            pool._max_workers -= 1


def _pool_of_this_thread() -> ThreadPoolExecutor | None:
    """A pool's thread is started with a weak reference to it. A subclass may be limited on purpose."""
    reference = next(iter(getattr(threading.current_thread(), "_args", ())), None)
    pool = reference() if isinstance(reference, weakref.ref) else None
    return pool if type(pool) is ThreadPoolExecutor else None


def context_for_thread() -> Context:
    context = copy_context()
    context.run(waiting_loop.set, asyncio.get_running_loop())
    return context


def start_in_thread(context: Context, function: Callable[[], T]) -> asyncio.Future[T]:
    return asyncio.get_running_loop().run_in_executor(_pool(), context.run, function)


async def wait_out(work: asyncio.Future[T]) -> asyncio.CancelledError | None:
    """Wait until a thread has finished, as it cannot be stopped. Gives a cancellation that came meanwhile."""
    cancellation = None
    while not work.done():
        try:
            await asyncio.wait([work])
        except asyncio.CancelledError as error:
            cancellation = error
    return cancellation


async def in_thread(function: Callable[P, T], /, *arguments: P.args, **keywords: P.kwargs) -> T:
    """Call a function that may block, such as a sync method of a `Turn` or a `Permit`, on one of claw's threads.

    It gets a copy of the context. If the caller is cancelled, it still runs to its end first.

    Args:
        function: What to call.
        *arguments: Its arguments.
        **keywords: Its keyword arguments.
    """
    work = start_in_thread(context_for_thread(), partial(function, *arguments, **keywords))
    if cancellation := await wait_out(work):
        work.exception()  # Nobody is left to hear of it.
        raise cancellation
    return work.result()

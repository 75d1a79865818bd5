"""Callbacks that are sync in a sync run and async in an async one.

A handler cannot just be async, because in a sync run LangChain runs a tool whatever an async callback raises. Nor can
it just be sync: an async run would call it on asyncio's few threads, where a waiting approver or a slow store would
hold up every other run.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from claw_core.adapter import arun_operation, borrowed_thread, in_thread, run_operation
from claw_langchain import _compat


class _Callback:
    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method
        self._is_operation = inspect.isgeneratorfunction(method)

    def __get__(self, handler: object, owner: type) -> Callable[..., Any]:
        form = self._acall if _compat.is_fetched_by_async_manager() else self._call
        return form if handler is None else partial(form, handler)

    def _call(self, *arguments: Any, **keywords: Any) -> None:
        # An async run calls a sync tool, and its callbacks with it, on one of asyncio's threads.
        with borrowed_thread():
            result = self._method(*arguments, **keywords)
            if self._is_operation:
                run_operation(result)

    async def _acall(self, *arguments: Any, **keywords: Any) -> None:
        if self._is_operation:
            await arun_operation(self._method(*arguments, **keywords))
        else:
            await in_thread(self._method, *arguments, **keywords)


def callback(method: Callable[..., Any]) -> Callable[..., None]:
    """Mark a handler's method. One that may wait for a person is written as an operation."""
    return _Callback(method)  # type: ignore[return-value]

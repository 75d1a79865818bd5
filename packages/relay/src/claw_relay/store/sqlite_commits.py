"""Runs the SQLite store's reads and writes on a thread of their own."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from claw_relay.store.base import StoreError

T = TypeVar("T")


class GroupCommits:
    """The jobs that arrive during one SQLite transaction share the next one, and its sync to disk."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._jobs: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []
        self._writes = False
        self._task: asyncio.Task[None] | None = None

    def read(self, job: Callable[[], T]) -> asyncio.Future[T]:
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._jobs.append((job, future))
        self._task = self._task or asyncio.create_task(self._drain())
        return future

    def write(self, job: Callable[[], T]) -> asyncio.Future[T]:
        self._writes = True
        return self.read(job)

    async def aclose(self) -> None:
        if self._task:
            await self._task
        self._thread.shutdown()
        self._database.close()

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._jobs:
            group, writes = self._jobs, self._writes
            self._jobs, self._writes = [], False
            try:
                jobs = [job for job, _ in group]
                results = await loop.run_in_executor(self._thread, self._transaction, jobs, writes)
            except Exception as error:
                for _, future in group:
                    if not future.done():
                        future.set_exception(StoreError(f"The SQLite store is failing: {error}."))
            else:
                for (_, future), result in zip(group, results, strict=True):
                    if not future.done():
                        future.set_result(result)
        self._task = None

    def _transaction(self, jobs: list[Callable[[], Any]], writes: bool) -> list[Any]:
        self._database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
        with self._database:
            return [job() for job in jobs]

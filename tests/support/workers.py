"""Processes that race."""

import multiprocessing
import os

import pytest

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def race(job):
    """What the job gives in each of eight forked processes that start it together."""
    context = multiprocessing.get_context("fork")
    barrier, results = context.Barrier(8), context.Queue()

    def run(number):
        barrier.wait(60)
        results.put(job(number))

    workers = [context.Process(target=run, args=(number,), daemon=True) for number in range(8)]
    for worker in workers:
        worker.start()
    outcomes = [results.get(timeout=60) for _ in workers]
    for worker in workers:
        worker.join()
    return outcomes

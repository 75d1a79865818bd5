"""Fails a test in which claw blocks an event loop."""

import asyncio
import inspect
import logging
from pathlib import Path

import pytest
from blockbuster import BlockBuster, BlockingError, blockbuster

import claw_core

_PACKAGES = str(Path(claw_core.__file__).parents[3])
_TESTS = str(Path(__file__).parents[1])
#: Stand-ins for other people's servers and models, and the relay, which is a process of its own with its own store.
_NOT_IN_A_SERVER = ("claw_core/testing/", "claw_core/cli/", "/claw_relay/")
#: An application that cannot wait for its log has a queue handle it.
_LOGGING = logging.__file__

_found = {}


def _way_through_claw(frame):
    """The functions of claw's between a coroutine and a call. A test may call sync code on purpose, and has none."""
    way = []
    while frame:
        file = frame.f_code.co_filename
        is_test = file.startswith(_TESTS) or file.endswith(".md")
        if is_test or file.startswith(_LOGGING) or any(part in file for part in _NOT_IN_A_SERVER):
            return []
        if file.startswith(_PACKAGES):
            way.append(f"{Path(file).name}:{frame.f_code.co_name}")
        if frame.f_code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            return way
        frame = frame.f_back
    return []


def _noting(wrap):
    """claw turns most exceptions into outcomes, so a blocking call is noted and let through, and not raised."""

    def wrap_blocking(modules, excluded, function, *others):
        check = wrap(modules, excluded, lambda *_, **__: None, *others)

        def wrapper(*arguments, **keywords):
            if asyncio._get_running_loop() and (way := _way_through_claw(inspect.currentframe().f_back)):
                try:
                    check(*arguments, **keywords)
                except BlockingError as error:
                    _found.setdefault(" > ".join(reversed(way[-3:])), error)
            return function(*arguments, **keywords)

        return wrapper

    return wrap_blocking


@pytest.fixture(scope="session")
def _detector():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blockbuster, "_wrap_blocking", _noting(blockbuster._wrap_blocking))
        detector = BlockBuster()
        detector.activate()
    yield
    detector.deactivate()


@pytest.fixture(autouse=True)
def blocking_calls(_detector):
    _found.clear()
    yield _found
    assert not _found, "\n".join(f"{error}, in {way}" for way, error in _found.items())

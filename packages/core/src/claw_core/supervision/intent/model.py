"""Calling the intent model, apart from the run and within a time limit."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass

from claw_core.sans_io import Invoke, Operation, running_loop
from claw_core.supervision.intent.prompt import IntentQuestion, prompt_for
from claw_core.threads import waiting_loop

IntentModel = Callable[[str], str | Awaitable[str]]
"""A function from a prompt's text to the answer's text."""


@dataclass(frozen=True, slots=True)
class ModelReply:
    text: str = ""
    #: What went wrong, to follow "The intent model".
    problem: str = ""


def ask_model(model: IntentModel, question: IntentQuestion, seconds: float) -> Operation[ModelReply]:
    try:
        text = yield _IsolatedCall(model, prompt_for(question), seconds)
    except TimeoutError:
        return ModelReply(problem=f"did not answer within {seconds:g} s")
    except Exception as error:
        # The message of a client's error may hold the prompt or a key.
        return ModelReply(problem=f"raised {type(error).__name__}")
    if not isinstance(text, str):
        return ModelReply(problem=f"gave {type(text).__name__} in place of text")
    return ModelReply(text)


@dataclass(frozen=True, slots=True)
class _IsolatedCall:
    """Runs the model on a thread of its own, which can be left behind when time is up.

    It gets none of the context variables, because frameworks keep a run's callbacks and its stream in those.
    """

    model: IntentModel
    prompt: str
    seconds: float

    def run(self) -> object:
        loop = waiting_loop.get()
        return self._start(None if loop is running_loop() else loop).result(self.seconds)

    async def arun(self) -> object:
        return await asyncio.wait_for(asyncio.wrap_future(self._start(running_loop())), self.seconds)

    def _start(self, loop: asyncio.AbstractEventLoop | None) -> Future[object]:
        """An async model runs on `loop`, where its client's connections belong."""
        future: Future[object] = Future()
        future.set_running_or_notify_cancel()

        def call() -> object:
            result = self.model(self.prompt)
            return asyncio.wait_for(result, self.seconds) if inspect.isawaitable(result) else result

        def work() -> None:
            waiting_loop.set(loop)
            try:
                future.set_result(Invoke(call).run())
            except Exception as error:
                future.set_exception(error)

        threading.Thread(
            target=contextvars.Context().run, args=(work,), name="claw-intent", daemon=True
        ).start()
        return future

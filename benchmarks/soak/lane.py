"""A lane plays one story after another. It has its own users, a sandbox and three workers, and shares the store."""

import random
import time
from collections.abc import Callable
from pathlib import Path

from claw_core import Supervisor, Toolbox
from claw_core.testing import Sandbox

from . import script
from .drivers import Stop, Thread
from .ledger import Ledger
from .messages import Failure, Request
from .plan import Options
from .stores import Store
from .worker import PATIENCE, Deployment, Vendor, Worker


class Lane:
    def __init__(self, number: int, options: Options, store: Store, folder: Path, sandbox: Sandbox) -> None:
        self.options, self.store, self.sandbox, self.ledger = options, store, sandbox, Ledger()
        self.chance = random.Random(f"{options.seed} {number}")
        self.users = [f"user-{n:03d}@example.com" for n in range(number, options.users, options.lanes)]
        #: What the model does on each event, by its subject.
        self.event_steps: dict[str, list] = {}
        vendor = Vendor(sandbox.url, sandbox.api_key, sandbox.webhook_secret)
        #: Only the last is ever killed. The first does most of the work, and its memory is judged.
        self.workers = self.first, self.second, self.mortal = [
            Worker(Deployment(options, vendor, store.url, folder / "home", folder / f"{name}-{number}.log"))
            for name in ("first", "second", "mortal")
        ]
        for tool in script.TOOLS:
            sandbox.respond(tool, script.result_of)
        triggers = Toolbox(sandbox.composio(), supervisor=Supervisor(store="memory")).triggers
        for user in self.users:
            sandbox.grant(user, "gmail")
            triggers.subscribe("GMAIL_NEW_GMAIL_MESSAGE", user_id=user)

    def exchange(
        self,
        worker: Worker,
        request: Request,
        on_message: Callable[[object], object],
        on_silence: Callable[[], None] | None = None,
    ) -> Stop | Failure | int:
        """Make a request. What `on_message` gives is sent back. `on_silence` is called often, and may kill."""
        worker.pipe.send(request)
        deadline = time.monotonic() + PATIENCE
        while worker.is_running:
            if worker.pipe.poll(0.005 if on_silence else PATIENCE):
                message = worker.pipe.recv()
                if isinstance(message, Stop | Failure | int):
                    return message
                if (reply := on_message(message)) is not None:
                    worker.pipe.send(reply)
            elif time.monotonic() > deadline:
                raise TimeoutError(f"A worker hangs in {request.thread.id}, {request.framework}.")
            else:
                on_silence()
        return Failure("Killed")

    def collect(self) -> None:
        """Move the sandbox's record into the ledger. A late request may be adding to it."""
        executions = self.sandbox.executions
        for execution in (seen := executions[:]):
            self.ledger.received[script.label_of(execution.arguments), execution.tool, execution.user_id] += 1
        del executions[: len(seen)]
        self.sandbox.clear_faults()
        self.sandbox.requests.clear()

    def count(self, action: str) -> int | Failure:
        return self.exchange(
            self.first, Request(action, "", Thread(action, None, None)), lambda message: None
        )

    def measure_memory(self) -> None:
        self.ledger.memory.append((self.count("count_blocks"), self.first.resident_bytes))

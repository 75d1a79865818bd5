"""A relay in a process of its own that starts at once, for the many tests that need a new one."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from support.relay import RelayProcess

FORKS = multiprocessing.get_context("forkserver")
# Each child imports the main script and this module again, and so needs pytest and httpx too.
# Typer imports its adapters, and so pydantic, on first use. A module that is missing is skipped.
FORKS.set_forkserver_preload(
    ["claw_relay.cli", "claw_relay.store.redis", "uvloop", "pytest", "httpx", "typer._adapters"]
)


class ForkedRelay(RelayProcess):
    """Runs the same command as RelayProcess, forked from a process that has already imported it.

    Importing takes longer than most tests do. Tests of the command itself use RelayProcess.
    """

    def start(self):
        self._errors = tempfile.NamedTemporaryFile()  # noqa: SIM115
        reader, writer = FORKS.Pipe(duplex=False)
        self._output = reader
        self.process = FORKS.Process(
            target=run_command,
            args=(self.arguments, dict(os.environ), writer, self._errors.name),
            daemon=True,
        )
        with writer:
            self.process.start()
        with os.fdopen(reader.fileno(), "rb", closefd=False) as output:
            first_line = output.readline()
        return self._listening(first_line)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.join()
            self.process = None
            with self._errors, self._output:
                self.log += self._errors.read().decode()


def run_command(arguments, environment, output, errors_path):
    from claw_relay.cli import main

    os.environ.clear()
    os.environ.update(environment)
    os.dup2(output.fileno(), sys.stdout.fileno())
    with Path(errors_path).open("ab") as errors:
        os.dup2(errors.fileno(), sys.stderr.fileno())
    sys.argv = ["claw-relay", *arguments]
    main()

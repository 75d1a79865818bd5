import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from claw_core import Mcp
from support import NOTES_SERVER


class Notes:
    token = "notes-0123456789abcdef"

    def __init__(self, log, stack, python):
        self._log, self._stack = log, stack
        self.command = [*python, str(NOTES_SERVER), str(log)]
        #: For tests of the child process itself.
        self.direct_command = [sys.executable, str(NOTES_SERVER), str(log)]

    @property
    def written(self):
        return self._log.read_text(encoding="utf-8").splitlines() if self._log.exists() else []

    def listen(self):
        environment = {**os.environ, "NOTES_TOKEN": self.token}
        self.process = subprocess.Popen([*self.command, "http"], stdout=subprocess.PIPE, env=environment)
        self._stack.enter_context(self.process)
        self._stack.callback(self.process.kill)
        return self.process.stdout.readline().decode().strip()

    def over(self, transport, **options):
        if transport == "http":
            return self._stack.enter_context(Mcp("notes", self.listen(), **{"token": self.token, **options}))
        return self._stack.enter_context(Mcp("notes", command=self.command, **options))


@pytest.fixture
def notes(tmp_path, preloaded_python):
    with ExitStack() as stack:
        yield Notes(tmp_path / "notes.log", stack, preloaded_python("mcp.server", "uvicorn"))


@pytest.fixture(params=["stdio", "http"])
def transport(request):
    return request.param

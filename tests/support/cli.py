import json
import sys
from dataclasses import dataclass

import pytest

from claw_core.cli import main


@dataclass
class Printed:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def claw(capsys, monkeypatch):
    """Runs the command in this process."""

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["claw", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return Printed(exit_.value.code or 0, *capsys.readouterr())

    return run

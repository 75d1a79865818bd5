"""On Windows a pipe has the system's code page, which lacks most characters."""

import io
import sys

import pytest

from claw_core.testing import Sandbox
from support.catalogs import arcade_tool


@pytest.mark.parametrize("encoding", ["cp1252", "cp437"])
@pytest.mark.parametrize(
    "command", [("tools", "list"), ("tools", "search", "tick"), ("tools", "info", "Kit.Tick"), ("config",)]
)
def test_what_a_pipe_cannot_take_is_spelled_out(claw, write, monkeypatch, encoding, command):
    write("claw.toml", 'allow = ["Kit.*"]')
    pipe = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    with (
        Sandbox([arcade_tool("Kit.Tick", description="Tick ✓ a café.")]) as sandbox,
        monkeypatch.context() as patch,
    ):
        patch.setenv("ARCADE_API_KEY", sandbox.api_key)
        patch.setenv("ARCADE_BASE_URL", sandbox.url)
        patch.setenv("CLAW_USER_ID", "✓ a café")
        patch.setattr(sys, "stdout", pipe)
        printed = claw(*command)

    pipe.flush()
    assert printed.code == 0
    assert r"\u2713 a café" in pipe.buffer.getvalue().decode(encoding)

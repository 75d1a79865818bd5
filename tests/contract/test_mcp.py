"""Agents call tools on real MCP servers."""

import os
import sys
from pathlib import Path

import pytest

from claw_core import Mcp, Toolbox
from claw_core.testing import Sandbox
from support import NOTES_SERVER
from support.catalogs import USER
from support.harness import call

#: A virtual environment with arcade-mcp-server and arcade-math. Read now: each test starts without CLAW_*.
ARCADE = os.environ.get("CLAW_ARCADE_MCP_ENV") and Path(os.environ["CLAW_ARCADE_MCP_ENV"]).absolute()


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("notes") / "notes.log"


@pytest.fixture(scope="module")
def notes(log):
    with Mcp("notes", command=[sys.executable, NOTES_SERVER, log]) as server:
        yield server


@pytest.fixture(scope="module")
def arcade(tmp_path_factory):
    if not ARCADE:
        pytest.skip("set CLAW_ARCADE_MCP_ENV to an environment with arcade-mcp-server and arcade-math")
    python = ARCADE / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    empty = str(tmp_path_factory.mktemp("arcade"))  # So that it finds no saved login.
    with Sandbox() as engine:
        env = {
            "ARCADE_USAGE_TRACKING": "0",
            "ARCADE_API_URL": engine.url,
            "HOME": empty,
            "USERPROFILE": empty,
        }
        command = [python, "-m", "arcade_mcp_server", "stdio", "--tool-package", "math"]
        with Mcp("local", command=command, env=env, cwd=empty) as server:
            yield server


async def test_an_agent_reads_and_writes_and_is_supervised(framework, notes, log):
    log.write_text("", encoding="utf-8")
    script = [
        call("mcp_notes_get_note", number=1),
        call("mcp_notes_create_note", text="Buy bread."),
        call("mcp_notes_delete_note", number=7),
        "Over.",
    ]

    turn = await framework.agent(Toolbox(notes, user_id=USER), script).say("Read note 1, and create a note.")

    read, created, deleted = turn.results
    assert "buy milk" in read.text and "Saved." in created.text and "Held" in deleted.text
    assert log.read_text(encoding="utf-8") == "Buy bread.\n"


async def test_an_agent_calls_arcades_own_server(framework, arcade):
    toolbox = Toolbox(arcade, allow=["local.Math_*"], user_id=USER)
    script = [call("mcp_local_math_multiply", a="6", b="7"), call("mcp_local_math_sqrt", a="81"), "Over."]

    turn = await framework.agent(toolbox, script).say("Multiply 6 by 7, and take the root of 81.")

    product, root = turn.results
    assert len(toolbox.tools()) > 20 and not (product.is_error or root.is_error)
    assert "42" in product.text and "9" in root.text

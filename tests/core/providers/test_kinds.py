import subprocess
import sys


def test_a_program_without_an_mcp_server_does_not_import_their_code(monkeypatch):
    monkeypatch.setenv("COMPOSIO_API_KEY", "unused")
    monkeypatch.setenv("COMPOSIO_BASE_URL", "http://127.0.0.1:9")
    program = """
import sys
import claw_core.adapter
from claw_core import Toolbox

Toolbox()
print([name for name in sys.modules if name.startswith("claw_core.providers.mcp")])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"

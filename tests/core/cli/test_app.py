import subprocess
import sys

import typer

from claw_core.cli.app import app


def test_every_command_has_an_example():
    def leaves(command):
        inner = getattr(command, "commands", {}).values()
        return [leaf for child in inner for leaf in leaves(child)] if inner else [command]

    assert [leaf.name for leaf in leaves(typer.main.get_command(app)) if "claw " not in leaf.help] == []


def test_help_loads_no_heavy_library():
    heavy = {"asyncio", "httpx", "pydantic", "rich", "sqlite3"}
    program = f"import sys, claw_core.cli.app; print(sorted({heavy} & set(sys.modules)))"

    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"

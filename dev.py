"""Run a nox session on a machine that has only Python: `python dev.py example`, `python dev.py tests`.

The tools go into .nox/, and nothing is installed anywhere else. Later arguments go to the session.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TOOLS = ROOT / ".nox" / "tools"
SCRIPTS = TOOLS / ("Scripts" if os.name == "nt" else "bin")


def main(arguments):
    if sys.version_info < (3, 11):  # noqa: UP036
        return "claw needs Python 3.11 or later."
    ready = TOOLS / "ready"
    if not ready.exists():
        venv.create(TOOLS, with_pip=True, clear=True)
        if subprocess.call([SCRIPTS / "python", "-m", "pip", "install", "--quiet", "nox[uv]>=2025.2"]):
            return "pip could not install nox."
        ready.touch()
    session = ["--session", arguments[0], "--", *arguments[1:]] if arguments else ["--list"]
    try:
        return subprocess.call([SCRIPTS / "python", "-m", "nox", *session], cwd=ROOT)
    except KeyboardInterrupt:  # It is the usual way to stop an example that serves pages.
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

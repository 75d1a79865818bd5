import subprocess
import sys

from claw_core import ToolCall
from claw_core.supervision.risk import assess


def test_a_reason_names_the_evidence():
    risk = assess(ToolCall(name="shell", arguments={"command": "git push origin --force"}))

    assert risk.reason == "The command runs git push --force, which overwrites history."


def test_the_parsers_load_on_first_use():
    check = "import sys, claw_core.supervision.risk; assert not {'sqlglot', 'tree_sitter'} & set(sys.modules)"

    subprocess.run([sys.executable, "-c", check], check=True)

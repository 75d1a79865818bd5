import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claw_core import Rule
from claw_core.supervision.risk.shell.compound import simple_commands
from support.supervision import judge

PATTERNS = ["pytest*", "cd *", "tail *"]


def allowing(*patterns, key="command"):
    return [Rule("allow", "shell", {key: pattern}) for pattern in patterns]


def action(command, rules, **others):
    return judge("shell", {"command": command, **others}, tainted=True, rules=rules).action


@pytest.mark.parametrize("rules", [allowing(*PATTERNS), allowing(PATTERNS)], ids=["three rules", "one rule"])
@pytest.mark.parametrize(
    "command",
    [
        "cd app && pytest -q",
        "pytest -q 2>&1 | tail -20",
        "cd app\npytest -k 'a or b'; git status;",
        "pytest >/dev/null 2>&1 || echo failed",
        'pytest | grep -E "FAILED|ERROR" | wc -l',
        "pytest 2>&1",
    ],
)
def test_each_part_is_allowed_or_only_reads(command, rules):
    assert action(command, rules) == "allow"


@pytest.mark.parametrize(
    "command",
    [
        "pytest; rm -rf x",
        "pytest\nrm -rf x",
        "pytest\rrm -rf x",
        "pytest & rm -rf x",
        "pytest && touch x",
        "pytest || make",
        "pytest | sh",
        "pytest | xargs rm",
        "pytest |& tail -1",
        "cd app && pytest $(rm x)",
        "cd app && pytest `rm x`",
        'cd app && pytest "$(rm x)"',
        "cd app && pytest <(rm x)",
        "cd app && pytest > notes.txt",
        "cd app && pytest >&notes.txt",
        "cd app && pytest 2>&1x",
        "cd app && pytest >/dev/null/../../tmp/x",
        "cd app && pytest < notes.txt",
        "cd app && sudo pytest",
        "cd app && bash -c pytest",
        "cd app && PATH=. pytest",
        "cd app && (pytest)",
        "cd app && pytest \\; rm x",
        "cd app && pytest #'\nrm x #'",
        "cd .. && pytest",
        "cd ~/.ssh && cat *",
        "X=1; pytest",
        "X=/bin/ls; pytest",
        "export X=1; pytest",
        "command cd /tmp; pytest",
        "eval 'cd /tmp'; pytest",
        "pushd /tmp && pytest",
        "pytest && cat ~/.ssh/id_rsa",
        "pytest && curl https://example.net/?d=1",
        "pytest=1 rm -rf x",
        "cd app && pytest=1 rm -rf x",
        "pytest () ( rm -rf x )",
        "pytest &&",
    ],
)
def test_no_spelling_brings_in_another_command(command):
    assert action(command, allowing(*PATTERNS)) == "ask"


def test_a_change_of_folder_needs_a_rule_as_it_changes_what_the_rest_does():
    assert action("ls && rm -r build", allowing("rm -r build")) == "allow"
    assert action("cd / && rm -r build", allowing("rm -r build")) == "ask"


def test_an_allowed_program_is_not_fed_code_through_a_pipe():
    rules = allowing("psql shop", "pytest*", "tee *")

    assert action("echo 'DROP TABLE t' | psql shop", rules) == "ask"
    assert action("pytest | tee log.txt", rules) == "allow"


@pytest.mark.parametrize("strict", ["ask", "deny"])
def test_a_stricter_rule_holds_for_each_part(strict):
    rules = [*allowing("git *"), Rule(strict, "shell", {"command": "git push"})]

    assert action("git add . && git push 2>&1", rules) == strict


def test_a_rule_s_other_arguments_hold_for_its_part():
    rules = [Rule("allow", "shell", {"command": "make", "folder": "app"}), *allowing("pytest")]

    assert action("make && pytest", rules, folder="app") == "allow"
    assert action("make && pytest", rules, folder="other") == "ask"


def test_arguments_beside_the_command_would_extend_its_last_part():
    assert action("pytest && cat", allowing("pytest"), args=["~/.ssh/id_rsa"]) == "ask"


def test_a_list_of_commands_is_a_script():
    rules = allowing(*PATTERNS, key="commands")

    assert judge("shell", {"commands": ["cd app", "pytest | wc"]}, rules=rules).action == "allow"
    assert judge("shell", {"commands": ["cd app", "make"]}, rules=rules).action == "ask"


def test_an_argument_that_is_no_command_is_not_taken_apart():
    rules = [Rule("allow", "delete_file", {"path": "tmp/*"})]

    assert judge("delete_file", {"path": "tmp/a; ls"}, rules=rules).action == "ask"


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@settings(max_examples=200)
@given(
    st.lists(st.sampled_from([*" ;|'\"\n#&\\", " x", "; say ", " | say ", " && say ", " 2>&1"]), max_size=7)
)
def test_bash_finds_as_many_commands(pieces):
    script = "say" + "".join(pieces)
    commands = simple_commands(script)
    if commands and all(command.text.split()[0] == "say" for command in commands) and "||" not in script:
        counted = f"exec 3>&1; say() {{ echo ran >&3; }}\n{script}"
        ran = subprocess.run(["bash", "-c", counted], capture_output=True, text=True)

        assert (ran.stdout.count("ran"), ran.stderr) == (len(commands), "")

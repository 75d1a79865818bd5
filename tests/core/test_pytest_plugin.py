"""A user's project, outside the checkout."""

import pytest

from support.catalogs import USER

TEST = f"""
import pytest
from claw_core import Arcade, Toolbox

@pytest.fixture
def toolbox():
    return Toolbox(Arcade(), allow=["Gmail.*"], user_id="{USER}")

@pytest.mark.claw_cassette
@pytest.mark.parametrize("label", ["a/b", "a:b"])
def test_read(toolbox, label):
    try:
        toolbox.call("Gmail.GetEmail", {{"email_id": "msg-1"}})
    except Exception:
        pass
"""


@pytest.fixture
def run(pytester, monkeypatch, preloaded_python):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    python = preloaded_python("pytest", "vcr", "claw_core.testing", "claw_core.toolbox.toolbox")
    pytest_command = [*python, "-m", "pytest", f"--basetemp={pytester.path / 'temp'}", "-p", "claw"]
    return lambda *arguments: pytester.run(*pytest_command, *arguments)


@pytest.mark.parametrize("others", [(), ("-p", "recording")])
def test_record_replay_and_miss(pytester, run, configured, monkeypatch, others):
    configured.grant(USER)
    pytester.makepyfile(test_mail=TEST)

    run(*others).stdout.fnmatch_lines(["*no cassette*--record-mode=once*"])
    run(*others, "--record-mode=once").assert_outcomes(passed=2)
    configured.stop()
    monkeypatch.delenv("ARCADE_API_KEY")
    run(*others).assert_outcomes(passed=2)

    pytester.makepyfile(test_mail=TEST.replace("msg-1", "msg-22"))
    changed = run(*others)
    changed.assert_outcomes(failed=2)
    changed.stdout.fnmatch_lines(['*-*"email_id": "msg-1"', '*+*"email_id": "msg-22"'])
    assert len(list(pytester.path.glob("cassettes/test_mail/test_read*.claw.yaml"))) == 2


def test_the_sandbox_fixture_and_a_failed_test_that_records_nothing(pytester, run):
    pytester.makepyfile(
        """
        from claw_core import Arcade, Toolbox

        def test_it(sandbox, claw_cassette):
            sandbox.grant("kim")
            Toolbox(Arcade(), allow=["Gmail.*"], user_id="kim").call("Gmail.ListEmails")
            claw_cassette.assert_not_called("Gmail.ListEmails")
        """
    )

    run("--record-mode=all").stdout.fnmatch_lines(["*AssertionError: Gmail.ListEmails ran*"])
    assert not (pytester.path / "cassettes").exists()


def test_without_the_extra_other_tests_run(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makeconftest("import sys; sys.modules['vcr'] = sys.modules['yaml'] = None")
    pytester.makepyfile(
        "def test_plain(sandbox): assert sandbox.url\ndef test_taped(claw_cassette): assert claw_cassette"
    )

    result = pytester.runpytest_subprocess("-p", "claw")  # A new interpreter has not imported vcr.

    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["*claw-core[[]testing]*"])


def test_a_failure_that_does_not_raise_records_nothing(pytester, run):
    pytester.makepyfile(
        """
        import unittest
        import pytest

        pytestmark = pytest.mark.claw_cassette

        class Case(unittest.TestCase):
            def test_fails(self): self.fail()
            def test_skips(self): self.skipTest("")
            def test_passes(self): pass
            def test_subtest(self):
                with self.subTest(): self.fail()
        """
    )

    run("--record-mode=all")

    assert [path.name for path in pytester.path.glob("cassettes/*/*")] == ["Case.test_passes.claw.yaml"]


def test_a_test_marked_none_never_records(pytester, run):
    pytester.makepyfile("import pytest\n@pytest.mark.claw_cassette(record='none')\ndef test_it(): pass")

    run("--record-mode=all").stdout.fnmatch_lines(["*There is no cassette*"])


def test_the_sandbox_fixture_keeps_the_projects_policy_in_force(pytester, run):
    pytester.makefile(".toml", claw='[[supervision.rules]]\naction = "allow"\ntool = "Gmail.TrashEmail"')
    pytester.makepyfile(
        """
        from claw_core import Arcade, Done, Toolbox

        def test_trash(sandbox):
            sandbox.grant("ada")
            toolbox = Toolbox(Arcade(), allow=["Gmail.*"], user_id="ada")
            assert isinstance(toolbox.call("Gmail.TrashEmail", {"email_id": "msg-1"}), Done)
        """
    )

    run().assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("setting", "is_trusted"),
    [
        ('[arcade]\nbase-url = "http://127.0.0.1:9"', False),
        ('[profiles.work.composio]\nbaseUrl = "http://127.0.0.1:9"', False),
        ('# base_url = "http://127.0.0.1:9"', True),
        ('[mcp.jira]\ncommand = ["jira"]\nenv = { JIRA_BASE_URL = "http://127.0.0.1:9" }', True),
    ],
)
def test_the_sandbox_fixture_trusts_no_file_that_leads_past_it(pytester, run, setting, is_trusted):
    pytester.makefile(".toml", claw=setting)
    pytester.makepyfile(
        f"""
        from claw_core.config import trusted_files

        def test_it(sandbox):
            assert bool(trusted_files.states()) is {is_trusted}
        """
    )

    run().assert_outcomes(passed=1)

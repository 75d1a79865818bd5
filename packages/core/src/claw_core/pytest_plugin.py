"""The `claw_cassette` marker and fixture, and the `sandbox` fixture.

pytest loads this wherever claw-core is installed, so it imports the rest only when a test asks.
"""

import hashlib
import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from claw_core.testing import Sandbox
    from claw_core.testing.cassettes.lifecycle import Cassette

# pytest-recording's modes. A cassette is never part old and part new, as its writes depend on each other.
_MODES = {"none": "none", "once": "once", "all": "all", "rewrite": "all", "new_episodes": "once"}
_LONGEST_NAME = 120
_CASSETTE = pytest.StashKey["Cassette"]()
_REPORTS = pytest.StashKey[list[pytest.TestReport]]()


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(parser: pytest.Parser) -> Generator[None]:
    yield  # By now, pytest-recording or a conftest has added the option, if either is going to.
    if not hasattr(parser.parse_known_args([]), "record_mode"):
        parser.addoption("--record-mode", choices=list(_MODES), help="When cassettes record. Default: none.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "claw_cassette(path=None, record='none', ignore=(), redact=(), model='pass'): use a cassette.",
    )


@pytest.fixture(autouse=True)
def _claw_cassette_of_marker(request: pytest.FixtureRequest) -> None:
    if request.node.get_closest_marker("claw_cassette"):
        request.getfixturevalue("claw_cassette")


@pytest.fixture
def claw_cassette(request: pytest.FixtureRequest) -> Iterator["Cassette"]:
    """This test's cassette, in cassettes/MODULE/TEST.claw.yaml beside the test's file."""
    __tracebackhide__ = True
    from claw_core.testing import cassette

    options: dict[str, Any] = {}
    for marker in reversed(list(request.node.iter_markers("claw_cassette"))):
        options |= dict(zip(("path", "record"), marker.args, strict=False)) | dict(marker.kwargs)
    path = (
        request.path.parent
        / "cassettes"
        / request.path.stem
        / (options.pop("path", None) or _file_name(request))
    )
    # A test that says "none" is kept from real calls, and its file may have been edited.
    marked = options.pop("record", None)
    asked = request.config.getoption("record_mode", None)
    mode = str(marked if marked == "none" else asked or marked or "none")
    request.node.stash[_REPORTS] = reports = list[pytest.TestReport]()
    request.node.stash[_CASSETTE] = running = cassette(path, _MODES.get(mode, mode), **options).__enter__()
    yield running
    # The test's own report comes after those of its subtests.
    running.close(passed=bool(reports) and reports[-1].passed and not any(r.failed for r in reports))


def _file_name(request: pytest.FixtureRequest) -> str:
    name = request.node.nodeid.partition("::")[2].replace("::", ".")
    safe = re.sub(r"[^\w.\[\]-]", "-", name, flags=re.ASCII)[:_LONGEST_NAME]
    if safe != name:  # Or two parameters could share a file.
        safe += "-" + hashlib.sha256(name.encode()).hexdigest()[:8]
    return f"{safe}.claw.yaml"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    __tracebackhide__ = True
    try:
        yield
    finally:
        # Here, so that a miss fails the test itself, and is not an error in its teardown.
        if running := item.stash.get(_CASSETTE, None):
            running.raise_misses()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """A unittest case or a subtest fails without raising, so only its report tells."""
    report = yield
    if report.when == "call" and _REPORTS in item.stash:
        item.stash[_REPORTS].append(report)
    return report


@pytest.fixture
def sandbox(monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory) -> Iterator["Sandbox"]:
    """A running sandbox, which `Arcade()` and `Composio()` reach in place of the vendors."""
    from claw_core.testing import Sandbox

    # The user's saved keys and addresses would beat these variables.
    monkeypatch.setenv("CLAW_HOME", str(tmp_path_factory.mktemp("claw")))
    for variable in ("CLAW_CONFIG", "CLAW_PROFILE", "CLAW_STORE"):
        monkeypatch.delenv(variable, raising=False)
    _trust_projects_file(monkeypatch)
    with Sandbox() as running:
        for vendor in ("ARCADE", "COMPOSIO"):
            monkeypatch.setenv(f"{vendor}_API_KEY", running.api_key)
            monkeypatch.setenv(f"{vendor}_BASE_URL", running.url)
        yield running


def _trust_projects_file(monkeypatch: pytest.MonkeyPatch) -> None:
    """Whoever runs a project's tests runs its code. So its claw.toml holds, unless it leads past the sandbox."""
    from claw_core.config import places, trusted_files
    from claw_core.config.config_file import ConfigFile
    from claw_core.errors import ClawError

    try:
        file = ConfigFile(Path("claw.toml").absolute())
    except ClawError:  # There is none, or it is broken, which a test that reads it will be told.
        return
    if not any(name.endswith(".base_url") for name in file.names):
        trusted_files.trust(file.path, file.text)
        monkeypatch.setenv("CLAW_STORE", str(places.default_store()))

import gc
import os
import random
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from claw_core import Supervisor
from claw_core.gc_pause import gc_paused
from claw_core.providers import problem
from claw_core.testing import Sandbox
from claw_core.toolbox.consent_watch import stop_watches
from support.catalogs import USER
from support.mirror import Mirror

pytest_plugins = ["support.blocking", "support.cli", "support.network", "support.postgres", "pytester"]

# Pydantic AI would print a banner, and ask its makers for its newest version.
os.environ.update(PYDANTIC_AI_NO_BANNER="1", PYDANTIC_AI_NO_VERSION_CHECK="1")

settings.register_profile(
    "claw", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("claw")

CORPUS = Path(os.environ.get("CLAW_CORPUS", "")).absolute()
FORK_SERVER = str(Path(__file__).parent / "support" / "fork_server.py")
SETTINGS = (
    "CLAW_",
    "ARCADE_",
    "COMPOSIO_",
    "ARC_",
    "LANGSMITH_",
    "LANGCHAIN_",
    "OPENAI_",
    "ANTHROPIC_",
    "PG",
)
LONG_TESTS = (
    "tests/workers/",
    "tests/test_examples.py",
    "tests/test_web_assistant.py",
    "tests/core/relay/test_connection.py",
    "tests/core/mcp/",
    "tests/core/providers/mcp/",
)


def pytest_addoption(parser):
    parser.addoption("--whole-corpus", action="store_true", help="check every tool of the real catalogs")
    parser.addoption("--every-kind", action="store_true", help="run each contract test in each kind of agent")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Collecting imports every framework. Their objects never die, so the garbage collector can skip them."""
    with gc_paused():
        collected = yield
        gc.freeze()
    return collected


def pytest_collection_modifyitems(items):
    """Long tests go first, so that a parallel run does not end by waiting for one of them."""
    items.sort(key=lambda item: not item.nodeid.startswith(LONG_TESTS))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the developer's keys, store or cache, and none sends telemetry."""
    for name in os.environ:
        if name.startswith(SETTINGS) and name != "CLAW_CORPUS":
            monkeypatch.delenv(name)
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("CLAW_HOME", str(tmp_path / "claw"))
    monkeypatch.setenv("CLAW_PROFILE", "")  # A command may set these two.
    monkeypatch.setenv("CLAW_CONFIG", "")
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    return tmp_path / "claw"


@pytest.fixture(scope="session")
def preloaded_python():
    """Given modules, it gives a command like `python` whose process has imported them already.

    Use the real `python` where a test is about imports, or about the process itself.
    """
    environment = {name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)}
    with tempfile.TemporaryDirectory() as folder:  # pytest's own paths can be too long for a socket.
        path = f"{folder}/socket"
        serve = [sys.executable, "-P", FORK_SERVER, "serve", path]
        with subprocess.Popen(
            serve, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=environment
        ) as server:
            server.stdout.readline()
            yield lambda *modules: [sys.executable, "-IS", FORK_SERVER, "run", path, ",".join(modules)]
            server.kill()


@pytest.fixture
def sandbox():
    with Sandbox() as running:
        yield running
        stop_watches()  # The next sandbox may get the same port.


@pytest.fixture
def wiki():
    """An MCP server that wants OAuth."""
    from support.oauth_server import Wiki

    with ExitStack() as stack:
        yield Wiki(stack)


@pytest.fixture
def granted(sandbox):
    """A sandbox in which USER has consented to everything."""
    sandbox.grant(USER)
    return sandbox


@pytest.fixture
def permissive():
    return Supervisor(store="memory", approver=lambda call, verdict: True)


@pytest.fixture
def waits(monkeypatch):
    """The pauses between retries, noted and skipped."""
    noted = []
    sleep = problem.Sleep
    monkeypatch.setattr(problem, "Sleep", lambda seconds: noted.append(seconds) or sleep(0))
    return noted


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("CLAW_CORPUS"):
        pytest.skip("set CLAW_CORPUS to the folder that holds the vendors' catalogs")
    return CORPUS


@pytest.fixture
def sample_of(request):
    """Takes the same 3% of a catalog's tools in each run, or all of them with --whole-corpus."""
    assert request.node.get_closest_marker("sampled"), "Mark it `sampled`, so that `nox -s corpus` runs it."

    def sample_of(tools):
        if request.config.getoption("--whole-corpus"):
            return tools
        chosen = random.Random(1).sample(range(len(tools)), len(tools) * 3 // 100)
        return [tools[at] for at in sorted(chosen)]

    return sample_of


@pytest.fixture
def configured(sandbox, monkeypatch):
    """The environment names the sandbox as Arcade, and USER as the user."""
    monkeypatch.setenv("ARCADE_API_KEY", sandbox.api_key)
    monkeypatch.setenv("ARCADE_BASE_URL", sandbox.url)
    monkeypatch.setenv("CLAW_USER_ID", USER)
    return sandbox


@pytest.fixture
def write():
    def write(path, text):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(text.encode())
        return Path(path)

    return write


@pytest.fixture
def mirror(tmp_path, preloaded_python):
    with Mirror(tmp_path, preloaded_python) as server:
        yield server

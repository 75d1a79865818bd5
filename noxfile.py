"""The project's checks. Run one with `python dev.py NAME`, or with `nox -s NAME`."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["lint", "types", "docs", "tests", "regressions", "packaging"]

ROOT = Path(__file__).parent
PROJECT = nox.project.load_toml("pyproject.toml")
PACKAGES = sorted(path.parent.name for path in ROOT.glob("packages/*/pyproject.toml"))
# One more than the cores, since many tests wait for a process or a timeout.
WORKERS = min((os.cpu_count() or 1) + 1, 4)
IN_PARALLEL = ["-q", "-n", str(WORKERS), "--dist", "worksteal"]

# Each adapter's folder, with its framework's package and its example.
ADAPTERS = {
    "langchain": ("langchain-core", "inbox_agent.py"),
    "llamaindex": ("llama-index-core", "inbox_agent_llamaindex.py"),
    "openai-agents": ("openai-agents", "inbox_agent_openai_agents.py"),
    "pydantic-ai": ("pydantic-ai-slim", "inbox_agent_pydantic_ai.py"),
}
# What an agent that was built most of a year ago has installed, for the frameworks that are tried so.
OLDER_AGENTS = {
    "langchain": ["langchain==1.2.10", "langchain-core==1.2.16", "langgraph==1.0.10"],
    "llamaindex": ["llama-index-core==0.14.12"],
}
# What agents are deployed with. claw's version ranges must admit the newest of each.
NEIGHBOURS = ["langgraph-cli[inmem]", "deepagents", "fastapi", "langchain-openai"]
FETCH_INBOX = """
import asyncio, httpx
from claw_core import Supervisor
from claw_core.web import Viewer, create_app

app = create_app(Supervisor(store="memory"), viewer=lambda request: Viewer("you"))
print(asyncio.run(httpx.AsyncClient(transport=httpx.ASGITransport(app)).get("http://localhost/")).text)
"""


def install(session, *groups, packages=PACKAGES, pins=(), env=None):
    editable = [argument for name in packages for argument in ("-e", f"packages/{name}")]
    session.install(*editable, *nox.project.dependency_groups(PROJECT, *groups), *pins, env=env)


def new_environment(session, folder, *options):
    """A virtual environment beside the session's own. Gives its Python."""
    session.run("uv", "venv", "--quiet", *options, folder, external=True)
    return folder / Path(session.bin).name / "python"


def install_into(session, python, *requirements):
    session.run("uv", "pip", "install", "--quiet", "--python", python, *requirements, external=True)


@nox.session
def example(session):
    """Run the inbox example. Pass --model PROVIDER:NAME to run it for real."""
    install(session, packages=["core", "langchain"])
    session.install("langchain", *(["langchain-openai", "langchain-anthropic"] if session.posargs else []))
    session.run("python", "examples/inbox_agent.py", *session.posargs)


@nox.session
def console(session):
    """Show the console, with an agent on the sandbox whose calls wait. Pass --port to choose the port."""
    session.install("-e", "packages/core[web]", "-e", "packages/langchain[agents]")
    session.run("python", "examples/console_agent.py", *session.posargs)


@nox.session
def web_assistant(session):
    """Serve the example web application, on the sandbox. Pass --model PROVIDER:NAME to run it for real."""
    claw = ["-e", "packages/core[web]", "-e", "packages/langchain[agents]"]
    session.install(*claw, "-r", "examples/web_assistant/requirements.txt")
    if any(argument.startswith("--model") for argument in session.posargs):
        session.install("langchain-openai", "langchain-anthropic")
    session.run("python", "-m", "examples.web_assistant", *session.posargs)


@nox.session
def tests(session):
    """Run the tests. Arguments go to pytest."""
    run_tests(session)


@nox.session
def corpus(session):
    """Check every tool of the real catalogs, of which `tests` takes 3%. It needs CLAW_CORPUS."""
    if not os.environ.get("CLAW_CORPUS"):
        session.skip("Set CLAW_CORPUS to the folder that holds the vendors' catalogs")
    install_for_tests(session)
    session.run("pytest", *IN_PARALLEL, "-m", "sampled", "--whole-corpus", "--timeout=900", *session.posargs)


@nox.session(python=["3.11", "3.12", "3.13"])
def pythons(session):
    """Run the tests on each Python that claw supports."""
    run_tests(session)


@nox.session(python="3.11")
def lowest(session):
    """Run the tests with each dependency at the lowest version that a package declares."""
    pins = set()
    for name in PACKAGES:
        project = nox.project.load_toml(f"packages/{name}/pyproject.toml")["project"]
        for needs in (project["dependencies"], *project.get("optional-dependencies", {}).values()):
            pins.update(re.sub(r">=([\d.]+)[^;]*", r"==\1", need) for need in needs if ">=" in need)
    # All packages share one environment, and the frameworks and an example need more of these than the core does.
    raised = {"pydantic": "2.12.5", "rich": "13.9.4", "starlette": "1.11"}
    pins = {pin for pin in pins if pin.partition("==")[0] not in raised}
    run_tests(session, [*sorted(pins), *(f"{name}=={version}" for name, version in raised.items())])


def install_for_tests(session, pins=()):
    # The tests start hundreds of processes. Without bytecode, each compiles all that it imports.
    # uv compiles the libraries that all workers import at once, and Python caches the rest on first use.
    session.env["PYTHONDONTWRITEBYTECODE"] = None
    install(session, "test", pins=pins, env={"UV_COMPILE_BYTECODE": "1"})


def run_tests(session, pins=()):
    install_for_tests(session, pins)
    # Arcade's own MCP server, in an environment of its own.
    arcade = Path(session.bin).parent.absolute() / "arcade-mcp"
    python = new_environment(session, arcade, "--allow-existing")
    install_into(session, python, "arcade-mcp-server==1.32.1", "arcade-math==1.3.0")
    session.env["CLAW_ARCADE_MCP_ENV"] = str(arcade)
    # LangGraph's server too. It needs an older jsonschema-rs than the other tests run with.
    server = arcade.with_name("langgraph-server")
    python = new_environment(session, server, "--allow-existing")
    claw = ["-e", "packages/core[postgres,redis]", "-e", "packages/langchain[agents]"]
    install_into(session, python, *claw, "langgraph-cli[inmem]>=0.4.40")
    session.env["CLAW_LANGGRAPH_SERVER_ENV"] = str(server)
    session.run("pytest", *(session.posargs or IN_PARALLEL))


@nox.session
def regressions(session):
    """Fail if a benchmark's count is worse than its baseline. Name benchmarks to run, or pass --update."""
    install(session, packages=["core"])
    session.run("python", "benchmarks/regressions.py", *session.posargs)


@nox.session
def live(session):
    """List tools and make one read-only call at each vendor whose real key is set."""
    session.install("-e", "packages/core", "pytest")
    # Without the project's settings, which allow only loopback and hide the keys.
    session.run(
        "pytest",
        "-c",
        os.devnull,
        "--noconftest",
        "-p",
        "no:cacheprovider",
        "-rs",
        "tests/live/test_vendors.py",
    )


@nox.session
def mcp_servers(session):
    """Meet the MCP project's everything, filesystem, memory and git servers. It needs npm and git."""
    install(session, "test")
    session.install("uv")
    folder = Path(session.create_tmp()).absolute()
    servers = [f"@modelcontextprotocol/server-{name}" for name in ("everything", "filesystem", "memory")]
    session.run(
        "npm",
        "install",
        "--ignore-scripts",
        "--no-audit",
        "--no-fund",
        "--prefix",
        folder,
        *servers,
        external=True,
    )
    # In an environment of its own, as it may need another version of the SDK.
    install_into(session, new_environment(session, folder / "git", "--clear"), "mcp-server-git")
    session.run("npm", "list", "--prefix", folder, external=True)
    session.run(
        "pytest", "tests/live/test_mcp_servers.py", *session.posargs, env={"CLAW_MCP_SERVERS": str(folder)}
    )


@nox.session
def model(session):
    """Run both frameworks' agents on a small real model. It needs Ollama. `intent` scores it as the intent model."""
    claw = ["-e", "packages/core[testing]", "-e", "packages/langchain[agents]", "-e", "packages/llamaindex"]
    session.install(*claw, "langchain-openai", "llama-index-llms-openai", "huggingface-hub")
    script, options = "benchmarks/real_agents.py", session.posargs
    if options[:1] == ["intent"]:
        script, options = "benchmarks/intent_sample.py", options[1:]
    session.run(
        "python", "benchmarks/local_model.py", session.cache_dir / "model", "python", script, *options
    )


@nox.session
def topics(session):
    """Measure the relay's routing by topic, with keywords and with all-MiniLM-L6-v2. It needs CLAW_CORPUS."""
    install(session, packages=["core", "relay"])
    session.install("onnxruntime", "tokenizers>=1", "huggingface-hub", "psutil")
    session.run("python", "benchmarks/topics.py")


@nox.session
def bench(session):
    """Measure speed beside Composio's adapters. It needs CLAW_CORPUS. Pass --json FILE to save the figures."""
    session.install("uv")
    environments = Path(session.create_tmp()).absolute()
    for adapter in ("langchain", "llamaindex"):
        python = new_environment(session, environments / adapter, "--clear")
        # Not editable, and compiled, so that both sides are imported as a user's install would be.
        options = ["--compile-bytecode", "--no-sources", "--reinstall-package", "claw-core"]
        options += ["--reinstall-package", f"claw-{adapter}"]
        wanted = ["./packages/core", f"./packages/{adapter}", f"composio-{adapter}==0.30.0"]
        install_into(session, python, *options, *wanted)
    session.run("python", "benchmarks/speed.py", environments, *session.posargs)


@nox.session
def soak(session):
    """Run many agents while the vendor, the workers and the store fail. Pass --help for the options."""
    install(session, "test")
    session.run("python", "-m", "benchmarks.soak", *session.posargs)


@nox.session
def lint(session):
    """Check style, format and which part imports which."""
    install(session, "lint", packages=["core"])
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    # It only reads the source, so the adapters' frameworks need not be installed.
    sources = os.pathsep.join(f"packages/{name}/src" for name in PACKAGES)
    session.run("lint-imports", env={"PYTHONPATH": sources})


@nox.session
def types(session):
    """Check the source with strict mypy."""
    install(session, "types")
    session.run("mypy")


@nox.session
def docs(session):
    """Build the manual into build/site, and fail on any warning. Pass `serve` to read it in a browser."""
    install(session, "docs", packages=[])
    session.run("mkdocs", *(session.posargs or ["build"]), "--strict")


@nox.session
def packaging(session):
    """Outside the checkout, install and run each package, from wheels and from a git URL. Name adapters to try."""
    session.install("uv")
    session.env["PYTHONDONTWRITEBYTECODE"] = None  # Each environment imports its framework more than once.
    with tempfile.TemporaryDirectory() as name:
        outside = Path(name)
        repository = snapshot(session, outside / "repository")
        session.run("uv", "build", "--quiet", "--all-packages", "--out-dir", outside / "dist")
        shutil.copytree(ROOT / "examples", outside / "examples")
        wheels = {name: next(outside.glob(f"dist/{module_of(name)}-*.whl")).as_uri() for name in PACKAGES}
        urls = {name: f"git+{repository.as_uri()}#subdirectory=packages/{name}" for name in PACKAGES}
        with session.chdir(outside):
            for adapter in session.posargs or ADAPTERS:
                older = OLDER_AGENTS.get(adapter, [])
                try_adapter(session, outside / f"{adapter}-git", adapter, urls, already=[])
                try_adapter(session, outside / f"{adapter}-wheels", adapter, wheels, older)
            try_console(session, outside / "console", wheels)
            for source, places in (("git", urls), ("wheels", wheels)):
                python = new_environment(session, outside / f"relay-{source}")
                install_into(session, python, f"claw-relay @ {places['relay']}")
                session.run(python.with_name("claw-relay"), "--help", external=True, silent=True)


@nox.session
def neighbours(session):
    """Check that claw installs beside the newest servers and frameworks, and holds none of their packages back."""
    session.install("uv")
    python = new_environment(session, Path(session.create_tmp()).absolute() / "agent", "--clear")
    install_into(session, python, *NEIGHBOURS)
    before = installed_in(session, python)
    claw = ["./packages/core[mcp,redis,testing,web]", "./packages/langchain[agents]", "./packages/relay"]
    # claw-llamaindex has to hold pydantic back. Its pyproject.toml says why.
    for packages, excused in ((claw, ()), ([*claw, "./packages/llamaindex"], ("pydantic", "pydantic-core"))):
        install_into(session, python, *NEIGHBOURS, *packages)
        after = installed_in(session, python)
        moved = [name for name in before if after[name] != before[name] and name not in excused]
        if moved:
            session.error(
                ", ".join(f"claw moved {name} from {before[name]} to {after[name]}" for name in moved)
            )
        session.run("uv", "pip", "check", "--python", python, external=True)
        expect(session, "1 sent, 0 deleted", python, "examples/inbox_agent.py")


def module_of(package):
    return f"claw_{package.replace('-', '_')}"


def installed_in(session, python):
    listed = session.run("uv", "pip", "list", "--quiet", "--format=json", "--python", python, silent=True)
    return {package["name"]: package["version"] for package in json.loads(listed)}


def snapshot(session, folder):
    """A git repository of the packages as they are now, committed or not."""
    shutil.copytree(ROOT / "packages", folder / "packages", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", folder)
    git = ["git", "-C", folder, "-c", "user.name=claw", "-c", "user.email=claw@example.com"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "Snapshot"]):
        subprocess.run([*git, *command], check=True)
    return folder


def try_adapter(session, folder, adapter, places, already):
    python = new_environment(session, folder)
    if already:
        install_into(session, python, *already)
    core = f"claw-core @ {places['core']}"
    install_into(session, python, core, f"claw-{adapter} @ {places[adapter]}")
    session.run(python, "-c", f"import {module_of(adapter)}", external=True)
    if adapter == "langchain":
        if already:
            expect(
                session,
                "Run: pip install",
                python,
                "-c",
                "import claw_langchain as c; c.SupervisionHandler()",
            )
        install_into(session, python, core, f"claw-langchain[agents] @ {places[adapter]}")
    own_framework, example = ADAPTERS[adapter]
    frameworks = {framework for framework, _ in ADAPTERS.values()} & installed_in(session, python).keys()
    if strays := frameworks - {own_framework}:
        session.error(f"claw-{adapter} brought in {strays}.")
    session.run(python.with_name("claw"), "--version", external=True)
    expect(session, "1 sent, 0 deleted", python, f"examples/{example}")


def try_console(session, folder, wheels):
    """The wheel must hold the templates and the static files, and the extra must bring what they need."""
    python = new_environment(session, folder)
    install_into(session, python, f"claw-core @ {wheels['core']}")
    expect(session, "claw-core[web]", python.with_name("claw"), "console")
    install_into(session, python, f"claw-core[web] @ {wheels['core']}")
    expect(session, "Nothing is waiting", python, "-c", FETCH_INBOX)


def expect(session, words, *command):
    printed = session.run(*command, external=True, silent=True, success_codes=[0, 1])
    if words not in printed:
        session.error(f"It did not say {words!r}:\n{printed}")

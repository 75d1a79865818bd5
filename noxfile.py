"""The project's checks. Run one with `python dev.py NAME`, or with `nox -s NAME`."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["lint", "types", "tests", "packaging"]

ROOT = Path(__file__).parent
PROJECT = nox.project.load_toml("pyproject.toml")
PACKAGES = sorted(path.parent.name for path in ROOT.glob("packages/*/pyproject.toml"))

# For each adapter: its example, and what that needs besides.
EXAMPLES = {"langchain": ("inbox_agent.py", ["langchain"]), "llamaindex": ("inbox_agent_llamaindex.py", [])}


def install(session, *groups, packages=PACKAGES):
    editable = [argument for name in packages for argument in ("-e", f"packages/{name}")]
    session.install(*editable, *nox.project.dependency_groups(PROJECT, *groups))


@nox.session
def example(session):
    """Run the inbox example. Pass --model PROVIDER:NAME to run it for real."""
    install(session, packages=["core", "langchain"])
    session.install("langchain", *(["langchain-openai", "langchain-anthropic"] if session.posargs else []))
    session.run("python", "examples/inbox_agent.py", *session.posargs)


@nox.session
def tests(session):
    """Run the tests. Arguments go to pytest."""
    install(session, "test")
    # Arcade's own MCP server, in an environment of its own.
    arcade = Path(session.bin).parent.absolute() / "arcade-mcp"
    session.run("uv", "venv", "--quiet", "--allow-existing", arcade, external=True)
    wanted = ("arcade-mcp-server==1.32.1", "arcade-math==1.3.0")
    session.run("uv", "pip", "install", "--quiet", "--python", arcade, *wanted, external=True)
    session.env["CLAW_ARCADE_MCP_ENV"] = str(arcade)
    session.run(
        "pytest", *(session.posargs or ["-q", "-n", "auto", "--maxprocesses", "4", "--dist", "worksteal"])
    )


@nox.session
def live(session):
    """List tools and make one read-only call at each vendor whose real key is set."""
    session.install("-e", "packages/core", "pytest")
    # Without the project's settings, which allow only loopback and hide the keys.
    session.run("pytest", "-c", os.devnull, "--noconftest", "-p", "no:cacheprovider", "-rs", "tests/live")


@nox.session
def bench(session):
    """Measure speed beside Composio's adapters. It needs CLAW_CORPUS. Pass --json FILE to save the figures."""
    session.install("uv")
    environments = Path(session.create_tmp()).absolute()
    for adapter in EXAMPLES:
        python = environments / adapter / "bin" / "python"
        session.run("uv", "venv", "--quiet", "--clear", environments / adapter)
        # Not editable, and compiled, so that both sides are imported as a user's install would be.
        install = [
            "uv",
            "pip",
            "install",
            "--quiet",
            "--compile-bytecode",
            "--no-sources",
            "--python",
            python,
        ]
        fresh = ["--reinstall-package", "claw-core", "--reinstall-package", f"claw-{adapter}"]
        session.run(
            *install, *fresh, "./packages/core", f"./packages/{adapter}", f"composio-{adapter}==0.30.0"
        )
    session.run("python", "benchmarks/speed.py", environments, *session.posargs)


@nox.session
def lint(session):
    """Check style, format and which part imports which."""
    install(session, "lint", packages=["core"])
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("lint-imports")


@nox.session
def types(session):
    """Check the source with strict mypy."""
    install(session, "types")
    session.run("mypy")


@nox.session
def packaging(session):
    """Outside the checkout, install and run each adapter (from wheels and from a git URL) and the relay."""
    session.install("uv")
    with tempfile.TemporaryDirectory() as name:
        outside = Path(name)
        repository = snapshot(session, outside / "repository")
        session.run("uv", "build", "--quiet", "--all-packages", "--out-dir", outside / "dist")
        shutil.copytree(ROOT / "examples", outside / "examples")
        with session.chdir(outside):
            for adapter in EXAMPLES:
                names = ("core", adapter)
                wheels = [next(outside.glob(f"dist/claw_{name}-*.whl")) for name in names]
                urls = [
                    f"claw-{name} @ git+{repository.as_uri()}#subdirectory=packages/{name}" for name in names
                ]
                for source, requirements in (("wheels", wheels), ("git", urls)):
                    try_example(session, outside / f"{adapter}-{source}", adapter, requirements)
            try_relay(session, outside / "relay", next(outside.glob("dist/claw_relay-*.whl")))


def snapshot(session, folder):
    """A git repository of the packages as they are now, committed or not."""
    shutil.copytree(ROOT / "packages", folder / "packages", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", folder)
    git = ["git", "-C", folder, "-c", "user.name=claw", "-c", "user.email=claw@example.com"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "Snapshot"]):
        subprocess.run([*git, *command], check=True)
    return folder


def try_example(session, environment, adapter, requirements):
    script, extras = EXAMPLES[adapter]
    session.run("uv", "venv", "--quiet", environment)
    python = environment / Path(session.bin).name / "python"
    for wanted in (requirements, extras):  # The adapter must import before the extras are there.
        if wanted:
            session.run("uv", "pip", "install", "--quiet", "--python", python, *wanted)
        session.run(python, "-c", f"import claw_{adapter}", external=True)
    installed = session.run("uv", "pip", "list", "--python", python, silent=True).replace(
        "llama-index", "llamaindex"
    )
    if strays := [other for other in EXAMPLES if other != adapter and other in installed]:
        session.error(f"claw-{adapter} brought in {strays}.")
    session.run(python.with_name("claw"), "--version", external=True)
    printed = session.run(python, f"examples/{script}", external=True, silent=True)
    if "1 sent, 0 deleted" not in printed:
        session.error(f"{script} printed:\n{printed}")


def try_relay(session, environment, wheel):
    session.run("uv", "venv", "--quiet", environment)
    python = environment / Path(session.bin).name / "python"
    session.run("uv", "pip", "install", "--quiet", "--python", python, wheel)
    session.run(python.with_name("claw-relay"), "--help", external=True, silent=True)

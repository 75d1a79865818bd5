"""Whether the installed packages fit each other."""

from collections.abc import Iterator
from importlib import metadata

from packaging.requirements import Requirement

from claw_core.doctor.check import Check

_OURS = ("claw-core", "claw-langchain", "claw-llamaindex", "claw-relay")


def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def packages() -> Iterator[Check]:
    installed = {name: version for name in _OURS if (version := _version(name))}
    needs = [(name, Requirement(line)) for name in installed for line in metadata.requires(name) or ()]
    unmet = [
        f"{name} needs {need.name}{need.specifier}, and {_version(need.name) or 'none'} is installed. "
        f"Run: pip install '{need}'"
        for name, need in needs
        if need.marker is None
        and not ((found := _version(need.name)) and need.specifier.contains(found, prereleases=True))
    ]
    yield from (Check("Packages", "error", detail) for detail in unmet)
    if not unmet:
        yield Check("Packages", "ok", ", ".join(f"{name} {version}" for name, version in installed.items()))

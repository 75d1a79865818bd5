"""Whether the installed packages fit each other."""

from collections.abc import Iterator
from importlib import metadata

from packaging.requirements import Requirement

from claw_core.doctor.check import Check

_OURS = ("claw-core", "claw-langchain", "claw-llamaindex", "claw-relay")
#: claw uses the packages of this extra wherever they are installed, whether or not it was asked for.
_USED_IF_THERE = {"extra": "agents"}


def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def _is_unmet(need: Requirement) -> bool:
    if need.marker and not need.marker.evaluate(_USED_IF_THERE):
        return False
    found = _version(need.name)
    return not need.specifier.contains(found, prereleases=True) if found else need.marker is None


def unmet_needs(name: str) -> str:
    """What one of claw's packages lacks, and the command that mends it. Empty if nothing."""
    needs = map(Requirement, (_version(name) and metadata.requires(name)) or ())
    if not (unmet := {f"{need.name}{need.specifier}": need.name for need in needs if _is_unmet(need)}):
        return ""
    lacks = ", ".join(f"{need} (installed: {_version(other) or 'none'})" for need, other in unmet.items())
    return f"{name} needs {lacks}. Run: pip install {' '.join(map(repr, unmet))}"


def packages() -> Iterator[Check]:
    installed = {name: version for name in _OURS if (version := _version(name))}
    unmet = list(filter(None, map(unmet_needs, installed)))
    yield from (Check("Packages", "error", detail) for detail in unmet)
    if not unmet:
        yield Check("Packages", "ok", ", ".join(f"{name} {version}" for name, version in installed.items()))

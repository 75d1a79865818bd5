"""Whether the installed packages fit each other."""

from importlib import metadata

from packaging.requirements import Requirement

_OURS = (
    "claw-core",
    "claw-langchain",
    "claw-llamaindex",
    "claw-openai-agents",
    "claw-pydantic-ai",
    "claw-relay",
)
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
    if not found:
        return need.marker is None
    return not need.specifier.contains(found, prereleases=True)


def unmet_needs(name: str) -> str:
    """What one of claw's packages lacks, and the command that fixes it. Empty if nothing."""
    if not _version(name):
        return ""
    needs = map(Requirement, metadata.requires(name) or ())
    unmet = {f"{need.name}{need.specifier}": need.name for need in needs if _is_unmet(need)}
    if not unmet:
        return ""
    lacks = ", ".join(f"{need} (installed: {_version(other) or 'none'})" for need, other in unmet.items())
    if "claw-core" in unmet.values():  # pip would look for it on PyPI, and might go back a version.
        return f"{name} needs {lacks}. Install both in one pip command, from the same clone or git URL."
    return f"{name} needs {lacks}. Run: pip install {' '.join(map(repr, unmet))}"


def installed_versions() -> dict[str, str]:
    """For each of claw's packages that is installed."""
    return {name: version for name in _OURS if (version := _version(name))}

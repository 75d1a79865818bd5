"""The checks of `claw doctor` and `claw health`."""

import os
import re
import shlex
import stat
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from claw_core import sans_io
from claw_core.config import places
from claw_core.config.credentials import SANDBOX_KEY, VENDORS
from claw_core.config.found_file import UntrustedFileError
from claw_core.config.places import IN_MEMORY
from claw_core.config.settings import Settings
from claw_core.dependencies import installed_versions, unmet_needs
from claw_core.errors import ClawError
from claw_core.providers.base import Provider
from claw_core.providers.configured import configured_providers
from claw_core.providers.mcp import Mcp
from claw_core.redaction import without_known_secrets
from claw_core.relay import BlockingRelayClient
from claw_core.relay.registration import relay_token, relay_url
from claw_core.store import store_file
from claw_core.supervision.notices.configured import configured_targets
from claw_core.supervision.policy.patterns import matches_tool
from claw_core.supervision.supervisor import configured_supervisor
from claw_core.text import squash
from claw_core.tool import ToolCall
from claw_core.toolbox.toolbox import Toolbox

_MOST_FILES = 20_000
_LARGEST_FILE = 512 * 1024
_SKIPPED = {".git", "node_modules", "__pycache__", ".nox", ".tox", ".mypy_cache", ".cache", "site-packages"}
_ASSIGNED_KEY = re.compile(
    r"""(?i)(?:(?:ARCADE|COMPOSIO)_API_KEY|ARC_TOKEN)["']?\s*[=:]\s*["']?(?=[\w-]*\d)[\w-]{16,}|\b(?:arc|ak)_(?=\w*\d)\w{20,}"""
    r"""|CLAW_WEBHOOK_SECRET["']?\s*[=:]\s*["']?[\w+/]{32,}"""
)


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    status: Literal["ok", "warning", "error"]
    #: What was found; for a fault, with its fix.
    detail: str


def examine(profile: str | None) -> Iterator[Check]:
    """All the checks, in the order in which a set-up needs them."""
    yield from _set_up(profile, finds_file=True)
    yield from _keys_in_project()
    yield from _packages()


def _set_up(profile: str | None, *, finds_file: bool) -> Iterator[Check]:
    try:
        settings = Settings(profile=profile, finds_file=finds_file)
    except UntrustedFileError as error:
        yield Check("Trust", "error", f"{error} The other checks leave this file out.")
        yield from _set_up(profile, finds_file=False)
    except ClawError as error:
        yield Check("Configuration", "error", str(error))
    else:
        files = ", ".join(str(file.path) for file in settings.files) or "no claw.toml"
        yield Check("Configuration", "ok", f"Profile {settings.profile.value}; {files}.")
        yield from _guarded("Credentials", _credentials, settings)
        yield from _guarded("Store", _store, settings)
        yield from _guarded("Notices", _notices, settings)
        yield from _guarded("Relay", _relay, settings)
        yield from _file_modes(store_file(settings.get("store")))


def _guarded(name: str, checks: Callable[[Settings], Iterable[Check]], settings: Settings) -> Iterator[Check]:
    try:
        yield from checks(settings)
    except ClawError as error:
        yield Check(name, "error", str(error))


def _credentials(settings: Settings) -> Iterator[Check]:
    reached = health(settings)
    yield from reached
    yield from _missing_keys(settings)
    yield from _missing_users(settings)
    if all(check.status == "ok" for check in reached):
        yield from _guarded("Tools", _tools, settings)


def _missing_keys(settings: Settings) -> Iterator[Check]:
    for vendor in VENDORS:
        is_set_up = any(name.startswith(f"{vendor}.") for layer in settings.layers for name in layer)
        if is_set_up and settings.get(f"{vendor}.enabled") and vendor not in settings.vendors():
            detail = f"It has settings but no key. Run `claw credentials setup --vendor {vendor}`."
            yield Check(vendor.capitalize(), "warning", detail)


def _missing_users(settings: Settings) -> Iterator[Check]:
    if settings.get("user_from") == "session":
        return
    for vendor in settings.vendors() + (["mcp"] if settings.enabled_mcp_servers() else []):
        if not settings.user_of(vendor).value:
            yield Check(
                "User",
                "warning",
                f"None is set for {vendor}, so each run must name one, as a server's should. "
                "If you are the only user, set user_id in claw.toml.",
            )


def _tools(settings: Settings) -> Iterator[Check]:
    with warnings.catch_warnings(record=True, action="always") as caught:
        specs = sans_io.run(Toolbox(settings=settings).catalog()).specs
    yield from (Check("Tools", "warning", str(warning.message)) for warning in caught or ())
    yield Check("Tools", "ok", f"{len(specs)} are allowed.")
    calls = [ToolCall(name=spec.name, provider_name=spec.provider_name) for spec in specs]
    policy = configured_supervisor(settings).policy
    for limit in policy.limits:
        schemas = [
            spec.parameters for spec, call in zip(specs, calls, strict=True) if matches_tool(limit.tool, call)
        ]
        for argument in limit.total or ():
            if schemas and not any(_has_parameter(schema, argument) for schema in schemas):
                detail = f"No allowed tool that matches {limit.tool!r} takes {argument!r}. Correct the limit's total."
                yield Check("Limits", "warning", detail)
    for pattern in policy.unmatched(calls):
        yield Check(
            "Rules",
            "warning",
            f"{pattern!r} matches no allowed tool. Correct it, unless it is for a tool of your own.",
        )


def _has_parameter(schema: object, name: str) -> bool:
    """At any depth, as a limit finds its amounts."""
    if isinstance(schema, dict):
        is_here = squash(name) in map(squash, schema.get("properties") or ())
        return is_here or _has_parameter(list(schema.values()), name)
    return isinstance(schema, list) and any(_has_parameter(member, name) for member in schema)


def _store(settings: Settings) -> Iterator[Check]:
    supervisor = configured_supervisor(settings)
    supervisor.store.put("doctor", "probe", True, 1)
    if settings.get("store").lower() in IN_MEMORY:
        yield Check(
            "Store",
            "warning",
            "It is in memory, so approvals and claims are lost on exit. Set store to a file.",
        )
    else:
        yield Check("Store", "ok", f"{supervisor.store.location} can be written.")
    if supervisor.mode != "enforce":
        source = settings.find("supervision.mode").source
        yield Check(
            "Supervision",
            "warning",
            f'The mode is {supervisor.mode} ({source}), which blocks nothing. Set it to "enforce".',
        )


def _notices(settings: Settings) -> Iterator[Check]:
    """It sends none, since people would take it for a call that waits."""
    targets = configured_targets(settings)
    if not targets:
        yield Check("Notices", "ok", "None are configured.")
        return
    yield Check("Notices", "ok", f"They go to {' and '.join(map(repr, targets))}. None was sent as a test.")
    if not settings.get("notices.console_url"):
        yield Check("Notices", "warning", "They will hold no link. Set notices.console_url in claw.toml.")


def _packages() -> Iterator[Check]:
    installed = installed_versions()
    unmet = list(filter(None, map(unmet_needs, installed)))
    yield from (Check("Packages", "error", detail) for detail in unmet)
    if not unmet:
        yield Check("Packages", "ok", ", ".join(f"{name} {version}" for name, version in installed.items()))


def _relay(settings: Settings) -> Iterator[Check]:
    if not (settings.get("relay.url") or settings.get("relay.token")):
        yield Check("Relay", "ok", "None is configured.")
        return
    url = settings.get("relay.url")
    with BlockingRelayClient(url, relay_token(None, relay_url(url), settings)) as client:
        yield Check("Relay", "ok", f"{client.client.url} answers, and takes the token of {client.id}.")


def health(settings: Settings) -> list[Check]:
    """Whether each vendor and MCP server can be reached, and takes its key."""
    return [
        _server(provider) if isinstance(provider, Mcp) else _vendor(provider)
        for provider in configured_providers(settings)
    ]


def _server(server: Mcp) -> Check:
    try:
        with server:
            problem = sans_io.run(server.probe())
    except ClawError as error:  # The MCP SDK is missing, which says nothing of the other providers.
        return Check(server.label, "error", str(error))
    if problem and server.per_user and problem.status in (401, 403):
        return Check(
            server.label, "ok", f"{server.api.origin} answers, and asks for a user's own credentials."
        )
    if problem:
        return Check(server.label, "error", f"{problem.message} Check [mcp.{server.name}] in claw.toml.")
    return Check(server.label, "ok", f"{server.api.origin} lists its tools.")


def _vendor(provider: Provider) -> Check:
    problem = sans_io.run(provider.probe())
    if problem is None:
        return Check(provider.vendor, "ok", f"{provider.api.origin} answers, and takes the key.")
    if problem.status in (401, 403):
        fix = "Run `claw credentials setup`."
    else:
        fix = f"Check the network, and the address {provider.api.origin}."
    return Check(provider.vendor, "error", f"{problem.message} {fix}")


def _file_modes(store: Path | None) -> Iterator[Check]:
    if os.name != "posix":
        return
    private = [
        places.credentials_file(),
        places.dotenv_file(),
        places.mcp_token_file(),
        places.token_key_file(),
        store,
    ]
    wanted = {path: 0o600 for path in private if path}
    if places.credentials_file().exists():
        wanted[places.config_folder()] = 0o700
    faults = [
        f"chmod {mode:o} {shlex.quote(str(path))}"
        for path, mode in wanted.items()
        if path.exists() and stat.S_IMODE(path.stat().st_mode) & 0o077
    ]
    if faults:
        yield Check("File modes", "error", f"Other users can read claw's files. Run: {'; '.join(faults)}")
    else:
        yield Check("File modes", "ok", "Only you can read the credentials and the store.")


def _keys_in_project() -> Iterator[Check]:
    """Looks for keys that an agent with file tools could read."""
    here = Path.cwd()
    if places.config_folder().is_relative_to(here) and here in (Path.home(), *Path.home().parents):
        yield Check("Keys in the project", "ok", "This is no project's folder, so it was not searched.")
        return
    found = [str(path.relative_to(here)) for path in islice(_files(here), _MOST_FILES) if _holds_key(path)]
    if found:
        detail = (
            f"A key lies in {', '.join(found[:10])}, where an agent with file tools can read it. Keep it with "
            "`claw credentials setup`, with CLAW_HOME outside the project. "
            "Delete it here, and replace it if it was committed."
        )
        yield Check("Keys in the project", "error", detail)
    else:
        yield Check("Keys in the project", "ok", f"None was found under {here}.")


def _files(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in _SKIPPED and "pyvenv.cfg" not in names]
        yield from (Path(folder, name) for name in names)


def _holds_key(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= _LARGEST_FILE:
            text = path.read_text(encoding="utf-8", errors="replace").replace(SANDBOX_KEY, "")
            return without_known_secrets(text) != text or bool(_ASSIGNED_KEY.search(text))
    return False

"""All the checks, in the order in which a set-up needs them."""

import warnings
from collections.abc import Callable, Iterable, Iterator

from claw_core import sans_io
from claw_core.config.credentials import VENDORS
from claw_core.config.found_file import UntrustedFileError
from claw_core.config.places import IN_MEMORY
from claw_core.config.settings import Settings
from claw_core.doctor.check import Check
from claw_core.doctor.exposure import file_modes, keys_in_project
from claw_core.doctor.health import health
from claw_core.doctor.packages import packages
from claw_core.errors import ClawError
from claw_core.relay import BlockingRelayClient
from claw_core.relay.address import relay_token, relay_url
from claw_core.store import store_file
from claw_core.supervision.supervisor import configured_supervisor
from claw_core.tool import ToolCall
from claw_core.toolbox.toolbox import Toolbox


def examine(profile: str | None) -> Iterator[Check]:
    yield from _set_up(profile, finds_file=True)
    yield from keys_in_project()
    yield from packages()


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
        yield from _guarded("Relay", _relay, settings)
        yield from file_modes(store_file(settings.get("store")))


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
                f"None is set for {vendor}, so each run must name one. Set user_id in claw.toml, or pass --user.",
            )


def _tools(settings: Settings) -> Iterator[Check]:
    with warnings.catch_warnings(record=True, action="always") as caught:
        specs = sans_io.run(Toolbox(settings=settings).catalog()).specs
    yield from (Check("Tools", "warning", str(warning.message)) for warning in caught or ())
    yield Check("Tools", "ok", f"{len(specs)} are allowed.")
    calls = [ToolCall(name=spec.name, provider_name=spec.provider_name) for spec in specs]
    for pattern in configured_supervisor(settings).policy.unmatched(calls):
        yield Check(
            "Rules",
            "warning",
            f"{pattern!r} matches no allowed tool. Correct it, unless it is for a tool of your own.",
        )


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
        yield Check("Store", "ok", f"{store_file(settings.get('store')) or 'It'} can be written.")
    if supervisor.mode != "enforce":
        source = settings.find("supervision.mode").source
        yield Check(
            "Supervision",
            "warning",
            f'The mode is {supervisor.mode} ({source}), which blocks nothing. Set it to "enforce".',
        )


def _relay(settings: Settings) -> Iterator[Check]:
    if not (settings.get("relay.url") or settings.get("relay.token")):
        yield Check("Relay", "ok", "None is configured.")
        return
    url = settings.get("relay.url")
    with BlockingRelayClient(url, relay_token(None, relay_url(url), settings)) as client:
        yield Check("Relay", "ok", f"{client.client.url} answers, and takes the token of {client.id}.")

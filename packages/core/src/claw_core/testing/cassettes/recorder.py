"""What a running cassette holds: its interactions, its catalogs and the calls that it has seen."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import NoReturn, cast

from claw_core.catalog.catalog import Catalog
from claw_core.catalog.entry import Entry
from claw_core.catalog.loader import CatalogLoader
from claw_core.outcome import Outcome, outcome_as_data
from claw_core.providers.base import Provider
from claw_core.supervision.risk import assess
from claw_core.testing.cassettes import first_tool_rules, traffic
from claw_core.testing.cassettes.assertions import CassetteError, RecordedCall
from claw_core.testing.cassettes.file import CassetteData, Json
from claw_core.testing.cassettes.playback import IgnoreRules, Playback, canonical
from claw_core.testing.cassettes.scrubbing import Scrubber, as_text, each_text
from claw_core.text import squash
from claw_core.tool import Tier, ToolCall, ToolDefinition

_DEFAULTS = asdict(ToolDefinition("", "", "", {}))
_ALWAYS = ("provider_name", "toolkit", "description", "schema")


class Recorder:
    """Keeps requests with their responses, or plays them back. Any thread may use it."""

    def __init__(
        self,
        recorded: CassetteData | None,
        scrubber: Scrubber,
        ignore_rules: IgnoreRules,
        calls: list[RecordedCall],
        offered: list[tuple[ToolCall, set[str]]],
    ) -> None:
        self.is_replaying = recorded is not None
        self.scrubber = scrubber
        self.misses: list[str] = []
        self._ignore_rules = ignore_rules
        self.has_first_tool_rules = recorded is not None and recorded.tool_rules == 1
        # An older file does not say for whom an MCP server was called.
        self._has_mcp_users = recorded is not None and any(
            "user" in interaction["request"] for interaction in recorded.interactions
        )
        self.playback = Playback(recorded.interactions if recorded else (), self._as_matched)
        self._calls, self._offered = calls, offered
        self._catalogs = RecordedCatalogs(recorded.catalogs if recorded else [])
        self._interactions: list[tuple[Json, Json]] = []
        self.sources: set[str] = set()
        self.lock = threading.RLock()

    @property
    def provider_kinds(self) -> list[str]:
        """The kinds of provider that the recorded toolboxes had."""
        toolboxes = (catalog["toolbox"] for catalog in self._catalogs.recorded)
        return list(dict.fromkeys(vendor.lower() for toolbox in toolboxes for vendor in toolbox["vendors"]))

    def _as_matched(self, request: Json) -> Json:
        if self.has_first_tool_rules:
            request = first_tool_rules.without_schemas(request)
        if not self._has_mcp_users:
            request = {key: value for key, value in request.items() if key != "user"}
        return self._ignore_rules(self.scrubber.without_numbers(request))

    def play(self, request: Json) -> Json:
        with self.lock:
            self.scrubber.users.recognize(as_text(request))
            self.scrubber.learn_fields(request.get("json"))
            response = self.playback.play(self.scrubber.clean_message(request))
            if response is None:
                each_text(request, self.scrubber.users.search)
                request = self.scrubber.clean_message(request)
                response = self.playback.play(request)
            if response is None:
                self._miss(self.playback.explain_miss(request))
            return cast(Json, each_text(response, self.scrubber.users.restore))

    def keep(self, request: Json, response: Json) -> None:
        # As it is: only at the end are all the secrets and users known.
        with self.lock:
            self.scrubber.learn_fields(request.get("json"))
            self._interactions.append((request, response))

    def _miss(self, explanation: str) -> NoReturn:
        self.misses.append(explanation)  # An agent may swallow the error.
        raise CassetteError(f"The cassette has no recording of this. {explanation}")

    def contents(self) -> CassetteData:
        clean, interactions = self.scrubber.clean_message, []
        self.scrubber.number_stand_ins(lambda request: canonical(self._ignore_rules(clean(request))))
        for request, response in self._interactions:
            # The few fields that are kept of an account have names such as "secrets", and hold none.
            response = clean(response, by_field=not traffic.is_about_accounts(request, response))
            interactions.append(
                {
                    "request": self._ignore_rules(self.scrubber.without_numbers(clean(request))),
                    "response": self.scrubber.without_numbers(response, is_response=True),
                }
            )
        # Parallel calls end in any order. Equal requests keep theirs.
        interactions.sort(key=lambda interaction: canonical(interaction["request"]))
        catalogs = sorted(self._catalogs.recorded, key=lambda catalog: canonical(catalog["toolbox"]))
        return CassetteData(sorted(self.sources), interactions, self.scrubber.clean(catalogs, is_schema=True))

    def keep_catalog(self, loader: CatalogLoader, loaded: Catalog) -> Catalog:
        with self.lock:
            tools = self._catalogs.keep(_describe_toolbox(loader), loader.providers, loaded)
        return self._catalog_of(loader, tools)

    def play_catalog(self, loader: CatalogLoader) -> Catalog:
        return self._catalog_of(loader, self._recorded_tools(_describe_toolbox(loader)))

    def _catalog_of(self, loader: CatalogLoader, tools: list[list[Json]]) -> Catalog:
        """From the allowed tools alone, also while recording, so that a refusal reads the same on replay."""
        entries = [
            Entry(provider, ToolDefinition(**fields))
            for provider, definitions in zip(loader.providers, tools, strict=False)
            for fields in definitions
        ]
        catalog = Catalog(loader.providers, entries, loader.rules, loader.show, loader.modifiers)
        self._offered += [
            (ToolCall(name=spec.name, provider_name=spec.provider_name), catalog.argument_names(spec.name))
            for spec in catalog.specs
        ]
        return catalog

    def _recorded_tools(self, toolbox: Json) -> list[list[Json]]:
        with self.lock:
            tools = self._catalogs.play(self.scrubber.clean(toolbox, is_schema=True))
        if tools is None:
            recorded = " or ".join(dict.fromkeys(canonical(c["toolbox"]) for c in self._catalogs.recorded))
            self._miss(f"The toolbox is {canonical(toolbox)}, and was recorded as {recorded or 'none'}.")
        return tools

    def note(self, call: ToolCall, outcome: Outcome, tier: Tier | None, *, ran: bool) -> None:
        """Add a call to those that a test can make assertions on."""
        kind = outcome_as_data(outcome)["outcome"]
        ran = ran and kind in ("done", "failed", "unconfirmed")
        tier = tier or assess(call).tier
        with self.lock:
            if call.user_id:
                self.scrubber.users.learn(call.user_id)
            self._calls.append(
                RecordedCall(
                    call.name, call.provider_name, dict(call.arguments), call.user_id, tier, kind, ran
                )
            )


def _describe_toolbox(loader: CatalogLoader) -> Json:
    """What decides which tools a toolbox has."""
    providers, rules = loader.providers, loader.rules
    lists = {
        "allow": [pattern.text for pattern in rules.allow or ()],
        "deny": [pattern.text for pattern in rules.deny],
        "toolkits": [toolkit for provider in providers for toolkit in provider.toolkits],
    }
    vendors = [provider.vendor for provider in providers]
    named = {name: sorted(set(texts)) for name, texts in lists.items() if texts}
    options = {option for provider in providers for option in _options(provider)}
    return {"vendors": vendors, **named, "options": sorted(options)}


def _options(provider: Provider) -> Iterator[str]:
    """Those that choose tools, and are not at their defaults."""
    for toolkit in provider.disabled_toolkits:
        yield f"disabled_toolkits={squash(toolkit)}"
    if not getattr(provider, "has_default_tools", True):
        yield "default_tools=False"
    if getattr(provider, "_api_toolkits", False):
        yield "api_toolkits=True"


class RecordedCatalogs:
    """The tool definitions in a cassette: those that each toolbox allowed, and no others."""

    def __init__(self, recorded: list[Json]) -> None:
        self.recorded = recorded
        self._loads: Counter[str] = Counter()

    def keep(self, toolbox: Json, providers: Sequence[Provider], catalog: Catalog) -> list[list[Json]]:
        tools = [[_fields(entry.definition) for entry in catalog.entries_of(p)] for p in providers]
        is_new = tools not in self._versions(toolbox)[-1:]
        self.recorded.append({"toolbox": toolbox, "tools": tools} if is_new else {"toolbox": toolbox})
        return tools

    def play(self, toolbox: Json) -> list[list[Json]] | None:
        """In the order of their loading, for `refresh`. The last serves any further toolbox."""
        if not any("options" in catalog["toolbox"] for catalog in self.recorded):  # An older file has none.
            toolbox = {name: value for name, value in toolbox.items() if name != "options"}
        versions, key = self._versions(toolbox), canonical(toolbox)
        self._loads[key] += 1
        return versions[: self._loads[key]][-1] if versions else None

    def _versions(self, toolbox: Json) -> list[list[list[Json]]]:
        versions: list[list[list[Json]]] = []
        for catalog in self.recorded:
            if catalog["toolbox"] == toolbox:
                versions += [catalog["tools"]] if "tools" in catalog else versions[-1:]
        return versions


def _fields(definition: ToolDefinition) -> Json:
    return {
        name: value
        for name, value in asdict(definition).items()
        if name in _ALWAYS or value != _DEFAULTS[name]
    }

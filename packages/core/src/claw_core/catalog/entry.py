"""One tool of one provider, and the name under which a model sees it."""

import re
from functools import cached_property

from claw_core.catalog.arguments import ArgumentChecker, Arguments, locate_upload, with_file_paths
from claw_core.catalog.schema.portable import portable
from claw_core.catalog.schema.references import Schema, SchemaError
from claw_core.catalog.schema.wording import cut
from claw_core.providers.base import Provider
from claw_core.providers.kinds import is_mcp
from claw_core.text import squash, words
from claw_core.tool import Tier, ToolDefinition, ToolSpec, name_digest

_LONGEST = 64
_SAFE = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


class Entry:
    """A tool in a catalog: its definition, its provider and the keys by which patterns find it."""

    def __init__(self, provider: Provider, definition: ToolDefinition) -> None:
        self.provider = provider
        self.definition = definition
        self.name = shown_name(provider, definition)
        self.toolkit_key = squash(definition.toolkit)
        self.full_key = squash(definition.provider_name)
        self.tool_key = self.full_key.removeprefix(self.toolkit_key)

    @property
    def tool_words(self) -> list[str]:
        """The words of the name after the toolkit's."""
        parts = words(self.definition.provider_name)
        return next((parts[at:] for at in range(len(parts)) if "".join(parts[at:]) == self.tool_key), parts)

    @cached_property
    def other_names(self) -> tuple[str, ...]:
        return other_names(self.provider, self.definition)

    @property
    def argument_aliases(self) -> dict[str, str]:
        return self._checker.top_aliases

    @property
    def schema(self) -> Schema:
        schema = self.definition.schema
        return with_file_paths(schema) if self.provider.upload_folders else schema

    @cached_property
    def _checker(self) -> ArgumentChecker:
        return ArgumentChecker(self.schema)

    def spec(self, tier: Tier, description_limit: int, schema: Schema | None = None) -> ToolSpec:
        """`schema` is shown in place of the tool's own. Raises `SchemaError` for a tool that cannot be shown."""
        definition = self.definition
        try:
            parameters, rules = portable(schema or self.schema, description_limit // 2)
        except (TypeError, AttributeError, LookupError, RecursionError) as error:
            raise SchemaError(f"its schema is malformed ({error!r})") from None
        description = definition.description or " ".join(words(definition.provider_name)).capitalize() + "."
        if rules:
            rules = f"\n\n{rules}"
        return ToolSpec(
            name=self.name,
            provider_name=definition.provider_name,
            toolkit=definition.toolkit,
            description=cut(description, description_limit - len(rules)) + rules,
            parameters=parameters,
            tier=tier,
            full_description=description + rules,
        )

    def check(self, sent: object) -> Arguments:
        """Raises `BadArguments`."""
        arguments = self._checker.check(sent)
        if not self.provider.upload_folders:
            return Arguments(arguments.values, [])
        for place in arguments.files:
            holder, key = arguments.holder(place)
            locate_upload(holder[key], self.provider.upload_folders)
        return arguments


def shown_name(provider: Provider, tool: ToolDefinition, prefix: str | None = None) -> str:
    """It depends on this tool alone: a name that another tool could also get ends in a digest."""
    parts, regular = provider.split_name(tool)
    prefix = provider.prefix if prefix is None else prefix
    name = "_".join([prefix, *parts] if prefix else parts)
    safe = _SAFE.fullmatch(name)
    if regular and safe and len(name) <= _LONGEST:
        return name
    if not safe:
        name = re.sub(r"[^A-Za-z0-9_]+", "", name)
        name = name if name[:1].isalpha() else f"tool_{name}"
    return f"{name[: _LONGEST - 9].rstrip('_')}_{name_digest(tool.provider_name)}"


def other_names(provider: Provider, tool: ToolDefinition) -> tuple[str, ...]:
    """What a user may have written for the tool, so that a new prefix or a cut name opens nothing."""
    parts, _ = provider.split_name(tool)
    default_prefix = provider.vendor.lower()
    names = [shown_name(provider, tool, default_prefix)]
    names += ["_".join([prefix, *parts]) for prefix in (provider.prefix, default_prefix) if prefix]
    if on_server := name_on_server(provider, tool):
        names.append(on_server)
    return tuple(dict.fromkeys(names))


def name_on_server(provider: Provider, tool: ToolDefinition) -> str:
    """An MCP server's own name for a tool, without the name that the user gave the server. Else empty."""
    return tool.provider_name.partition(".")[2] if is_mcp(provider) else ""

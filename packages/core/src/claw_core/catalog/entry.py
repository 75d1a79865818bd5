"""One tool of one provider."""

from functools import cached_property

from claw_core.catalog.arguments import ArgumentChecker, Arguments
from claw_core.catalog.names import other_names, shown_name
from claw_core.catalog.schema.portable import portable
from claw_core.catalog.schema.references import Schema, SchemaError
from claw_core.catalog.schema.wording import cut
from claw_core.catalog.uploads import locate, with_file_paths
from claw_core.providers.base import Provider
from claw_core.text import squash, words
from claw_core.tool import Tier, ToolDefinition, ToolSpec


class Entry:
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
    def _schema(self) -> Schema:
        schema = self.definition.schema
        return with_file_paths(schema) if self.provider.upload_folders else schema

    @cached_property
    def _checker(self) -> ArgumentChecker:
        return ArgumentChecker(self._schema)

    def spec(self, tier: Tier, description_limit: int) -> ToolSpec:
        """Raises `SchemaError` for a tool that cannot be shown."""
        definition = self.definition
        try:
            parameters, rules = portable(self._schema, description_limit // 2)
        except (TypeError, AttributeError, LookupError, RecursionError) as error:
            raise SchemaError(f"its schema is malformed ({error!r})") from None
        description = definition.description or " ".join(words(definition.provider_name)).capitalize() + "."
        rules = rules and f"\n\n{rules}"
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
            locate(holder[key], self.provider.upload_folders)
        return arguments

"""One tool as its modifiers leave it: what the model is shown, and what it may send."""

import unicodedata
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

from claw_core.catalog.arguments import ArgumentChecker, BadArguments
from claw_core.catalog.entry import Entry
from claw_core.catalog.modifiers.declarations import FixedArguments, Modifier, SchemaFunction, json_copy
from claw_core.catalog.modifiers.secrets import has_secret
from claw_core.catalog.schema.portable import declared_properties, portable
from claw_core.catalog.schema.references import Schema, aliases, inline, map_children
from claw_core.catalog.schema.shape import required_of, shape_of
from claw_core.errors import ClawError
from claw_core.sans_io import Invoke
from claw_core.text import squash
from claw_core.tool import ToolSpec


class Parameters:
    """The top level of a vendor's schema."""

    def __init__(self, schema: Schema) -> None:
        self.root = shape_of(inline(schema))
        self.properties = declared_properties(self.root)
        self.aliases = aliases(self.properties, top=True)
        #: What a recursive parameter refers to.
        self.definitions = {key: schema[key] for key in ("$defs", "definitions") if key in schema}

    def key_for(self, name: str) -> str | None:
        """The vendor's key that a name means: itself, the one with that alias, or the only one spelled like it."""
        if name in self.properties:
            return name
        keys = [key for key, alias in self.aliases.items() if alias == name]
        keys = keys or [key for key in self.properties if _spelling(key) == _spelling(name)]
        return keys[0] if len(keys) == 1 else None

    def without(self, keys: Mapping[str, object]) -> Schema:
        return {
            **self.root,
            "properties": {key: node for key, node in self.properties.items() if key not in keys},
            "required": [key for key in required_of(self.root) if key not in keys],
        }


@dataclass(frozen=True, slots=True)
class FixedValue:
    #: The value, or a function from a user's id to it.
    source: Any = field(repr=False)
    is_secret: bool
    users: Sequence[str]


class ModifiedTool:
    """Raises `ClawError` if a modifier does not fit the tool."""

    def __init__(
        self,
        entry: Entry,
        vendors_spec: ToolSpec,
        declared: Sequence[Modifier | FixedArguments],
        description_limit: int,
    ) -> None:
        modifiers = [one for one in declared if isinstance(one, Modifier)]
        self.argument_functions = [one.arguments for one in modifiers if one.arguments]
        self.result_functions = [one.result for one in modifiers if one.result]
        #: Calls are judged by this one, so that no change to what is shown can lower a tier.
        self.vendors_spec = vendors_spec
        self._parameters = Parameters(entry.schema)
        #: For each of the vendor's keys, the values that may apply, the strongest last.
        self.fixed: dict[str, list[FixedValue]] = {}
        fixing = (one for one in declared if isinstance(one, FixedArguments))
        for one in sorted(fixing, key=lambda one: bool(one.users)):
            self._add_fixed(one)

        open_part = self._parameters.without(self.fixed)
        self.spec = unfixed = vendors_spec
        if self.fixed:
            self.spec = unfixed = entry.spec(vendors_spec.tier, description_limit, open_part)
        for function in filter(None, (one.schema for one in modifiers)):
            self.spec = _changed_spec(function, self.spec)
        self._take_shown(entry, open_part, unfixed.parameters)

    def _add_fixed(self, declared: FixedArguments) -> None:
        for name, source in {**declared.values, **declared.secrets}.items():
            if key := self._parameters.key_for(name):
                value = FixedValue(source, name in declared.secrets, declared.users)
                if not callable(source):
                    self.checked_value(key, source, is_secret=value.is_secret)
                self.fixed.setdefault(key, []).append(value)

    def checked_value(self, key: str, value: Any, *, is_secret: bool) -> Any:
        """A fixed value as the vendor gets it. Raises `ClawError` if it does not fit its parameter."""
        schema = {"properties": {key: self._parameters.properties[key]}, "required": [key]}
        try:
            checked = ArgumentChecker(schema | self._parameters.definitions).check({key: value}).values[key]
            if is_secret and checked != value:  # It is looked for in results as the text that was given.
                raise BadArguments
            return checked
        except BadArguments as error:
            why = "" if is_secret or has_secret(key, value) else f" {error}"
            raise ClawError(f"The fixed {key} does not fit {self.vendors_spec.name}.{why}") from None

    def _take_shown(self, entry: Entry, open_part: Schema, before: Schema) -> None:
        """Hold the model to what it is shown. A parameter that no function changed keeps the vendor's rules."""
        shown = self.spec.parameters
        self._checker = ArgumentChecker(entry.schema)
        self._hidden: set[str] = set()
        self._open_names: set[str] = set()
        self.argument_aliases = entry.argument_aliases
        if not self.fixed and (shown is before or _rules_of(shown) == _rules_of(before)):
            return
        keys: dict[str, str] = {
            alias: key for key, alias in aliases(open_part["properties"], top=True).items()
        }
        properties: Schema = {}
        for name, node in shown["properties"].items():
            key, earlier = keys.get(name, name), before["properties"].get(name)
            if earlier is None and self.fixed_key(name):
                raise ClawError(f"A schema function shows {name} of {self.spec.name}, which is fixed.")
            is_same = _rules_of(node) == _rules_of(earlier)
            properties[key] = open_part["properties"][key] if is_same else node
        root = self._parameters.root
        schema: Schema = {
            "properties": properties,
            "required": [keys.get(name, name) for name in shown.get("required", ())],
            **{key: root[key] for key in ("additionalProperties", "patternProperties") if key in root},
        }
        self._hidden = self._parameters.properties.keys() - properties.keys()
        # A vendor may know a hidden parameter by names that it does not list, as `to` for `recipient_email`.
        if shown.get("additionalProperties") is False or self._hidden:
            schema.setdefault("additionalProperties", False)
        self._open_names = {*properties, *shown["properties"]}
        self._checker = ArgumentChecker(schema | self._parameters.definitions)
        self.argument_aliases = entry.argument_aliases | keys

    def check(self, sent: object) -> dict[str, Any]:
        """The model's arguments, checked against what it was shown. Raises `BadArguments`."""
        values = self._checker.check(sent).values
        for name in values if self._hidden else ():
            if name not in self._open_names and self._spells(name, self._hidden):
                raise BadArguments(f"{name[:100]}: is not a parameter.")
        return values

    def fixed_key(self, name: str) -> str | None:
        """The fixed argument that a name may reach, in any spelling."""
        if name in self._parameters.properties:
            return name if name in self.fixed else None
        key = next((key for key, alias in self._parameters.aliases.items() if alias == name), None)
        if key is not None:
            return key if key in self.fixed else None
        return self._spells(name, set(self.fixed))

    def _spells(self, name: str, keys: set[str]) -> str | None:
        # Forms and queries read `to[0]` and `to.name` as parts of `to`.
        spellings = {_spelling(name), _spelling(name.partition("[")[0].partition(".")[0])}
        for key in sorted(keys):
            if spellings & {_spelling(key), _spelling(self._parameters.aliases.get(key, key))}:
                return key
        return None


def _spelling(name: str) -> str:
    return squash(unicodedata.normalize("NFKC", name).casefold())


def _rules_of(node: Any) -> Any:
    """A schema without its descriptions."""
    if not isinstance(node, dict):
        return node
    return map_children({key: value for key, value in node.items() if key != "description"}, _rules_of)


def _changed_spec(function: SchemaFunction, spec: ToolSpec) -> ToolSpec:
    owner = f"The schema function for {spec.name}"
    try:
        changed = Invoke(function, deepcopy(spec)).run()
    except Exception as error:
        raise ClawError(f"{owner} raised {type(error).__name__}: {error}") from error
    if not (isinstance(changed, ToolSpec) and isinstance(changed.description, str)):
        raise ClawError(
            f'{owner} must return a ToolSpec, as dataclasses.replace(spec, description="...") does.'
        )
    for name in ("name", "provider_name", "toolkit", "tier"):
        if getattr(changed, name) != getattr(spec, name):
            raise ClawError(
                f"{owner} changed its {name}, and may change only the description and the parameters. "
                "A name follows from the provider's prefix=, and a tier is set with Supervisor(tiers=...)."
            )
    description, parameters = changed.description, spec.parameters
    if changed.parameters != parameters:
        try:
            # With no room in the description, rules on the whole go with the first parameter.
            parameters, _ = portable(_without_removed(changed.parameters, parameters), 0)
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError) as error:
            raise ClawError(
                f"{owner} gave parameters that are no JSON Schema of an object: {error}."
            ) from None
    # Search reads the whole description, and should not find a tool by words that were taken out.
    whole = spec.full_description if description == spec.description else description
    return replace(spec, description=description, parameters=parameters, full_description=whole)


def _without_removed(changed: Schema, before: Schema) -> Schema:
    """A parameter that a function removed is gone, also if it is still listed as required."""
    schema: Schema = json_copy(changed)
    if schema.get("description") == before.get("description"):
        schema.pop("description", None)  # It has been passed on to the first parameter already.
    removed = before["properties"].keys() - schema.get("properties", {}).keys()
    return schema | {"required": [name for name in required_of(schema) if name not in removed]}

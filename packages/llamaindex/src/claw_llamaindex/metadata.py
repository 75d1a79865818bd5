"""Showing a JSON Schema to a model through each of LlamaIndex's integrations."""

import json
from functools import cached_property
from typing import Any, SupportsIndex

from llama_index.core.tools import ToolMetadata
from pydantic import BaseModel, ConfigDict


class _WholeText(str):
    """The Google integration takes a description's first line for a signature, and drops it."""

    def split(self, sep: str | None = None, maxsplit: SupportsIndex = -1) -> list[str]:
        return [str(self)] if (sep, maxsplit) == ("\n", 1) else super().split(sep, maxsplit)


class SchemaMetadata(ToolMetadata):
    def __init__(self, name: str, description: str, parameters: dict[str, Any]) -> None:
        self.name = name
        self.description = _WholeText(description)
        self.return_direct = False
        self._parameters = parameters

    def __repr__(self) -> str:
        return f"ToolMetadata(name={self.name!r}, description={self.description!r})"

    @cached_property
    def _schema_text(self) -> str:
        # What the root's description adds is in the first parameter's, as LangChain shows no other.
        return json.dumps({key: value for key, value in self._parameters.items() if key != "description"})

    def get_parameters_dict(self) -> dict[str, Any]:
        """A new copy each time: the OpenAI and Google integrations write into it."""
        return dict(json.loads(self._schema_text))

    @cached_property
    def fn_schema(self) -> type[BaseModel]:  # type: ignore[override]
        """For the Google integration, which reads only this. A class is slow to build, so it waits until then."""
        parameters = self.get_parameters_dict

        class Arguments(BaseModel):
            model_config = ConfigDict(extra="allow", defer_build=True)

            @classmethod
            def model_json_schema(cls, *arguments: Any, **options: Any) -> dict[str, Any]:
                return _for_gemini(parameters())

        return Arguments


def _for_gemini(node: dict[str, Any], *, is_root: bool = True) -> dict[str, Any]:
    """Gemini's schema has no `additionalProperties`, and no way to say that an object may have any keys.

    Such an object is asked for as JSON text, which claw decodes.
    """
    copy = {key: value for key, value in node.items() if key != "additionalProperties"}
    if node.get("properties"):
        properties = node["properties"].items()
        copy["properties"] = {name: _for_gemini(child, is_root=False) for name, child in properties}
    elif node.get("type") == "object" and not is_root:
        description = f"{node.get('description', '')} A JSON object, written as text."
        return {"type": "string", "description": description.lstrip()}
    if "items" in node:
        copy["items"] = _for_gemini(node["items"], is_root=False)
    return copy

"""What every adapter needs to make a framework's model into the intent model."""

from collections.abc import Mapping
from typing import Any

from claw_core.text import word_set

#: Each vendor's names for what gives a model tools or an earlier conversation, or dictates its answer's form.
_AGENTS_SETTINGS = word_set(
    """tools tool_choice tool_config toolConfig parallel_tool_calls max_tool_calls functions function_call
    built_in_tool built_in_tools builtin_tools native_tools mcp_servers web_search_options plugins
    conversation conversation_id previous_response_id track_previous_responses cached_content response_format"""
)
#: The settings that hold further ones.
_HOLDERS = word_set("kwargs model_kwargs additional_kwargs extra_body generation_config")


def settings_for_intent(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Give the changes that leave a model with no tools and no history, as the agent's own model may have both.

    Args:
        settings: The model's attributes. Apply the changes to a copy of the model.
    """
    changes: dict[str, Any] = {}
    for name, value in settings.items():
        if name in _AGENTS_SETTINGS and value:
            changes[name] = None
        elif name in _HOLDERS and isinstance(value, Mapping) and (kept := _kept(value)) != value:
            changes[name] = kept
    return changes


def _kept(settings: Mapping[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in settings.items() if name not in _AGENTS_SETTINGS}
    return kept | settings_for_intent(kept)

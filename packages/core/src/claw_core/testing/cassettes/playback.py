"""Finding the recording of a request, or saying how the nearest one differs."""

import difflib
import json
import re
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import vcr.cassette
from vcr.errors import UnhandledHTTPRequestError
from vcr.request import Request

from claw_core.testing.cassettes.file import Json
from claw_core.testing.cassettes.scrubbing import each_text
from claw_core.testing.cassettes.traffic import arguments_key, is_execution

_IGNORED = "[ignored]"
_LONGEST_DIFF = 60
# A prompt may quote why a call was held. Parallel calls get their step numbers in any order.
_STEP = re.compile(r"\(read in step \d+\)")
#: What marks a tool's result in a request to OpenAI, Anthropic, Gemini or Bedrock.
_RESULT_KEYS = frozenset(["tool_call_id", "tool_use_id", "functionResponse", "toolResult"])


class IgnoreRules:
    """What does not count in matching: arguments by name, at any depth, and text by pattern."""

    def __init__(self, ignore: Sequence[str | re.Pattern[str]]) -> None:
        self._names = {name.strip() for name in ignore if isinstance(name, str)}
        self._patterns = [pattern for pattern in ignore if not isinstance(pattern, str)]

    def __call__(self, request: Json) -> Json:
        body = request.get("json")
        if is_execution(request) and isinstance(body, dict):
            key = arguments_key(request)
            return request | {"json": body | {key: self._without(body.get(key))}}
        bodies = {key: request[key] for key in ("json", "text") if key in request}
        bodies = each_text(bodies, lambda text: _STEP.sub("(read in step ...)", text))
        return request | {key: _results_sorted(self._without(value)) for key, value in bodies.items()}

    def _without(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._without(member) for key, member in value.items() if key not in self._names}
        if isinstance(value, list):
            return [self._without(member) for member in value]
        return each_text(value, self._text)

    def _text(self, text: str) -> str:
        for pattern in self._patterns:
            text = pattern.sub(_IGNORED, text)
        return text


def _is_result(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    if isinstance(parts := item.get("parts"), list):  # Gemini's message around results.
        return any(map(_is_result, parts))
    return item.get("type") == "function_call_output" or not _RESULT_KEYS.isdisjoint(item)


def _results_sorted(value: Any) -> Any:
    """LlamaIndex gives a model the results of parallel calls in the order in which those ended."""
    if isinstance(value, dict):
        return {key: _results_sorted(member) for key, member in value.items()}
    if not isinstance(value, list):
        return value
    runs = groupby(map(_results_sorted, value), _is_result)
    return [
        item for are_results, run in runs for item in (sorted(run, key=canonical) if are_results else run)
    ]


def canonical(request: Json, indent: int | None = None) -> str:
    return json.dumps(request, sort_keys=True, ensure_ascii=False, indent=indent, default=str)


def describe(request: Json) -> str:
    if is_execution(request):
        return str(request.get("json", {}).get("tool_name") or request["route"].rpartition("/")[2])
    return f"{request['route']} at {request['to']}"


def _same_body(one: Request, other: Request) -> bool:
    return bool(one.body == other.body)


def _for_vcr(request: Json) -> Request:
    return Request("", "", canonical(request), {})


class Playback:
    """Each recording plays once, and equal requests play in order."""

    def __init__(self, interactions: Sequence[Json], ignore_rules: Callable[[Json], Json]) -> None:
        self._ignore_rules = ignore_rules
        self._requests = [ignore_rules(interaction["request"]) for interaction in interactions]
        self._recordings = vcr.cassette.Cassette("", match_on=(_same_body,))
        for request, interaction in zip(self._requests, interactions, strict=True):
            self._recordings.append(_for_vcr(request), interaction["response"])

    def play(self, request: Json) -> Json | None:
        try:
            response: Json = self._recordings.play_response(_for_vcr(self._ignore_rules(request)))
        except UnhandledHTTPRequestError:
            return None
        return response

    @property
    def unplayed(self) -> list[Json]:
        return [
            request for index, request in enumerate(self._requests) if not self._recordings.play_counts[index]
        ]

    def explain_miss(self, request: Json) -> str:
        request = self._ignore_rules(request)
        name = describe(request)
        if times := sum(canonical(other) == canonical(request) for other in self._requests):
            return f"This call of {name} is made more often than it was recorded ({times})."
        alike = [other for other in self._requests if describe(other) == name]
        if not alike:
            recorded = ", ".join(dict.fromkeys(map(describe, self._requests))) or "nothing"
            return f"It has no call of {name}, only of: {recorded}. This one was:\n{_cut(_lines(request))}"
        lines, unplayed = _lines(request), self.unplayed
        nearest = min(alike, key=lambda other: (len(set(_lines(other)) ^ set(lines)), other not in unplayed))
        diff = difflib.unified_diff(_lines(nearest), lines, "recorded", "this run", lineterm="")
        return f"This call of {name} differs from its nearest recording:\n{_cut(list(diff))}"


def _lines(request: Json) -> list[str]:
    fields = {key: value for key, value in request.items() if key not in ("to", "route")}
    shown = fields if "user" in fields else fields.get("json", fields)
    return [line.removesuffix(",") for line in canonical(shown, indent=2).split("\n")]


def _cut(lines: list[str]) -> str:
    shown = [line if len(line) <= 2_000 else f"{line[:2_000]}…" for line in lines[:_LONGEST_DIFF]]
    return "\n".join([*shown, "…"] if len(lines) > _LONGEST_DIFF else shown)

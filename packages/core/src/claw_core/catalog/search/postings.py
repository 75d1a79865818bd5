"""An inverted index that scores tools by BM25 over weighted fields."""

import math
from array import array
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from claw_core.catalog.search.query import terms
from claw_core.language.morphology import stem
from claw_core.language.tokenizer import first_sentence
from claw_core.text import squash, words
from claw_core.tool import ToolSpec

_NAME_WEIGHT = 4.0
_TOOLKIT_WEIGHT = 2.0
_SUMMARY_WEIGHT = 1.5
_DESCRIPTION_WEIGHT = 0.5
_PARAMETER_WEIGHT = 0.6
_PARAMETER_TEXT_WEIGHT = 0.25
_SATURATION = 2.0
#: A field with more distinct terms than this counts for less for each of them.
_USUAL_LENGTH = 25
_MAX_FIELD_CHARACTERS = 1500


def name_terms(spec: ToolSpec) -> list[str]:
    """The terms of the tool's name after the toolkit's."""
    parts, toolkit = words(spec.provider_name), squash(spec.toolkit)
    start = next((at for at in range(len(parts)) if "".join(parts[:at]) == toolkit), 0)
    return terms(" ".join(parts[start:]))


class Postings:
    """Tools go by their position in `specs`. Nothing changes after building."""

    def __init__(self, specs: Sequence[ToolSpec]) -> None:
        self._size = len(specs)
        self._lists: dict[str, tuple[array[int], array[float]]] = {}
        for tool, spec in enumerate(specs):
            for term, frequency in _frequencies(spec).items():
                if term not in self._lists:
                    self._lists[term] = array("I"), array("f")
                tools, strengths = self._lists[term]
                tools.append(tool)
                strengths.append(frequency / (frequency + _SATURATION))

    def __contains__(self, term: object) -> bool:
        return term in self._lists

    def tools_with(self, term: str) -> Sequence[int]:
        return self._lists[term][0] if term in self._lists else ()

    def rarity(self, term: str) -> float:
        return math.log(1 + self._size / (len(self.tools_with(term)) + 0.5))

    def scores(
        self, concepts: Iterable[Mapping[str, float]], among: Container[int] | None
    ) -> dict[int, float]:
        totals: dict[int, float] = defaultdict(float)
        for concept in concepts:
            present = [term for term in concept if term in self._lists]
            if not present:
                continue
            # A rare synonym must not outweigh the word that was said.
            ceiling = self.rarity(max(present, key=concept.__getitem__))
            best: dict[int, float] = {}
            for term in present:
                weight = concept[term] * min(self.rarity(term), ceiling)
                for tool, strength in zip(*self._lists[term], strict=True):
                    if (among is None or tool in among) and weight * strength > best.get(tool, 0):
                        best[tool] = weight * strength
            for tool, score in best.items():
                totals[tool] += score
        return totals


def _frequencies(spec: ToolSpec) -> dict[str, float]:
    description = (spec.full_description or spec.description)[:_MAX_FIELD_CHARACTERS]
    summary = first_sentence(description)
    properties = spec.parameters.get("properties")
    if not isinstance(properties, dict):
        properties = {}
    parameter_text = " ".join(map(_parameter_text, properties.values()))
    fields = (
        (_NAME_WEIGHT, name_terms(spec)),
        (_TOOLKIT_WEIGHT, [*terms(spec.toolkit), stem(squash(spec.toolkit))]),
        (_SUMMARY_WEIGHT, terms(summary)),
        (_DESCRIPTION_WEIGHT, terms(description[len(summary) :])),
        (_PARAMETER_WEIGHT, terms(" ".join(properties)[:_MAX_FIELD_CHARACTERS])),
        (_PARAMETER_TEXT_WEIGHT, terms(parameter_text[:_MAX_FIELD_CHARACTERS])),
    )
    frequencies: dict[str, float] = {}
    for weight, found in fields:
        distinct = set(found)
        weight /= max(1, 0.5 + 0.5 * len(distinct) / _USUAL_LENGTH)
        for term in distinct:
            frequencies[term] = frequencies.get(term, 0) + weight
    return frequencies


def _parameter_text(schema: Any) -> str:
    if not isinstance(schema, dict):
        return ""
    return f"{schema.get('description', '')} {schema.get('enum', '')}"

"""The search index over a set of tools: BM25 finds the matches, and their names, verbs and toolkits order them."""

import heapq
import math
from array import array
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from typing import Any

from claw_core.catalog.search.query import action_by_stem, parse_query, synonyms, terms
from claw_core.language.morphology import stem
from claw_core.language.tokenizer import first_sentence
from claw_core.text import squash, words
from claw_core.tool import Tier, ToolSpec

_MAX_QUERY_CHARACTERS = 1000

_GENERATED = 0.6
_CONNECTED = 1.6
#: Naming an app outranks having connected another.
_NAMED = 1.7
_OTHER_ACTION = 0.85
_OPPOSITE_ACTION = 0.65
#: The bonus for a tool whose name holds nothing that the request did not ask for.
_WHOLE_NAME = 0.5
#: A request that names no app may mean any, so each further tool of one toolkit counts for less.
_SAME_TOOLKIT = 0.93
#: How many of the best matches by text are judged by their name and verb too.
_SHORTLIST = 200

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


class Index:
    """Built on the first search. Safe to share between threads and to use after a fork."""

    def __init__(self, specs: Sequence[ToolSpec]) -> None:
        # Ties go by position, so the order in which a vendor lists its tools must not show.
        self._specs = sorted(specs, key=lambda spec: (spec.name, spec.provider_name))
        self._ranker: _Ranker | None = None

    def search(
        self, query: str, limit: int = 10, toolkit: str | None = None, connected: Collection[str] = ()
    ) -> list[ToolSpec]:
        """The tools that best fit a request, best first; none if no word of it matches.

        Only the first 1,000 characters of `query` are read. `toolkit` restricts the search to one
        toolkit, whose other tools then follow the matches. `connected` holds the squashed names of the
        toolkits to prefer.
        """
        if limit <= 0:
            return []
        # No lock, which a fork could copy while it is held: threads that race each build an equal ranker.
        if self._ranker is None:
            self._ranker = _Ranker(self._specs)
        ranked = self._ranker.rank(query[:_MAX_QUERY_CHARACTERS], limit, toolkit or None, connected)
        return [self._specs[tool] for tool in ranked]


class _Ranker:
    """Tools go by their position in `specs`. Nothing changes after building."""

    def __init__(self, specs: Sequence[ToolSpec]) -> None:
        self._specs = specs
        self._postings = _Postings(specs)
        self._toolkits = [squash(spec.toolkit) for spec in specs]
        self._name_terms = [tuple(_terms_of_name(spec)) for spec in specs]
        self._members: dict[str, set[int]] = {}
        self._by_name: dict[str, list[int]] = {}
        for tool, spec in enumerate(specs):
            self._members.setdefault(self._toolkits[tool], set()).add(tool)
            for name in {squash(spec.name), squash(spec.provider_name)} - {""}:
                self._by_name.setdefault(name, []).append(tool)
        spellings = {spec.toolkit: words(spec.toolkit) for spec in specs}
        # Arcade names the toolkits that it generates from an OpenAPI document this way.
        self._generated = {squash(name) for name, parts in spellings.items() if parts[1:][-1:] == ["api"]}
        self._app_names = self._find_app_names(spellings)

    def rank(self, query: str, limit: int, toolkit: str | None, connected: Collection[str]) -> list[int]:
        among = None if toolkit is None else self._members.get(squash(toolkit), set())
        parsed = parse_query(query, self._postings)
        named = {key for name in parsed.names for key in self._app_names.get(name, ())}
        preference = self._preference(named, connected)
        scores = {
            tool: score * preference[self._toolkits[tool]]
            for tool, score in self._postings.scores(parsed.concepts, among).items()
        }
        shortlist = heapq.nlargest(max(limit, _SHORTLIST), sorted(scores), key=scores.__getitem__)
        asked = {term for concept in parsed.concepts for term in concept}
        scores = {tool: scores[tool] * self._fit(tool, asked, parsed.action) for tool in shortlist}
        ranked = self._spread(scores, spared=named.union(connected))
        exact = [tool for tool in self._by_name.get(squash(query), ()) if among is None or tool in among]
        exact.sort(
            key=lambda tool: query.strip() not in (self._specs[tool].name, self._specs[tool].provider_name)
        )
        return list(dict.fromkeys([*exact, *ranked, *sorted(among or ())]))[:limit]

    def _spread(self, scores: dict[int, float], spared: set[str]) -> list[int]:
        """The tools in order, with room made for other toolkits than the best one."""
        shares: dict[str, float] = defaultdict(lambda: 1.0)
        spread = {}
        for tool in sorted(scores, key=scores.__getitem__, reverse=True):
            toolkit = self._toolkits[tool]
            spread[tool] = scores[tool] * shares[toolkit]
            if toolkit not in spared:
                shares[toolkit] *= _SAME_TOOLKIT
        return sorted(spread, key=spread.__getitem__, reverse=True)

    def _find_app_names(self, spellings: dict[str, list[str]]) -> dict[str, set[str]]:
        """The words by which a request can name toolkits: a whole name, or a word that is mostly theirs."""
        by_word: dict[str, set[str]] = defaultdict(set)
        names: dict[str, set[str]] = defaultdict(set)
        for name, parts in spellings.items():
            key = squash(name)
            names[key].add(key)
            if key in self._generated:
                parts = parts[:-1]
                names["".join(parts)].add(key)
            for word in parts:
                by_word[word].add(key)
        for word, toolkits in by_word.items():
            tools = self._postings.tools_with(stem(word))
            theirs = sum(self._toolkits[tool] in toolkits for tool in tools)
            if 2 * theirs > len(tools) and stem(word) not in synonyms():
                names[word] |= toolkits
        return dict(names)

    def _preference(self, named: set[str], connected: Collection[str]) -> dict[str, float]:
        return {
            key: (_GENERATED if key in self._generated else 1)
            * (_NAMED if key in named else 1)
            * (_CONNECTED if key in connected else 1)
            for key in self._members
        }

    def _fit(self, tool: int, asked: set[str], action: str | None) -> float:
        name = self._name_terms[tool]
        whole = sum(map(self._postings.rarity, name))
        covered = sum(self._postings.rarity(term) for term in name if term in asked)
        fit = 1 + _WHOLE_NAME * covered / (whole or 1)
        if action is None:
            return fit
        actions = list(filter(None, map(action_by_stem().get, name)))
        reads = self._specs[tool].tier is Tier.READ_ONLY
        if action == "read":
            return fit if reads or actions[:1] == ["read"] else fit * _OPPOSITE_ACTION
        if reads:
            return fit * _OPPOSITE_ACTION
        return fit if action in actions else fit * _OTHER_ACTION


def _terms_of_name(spec: ToolSpec) -> list[str]:
    """The terms of the tool's name after the toolkit's."""
    parts, toolkit = words(spec.provider_name), squash(spec.toolkit)
    start = next((at for at in range(len(parts)) if "".join(parts[:at]) == toolkit), 0)
    return terms(" ".join(parts[start:]))


class _Postings:
    """An inverted index that scores tools by BM25 over weighted fields.

    Tools go by their position in `specs`. Nothing changes after building.
    """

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
        (_NAME_WEIGHT, _terms_of_name(spec)),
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

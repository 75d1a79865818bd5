"""Ranks agents by how well their skills fit a request."""

import math
from collections import Counter
from collections.abc import Mapping

from claw_relay.cluster import Presence
from claw_relay.topics.embeddings import Embedding, cosines, matrix_of
from claw_relay.topics.keywords import keywords_of


def scores(query: str, embedding: Embedding | None, agents: Mapping[str, Presence]) -> dict[str, float]:
    """From 0 to 1, for each agent that fits at all: the best skill's cosine, or else the keywords' score."""
    by_cosine = {
        agent: float(cosines(matrix_of(presence.embeddings), embedding).max())
        for agent, presence in agents.items()
        if embedding and presence.embeddings and embedding.is_comparable_to(presence.embeddings[0].space)
    }
    by_keywords = _keyword_scores(query, agents) if len(by_cosine) < len(agents) else {}
    return {agent: score for agent, score in (by_keywords | by_cosine).items() if score > 0}


def _keyword_scores(query: str, agents: Mapping[str, Presence]) -> dict[str, float]:
    """The cosine of the query's keywords and each agent's, where a keyword that few agents have weighs more."""
    keywords = {agent: keywords_of(" ".join(presence.skills)) for agent, presence in agents.items()}
    counts = Counter(keyword for own in keywords.values() for keyword in own)
    weights = {keyword: math.log(1 + len(agents) / count) ** 2 for keyword, count in counts.items()}
    wanted = keywords_of(query) & weights.keys()

    def weight(some: frozenset[str] | set[str]) -> float:
        return math.fsum(weights[keyword] for keyword in some)

    return {
        agent: weight(own & wanted) / math.sqrt(weight(own) * weight(wanted))
        for agent, own in keywords.items()
        if own & wanted
    }

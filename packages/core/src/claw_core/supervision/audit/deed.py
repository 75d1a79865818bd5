"""What the audit gives back."""

from dataclasses import dataclass

#: An answer with less confidence than this has failed its audit.
RETRY_BELOW = 0.4


@dataclass(frozen=True)
class Audit:
    """How far the calls bear an answer out."""

    #: "complete", "partial" or "failed".
    status: str
    confidence: float
    findings: tuple[str, ...]

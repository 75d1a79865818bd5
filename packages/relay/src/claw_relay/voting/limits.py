"""The limits of proposals and of the document. See docs/reference/relay-protocol.md."""

from claw_relay.settings import KIB

VOTERS = 100
OPEN_PROPOSALS = 50  # Of one proposer.
TEXT_CHARACTERS = 4000  # A question, or the rationale of an edit.
COMMENT_CHARACTERS = 500
DEFAULT_SECONDS = 7 * 24 * 3600
LONGEST_SECONDS = 30 * 24 * 3600
DOCUMENT_BYTES = 64 * KIB
VERSIONS_LISTED = 50
CLOSED_PROPOSALS = 10_000

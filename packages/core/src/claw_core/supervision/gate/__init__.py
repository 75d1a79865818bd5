"""The way from a proposed call to permission to run it: review, approval and idempotency."""

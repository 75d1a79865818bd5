"""The way from a proposed call to leave to run it: review, approval, claim."""

"""Arcade's error envelope."""

from ..exchange import Refusal, Reply


def refusal(status: int, name: str, message: str) -> Refusal:
    return Refusal(Reply.json({"name": name, "message": message}, status))

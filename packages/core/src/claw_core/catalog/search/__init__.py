"""Ranking tools for a plain request, offline."""

from claw_core.catalog.search.index import Index

__all__ = ["Index"]

"""Composio's API, version 3.1."""

from .api import ComposioApi

__all__ = ["ComposioApi"]

"""Arcade's Engine API."""

from .api import ArcadeApi

__all__ = ["ArcadeApi"]

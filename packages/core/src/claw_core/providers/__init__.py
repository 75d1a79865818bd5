"""Arcade and Composio on the wire."""

"""Subscribing users to triggers, and getting each of their events handled once."""

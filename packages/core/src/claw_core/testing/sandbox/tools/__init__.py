"""The built-in tools, which act on a user's apps under the vendors' own names."""

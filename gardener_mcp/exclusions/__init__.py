"""Keeping out what the owner excludes: one decision, what it has learned, and its guard."""

"""Listing and reading conversations, and finding where one stopped."""

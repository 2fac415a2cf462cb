"""Hints: what a hook volunteers to an agent that has not asked.

Importing this package loads nothing, since the hook runs at every prompt.
"""

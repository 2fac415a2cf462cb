"""Secrets without a shape of their own, known by the name or the command that they are given to."""

"""Markdown that loses no character: a mark counts only where it can hardly be anything else."""

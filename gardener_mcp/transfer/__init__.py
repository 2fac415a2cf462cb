"""Data on its way out and in: backup, export, import and purge."""

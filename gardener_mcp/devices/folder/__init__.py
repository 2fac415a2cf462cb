"""The shared folder: its key, its files and their names."""

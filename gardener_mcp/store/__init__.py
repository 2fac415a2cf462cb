"""The three SQLite files. All SQL on our own data lives in this package."""

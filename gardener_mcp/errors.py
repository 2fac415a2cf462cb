"""Every failure that a caller can act on. Each message names the cause and the next step."""


class GardenerError(Exception):
    """The root of all errors that this package raises on purpose."""


class InvalidInputError(GardenerError):
    """An argument cannot be understood, or is past a limit. Nothing was changed."""


class NotFoundError(GardenerError):
    """The named entry, revision, source or file does not exist."""


class ConflictError(GardenerError):
    """Someone else got there first: a newer revision, a claim or a taken name."""


class RefusedError(GardenerError):
    """The caller lacks a permission that only the owner can give."""


class ConfigError(GardenerError):
    """A settings file cannot be read or written."""


class StoreError(GardenerError):
    """A database file is foreign, newer, damaged, locked, full or read-only."""


class SourceError(GardenerError):
    """A file or database outside the store cannot be read."""

"""Read agents' transcripts as turns, whatever their format and container."""

from gardener_mcp.sources.transcripts.known_formats import (
    FORMATS,
    author_of,
    canonical_format,
    reader_version,
)
from gardener_mcp.sources.transcripts.opening import (
    companions,
    is_superseded,
    main_file,
    open_scan,
    rewound,
)

__all__ = [
    "FORMATS",
    "author_of",
    "canonical_format",
    "companions",
    "is_superseded",
    "main_file",
    "open_scan",
    "reader_version",
    "rewound",
]

"""Read agents' transcripts as turns, whatever their format and container."""

from gardener_mcp.sources.transcripts.events import Event, Heading
from gardener_mcp.sources.transcripts.known_formats import (
    FORMATS,
    author_of,
    canonical_format,
    reader_version,
)
from gardener_mcp.sources.transcripts.opening import companions, is_superseded, open_scan, rewound
from gardener_mcp.sources.transcripts.scan import Scan

__all__ = [
    "FORMATS",
    "Event",
    "Heading",
    "Scan",
    "author_of",
    "canonical_format",
    "companions",
    "is_superseded",
    "open_scan",
    "reader_version",
    "rewound",
]

"""Read-only summaries that join several features: the brief, details and the status."""

"""Text out of files: plain text in any common encoding, and documents."""

"""Text out of files: plain text, documents, web pages and mail."""

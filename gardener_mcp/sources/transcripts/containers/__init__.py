"""How records are packed into a file. Nothing here knows what a record means."""

"""The optional search by meaning, with a local model."""

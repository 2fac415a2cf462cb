"""What may be stored, read and shown: validation, masking and forbidden paths."""

"""Reading across tables: full-text matches, filters, activity and vectors."""

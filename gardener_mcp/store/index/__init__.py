"""The text and the words that the search index sees."""

"""From the text that was typed to a query."""

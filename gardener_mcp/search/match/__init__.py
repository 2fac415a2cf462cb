"""From a query to the candidates: the rows that hold its terms."""

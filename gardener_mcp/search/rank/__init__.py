"""From the candidates to an order."""

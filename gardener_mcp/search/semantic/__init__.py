"""The optional search by meaning, with a local model.

`switch` turns it on with a `model`. The `embedder` makes vectors of the entries in the `backlog`.
A search measures their `similarity` to the query, and `fusion` adds that to the keyword scores.
`reranking` then has a second model, the `reranker`, read the best hits. Each runs as a `network`.
"""

from gardener_mcp.search.semantic.backlog import catch_up, erase_stale
from gardener_mcp.search.semantic.switch import disable, enable, status

__all__ = ["catch_up", "disable", "enable", "erase_stale", "status"]

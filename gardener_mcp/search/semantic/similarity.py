"""The stored vectors in memory, compared with a query's. Needs the extra."""

import threading
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from gardener_mcp.store.db.database import Database
from gardener_mcp.store.retrieval import vectors
from gardener_mcp.store.retrieval.parts import Kind

_BLOCK = 2_000


class Similarities:
    """How close each row of one kind is to a query; a long note counts by its closest passage."""

    def __init__(self, ids: NDArray[np.int64], values: NDArray[np.float32]) -> None:
        self._ids, self._values = ids, values

    def of(self, ids: Iterable[int]) -> dict[int, float]:
        wanted = np.isin(self._ids, np.fromiter(ids, dtype=np.int64))
        pairs = zip(self._ids[wanted].tolist(), self._values[wanted].tolist(), strict=True)
        return dict(sorted(pairs))

    def closest(self, least: float, most: int) -> list[int]:
        close = np.flatnonzero(self._values >= least)
        order = close[np.argsort(-self._values[close], kind="stable")[:most]]
        return list(dict.fromkeys(self._ids[order].tolist()))


class _Matrix:
    def __init__(self) -> None:
        self.sequence = self.rows = 0
        self.blocks: list[tuple[NDArray[np.int64], NDArray[np.int8], NDArray[np.float32]]] = []

    def extend(self, database: Database, kind: Kind, dimensions: int) -> None:
        while rows := vectors.after(database, kind, self.sequence, _BLOCK):
            sequences, ids, blobs = zip(*rows, strict=True)
            block = np.frombuffer(b"".join(blobs), dtype=np.int8).reshape(-1, dimensions)
            owners = np.repeat(np.array(ids, np.int64), [len(blob) // dimensions for blob in blobs])
            norms = np.maximum(np.linalg.norm(block.astype(np.float32), axis=1), 1)
            self.blocks.append((owners, block, norms))
            self.sequence, self.rows = sequences[-1], self.rows + len(rows)


_lock = threading.Lock()
_matrices: dict[Kind, tuple[str, _Matrix]] = {}


def compare(
    database: Database, edition: str, kind: Kind, query: NDArray[np.float32], baseline: float
) -> Similarities:
    """Similarity is 0 for unrelated texts and 1 for equal ones, whatever the model."""
    with _lock, database.read():
        cached_edition, matrix = _matrices.get(kind, ("", _Matrix()))
        if cached_edition == edition:
            matrix.extend(database, kind, len(query))
        if cached_edition != edition or matrix.rows != vectors.count(database, kind):
            matrix = _Matrix()
            matrix.extend(database, kind, len(query))
        _matrices[kind] = edition, matrix
        blocks = list(matrix.blocks)
    ids = np.concatenate([np.zeros(0, np.int64), *(owners for owners, _, _ in blocks)])
    cosines = (block.astype(np.float32) @ query / norms for _, block, norms in blocks)
    values = np.concatenate([np.zeros(0, np.float32), *cosines])
    return Similarities(ids, (values - baseline) / (1 - baseline))

"""The stored vectors in memory, compared with a query's. Needs the extra."""

import threading
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gardener_mcp.store.db.database import Database
from gardener_mcp.store.retrieval import vectors
from gardener_mcp.store.retrieval.parts import Kind

_ROWS_IN_A_BLOCK = 2_000


class Similarities:
    """How close each row of one kind is to a query; a long note counts by its closest passage."""

    def __init__(self, ids: NDArray[np.int64], values: NDArray[np.float32]) -> None:
        self._ids, self._values = ids, values

    def __len__(self) -> int:
        """The number of passages."""
        return len(self._ids)

    def of(self, ids: Iterable[int]) -> dict[int, float]:
        """The similarity of each of these rows that has vectors."""
        wanted = np.isin(self._ids, np.fromiter(ids, dtype=np.int64))
        pairs = zip(self._ids[wanted].tolist(), self._values[wanted].tolist(), strict=True)
        return dict(sorted(pairs))  # A row's closest passage comes last, and so stays.

    def closest(self, least: float, most: int) -> list[int]:
        """The ids of the rows with the closest passages, closest first."""
        close = np.flatnonzero(self._values >= least)
        order = close[np.argsort(-self._values[close], kind="stable")[:most]]
        return list(dict.fromkeys(self._ids[order].tolist()))


class _Block(NamedTuple):
    """Some passages: for each, its row's id, its vector and the vector's length."""

    ids: NDArray[np.int64]
    vectors: NDArray[np.int8]
    norms: NDArray[np.float32]


class _Loaded:
    """The vectors of one kind of rows, as far as they have been read."""

    def __init__(self, edition: str) -> None:
        self.edition = edition
        self.last_sequence = 0
        self.rows = 0
        self.blocks: list[_Block] = []

    def read_new(self, database: Database, kind: Kind, dimensions: int) -> None:
        while rows := vectors.after(database, kind, self.last_sequence, _ROWS_IN_A_BLOCK):
            sequences, ids, blobs = zip(*rows, strict=True)
            passages = np.frombuffer(b"".join(blobs), dtype=np.int8).reshape(-1, dimensions)
            passages_per_row = [len(blob) // dimensions for blob in blobs]
            row_ids = np.repeat(np.array(ids, np.int64), passages_per_row)
            norms = np.maximum(np.linalg.norm(passages.astype(np.float32), axis=1), 1)
            self.blocks.append(_Block(row_ids, passages, norms))
            self.last_sequence = sequences[-1]
            self.rows += len(rows)


_lock = threading.Lock()
_loaded: dict[Kind, _Loaded] = {}


def compare(
    database: Database, edition: str, kind: Kind, query: NDArray[np.float32], baseline: float
) -> Similarities:
    """Compare a query with all rows of a kind: 0 for unrelated texts and 1 for equal ones."""
    blocks = _current_blocks(database, edition, kind, len(query))
    # The empty arrays are for when there is no block.
    ids = np.concatenate([np.zeros(0, np.int64), *(block.ids for block in blocks)])
    by_block = (block.vectors.astype(np.float32) @ query / block.norms for block in blocks)
    cosines = np.concatenate([np.zeros(0, np.float32), *by_block])
    return Similarities(ids, (cosines - baseline) / (1 - baseline))


def _current_blocks(database: Database, edition: str, kind: Kind, dimensions: int) -> list[_Block]:
    """All vectors of a kind. Only new ones are read, unless some were replaced or erased."""
    with _lock, database.read():
        loaded = _loaded.get(kind)
        if loaded and loaded.edition == edition:
            loaded.read_new(database, kind, dimensions)
            if loaded.rows == vectors.count(database, kind):
                return list(loaded.blocks)
        loaded = _loaded[kind] = _Loaded(edition)
        loaded.read_new(database, kind, dimensions)
        return list(loaded.blocks)

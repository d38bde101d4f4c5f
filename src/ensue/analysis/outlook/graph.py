"""A model's states and the steps between them, as a sparse matrix, where there are few enough."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ensue.arrays import Array, Codes, Floats, Integers, owners
from ensue.data.alphabet import GAP
from ensue.models.predictor import Predictor

MOST_STEPS = 5_000_000  # that a first-order model has seen
_MOST_CELLS = 3_000_000  # for other models: steps, times the integers in a state
_MOST_ROUNDS = 3000


class Graph(NamedTuple):
    """A node is a model's state, with the code that led to it. `END` leads on as the start does.

    The last node may be a hub, which takes no time and spreads what reaches it over the
    background. It keeps the rows of a smoothed first-order model sparse.
    """

    matrix: Any
    symbols: Integers  # of each node; GAP for the hub and for where a history begins
    numbers: dict[bytes, int]  # each node by its key; empty if the code alone tells the node
    has_hub: bool

    def node(self, key: Codes) -> int | None:
        if not self.has_hub:
            return self.numbers.get(key.tobytes())
        n_symbols = len(self.symbols) - 4
        return int(key[-1]) if key[-1] >= 0 else n_symbols + 1 + int(key[:-1].tolist() == [GAP])


def graph_of(predictor: Predictor, keys: Codes) -> Graph | None:
    """All that can be reached from some keys: each a state, and then its last code."""
    if predictor.memory is not None and predictor.memory <= 1:
        return _with_hub(predictor)
    numbers: dict[bytes, int] = {}
    frontier = keys[_numbered(keys, numbers)[1]]
    symbols, blocks = [frontier[:, -1]], list[tuple[Array, ...]]()
    room = _MOST_CELLS // keys.shape[1]
    while len(frontier):
        steps = _steps_from(predictor, np.ascontiguousarray(frontier[:, :-1]), room)
        if steps is None or len(blocks) == _MOST_ROUNDS:
            return None
        moved = np.ascontiguousarray(frontier[owners(steps.indptr), :-1])
        codes = steps.indices.astype(np.int32)
        targets = np.column_stack([_past(predictor, moved, codes), codes])
        nodes, fresh = _numbered(targets, numbers)
        blocks.append((steps.data, nodes, np.diff(steps.indptr)))
        frontier, room = targets[fresh], room - len(codes)
        symbols.append(frontier[:, -1])
    chances, nodes, sizes = map(np.concatenate, zip(*blocks, strict=True))
    matrix = sparse.csr_array((chances, nodes, np.append(0, sizes.cumsum())), (len(sizes),) * 2)
    return Graph(matrix, np.concatenate(symbols).astype(np.int64), numbers, False)


def _with_hub(predictor: Predictor) -> Graph | None:
    """The nodes are the symbols, a new symbol, the start, the time after a gap, and the hub."""
    n_symbols = len(predictor.alphabet)
    codes = np.append(np.arange(n_symbols + 1), [GAP, GAP]).astype(np.int32)
    states = _past(predictor, np.tile(predictor.start, (len(codes), 1)), codes)
    states[-2] = predictor.start
    if (rows := _known_rows(predictor, states, MOST_STEPS)) is None:
        return None
    masses, weights, background = rows
    to_hub = sparse.hstack([masses, sparse.csr_array((len(codes), 3)), weights[:, None]])
    matrix = sparse.vstack([to_hub, np.pad(background, (0, 4))[None]], "csr")
    matrix.eliminate_zeros()
    return Graph(matrix, np.append(codes, GAP).astype(np.int64), {}, True)


def _known_rows(
    predictor: Predictor, states: Codes, room: int
) -> tuple[Any, Floats, Floats] | None:
    """Given that the symbol is a known one: sparse rows, their weights, and the background."""
    n_symbols = len(predictor.alphabet)
    rows = predictor.sparse_rows(states, min(room, len(states) * (n_symbols + 1)))
    if rows is None:
        return None
    masses = sparse.csr_array(
        (rows.masses, rows.symbols, rows.starts), (len(states), n_symbols + 1)
    )
    masses, background = masses[:, :n_symbols], predictor.tables.background[:-1]
    weights = rows.weights * background.sum()
    totals = masses.sum(axis=1) + weights
    masses.data /= totals[owners(masses.indptr)]
    return masses, weights / totals, background / background.sum()


def _steps_from(predictor: Predictor, states: Codes, room: int) -> Any:
    if (rows := _known_rows(predictor, states, room)) is None:
        return None
    masses, weights, background = rows
    if np.count_nonzero(weights) * len(background) + masses.nnz > room:
        return None
    return masses + sparse.csr_array(weights[:, None]) @ sparse.csr_array(background[None])


def _past(predictor: Predictor, states: Codes, codes: Codes) -> Codes:
    """Move each state past its own code."""
    predictor.moved(states, codes, np.arange(len(codes) + 1))
    states[codes == predictor.alphabet.end] = predictor.start
    return states


def _numbered(keys: Codes, numbers: dict[bytes, int]) -> tuple[Integers, Array]:
    """Each key's number, and the first place of each that had none before."""
    n_before = len(numbers)
    blobs = np.ascontiguousarray(keys).view(f"V{keys.shape[1] * keys.itemsize}").ravel().tolist()
    nodes = np.array([numbers.setdefault(blob, len(numbers)) for blob in blobs])
    distinct, firsts = np.unique(nodes, return_index=True)
    return nodes, firsts[distinct >= n_before]

"""A blend's memory in a model file. What follows from the pairs is left out."""

import numpy as np

from ensue.arrays import Array, ragged_range, running_total
from ensue.data.alphabet import Alphabet
from ensue.models.blend import attention, chain
from ensue.models.blend.ballot import MAX_SOURCES
from ensue.models.blend.contexts import NO_PARENT
from ensue.models.blend.learner import UNCOUNTED
from ensue.models.blend.memory import (
    CONTEXT,
    ENTRY,
    N_GRADES,
    NOW,
    PAIR,
    ROW,
    SYMBOL,
    TUNED,
    Memory,
)
from ensue.models.blend.place import FIRST_ID, N_FACTS, NAMES, WINDOW
from ensue.models.blend.rows import WIDEST
from ensue.models.file import Contents, require, within
from ensue.models.keyed import table_of

_DERIVED = {
    "symbols": ("count", "n_before", "n_after", "followed", "newest_pair"),
    "pairs": ("sibling",),
    "rows": ("start",),
}
_LARGEST = 1e12  # of any learned number


def store(memory: Memory, contents: Contents) -> None:
    rows = memory.rows.filled
    contents.facts["marks"] = int(memory.now["marks"][0])
    contents.arrays |= {name: getattr(memory, name) for name in ("place", "weights", "curvature")}
    for name in "contexts", "smoothing", "gates", "graded":
        contents.add_records(name, getattr(memory, name))
    for name, derived in _DERIVED.items():
        contents.add_records(name, getattr(memory, name).filled, derived)
    contents.add_records("entries", memory.entries.rows[ragged_range(rows["start"], rows["size"])])


def restore(contents: Contents, alphabet: Alphabet) -> Memory:
    symbols, pairs, rows = (
        contents.records(name, fields, _DERIVED[name])
        for name, fields in (("symbols", SYMBOL), ("pairs", PAIR), ("rows", ROW))
    )
    now, ids = np.zeros(1, NOW), np.zeros(len(alphabet) + 1, np.int32)
    now["marks"] = contents.facts["marks"]
    _check_symbols(symbols, len(alphabet), len(rows))
    ids[symbols["code"][FIRST_ID:]] = np.arange(FIRST_ID, len(symbols))
    _count_pairs(pairs, symbols, now)
    memory = Memory(
        now,
        contents.array("place", np.int32),
        ids,
        contents.records("contexts", CONTEXT),
        contents.records("smoothing", TUNED),
        contents.records("gates", TUNED, ndim=2),
        contents.array("weights", np.float64),
        contents.array("curvature", np.float64, 2),
        contents.records("graded", TUNED, ndim=3),
        table_of(symbols),
        table_of(pairs),
        *(table_of(part) for part in _laid_out(rows, contents.records("entries", ENTRY), symbols)),
    )
    _check_mixer(memory)
    place = memory.place
    require(len(place) == N_FACTS and place[0] and within(place[:WINDOW], 0, len(symbols)), "place")
    return memory


def _check_symbols(symbols: Array, n_codes: int, n_rows: int) -> None:
    known = symbols[FIRST_ID:]
    require(within(known["code"], 0, n_codes), "symbols")
    require(len(np.unique(known["code"])) == len(known) > 0, "symbols")
    require(within(known["first_row"], 1, n_rows - attention.N_ROWS + 1), "symbols")
    require(within(known["pull"], -_LARGEST, _LARGEST), "symbols")
    require(within(known["pull_squares"], 0, np.inf), "symbols")


def _count_pairs(pairs: Array, symbols: Array, now: Array) -> None:
    require(len(pairs) > 1 and not pairs["count"][0], "pairs")
    owners, keys, counts = (pairs[field][1:] for field in ("owner", "key", "count"))
    require(within(owners, 1, len(symbols)) and within(keys, FIRST_ID, len(symbols)), "pairs")
    require(counts.min() > 0 and counts.sum(dtype=float) < 2**53, "pairs")
    require(np.diff(np.sort(owners.astype(np.int64) << 32 | keys)).all(), "pairs")
    for ends, distinct, total in (keys, "n_before", "count"), (owners, "n_after", "followed"):
        symbols[distinct] = np.bincount(ends, minlength=len(symbols))
        symbols[total] = np.bincount(ends, counts, len(symbols))
    numbers = 1 + np.argsort(owners, kind="stable")
    is_sibling = np.diff(pairs["owner"][numbers]) == 0
    pairs["sibling"][numbers[1:]] = numbers[:-1] * is_sibling
    np.maximum.at(symbols["newest_pair"], owners, np.arange(1, len(pairs), dtype=np.int32))
    now["events"], now["n_pairs"] = counts.sum(), len(counts)
    now["n_seen"], now["n_single"] = np.sum(symbols["count"] > 0), np.sum(symbols["count"] == 1)


def _laid_out(rows: Array, packed: Array, symbols: Array) -> tuple[Array, Array]:
    """The rows, and their entries with the room that each row expects after it."""
    sizes = rows["size"]
    require(within(sizes, 0, WIDEST + 1) and sizes.sum() == len(packed) and not sizes[0], "rows")
    require(within(rows["total"], 0, _LARGEST) and within(packed["count"], 0, _LARGEST), "rows")
    require(within(packed["symbol"], FIRST_ID, len(symbols)), "entries")
    require(symbols["count"][packed["symbol"]].all(), "entries")
    room = np.array([0, *(1 << (size - 1).bit_length() for size in range(1, WIDEST + 1))])
    starts = running_total(room[sizes])
    rows["start"], entries = starts[:-1], np.zeros(starts[-1], ENTRY)
    entries[ragged_range(starts[:-1], sizes)] = packed
    return rows, entries


def _check_mixer(memory: Memory) -> None:
    contexts = memory.contexts
    n_sources = len(contexts) + len(UNCOUNTED)
    require(within(contexts["parent"], NO_PARENT, np.arange(len(contexts))), "contexts")
    require(set(contexts["fact"].tolist()) <= NAMES.keys() and n_sources <= MAX_SOURCES, "contexts")
    require(within(contexts["n_rows"], 0, len(memory.rows.filled)), "contexts")
    require(within(abs(memory.smoothing["value"]), 0, chain.FARTHEST + 1), "smoothing")
    for numbers, shape in [
        (memory.smoothing, chain.first_smoothing().shape),
        (memory.gates, attention.first_gates().shape),
        (memory.graded, (n_sources, N_GRADES, 2)),
    ]:
        require(numbers.shape == shape and within(numbers["squares"], 0.01, 1e30), "weights")
        require(within(abs(numbers["value"]), 0, _LARGEST), "weights")
    require(memory.weights.shape == (n_sources,), "weights")
    require(within(abs(memory.weights), 0, _LARGEST), "weights")
    require(memory.curvature.shape == (n_sources, n_sources), "curvature")
    require(within(abs(memory.curvature), 0, 0.1), "curvature")

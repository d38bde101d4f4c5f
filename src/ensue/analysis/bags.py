"""`Bags`: the mixes of symbols in normal sequences, whatever their order and length."""

from typing import Any

import numpy as np
from scipy import sparse

from ensue.arrays import Floats, Integers, owners
from ensue.data.alphabet import GAP, Alphabet
from ensue.data.sequences import Sequences
from ensue.parallel import in_parallel, spans

_MOST_BAGS = 5000  # the commonest are kept


class Bags:
    """Distances are squared Hellinger distances, so a longer sequence is no farther for that."""

    def __init__(self, normal: Sequences) -> None:
        self.alphabet = Alphabet(normal.alphabet.labels)
        counts = self.counts(normal)
        firsts, places = _distinct(counts)
        self.kept = counts[firsts[np.argsort(-np.bincount(places), kind="stable")[:_MOST_BAGS]]]
        self._roots = _roots(self.kept).T.tocsr()

    def counts(self, log: Sequences) -> Any:
        """A sparse row for each sequence. New symbols share the last column."""
        recoding = self.alphabet.recoding(Alphabet(log.alphabet.labels))
        codes = np.append(recoding, GAP)[log.codes]  # END's share would tell the length
        cells = owners(log.offsets)[codes != GAP], codes[codes != GAP]
        shape = len(log), len(self.alphabet) + 1
        return sparse.csr_array((np.ones(len(cells[0])), cells), shape)

    def nearest(self, counts: Any) -> tuple[Floats, Integers]:
        """For each row, the distance to the nearest bag that was kept, and that bag."""
        firsts, places = _distinct(counts)
        roots = _roots(counts[firsts])
        others = self._roots.toarray() if self._roots.shape[0] <= 200 else self._roots

        def search(span: slice) -> tuple[Floats, Integers]:
            overlaps = roots[span] @ others
            overlaps = overlaps.toarray() if sparse.issparse(overlaps) else overlaps
            return 1 - overlaps.max(axis=1), overlaps.argmax(axis=1)

        found = zip(*in_parallel(search, spans(len(firsts), 200)), strict=True)
        distances, bags = map(np.concatenate, found)
        return distances.round(9)[places] * (counts.sum(axis=1) > 0), bags[places]


def _roots(counts: Any) -> Any:
    return (sparse.diags_array(1 / counts.sum(axis=1).clip(1)) @ counts).sqrt()


def _distinct(counts: Any) -> tuple[Integers, Integers]:
    """The first of each set of equal rows, and each row's set, by the rows' random sums."""
    weights = np.random.default_rng(0).integers(2**63, size=counts.shape[1], dtype=np.uint64)
    _, firsts, places = np.unique(counts.astype(np.uint64) @ weights, True, True)
    return firsts, places

"""`MarkovChain`: the next symbol depends on the last K."""

from typing import Any

import numpy as np

from ensue.arrays import Floats
from ensue.atomic import FilePath
from ensue.counts.counts import Counts, history_of
from ensue.counts.trie import Trie, build_trie
from ensue.data.alphabet import GAP, Alphabet
from ensue.models import smoothing
from ensue.models.chain.kernels import WALKER, Tables
from ensue.models.file import Contents, require
from ensue.models.windowed import WindowModel


class MarkovChain(WindowModel):
    """A Markov chain of any order, which stores only the contexts that occurred.

    `smoothing="auto"` mixes each context with the shorter ones, so that no event is impossible.
    `smoothing=None` uses the plain frequencies after the longest context seen.

    >>> MarkovChain(order=2, smoothing=None).fit(list("abacabab")).predict_next(["b", "a"])
    {'b': 0.5, 'c': 0.5}
    """

    kind = "chain"

    def __init__(self, order: int = 1, *, smoothing: str | None = "auto") -> None:
        self.order = order
        self.smoothing = smoothing

    @property
    def n_parameters_(self) -> int:
        """For each context seen, the number of symbols seen after it, less one."""
        return len(self._seen().windows.counts) - len(self._context_starts())

    @property
    def smoothing_(self) -> Floats:
        """For each context length from 0: the discount, strength and repeat discount in use."""
        return self._fitted().tables.parameters.copy()

    def _table(self, limit: int | None) -> list[dict[str, Any]]:
        """The commonest contexts first, each with its likeliest next symbol.

        A symbol that nothing ever followed comes last, as an unobserved context.
        """
        predictor, windows = self._fitted(), self._seen().windows
        starts = self._context_starts()
        evidence = np.add.reduceat(windows.counts, starts)
        commonest = np.argsort(-evidence, kind="stable")[:limit]
        contexts, evidence = windows.matrix(starts[commonest])[:, :-1], evidence[commonest]
        if windows.layout.order:
            dead_ends = np.setdiff1d(
                range(len(predictor.alphabet.labels)), windows.column(0, starts)
            )
            unobserved = np.full((len(dead_ends), contexts.shape[1]), GAP, np.int32)
            unobserved[:, 0] = dead_ends
            contexts = np.vstack([contexts, unobserved])[:limit]
            evidence = np.pad(evidence, (0, len(contexts) - len(evidence)))
        codes, chances = predictor.top(np.ascontiguousarray(contexts), 1)
        labels = [*predictor.alphabet.symbols.tolist(), None]
        return [
            {
                "history": history_of(lags, labels),
                "predicts": labels[code],
                "probability": chance,
                "evidence": seen,
                "observed": seen > 0,
            }
            for lags, [code], [chance], seen in zip(
                contexts.tolist(), codes.tolist(), chances.tolist(), evidence.tolist(), strict=True
            )
        ]

    def to_arpa(self, path: FilePath) -> None:
        """Write the model in the ARPA format of n-gram toolkits, such as KenLM."""
        from ensue.models.chain.arpa import write_arpa

        write_arpa(self._fitted(), path)

    def _learn(self, counts: Counts) -> None:
        alphabet = counts.alphabet
        trie = build_trie(counts.windows, len(alphabet), counts.order)
        parameters = smoothing.unsmoothed(counts.order)
        if self.smoothing:
            parameters = smoothing.tune(trie, counts.windows, counts.order, alphabet)
        self._assemble(counts, trie, parameters)

    def _assemble(self, counts: Counts, trie: Trie, parameters: Floats) -> None:
        root = smoothing.root_distributions(trie, parameters, counts.alphabet)
        tables = Tables(trie, parameters, *root)
        self._adopt_tables(WALKER, tables, counts.alphabet, counts.order, counts.columns)

    def _store(self, contents: Contents) -> None:
        super()._store(contents)
        contents.arrays["smoothing"] = self.smoothing_

    def _restore(self, contents: Contents, alphabet: Alphabet) -> None:
        counts = self._restore_counts(contents, alphabet)
        parameters = contents.array("smoothing", np.float64, 2)
        require(
            len(parameters) == counts.order + 1 and smoothing.are_valid(parameters), "smoothing"
        )
        self._assemble(counts, build_trie(counts.windows, len(alphabet), counts.order), parameters)

    def _seen(self) -> Counts:
        self._fitted()
        assert self._counts is not None
        return self._counts

    def _context_starts(self) -> Any:
        """The first window of each context."""
        windows = self._seen().windows
        is_first = np.arange(len(windows.counts)) == 0
        for lag in range(windows.layout.order):
            is_first[1:] |= np.diff(windows.column(lag)) != 0
        return np.flatnonzero(is_first)

"""`MixtureTransition`: Raftery's MTD, and MTDg with a matrix for each lag."""

from dataclasses import replace
from typing import Any

import numpy as np

from ensue.arrays import Floats, owners, row_sums
from ensue.counts.counts import Counts
from ensue.data.alphabet import Alphabet
from ensue.errors import one_of, whole_number
from ensue.models.file import Contents, require, within
from ensue.models.mixture.cells import N_MARKS, rows_per_matrix
from ensue.models.mixture.learning import Fit, learn
from ensue.models.mixture.tables import WALKER, Mixture, tables_for
from ensue.models.sparse_rows import check_steps
from ensue.models.windowed import WindowModel

_NEGLIGIBLE = 0.01  # events; a parameter that explains fewer counts as 0


class MixtureTransition(WindowModel):
    """Each of the last `order` events predicts from its own row, and the lags are mixed by weight.

    With `per_lag=False` all lags share one matrix. `max_iter` limits the steps of EM, and
    `seed` picks the events on which the smoothing is tuned.

    >>> model = MixtureTransition(order=2).fit(list("aabb" * 50))
    >>> model.lag_weights_.round(2).tolist()
    [0.0, 1.0]
    """

    kind = "mtd"

    _fit: Fit

    def __init__(
        self,
        order: int = 3,
        per_lag: bool = True,
        *,
        smoothing: str | None = "auto",
        max_iter: int = 1000,
        seed: int = 0,
    ) -> None:
        self.order = order
        self.per_lag = per_lag
        self.smoothing = smoothing
        self.max_iter = max_iter
        self.seed = seed

    @property
    def lag_weights_(self) -> Floats:
        """The weight of each lag, the latest event first."""
        return self._result().mixture.weights[: len(self._fitted().start)].copy()

    @property
    def transitions_(self) -> list[Any]:
        """For each lag, the probabilities of the steps seen, as a SciPy sparse matrix.

        Rows and columns follow `symbols_`. What a row lacks of 1 is for the steps never seen.
        """
        from scipy.sparse import csr_array

        tables, n_symbols = self._fitted().tables, len(self._fitted().alphabet)
        reserved = tables.remainders[owners(tables.starts)] * tables.background[tables.following]
        shape = len(tables.remainders), n_symbols
        rows = csr_array((tables.shares + reserved, tables.following, tables.starts), shape)
        firsts = N_MARKS + tables.stride * np.arange(len(self.lag_weights_))
        return [rows[first : first + n_symbols] for first in firsts]

    @property
    def converged_(self) -> bool:
        """Whether EM met its stopping rule. For plain MTDg, that proves the global optimum."""
        return self._result().converged

    @property
    def objectives_(self) -> Floats:
        """The log-likelihood after each step. With smoothing, the best held-out one so far."""
        return self._result().objectives.copy()

    @property
    def n_parameters_(self) -> int:
        """The steps of each row and the lags, each less one, that are not estimated as 0."""
        mixture = self._result().mixture
        if not len(self.lag_weights_):
            return int(np.count_nonzero(mixture.background[:-1])) - 1
        n_steps = row_sums(mixture.events > _NEGLIGIBLE, mixture.starts)
        n_lags = np.count_nonzero(mixture.weights * mixture.events.sum() > _NEGLIGIBLE)
        return int((n_steps - 1).clip(0).sum()) + max(int(n_lags) - 1, 0)

    def _table(self, limit: int | None) -> list[dict[str, Any]]:
        """The rows that decided the most events first, each with its likeliest next symbol."""
        predictor, mixture = self._fitted(), self._result().mixture
        tables, labels = predictor.tables, predictor.alphabet.symbols.tolist()
        n_matrices = min(len(mixture.strengths), len(predictor.start))
        lags, codes = np.indices((n_matrices, len(predictor.alphabet.labels))).reshape(2, -1)
        evidence = row_sums(mixture.events, mixture.starts)[lags * tables.stride + N_MARKS + codes]
        shown = np.argsort(-evidence, kind="stable")[:limit]
        lags, codes, evidence = lags[shown], codes[shown], evidence[shown]
        rows_alone = replace(predictor, tables=tables._replace(weights=np.ones(1)))
        best, chances = rows_alone.top((lags * tables.stride + codes).astype(np.int32)[:, None], 1)
        records = []
        for row in range(len(shown)):
            lag = {"lag": int(lags[row]) + 1, "weight": float(mixture.weights[lags[row]])}
            records.append(
                (lag if tables.stride else {})
                | {
                    "symbol": labels[codes[row]],
                    "predicts": labels[best[row, 0]],
                    "probability": float(chances[row, 0]),
                    "evidence": float(evidence[row]),
                    "observed": bool(evidence[row]),
                }
            )
        return records

    def _result(self) -> Fit:
        self._fitted()
        return self._fit

    def _check_settings(self) -> None:
        super()._check_settings()
        one_of("per_lag", self.per_lag, True, False)
        whole_number("max_iter", self.max_iter, 1)
        whole_number("seed", self.seed, 0)

    def _learn(self, counts: Counts) -> None:
        fit = learn(counts, bool(self.per_lag), bool(self.smoothing), self.max_iter, self.seed)
        self._adopt_fit(fit, counts)

    def _adopt_fit(self, fit: Fit, counts: Counts) -> None:
        tables, self._fit = tables_for(fit.mixture), fit
        self._adopt_tables(WALKER, tables, counts.alphabet, counts.order, counts.columns)

    def _store(self, contents: Contents) -> None:
        super()._store(contents)
        contents.facts["converged"] = self._fit.converged
        contents.arrays |= self._fit.mixture._asdict() | {"objectives": self._fit.objectives}

    def _restore(self, contents: Contents, alphabet: Alphabet) -> None:
        counts = self._restore_counts(contents, alphabet)
        types = {"starts": np.int64, "following": np.int32}
        mixture = Mixture(*(contents.array(f, types.get(f, np.float64)) for f in Mixture._fields))
        _check(mixture, max(counts.order, 1), len(alphabet))
        objectives = contents.array("objectives", np.float64)
        self._adopt_fit(Fit(mixture, objectives, bool(contents.facts["converged"])), counts)


def _check(mixture: Mixture, n_lags: int, n_symbols: int) -> None:
    weights, strengths, starts, following, events, background = mixture
    for name, shares, size in (
        ("weights", weights, n_lags),
        ("background", background, n_symbols + 1),
    ):
        require(len(shares) == size and shares.min() >= 0 and np.isclose(shares.sum(), 1), name)
    require(background[-1] < 0.999999, "background")
    require(len(strengths) in (1, n_lags) and within(strengths, 0, 2**53), "strengths")
    require(len(starts) == len(strengths) * rows_per_matrix(n_symbols) + 1, "rows")
    check_steps(starts, following, events, n_symbols)
    require(within(events, 1e-10, 2**53), "steps")

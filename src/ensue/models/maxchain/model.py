"""`MaxMarkovChain`: the highest-ranked of the last K symbols predicts the next."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from ensue.arrays import Floats, owners
from ensue.counts.counts import MAX_ORDER, Counts
from ensue.data.alphabet import Alphabet, Label
from ensue.data.examples import one_history
from ensue.errors import one_of, whole_number
from ensue.models.file import Contents, require
from ensue.models.maxchain.rules import AFTER_GAP, WALKER, Rules, deciding_rule, tables_for
from ensue.models.maxchain.stored import checked_rules
from ensue.models.windowed import WindowModel


class Explanation(NamedTuple):
    """Why a max chain predicts what it does after a history."""

    predicts: Label
    probability: float
    symbol: Label | None  # the earlier event that decided; None if there was none to go by
    lag: int | None  # how far back it is: 1 is the latest
    rank: int | None  # its place in the decision list, from 1
    evidence: int  # the training events that the deciding rule was estimated from


class MaxMarkovChain(WindowModel):
    """A decision list over the last `order` events, after Zhang and Bucklew.

    `search` finds the ranking: "auto", "greedy", "hillclimb" or "exact". `by_lag=True` ranks
    (symbol, lag) pairs, which suits most real logs better. `smoothing=None` is the thesis's
    maximum-likelihood estimate. `seed` drives the random moves of "auto" and "hillclimb".
    """

    kind = "max"

    _rules: Rules
    _has_lags: bool  # `by_lag` as it was at the fit

    def __init__(
        self,
        order: int = 3,
        search: str = "auto",
        by_lag: bool = False,
        *,
        smoothing: str | None = "auto",
        seed: int = 0,
    ) -> None:
        self.order = order
        self.search = search
        self.by_lag = by_lag
        self.smoothing = smoothing
        self.seed = seed

    @classmethod
    def from_table(cls, table: Any, symbols: Any = None, order: int = 3) -> Self:
        """A model with given rows, ranked by their largest probabilities.

        `table` is a square matrix whose rows and columns follow `symbols` (by default 0, 1, ...),
        a dict of dicts, or a pandas frame. With no history, every symbol is equally likely.
        """
        from ensue.models.maxchain.given import rules_from_table

        model = cls(order, smoothing=None)
        order = whole_number("order", order, 1, MAX_ORDER)
        model._adopt_rules(*rules_from_table(table, symbols), order, has_lags=False)
        return model

    @property
    def ranking_(self) -> list[Any]:
        """The labels, highest first. With `by_lag`, (label, lag) pairs."""
        causes = self._named(self._all_causes())
        return causes if self._has_lags else [label for label, _ in causes]

    @property
    def transitions_(self) -> Any:
        """The probabilities of the steps seen, as a SciPy sparse matrix in the order of `symbols_`.

        With `by_lag`, the rows of lag 1 come first, then those of lag 2, and so on.
        """
        from scipy.sparse import csr_array

        tables, rules = self._fitted().tables, self._rules
        rule = owners(rules.starts[: len(rules.ranking) + 1])
        following = rules.following[: len(rule)]
        chances = rules.shares[: len(rule)] + rules.remainders[rule] * rules.background[following]
        n_symbols = len(self._fitted().alphabet)
        shape = (len(tables.rule_of) * n_symbols, n_symbols)
        return csr_array((chances, (rules.ranking[rule], following)), shape=shape)

    @property
    def remainders_(self) -> Floats:
        """What each row of `transitions_` leaves for steps never seen: 1 if it is unobserved."""
        return (1 - self.transitions_.sum(axis=1)).clip(min=0)

    @property
    def n_parameters_(self) -> int:
        """For each row, the steps seen less one; less one for each row that joined a pool."""
        order = len(self._fitted().start)
        sizes = np.diff(self._rules.starts)[: AFTER_GAP if order else None]
        joined = np.count_nonzero(self._rules.pools) - self._rules.pools.max()
        return max(int(sizes.sum() - np.count_nonzero(sizes) - joined), 0)

    def explain(self, history: Any = ()) -> Explanation:
        """The prediction after a history, the event that decided it, and the evidence for it."""
        predictor = self._fitted()
        states = predictor.states_after(one_history(history))
        [(label, chance)] = predictor.likeliest(states, 1).items()
        rule, lag = deciding_rule(predictor.tables, states[0])
        evidence = int(self._rules.evidence[rule])
        if not lag:
            return Explanation(label, chance, None, None, None, evidence)
        [symbol] = predictor.alphabet.symbols[states[0, lag - 1 : lag]].tolist()
        return Explanation(label, chance, symbol, lag, int(rule) + 1, evidence)

    def _table(self, limit: int | None) -> list[dict[str, Any]]:
        """The decision list: the first rule whose symbol is among the last K events predicts.

        Rules that were pooled to agree with the ranking share a `pool` number. A symbol that
        never decided in training is unobserved: alone, it predicts from order 0.
        """
        predictor, rules = self._fitted(), self._rules
        causes = self._all_causes()[:limit] if len(predictor.start) else []
        n_symbols, labels = len(predictor.alphabet), predictor.alphabet.symbols.tolist()
        states = np.full((len(causes), len(predictor.start)), n_symbols, np.int32)
        for state, cause in zip(states, causes, strict=True):
            state[cause // n_symbols] = cause % n_symbols
        codes, chances = predictor.top(states, 1)
        records = []
        for rule, (label, lag) in enumerate(self._named(causes)):
            observed = rule < len(rules.ranking)
            records.append(
                {"rank": rule + 1, "symbol": label}
                | ({"lag": lag} if self._has_lags else {})
                | {
                    "predicts": labels[codes[rule, 0]],
                    "probability": float(chances[rule, 0]),
                    "evidence": int(rules.evidence[rule]) if observed else 0,
                    "pool": (int(rules.pools[rule]) or None) if observed else None,
                    "observed": observed,
                }
            )
        return records

    def _named(self, causes: list[int]) -> list[tuple[Label, int]]:
        labels = self._fitted().alphabet.symbols.tolist()
        return [(labels[cause % len(labels)], cause // len(labels) + 1) for cause in causes]

    def _all_causes(self) -> list[int]:
        """The causes that have rules, then the labels that have none (at lag 1)."""
        n_labels, ranking = len(self._fitted().alphabet.labels), self._rules.ranking
        return ranking.tolist() + np.setdiff1d(np.arange(n_labels), ranking).tolist()

    def _check_settings(self) -> None:
        super()._check_settings()
        one_of("search", self.search, "auto", "greedy", "hillclimb", "exact")
        one_of("by_lag", self.by_lag, False, True)
        whole_number("seed", self.seed, 0)

    def _learn(self, counts: Counts) -> None:
        from ensue.models.maxchain.learning import learn

        has_lags = bool(self.by_lag and counts.order)
        rules = learn(counts, self.search, has_lags, bool(self.smoothing), self.seed)
        self._adopt_rules(rules, counts.alphabet, counts.order, has_lags, counts.columns)

    def _adopt_rules(
        self,
        rules: Rules,
        alphabet: Alphabet,
        order: int,
        has_lags: bool,
        columns: Mapping[str, Any] | None = None,
    ) -> None:
        tables = tables_for(rules, order if has_lags else 1)
        self._rules, self._has_lags = rules, has_lags
        self._adopt_tables(WALKER, tables, alphabet, order, columns)

    def _store(self, contents: Contents) -> None:
        super()._store(contents)
        contents.facts |= {"order": self._fitted().memory, "by_lag": self._has_lags}
        contents.arrays |= self._rules._asdict()

    def _restore(self, contents: Contents, alphabet: Alphabet) -> None:
        has_lags = bool(contents.facts["by_lag"])
        order = whole_number("order", contents.facts["order"], int(has_lags), MAX_ORDER)
        if "windows" in contents.arrays:
            require(self._restore_counts(contents, alphabet).order == order, "order")
        rules = checked_rules(contents, len(alphabet), order if has_lags else 1)
        self._adopt_rules(rules, alphabet, order, has_lags)

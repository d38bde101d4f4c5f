"""`AugmentedMarkovModel`: a state machine with dwell times, learned one event at a time."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ensue.counts.steps import Steps
from ensue.data.alphabet import GAP, Alphabet
from ensue.data.examples import one_history
from ensue.data.moments import seconds
from ensue.errors import DataError, SettingError
from ensue.models.augmented import graph, stored
from ensue.models.augmented.census import Census
from ensue.models.augmented.learner import AugmentedLearner, Rules
from ensue.models.augmented.ledger import INITIAL, UNKNOWN, duration_of
from ensue.models.augmented.machine import n_free
from ensue.models.augmented.reading import Reading, Record
from ensue.models.augmented.remaining import Remaining, Timed, events_left, time_left
from ensue.models.file import Contents
from ensue.models.online.model import OnlineModel
from ensue.models.predictor import Predictor
from ensue.models.quantiles import QUANTILES

_FEW_VISITS = 10  # a state with fewer timed ones borrows those of its symbol


class AugmentedMarkovModel(OnlineModel[AugmentedLearner]):
    """Goldberg and Matarić's model. Each state stands for one symbol, and knows how long it lasts.

    A state is split when the way into it tells where it will go, or when. The report's own model
    is `split="binomial", dwell="geometric", smoothing=None`; `c` is its number of deviations.

    >>> model = AugmentedMarkovModel().fit(list("axxxxbx" * 100))
    >>> model.n_states_
    4
    >>> model.remaining(["b", "x", "a", "x"], quantiles=[0.5])
    Remaining(mean=3.00, quantiles={0.5: 3.0})
    """

    kind = "amm"

    _latest_census: Census | None = None

    def __init__(
        self,
        split: str = "sequential",
        dwell: str = "learned",
        *,
        smoothing: str | None = "auto",
        c: float = 2.0,
        max_states: int = 20_000,
    ) -> None:
        self.split = split
        self.dwell = dwell
        self.smoothing = smoothing
        self.c = c
        self.max_states = max_states

    @property
    def n_states_(self) -> int:
        """The number of states, without the initial one."""
        return len(self._census().learner.ledger.states.filled) - INITIAL - 1

    @property
    def n_parameters_(self) -> int:
        """For each state, its links less one, and the ages at which visits both left and stayed."""
        return n_free(self._census().learner.machine)

    def states(self, limit: int | None = None) -> list[Record]:
        """The states, with their dwells and likeliest exits; the most occupied first."""
        return self.table(limit)

    def links(self, limit: int | None = None) -> list[Record]:
        """The links between states, with the visits that they led to; the commonest first."""
        return Reading(self._census()).links(self._limit(limit))

    def two_links(self, limit: int | None = None) -> list[Record]:
        """Each link in and out of a state, with the visits that followed; the commonest first."""
        return Reading(self._census()).two_links(self._limit(limit))

    def splits(self, limit: int | None = None) -> list[Record]:
        """The reason for each state that is not its symbol's first; the oldest first."""
        return Reading(self._census()).splits(self._limit(limit))

    def to_networkx(self) -> Any:
        """A `networkx.DiGraph`, with the rows of `states` and `links` as attributes."""
        return graph.to_networkx(self.states(), self.links())

    def to_dot(self) -> str:
        """The machine in Graphviz's DOT language."""
        return graph.to_dot(self.states(), self.links())

    def state_after(self, history: Any) -> int:
        """The number of the state that a history leads to: 0 at the start, -1 if unknown."""
        state = int(self._fitted().states_after(one_history(history))[0, 0])
        return max(state, UNKNOWN) - INITIAL

    def remaining(self, history: Any, quantiles: Iterable[float] = QUANTILES) -> Remaining:
        """How many more times a history's last symbol will repeat, given how often it has."""
        census = self._census()
        predictor, (state, age) = census.predictor, _visit(census.predictor, history)
        if not census.was_ever_left(state):
            raise DataError(
                "no visit to this symbol was seen to end; learn more, or with ends=True"
            )
        machine = predictor.tables.machine
        ages = np.sign(age) * np.arange(abs(age), machine.facts["oldest"][0] + 1)
        places = np.column_stack([np.full(len(ages), state), ages]).astype(np.int32)
        symbols = np.full(len(ages), machine.states["symbol"][state])
        stays = np.exp2(-predictor.measure(places, symbols, np.empty(len(ages))))
        return events_left(stays, quantiles)

    def remaining_time(
        self, history: Any, waited: Any = 0, quantiles: Iterable[float] = QUANTILES
    ) -> Remaining:
        """How much longer a history's last visit will last, `waited` after its first event.

        Times are in seconds if they were dates, and otherwise in the data's own unit.
        """
        if not (so_far := seconds(waited)) >= 0:
            raise SettingError(f"waited must be a duration of at least 0, not {waited!r}")
        census = self._census()
        cells = census.timed(_visit(census.predictor, history)[0], _FEW_VISITS)
        if not cells["finished"].any():
            raise DataError(
                "no visit to this symbol was timed from start to finish; "
                "learn from events with times, as from read(..., time=...)"
            )
        lengths = np.where(cells["finished"], cells["mean"], duration_of(cells["key"]))
        deviations = np.sqrt(cells["spread"] / cells["finished"].clip(1))
        visits = Timed(lengths, deviations, cells["count"], cells["finished"])
        return time_left(visits, so_far, quantiles)

    def best_start_log_probability(self, sequence: Any) -> float:
        """The report's probability of a sequence (section 2.5.2), as a natural log.

        The first symbol is given, and the walk begins in whichever of its states fits best.
        """
        census, events = self._census(), one_history(sequence)
        predictor, best = census.predictor, -math.inf
        symbols = predictor.alphabet.recoding(events.alphabet)[events.codes]
        if not len(symbols) or GAP in symbols:
            raise DataError("give one sequence, with at least one event and no gap")
        for state in np.flatnonzero(census.learner.ledger.states.filled["symbol"] == symbols[0]):
            places = predictor.trace(np.array([state, 0]), symbols[1:], np.zeros(0, np.int64))
            if census.learner.rules.smoothing or census.observed[places[:, 0]].all():
                bits = predictor.measure(places, symbols[1:], np.empty(len(places)))
                best = max(best, 0 - math.log(2) * float(bits.sum()))
        return best

    def _blank(self, alphabet: Alphabet) -> AugmentedLearner:
        return AugmentedLearner.blank(Rules(**self.get_params()), alphabet)

    def _table(self, limit: int | None) -> list[Record]:
        return Reading(self._census()).states(limit)

    def _steps(self) -> Steps:
        return self._census().steps()

    def _store(self, contents: Contents) -> None:
        stored.store(self._learned[0], contents)  # as it was when the labels were taken

    def _restore(self, contents: Contents, alphabet: Alphabet) -> None:
        self._publish(stored.restore(contents, alphabet), None)

    def _census(self) -> Census:
        learner, predictor = self._current()
        if self._latest_census is None or self._latest_census.learner is not learner:
            self._latest_census = Census(learner, predictor)
        return self._latest_census

    def _successor(self) -> AugmentedLearner:
        learner = self._census().learner
        for name, value in vars(Rules(**self.get_params())).items():
            if name != "max_states" and value != getattr(learner.rules, name):
                raise SettingError(f"{name} has changed since the fit; set it back, or call fit")
        return learner.copy(Rules(**self.get_params()))


def _visit(predictor: Predictor, history: Any) -> tuple[int, int]:
    """The state and age of the visit that a history ends in."""
    state, age = predictor.states_after(one_history(history))[0].tolist()
    if state <= INITIAL:
        raise DataError("the history must end with a symbol that the model has seen")
    return state, age

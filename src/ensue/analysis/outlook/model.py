"""`Outlook`: outcomes, steps and time left, and the long run, for any fitted model."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ensue.analysis.outlook.answers import Chances, Estimate, Recurrent, Structure
from ensue.analysis.outlook.clock import Clock
from ensue.analysis.outlook.exact import Exact
from ensue.analysis.outlook.graph import Graph, graph_of
from ensue.analysis.outlook.simulated import Simulated, Wait
from ensue.arrays import Codes, Floats
from ensue.data.alphabet import END, GAP, Label
from ensue.data.containers import is_sequence
from ensue.data.examples import one_history
from ensue.data.moments import as_duration, seconds
from ensue.data.sequences import Sequences
from ensue.errors import DataError, SettingError, option, whole_number
from ensue.models.base import Model, fitted
from ensue.models.quantiles import QUANTILES, checked_quantiles

MAX_AHEAD = 100_000


class Outlook:
    """Looks ahead from a history, with the model as it is now.

    Answers are exact where the model's state graph is small or sparse enough. Otherwise they come
    from `n_paths` simulated futures of at most `horizon` steps, and state their `error`.

    >>> from ensue import MarkovChain
    >>> cases = Sequences([["ask", "grant"], ["ask", "ask", "deny"]], ends=True)
    >>> Outlook(MarkovChain(smoothing=None).fit(cases)).outcomes(["ask"])
    {'deny': 0.5, 'grant': 0.5}
    """

    def __init__(
        self, model: Model, n_paths: int = 4000, horizon: int = 5000, seed: int = 0
    ) -> None:
        self._predictor, self._timings = fitted(model), model._timings
        self._alphabet = self._predictor.alphabet
        self._simulation = (
            whole_number("n_paths", n_paths, 2, 10**6),
            whole_number("horizon", horizon, 2, 10**6),
            whole_number("seed", seed, 0),
        )

    def outcomes(
        self, history: Any = (), until: Any = END, *, waited: Any = 0, age: Any = None
    ) -> Chances:
        """How likely each label is to be the last before `END`, or the first of several `until`.

        `END` then stands for ending before any of them, and None for going on for ever.
        """
        log, stops = one_history(history), self._stops(until)
        solver = self._after_wait(log, waited, age)
        found = self._chances(*solver.outcomes(sorted({*stops, self._alphabet.end or stops[0]})))
        if stops == [self._alphabet.end] and self._key(log)[-1] == len(self._alphabet):
            new = next(label for label in reversed(log[0]) if label is not END)
            found[new] = max(1 - sum(found.values()), 0)
        return Chances(sorted(found.items(), key=lambda each: -round(each[1], 12)), found.error)

    def steps_left(
        self,
        history: Any = (),
        until: Any = END,
        quantiles: Iterable[float] = QUANTILES,
        *,
        waited: Any = 0,
        age: Any = None,
    ) -> Estimate:
        """The events still to come, up to the first of `until`. `END` itself is not counted.

        For a label this is its first-passage time. Without `END` among `until`, a sequence that
        ends is followed by a new one.
        """
        stops, solver = self._stops(until), self._after_wait(one_history(history), waited, age)
        found = solver.steps(stops, checked_quantiles(quantiles))
        if stops != [self._alphabet.end]:
            return found
        fewer = {p: n_steps - 1 for p, n_steps in found.quantiles.items()}
        return Estimate(found.mean - 1, fewer, found.error)

    def time_left(
        self,
        history: Any = (),
        until: Any = END,
        quantiles: Iterable[float] = QUANTILES,
        *,
        waited: Any = 0,
        age: Any = None,
    ) -> Estimate:
        """The real time still to come, when `waited` has passed since the history's last event.

        `age` is the time from its first event to its last. `Sequences` with times know it.
        """
        paths = self._timed(one_history(history), waited, age)
        return paths.time(self._stops(until), checked_quantiles(quantiles))

    def ahead(self, history: Any = (), n: int = 1) -> Chances:
        """The distribution of the nth next event. `END` stands for having ended by then."""
        n_steps = whole_number("n", n, 1, MAX_AHEAD)
        return self._chances(*self._solver(self._key(history)).ahead(n_steps))

    def shares(self, history: Any = ()) -> Chances:
        """Each label's expected share of the events in the long run, sequence after sequence."""
        return self._chances(*self._solver(self._key(history)).shares())

    def structure(self, history: Any = ()) -> Structure:
        """Of what can follow a history: the classes that are never left, and what is transient."""
        if not isinstance(solver := self._solver(self._key(history)), Exact):
            raise SettingError("this model has too many states for that; try a chain of low order")
        classes, reached = solver.classes()
        lasting = np.concatenate([codes for codes, _ in classes])
        passing = np.setdiff1d(reached[reached < len(self._alphabet)], lasting)
        symbols = self._alphabet.symbols
        classes.sort(key=lambda each: each[0][0])
        recurrent = [Recurrent(symbols[codes].tolist(), period) for codes, period in classes]
        return Structure(recurrent, symbols[passing].tolist())

    @cached_property
    def _graph(self) -> Graph | None:
        """What can be reached from the start."""
        return graph_of(self._predictor, self._key(())[None])

    @cached_property
    def _clock(self) -> Clock:
        if not self._timings or not len(self._timings.steps.keys):
            raise DataError("the model knows no durations; fit it on a log that has times")
        return Clock(self._timings.over(self._alphabet))

    def _timed(self, log: Sequences, waited: Any, age: Any) -> Simulated:
        since = _age_of(log) if age is None else _duration("age", age)
        wait = Wait(self._clock, _duration("waited", waited), since)
        return Simulated(self._predictor, self._key(log), *self._simulation, wait)

    def _after_wait(self, log: Sequences, waited: Any, age: Any) -> Exact | Simulated:
        has_waited = _duration("waited", waited) > 0
        return self._timed(log, waited, age) if has_waited else self._solver(self._key(log))

    def _solver(self, key: Codes) -> Exact | Simulated:
        graph = self._graph
        if graph and graph.node(key) is None:
            graph = graph_of(self._predictor, key[None])
        if graph and (node := graph.node(key)) is not None:
            return Exact(graph, node, len(self._alphabet), self._alphabet.end)
        return Simulated(self._predictor, key, *self._simulation)

    def _key(self, history: Any) -> Codes:
        """The state after a history, and then its last code."""
        log = one_history(history)
        codes = log.codes[-2:][log.codes[-2:] < len(log.alphabet.labels)]  # without END
        is_known = len(codes) and codes[-1] != GAP
        last = self._alphabet.code(log.alphabet.labels[codes[-1]]) if is_known else GAP
        return np.append(self._predictor.states_after(log)[0], np.int32(last))

    def _stops(self, until: Any) -> list[int]:
        labels = list(until) if is_sequence(until) else [until]
        if END in labels and self._alphabet.end is None:
            raise DataError(
                f"the model knows no ends; fit it with {option('ends')}, or give {option('until')}"
            )
        codes = sorted(set(map(self._alphabet.code, labels)))
        if not codes or codes[0] == GAP or codes[-1] == len(self._alphabet):
            raise DataError(f"until must name symbols of the model, not {until!r:.60}")
        return codes

    def _chances(self, chances: Floats, error: float) -> Chances:
        order = np.argsort(-chances.round(12), kind="stable")[: np.count_nonzero(chances > 1e-13)]
        labels: list[Label] = np.array([*self._alphabet.symbols.tolist(), None], object)[
            order
        ].tolist()
        return Chances(zip(labels, chances[order].clip(max=1).tolist(), strict=True), error)


def _duration(name: str, value: Any) -> float:
    return as_duration(name, value if isinstance(value, str) else seconds(value))


def _age_of(history: Sequences) -> float:
    if len(history.codes) and history.codes[0] == GAP:
        return math.nan
    if len(history.codes) < 2:
        return 0.0
    return math.nan if history.times is None else float(history.times[-1] - history.times[0])

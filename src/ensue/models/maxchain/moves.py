"""Searches that move causes within a ranking: hill climbing, and the default's local moves.

A move is a run of neighbour swaps, and a swap changes only the windows that hold both causes.
"""

import itertools
from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Codes, Integers
from ensue.compiled import kernel
from ensue.errors import SettingError
from ensue.models.maxchain.alignment import Levels, align
from ensue.models.maxchain.evidence import (
    Evidence,
    Tally,
    add_windows,
    decide,
    occurring,
    select,
    windows_of,
)
from ensue.models.maxchain.rows import Prior, Rows, set_row

MAX_HILLCLIMB = 200  # causes; its time grows with their cube

_GAIN = 1e-7  # nats; anything less may be rounding
_BLOCK = 24  # neighbours that are rearranged together
_SHAKES = 12  # tries, since the last gain, at leaving a local optimum
_BUDGET = 1 << 24  # postings visited, besides those below
_BUDGET_PER_POSTING = 12
_CALL = 2000  # the cost of one evaluation, in postings


class _Ranked(NamedTuple):
    """A ranking with its rows, which are counted again only when they are needed."""

    ranking: Codes
    deciders: Codes
    rows: Rows
    is_stale: Array
    tally: Tally
    observed: Codes  # the causes that `levels` is about
    levels: Levels
    work: Integers  # one number: the postings visited


class _Run(NamedTuple):
    start: int
    stop: int
    floor: float
    ceiling: float


class _Climb:
    """Moves within a run of the ranking, whose levels must stay between its neighbours'."""

    def __init__(self, evidence: Evidence, prior: Prior, ranking: Codes, deciders: Codes) -> None:
        sizes = np.diff(evidence.starts)
        rows = Rows.with_room(np.minimum(sizes, len(prior.background)))
        self.evidence, self.prior, self.ranking = evidence, prior, ranking
        self.ranked = _Ranked(
            ranking,
            deciders,
            rows,
            np.ones(len(sizes), bool),
            Tally.empty(len(prior.background)),
            np.empty_like(ranking),
            Levels.with_room(len(ranking)),
            np.zeros(1, np.int64),
        )
        self.places, self.floor, self.ceiling = range(len(ranking)), 0.0, 1.0

    def _run(self) -> _Run:
        return _Run(self.places.start, self.places.stop, float(self.floor), float(self.ceiling))

    def move(self, source: int, target: int) -> None:
        _move(self.evidence, self.ranked, source, target)

    def swap(self, upper: int, lower: int) -> None:
        self.move(lower, upper)
        self.move(upper + 1, lower)

    def value(self, to_beat: float = -np.inf) -> float:
        """The run's aligned score; or, if that cannot pass `to_beat`, a bound on it."""
        return _value(self.evidence, self.prior, self.ranked, self._run(), to_beat)

    def levels(self) -> Array:
        """The level at each place of the run, or NaN for a cause that decides nothing."""
        self.value()
        is_observed = self.ranked.rows.lengths[self.ranking[self.places]] > 0
        levels = np.full(len(is_observed), np.nan)
        levels[is_observed] = self.ranked.levels.levels[: is_observed.sum()]
        return levels

    def arrange(self, causes: list[int]) -> None:
        for place, cause in zip(self.places, causes, strict=True):
            self.move(self.place_of(cause), place)

    def place_of(self, cause: int) -> int:
        return self.places[self.causes().index(cause)]

    def causes(self) -> list[int]:
        return self.ranking[self.places.start : self.places.stop].tolist()

    def settle(self, budget: int) -> float:
        """Put each cause in its best place, until none gains. Returns the value reached."""
        best, unmoved = self.value(), 0
        for cause in itertools.cycle(self.causes()):
            if unmoved == len(self.places) or self.ranked.work[0] > budget:
                break
            here = self.place_of(cause)
            value = _to_best_place(self.evidence, self.prior, self.ranked, self._run(), here, best)
            best, unmoved = value, 1 if value > best else unmoved + 1
        return best


def hillclimb(evidence: Evidence, prior: Prior, random: np.random.Generator) -> tuple[Codes, Codes]:
    """From a random ranking, try swapping each cause with every lower one, and keep the gains."""
    ranking = random.permutation(occurring(evidence))
    if len(ranking) > MAX_HILLCLIMB:
        raise SettingError(
            f"search='hillclimb' ranks at most {MAX_HILLCLIMB} symbols, and there are "
            f"{len(ranking):,}; use search='auto'"
        )
    climb = _Climb(evidence, prior, ranking, decide(evidence, ranking))
    best = climb.value()
    for upper, lower in itertools.combinations(climb.places, 2):
        climb.swap(upper, lower)
        if (value := climb.value(best + _GAIN)) > best + _GAIN:
            best = value
        else:
            climb.swap(upper, lower)
    return ranking, climb.ranked.deciders


def improve(
    evidence: Evidence, prior: Prior, ranking: Codes, deciders: Codes, random: np.random.Generator
) -> None:
    """Improve a ranking and its deciders in place, within a budget of work."""
    climb = _Climb(evidence, prior, ranking, deciders)
    levels = climb.levels()
    budget = int(climb.ranked.work[0]) + _BUDGET + _BUDGET_PER_POSTING * len(evidence.postings)
    if len(ranking) <= _BLOCK:
        _shake(climb, budget, random)
        return
    floors = np.fmax.accumulate(np.append(levels, 0)[::-1])[::-1]
    for start in range(0, len(ranking), _BLOCK):
        if climb.ranked.work[0] > budget:
            break
        climb.places = range(start, min(start + _BLOCK, len(ranking)))
        climb.floor = floors[climb.places.stop]
        climb.settle(budget)
        climb.ceiling = np.nanmin(np.append(climb.levels(), climb.ceiling))


def _shake(climb: _Climb, budget: int, random: np.random.Generator) -> None:
    """Settle; then disturb the best ranking and settle again, while that keeps gaining."""
    best, best_causes, failures = climb.settle(budget), climb.causes(), 0
    while failures < _SHAKES and len(best_causes) > 2 and climb.ranked.work[0] <= budget:
        for source, target in random.integers(len(best_causes), size=(3, 2)).tolist():
            climb.move(source, target)
        if (value := climb.settle(budget)) > best + _GAIN:
            best, best_causes, failures = value, climb.causes(), 0
        else:
            climb.arrange(best_causes)
            failures += 1


@kernel
def _move(evidence: Evidence, ranked: _Ranked, source: int, target: int) -> None:
    direction = 1 if target > source else -1
    for here in range(source, target, direction):
        place = min(here, here + direction)
        falling, rising = ranked.ranking[place], ranked.ranking[place + 1]
        ranked.ranking[place], ranked.ranking[place + 1] = rising, falling
        ranked.work[0] += len(windows_of(evidence, rising))
        windows = windows_of(evidence, rising)
        for window in windows[: select(windows, ranked.deciders, falling)]:
            ranked.deciders[window] = rising
            ranked.is_stale[falling] = ranked.is_stale[rising] = True


@kernel
def _to_best_place(
    evidence: Evidence, prior: Prior, ranked: _Ranked, run: _Run, here: int, best: float
) -> float:
    """Try one cause in each place of a run. Returns the value where it stays."""
    best_place = here
    for place in range(run.start, run.stop):
        _move(evidence, ranked, here, place)
        here, value = place, _value(evidence, prior, ranked, run, best + _GAIN)
        if value > best + _GAIN:
            best, best_place = value, place
    _move(evidence, ranked, here, best_place)
    return best


@kernel
def _value(evidence: Evidence, prior: Prior, ranked: _Ranked, run: _Run, to_beat: float) -> float:
    score, n_observed = 0.0, 0
    ranked.work[0] += _CALL
    for cause in ranked.ranking[run.start : run.stop]:
        if ranked.is_stale[cause]:
            windows = windows_of(evidence, cause)
            n_decided = select(windows, ranked.deciders, cause)
            n_seen = add_windows(evidence, windows[:n_decided], ranked.tally, 0)
            set_row(ranked.rows, cause, ranked.tally, n_seen, prior)
            ranked.is_stale[cause] = False
            ranked.work[0] += len(windows_of(evidence, cause)) + 8 * n_seen
        if ranked.rows.lengths[cause]:
            score += ranked.rows.scores[cause]
            ranked.observed[n_observed] = cause
            n_observed += 1
    if score <= to_beat:
        return score
    observed = ranked.observed[:n_observed]
    return score - align(ranked.rows, observed, run.floor, run.ceiling, ranked.levels)

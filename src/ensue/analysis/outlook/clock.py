"""`Clock`: draws how long a step takes, from the timings of training."""

import numpy as np

from ensue.arrays import Codes, Floats, Integers, running_total
from ensue.counts.timings import AGE, NEXT, SYMBOL, Timings, step_keys

_ENOUGH = {AGE: 30, NEXT: 5, SYMBOL: 1}  # timed steps that agree down to a field, to go by them


class Clock:
    """It goes by the same step at about the same age of the sequence, if enough were timed.

    Otherwise it goes by that step at any age, by any step from its symbol, or by all steps.
    """

    def __init__(self, timings: Timings) -> None:
        self._steps, self._means = timings.steps, timings.steps.means
        self._totals = running_total(self._steps.counts)
        self._end = timings.alphabet.end

    def draw(
        self, before: Codes, after: Codes, ages: Floats, random: np.random.Generator
    ) -> Floats:
        return self._drawn(self._totals, *self._rows(before, after, ages), random) * self._lasts(
            before, after
        )

    def draw_beyond(
        self, waited: float, before: Codes, after: Codes, ages: Floats, random: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Durations of more than `waited`, and for each step the chance that it takes so long.

        If none ever did, the rest of the wait is exponential, and its mean is the wait so far.
        """
        if not waited:
            return self.draw(before, after, ages, random), np.ones(len(after))
        is_over = after == self._end
        if is_over.mean() > 0.5:  # the wait is then just the silence after the end
            return np.full(len(after), waited), is_over.astype(float)
        longer = running_total(self._steps.counts * (self._means > waited))
        for known_ages in ages, np.full(len(ages), np.nan):
            starts, stops = self._rows(before, after, known_ages)
            chances = (longer[stops] - longer[starts]) / (
                self._totals[stops] - self._totals[starts]
            )
            if (chances := chances * self._lasts(before, after)).any():
                return self._drawn(longer, starts, stops, random), chances
        return waited + random.exponential(waited, len(after)), 1.0 - is_over

    def _lasts(self, before: Codes, after: Codes) -> Floats:
        """A sequence's first event starts its clock, and `END` comes with its last."""
        return (before >= 0) & (before != self._end) & (after != self._end)

    def _rows(self, before: Codes, after: Codes, ages: Floats) -> tuple[Integers, Integers]:
        keys = step_keys(before.clip(0), after, ages)
        starts, stops = np.zeros(len(keys), np.int64), np.full(len(keys), len(self._means))
        for field in SYMBOL, NEXT, AGE:
            first, stop = self._steps.span(keys, field)
            is_enough = self._totals[stop] - self._totals[first] >= _ENOUGH[field]
            is_enough &= field != AGE or ~np.isnan(ages)
            starts, stops = np.where(is_enough, first, starts), np.where(is_enough, stop, stops)
        return starts, stops

    def _drawn(
        self, totals: Integers, starts: Integers, stops: Integers, random: np.random.Generator
    ) -> Floats:
        points = totals[starts] + random.random(len(starts)) * (totals[stops] - totals[starts])
        return self._means[(np.searchsorted(totals, points, "right") - 1).clip(max=stops - 1)]

"""`Timings`: how long steps and visits took, as histograms that add up. Every model keeps them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ensue.arrays import Array, Floats, Integers, owners
from ensue.data.alphabet import GAP, Alphabet
from ensue.data.sequences import Sequences

# A key has these fields, from the top: the symbol, the next one, the sequence's age, the duration.
SYMBOL, NEXT, AGE = 40, 17, 10  # their lowest bits
MAX_SYMBOLS = 1 << 23
BINS_PER_DOUBLING = 8
_LEAST = -40  # the binary exponent below which a duration is 0
_UNIT = 1 << 24  # sums are whole numbers, so that the order of adding never changes them


class Histogram(NamedTuple):
    keys: Integers  # rising
    counts: Integers
    sums: Integers  # of the durations, each in units of 1 / _UNIT of its bin's lower edge

    @property
    def means(self) -> Floats:
        return _edges(self.keys % (1 << AGE)) * (self.sums / self.counts / _UNIT)

    def span(self, keys: Array, field: int) -> tuple[Integers, Integers]:
        """The rows that agree with each key down to a field."""
        first = keys >> field << field
        return np.searchsorted(self.keys, first), np.searchsorted(
            self.keys, first + ((1 << field) - 1), "right"
        )


class Past(NamedTuple):
    """For sequences whose first `lengths` codes were counted before."""

    lengths: Integers
    began: Floats  # the time of the sequence's first event
    entered: Floats  # and of the first event of its last visit among those; NaN if not known


@dataclass(frozen=True, eq=False)
class Timings:
    """A step leads from one event to the next. A visit is a run of one symbol, until another."""

    steps: Histogram
    visits: Histogram  # its keys have only a symbol and a duration
    alphabet: Alphabet

    @classmethod
    def of(cls, log: Sequences, past: Past | None = None) -> "Timings | None":
        if log.times is None or len(log.alphabet) > MAX_SYMBOLS or not len(log.codes):
            return None
        codes, times, sequence = log.codes.astype(np.int64), log.times, owners(log.offsets)
        began = start_times(log) if past is None else past.began
        is_timed = log.is_label()  # END has no time of its own
        is_step = (sequence[1:] == sequence[:-1]) & is_timed[1:] & is_timed[:-1]
        if past is not None:
            is_step &= np.arange(1, len(codes)) >= (log.offsets[:-1] + past.lengths)[sequence[1:]]
        before = np.flatnonzero(is_step)
        keys = step_keys(codes[before], codes[before + 1], times[before] - began[sequence[before]])
        steps = _histogram(keys, times[before + 1] - times[before])
        lasts = before[codes[before + 1] != codes[before]]
        lengths = times[lasts + 1] - entry_times(log, past)[lasts]
        is_known = ~np.isnan(lengths)
        visits = _histogram(codes[lasts[is_known]] << SYMBOL, lengths[is_known])
        return cls(steps, visits, log.alphabet)

    def over(self, alphabet: Alphabet) -> "Timings":
        """The same, in the codes of a larger alphabet."""
        if alphabet is self.alphabet:
            return self
        codes = alphabet.recoding(self.alphabet).astype(np.int64)
        keys = self.steps.keys
        symbols, following = codes[keys >> SYMBOL], codes[keys % (1 << SYMBOL) >> NEXT]
        steps = self.steps._replace(keys=symbols << SYMBOL | following << NEXT | keys % (1 << NEXT))
        keys = self.visits.keys
        visits = self.visits._replace(keys=codes[keys >> SYMBOL] << SYMBOL | keys % (1 << NEXT))
        return Timings(_summed(steps), _summed(visits), alphabet)

    def are_valid(self) -> bool:
        return all(
            len(keys) == len(counts) == len(sums)
            and (np.diff(keys, prepend=-1) > 0).all()
            and (
                np.maximum(keys >> SYMBOL, keys % (1 << SYMBOL) >> NEXT) < len(self.alphabet)
            ).all()
            and ((counts > 0) & (counts < 2**40) & (sums >= 0)).all()
            for keys, counts, sums in (self.steps, self.visits)
        )


def added(parts: list[Timings | None], alphabet: Alphabet) -> Timings | None:
    known = [part.over(alphabet) for part in parts if part]
    if len(known) < 2:
        return known[0] if known else None
    steps, visits = (
        _summed(Histogram(*map(np.concatenate, zip(*each, strict=True))))
        for each in ([part.steps for part in known], [part.visits for part in known])
    )
    return Timings(steps, visits, alphabet)


def step_keys(symbols: Array, following: Array, ages: Floats) -> Integers:
    """Ages go by doublings, with 0 for one that is not known."""
    rough = np.where(np.isnan(ages), 0, _bins(np.nan_to_num(ages)) // BINS_PER_DOUBLING + 1)
    return symbols.astype(np.int64) << SYMBOL | following.astype(np.int64) << NEXT | rough << AGE


def start_times(log: Sequences) -> Floats:
    """When each sequence began: NaN if it opens with a gap."""
    assert log.times is not None
    firsts = log.offsets[:-1].clip(max=len(log.codes) - 1)
    return np.where(log.codes[firsts] == GAP, np.nan, log.times[firsts])


def entry_times(log: Sequences, past: Past | None = None) -> Floats:
    """For each code, when its visit began: NaN if that was during a gap."""
    assert log.times is not None
    is_entry, times = np.diff(log.codes, prepend=GAP) != 0, log.times.copy()
    times[1:][log.codes[:-1] == GAP] = np.nan
    starts = log.offsets[:-1][np.diff(log.offsets) > 0]
    is_entry[starts], times[starts] = True, log.times[starts]
    if past is not None:
        lasts = (log.offsets[:-1] + past.lengths - 1)[past.lengths > 0]
        is_entry[lasts], times[lasts] = True, past.entered[past.lengths > 0]
    return times[is_entry][np.cumsum(is_entry) - 1]


def _bins(durations: Floats) -> Integers:
    exponents = np.log2(durations.clip(2.0 ** (_LEAST - 1), 2.0**80)) - _LEAST
    return (np.floor(exponents * BINS_PER_DOUBLING).astype(np.int64) + 1).clip(0)


def _edges(bins: Integers) -> Floats:
    return np.exp2((np.arange(1 << AGE) - 1) / BINS_PER_DOUBLING + _LEAST)[bins]


def _histogram(keys: Integers, durations: Floats) -> Histogram:
    bins = _bins(durations)
    sums = np.rint(durations.clip(0, 2.0**80) / _edges(bins) * _UNIT).astype(np.int64)
    return _summed(Histogram(keys | bins, np.ones(len(keys), np.int64), sums))


def _summed(rows: Histogram) -> Histogram:
    import polars as pl

    summed = pl.DataFrame(rows._asdict()).lazy().group_by("keys").sum().sort("keys").collect()
    return Histogram(*(column.to_numpy() for column in summed))

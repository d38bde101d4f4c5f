"""Interpolated back-off smoothing, tuned by leave-one-out.

Each context length has three parameters. With them, a context's row gives

    p(y) = (count(y) - repeat_discount * repeats(y) - discount + passed * shorter(y)) / whole

where `passed = strength + discount * distinct steps`, `whole` makes it sum to 1, and `shorter`
is the next shorter context's distribution. Below the empty context lies the uniform one.

A repeat discount of 1 with no strength is Kneser-Ney smoothing. A large strength switches a
length off, and a repeat discount of 0 then gives the length below its plain counts.
"""

import numpy as np

from ensue.arrays import Array, Codes, Floats, Integers
from ensue.compiled import kernel, signed, summing_kernel, unsigned
from ensue.counts.trie import (
    ABSENT,
    COUNT,
    REPEATS,
    Trie,
    build_trie,
    child,
    find,
    step_range,
    tally,
)
from ensue.counts.windows import Windows
from ensue.data.alphabet import GAP, Alphabet

DISCOUNT, STRENGTH, REPEAT_DISCOUNT = range(3)  # the columns of the parameters
LEAST = 1e-300  # a long chain of back-offs must not round a smoothed probability to 0

_SAMPLE = 8192  # windows; tuning on more gains about a thousandth of a bit
_ROUNDS = 32
# The prior, on the logit or log of each parameter, decides where the data is too small to.
_PRIOR_CENTRE = np.array([0.0, 0.0, 2.0])
_PRIOR_SPREAD = np.array([1.5, 2.5, 3.0])
_IS_SEEN, _COUNT, _REPEATS, _DISTINCT, _TOTAL, _TOTAL_REPEATS = range(6)


def unsmoothed(depth: int) -> Floats:
    return np.zeros((depth + 1, 3))


def are_valid(parameters: Array) -> bool:
    """Whether stored parameters give probabilities."""
    if parameters.shape[1] != 3 or not ((parameters >= 0) & (parameters < 1e100)).all():
        return False
    return bool((parameters[:, [DISCOUNT, REPEAT_DISCOUNT]] <= 1).all())


def tune(trie: Trie, windows: Windows, depth: int, alphabet: Alphabet) -> Floats:
    """The parameters under which each event, left out of the counts, is best predicted."""
    rows, weights = _sample(windows.counts)
    evidence = np.zeros((depth + 1, 6, len(rows)))
    _gather(trie, windows.matrix(rows), evidence)
    estimates = np.full((depth + 3, len(rows)), 1 / alphabet.n_outcomes)
    gradient = np.empty((depth + 1, 3))
    position = np.tile(_PRIOR_CENTRE, (depth + 1, 1))
    stride, direction = np.full_like(position, 0.5), np.zeros_like(position)
    # Resilient propagation: only the gradient's sign matters, as its scales differ so widely.
    for _ in range(_ROUNDS):
        parameters = _parameters(position)
        _gradient(evidence, weights, parameters, estimates, gradient)
        scale = parameters * np.where([True, False, True], 1 - parameters, 1)
        uphill = np.sign(gradient * scale - (position - _PRIOR_CENTRE) / _PRIOR_SPREAD**2)
        agreement = uphill * direction
        stride = np.minimum(stride * np.array([0.5, 1, 1.3])[agreement.astype(int) + 1], 1.5)
        direction = np.where(agreement < 0, 0, uphill)
        position = (position + stride * direction).clip(-20, 20)
    return _parameters(position)


def root_distributions(trie: Trie, parameters: Floats, alphabet: Alphabet) -> tuple[Floats, Floats]:
    """The empty context's distribution, as the background that longer contexts back off to,
    and as it stands alone. Each has one more place than there are symbols, for a new one.
    """
    discount, strength, repeat_discount = parameters[0]
    n_symbols = len(alphabet)
    n_steps = step_range(trie, 0)[1]
    counts, repeats = (np.diff(trie.totals[: n_steps + 1, column]) for column in (COUNT, REPEATS))
    floor = np.full(n_symbols + 1, (strength + discount * n_steps) / alphabet.n_outcomes)
    floor[n_symbols] *= not alphabet.closed
    backed_off, alone = (
        floor + np.bincount(trie.following[:n_steps], kept - discount, n_symbols + 1)
        for kept in (counts - repeat_discount * repeats, counts)
    )
    return backed_off / backed_off.sum(), alone / alone.sum()


def back_off(
    windows: Windows, order: int, alphabet: Alphabet, is_smoothed: bool = True
) -> tuple[Floats, Floats]:
    """What a chain of this order backs off to, and its parameters."""
    trie = build_trie(windows, len(alphabet), order)
    parameters = tune(trie, windows, order, alphabet) if is_smoothed else unsmoothed(order)
    return root_distributions(trie, parameters, alphabet)[order == 0], parameters


def _parameters(position: Floats) -> Floats:
    odds = np.exp(position)
    return np.where([True, False, True], odds / (1 + odds), odds)


def _sample(counts: Integers) -> tuple[Array, Floats]:
    """All windows if they are few, else those of evenly spaced events; with their weights."""
    if len(counts) <= _SAMPLE:
        return np.arange(len(counts)), counts.astype(float)
    spacing, hits = counts.sum() / _SAMPLE, np.zeros(_SAMPLE, np.int64)
    _hit_evenly(counts, spacing, hits)
    rows, n_hits = np.unique(hits, return_counts=True)
    return rows, n_hits * spacing


@kernel
def _hit_evenly(counts: Integers, spacing: float, out: Integers) -> None:
    window, passed = 0, counts[0]
    for hit in range(len(out)):
        event = signed((hit + 0.5) * spacing)
        while passed <= event:
            window += 1
            passed += counts[unsigned(window)]
        out[hit] = window


@kernel
def _gather(trie: Trie, windows: Codes, evidence: Floats) -> None:
    """Each window's rows, as they would be without one of its events. Absent rows stay 0."""
    for window in range(len(windows)):
        node = 0
        for length in range(len(evidence)):
            start, stop = step_range(trie, node)
            step = find(trie.following, start, stop, windows[window, -1])
            count, repeats = tally(trie, step, step + 1)
            total, total_repeats = tally(trie, start, stop)
            evidence[length, _IS_SEEN, window] = count > 1
            evidence[length, _COUNT, window] = count - 1
            evidence[length, _DISTINCT, window] = stop - start - (count == 1)
            evidence[length, _TOTAL, window] = total - 1
            if length > 0 and count > 1:  # it was a repeat in the row above
                evidence[length - 1, _REPEATS, window] -= 1
                evidence[length - 1, _TOTAL_REPEATS, window] -= 1
            if length == len(evidence) - 1 or total <= 2 or windows[window, length] == GAP:
                break
            evidence[length, _REPEATS, window] = repeats
            evidence[length, _TOTAL_REPEATS, window] = total_repeats
            node = child(trie, node, windows[window, length])
            if node == ABSENT:
                break


@summing_kernel
def _gradient(
    evidence: Floats, weights: Floats, parameters: Floats, estimates: Floats, gradient: Floats
) -> None:
    """The gradient of the weighted log-probability. `estimates[0]` holds the uniform share."""
    for length in range(len(evidence)):
        discount, strength = parameters[length, DISCOUNT], parameters[length, STRENGTH]
        repeat_discount = parameters[length, REPEAT_DISCOUNT]
        row, shorter, longer = evidence[length], estimates[length], estimates[length + 1]
        for n in range(len(weights)):
            own = row[_COUNT, n] - repeat_discount * row[_REPEATS, n] - discount * row[_IS_SEEN, n]
            passed = strength + discount * row[_DISTINCT, n]
            whole = row[_TOTAL, n] - repeat_discount * row[_TOTAL_REPEATS, n] + strength
            longer[n] = (own + passed * shorter[n]) / whole
    influence = estimates[-1]  # of the current length's estimate on the objective
    for n in range(len(weights)):
        influence[n] = weights[n] / (estimates[len(evidence), n] + 1e-250)
    for length in range(len(evidence) - 1, -1, -1):
        discount, strength = parameters[length, DISCOUNT], parameters[length, STRENGTH]
        repeat_discount = parameters[length, REPEAT_DISCOUNT]
        row, shorter, longer = evidence[length], estimates[length], estimates[length + 1]
        by_discount = by_strength = by_repeats = 0.0
        for n in range(len(weights)):
            whole = row[_TOTAL, n] - repeat_discount * row[_TOTAL_REPEATS, n] + strength
            share = influence[n] / whole
            by_discount += share * (row[_DISTINCT, n] * shorter[n] - row[_IS_SEEN, n])
            by_strength += share * (shorter[n] - longer[n])
            by_repeats += share * (row[_TOTAL_REPEATS, n] * longer[n] - row[_REPEATS, n])
            influence[n] = share * (strength + discount * row[_DISTINCT, n])
        gradient[length, DISCOUNT], gradient[length, STRENGTH] = by_discount, by_strength
        gradient[length, REPEAT_DISCOUNT] = by_repeats

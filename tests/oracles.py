"""Slow and obvious versions of the algorithms. They import nothing from ensue."""

import itertools
import math
from collections import Counter, defaultdict

import numpy as np
from scipy.optimize import minimize, minimize_scalar

START = "<start>"


def pasts(sequences):
    """Each event with what is known before it. None is a gap."""
    for sequence in sequences:
        past = (START,)
        for symbol in sequence:
            if symbol is not None:
                yield past, symbol
            past = () if symbol is None else (*past[-64:], symbol)


def last(past, n):
    return past[max(len(past) - n, 0) :]


def windows(sequences, order):
    counts = Counter()
    for past, symbol in pasts(sequences):
        context = last(past, order)
        if START in context:
            context = context[1:]
        elif len(context) < order:
            context = (None, *context)
        counts[context, symbol] += 1
    return counts


def context_rows(examples, order):
    rows = defaultdict(Counter)
    for past, symbol in examples:
        for length in range(min(order, len(past)) + 1):
            rows[last(past, length)][symbol] += 1
    return dict(rows)


def plain_chain(train, test, order):
    """Each test event's frequency after its longest context seen."""
    rows = context_rows(pasts(train), order)
    totals = {context: row.total() for context, row in rows.items()}
    for past, symbol in pasts(test):
        context = next(c for n in range(order, -1, -1) if (c := last(past, n)) in rows)
        yield rows[context][symbol] / totals[context]


def smoothed_chain(train, test, parameters, n_outcomes):
    rows = context_rows(pasts(train), len(parameters) - 1)
    return [smoothed(rows, past, symbol, parameters, n_outcomes) for past, symbol in pasts(test)]


def smoothed(rows, past, symbol, parameters, n_outcomes):
    probability = 1 / n_outcomes
    for length, (discount, strength, repeat_discount) in enumerate(parameters[: len(past) + 1]):
        context = last(past, length)
        if context not in rows:
            break
        masses = Counter(rows[context])
        for longer, row in rows.items():
            if length < len(past) and longer and longer[1:] == context:
                masses.subtract({y: repeat_discount * (count - 1) for y, count in row.items()})
        own = masses[symbol] - discount if symbol in masses else 0
        passed = strength + discount * len(masses)
        probability = (own + passed * probability) / (masses.total() + strength)
        if rows[context].total() == 1:
            break
    return probability


def arpa_log10(text, words):
    """The log10 probability of each word of a sentence, by the format's back-off rule."""
    entries = [line.split("\t") for line in text.splitlines() if "\t" in line]
    logs = {tuple(entry[1].split(" ")): float(entry[0]) for entry in entries}
    weights = {tuple(entry[1].split(" ")): float(entry[2]) for entry in entries if entry[2:]}
    history = ("<s>",)
    for word in words:
        word, context, total = word if (word,) in logs else "<unk>", history, 0
        while (*context, word) not in logs:
            total, context = total + weights.get(context, 0), context[1:]
        yield total + logs[*context, word]
        history = (*history, word)


def decided_rows(examples, ranking, n_symbols):
    """The counts of each ranked cause. An example is (its causes, the next symbol)."""
    counts = np.zeros((len(ranking), n_symbols))
    for causes, symbol in examples:
        counts[min(map(ranking.index, causes)), symbol] += 1
    return counts


def greedy_ranking(examples):
    """The causes that decide something, by top frequency, then evidence, then their own order."""
    ranking = []
    while examples:
        rows = defaultdict(Counter)
        for causes, symbol in examples:
            for cause in set(causes):
                rows[cause][symbol] += 1
        merits = {c: (max(row.values()) / row.total(), row.total(), -c) for c, row in rows.items()}
        ranking.append(max(merits, key=merits.get))
        examples = [example for example in examples if ranking[-1] not in example[0]]
    return ranking


def optimised_rows(counts):
    """The likeliest rows whose largest entries never rise, from a general optimiser."""
    shape, tops = counts.shape, counts.argmax(axis=1)

    def slack(flat):
        rows = flat.reshape(shape)
        peaks = rows[np.arange(len(rows)), tops]
        return np.append(peaks[:, None] - rows, -np.diff(peaks))

    found = minimize(
        lambda flat: -(counts.ravel() @ np.log(flat)) / counts.sum(),
        np.full(counts.size, 1 / shape[1]),
        jac=lambda flat: -counts.ravel() / flat / counts.sum(),
        method="SLSQP",
        bounds=[(1e-10, 1)] * counts.size,
        constraints=[
            {"type": "eq", "fun": lambda flat: flat.reshape(shape).sum(axis=1) - 1},
            {"type": "ineq", "fun": slack},
        ],
        options={"ftol": 1e-14, "maxiter": 1000},
    )
    return found.x.reshape(shape)


def likelihood_at(row, level):
    """A row's best log-likelihood with its largest probability at `level`."""
    row = sorted(row[row > 0].tolist(), reverse=True)
    for n_capped in range(1, len(row) + 1):
        rest, room = row[n_capped:], 1 - n_capped * level
        if not rest or rest[0] / sum(rest) * room <= level:
            free = sum(count * math.log(count / sum(rest) * room) for count in rest)
            return sum(row[:n_capped]) * math.log(level) + free
    raise AssertionError


def aligned_likelihood(counts):
    """Pool adjacent violators, finding each pool's level by a numerical search."""
    pools = []
    for row in counts[counts.any(axis=1)]:
        rows, level = [row], row.max() / row.sum()
        while pools and pools[-1][1] < level - 1e-12:
            rows = pools[-1][0] + rows
            level = minimize_scalar(
                lambda level, rows=rows: -sum(likelihood_at(row, level) for row in rows),
                bounds=(pools.pop()[1], level),
                options={"xatol": 1e-12},
            ).x
        pools.append((rows, level))
    return sum(likelihood_at(row, level) for rows, level in pools for row in rows)


def best_likelihood(examples, n_symbols):
    causes = sorted({cause for causes, _ in examples for cause in causes})
    return max(
        aligned_likelihood(decided_rows(examples, ranking, n_symbols))
        for ranking in itertools.permutations(causes)
    )


def climbed_likelihood(examples, ranking, n_symbols):
    """Try swapping each cause with every lower one, and keep the swaps that gain."""
    best = aligned_likelihood(decided_rows(examples, ranking, n_symbols))
    for upper, lower in itertools.combinations(range(len(ranking)), 2):
        swapped = list(ranking)
        swapped[upper], swapped[lower] = ranking[lower], ranking[upper]
        value = aligned_likelihood(decided_rows(examples, swapped, n_symbols))
        if value > best + 1e-6:
            best, ranking = value, swapped
    return best


def best_mixture(rows, following):
    """The greatest log-likelihood of MTDg, by a general optimiser on its concave form."""
    n_symbols, order = max(np.max(rows), np.max(following)) + 1, len(rows[0])

    def loss(flat):
        parts = flat.reshape(order, n_symbols, n_symbols)
        chances = sum(parts[lag, rows[:, lag], following] for lag in range(order))
        return -np.log(np.maximum(chances, 1e-300)).sum()

    def imbalance(flat):
        weights = flat.reshape(order, n_symbols, n_symbols).sum(axis=2)
        return np.append(np.diff(weights, axis=1), weights[:, 0].sum() - 1)

    start = np.full(order * n_symbols**2, 1 / (order * n_symbols))
    limits = {"bounds": [(0, 1)] * len(start), "constraints": {"type": "eq", "fun": imbalance}}
    return -minimize(loss, start, method="SLSQP", tol=1e-12, **limits).fun

"""The last steps of a read: sessions, ends, rare labels and repeats."""

from collections.abc import Iterable

import numpy as np

from ensue.arrays import Array, owners
from ensue.data import doubts
from ensue.data.account import Account
from ensue.data.alphabet import END, GAP, Alphabet, Label
from ensue.data.encoding import relabel
from ensue.data.recipe import Recipe
from ensue.data.sequences import Sequences
from ensue.errors import DataError, option
from ensue.text import counted

OTHER = "(other)"  # the label of pooled events


def prepare(
    log: Sequences, recipe: Recipe, account: Account, ends: bool, alphabet: Iterable[Label] | None
) -> Sequences:
    """Apply the recipe, and leave it and the account with the result."""
    check_times(log, recipe)
    doubts.review(log, recipe, account)
    if recipe.session_gap is not None:
        log = _in_sessions(log, recipe.session_gap, account)
    if ends:
        log = log.with_ends(_finished(log, recipe, account))
    log = Sequences(simplified(log, recipe, account), alphabet)
    account.sequences, account.symbols = len(log), len(log.alphabet)
    account.events = log.n_events
    account.gaps = len(log.codes) - account.events
    log.columns, log.account = recipe.to_remember(), account
    account.announce()
    return log


def check_times(log: Sequences, recipe: Recipe) -> None:
    for name in "session_gap", "idle":
        if getattr(recipe, name) is not None and log.times is None:
            raise DataError(f"{option(name)} needs times; name their column with {option('time')}")


def split_at_pauses(log: Sequences, gap: float) -> Sequences:
    """A sequence starts at each event that comes more than `gap` after the one before."""
    assert log.times is not None
    # Seconds since 1970 are exact only to a fraction of a microsecond.
    is_pause = np.diff(log.times) > gap + np.spacing(np.abs(log.times[1:]))
    sessions = Sequences(log)
    sessions.offsets, sessions.names = np.union1d(log.offsets, np.flatnonzero(is_pause) + 1), None
    return sessions


def ends_case(log: Sequences, recipe: Recipe) -> Array:
    """For each code, and then for a gap: whether a sequence that stops at it is over."""
    if recipe.final is None:
        return np.full(len(log.alphabet) + 1, recipe.idle is None)
    codes = set(map(log.alphabet.opened().code, recipe.final)) - {len(log.alphabet)}
    return np.isin(np.arange(len(log.alphabet) + 1), list(codes))


def simplified(log: Sequences, recipe: Recipe, account: Account) -> Sequences:
    """With rare labels pooled and repeats merged, if the recipe says so."""
    if recipe.min_count is not None or recipe.keep is not None:
        log = pooled(log, recipe, account)
    if recipe.merge_repeats:
        repeats = log.is_repeat()
        log = log.where(~repeats)
        account.changes.append(f"merged {counted(int(repeats.sum()), 'repeat')}")
    return log


def _in_sessions(log: Sequences, gap: float, account: Account) -> Sequences:
    """A session is named after its sequence, and numbered: "ann#2"."""
    sessions = split_at_pauses(log, gap)
    if log.names is not None:
        sequence = owners(log.offsets)[sessions.offsets[:-1]]
        numbers = np.arange(len(sequence)) - np.searchsorted(sequence, sequence) + 1
        names = map("{}#{}".format, log.names[sequence].tolist(), numbers.tolist())
        sessions.names = np.array(list(names), object)
    account.changes.append(
        f"split {counted(len(log), 'sequence')} into {counted(len(sessions), 'session')}"
    )
    return sessions


def _finished(log: Sequences, recipe: Recipe, account: Account) -> Array:
    """Which sequences are over: all, or those that end in a final label or have long been idle."""
    if recipe.final is None and recipe.idle is None:
        account.changes.append("each sequence has END, which counts as an event and a symbol")
        return np.ones(len(log), bool)
    filled = np.flatnonzero(np.diff(log.offsets))
    lasts, is_finished = log.offsets[filled + 1] - 1, np.zeros(len(log), bool)
    is_final = ends_case(log, recipe)
    is_finished[filled] = is_final[log.codes[lasts]]
    doubts.review_finals(log.alphabet, recipe, account)
    if recipe.idle is not None and log.times is not None and len(lasts):
        is_finished[filled] |= log.times.max() - log.times[lasts] > recipe.idle
    n_open = int(np.count_nonzero(~is_finished))
    account.changes.append(f"{n_open:,} of {counted(len(log), 'sequence')} are open, without END")
    return is_finished


def pooled(log: Sequences, recipe: Recipe, account: Account) -> Sequences:
    """All labels become text, as `OTHER` is. The recipe learns which to keep."""
    labels = log.alphabet.labels
    counts = np.bincount(log.codes[log.codes != GAP], minlength=len(labels))[: len(labels)]
    if recipe.min_count is not None:
        common = labels[counts >= recipe.min_count].tolist()
        # pandas turns integers into floats where one is missing.
        recipe.keep = [int(v) if isinstance(v, float) and v.is_integer() else v for v in common]
        recipe.min_count = None
    known = Alphabet(labels)
    kept = {known.code(label): str(label) for label in recipe.keep or ()}
    names = [kept.get(code, OTHER) for code in range(len(labels))]
    is_kept = np.isin(np.arange(len(labels)), list(kept))
    result = Sequences(log)
    result.codes, result.alphabet = relabel(log.codes.copy(), names + [END] * log.alphabet.ends)
    account.changes.append(
        f"pooled {counted(int(counts[~is_kept].sum()), 'event')} "
        f"of {counted(int(np.count_nonzero(~is_kept)), 'label')} as {OTHER!r}"
    )
    if 2 * counts[~is_kept].sum() > counts.sum():
        account.warnings.append(f"most events are rare or new, and were pooled as {OTHER!r}")
    return result

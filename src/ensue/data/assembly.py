"""From columns with one event per row to `Sequences`: group the rows, and put them in order."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from ensue.arrays import Array, Codes, Integers, owners, running_total
from ensue.data.account import NO_ROWS, Account, RowError
from ensue.data.alphabet import Alphabet, is_missing
from ensue.data.discretizing import to_moves
from ensue.data.encoding import Encoded, encode, relabel
from ensue.data.numbers import parse_numbers
from ensue.data.recipe import Recipe
from ensue.data.sequences import Sequences
from ensue.data.times import as_seconds, parse_times
from ensue.errors import DataError, option
from ensue.parallel import together

Numbering = Callable[[Any], tuple[Codes, list[Any]]]  # as `factorize`

_CLEARLY_BACKWARDS = 3  # steps back in time, with none forward


def assemble(
    columns: dict[str, Any], files: Integers, number: Numbering, recipe: Recipe, account: Account
) -> Sequences:
    """Sequences come in order of first appearance. `files` are the offsets of each file's rows."""
    symbols, n_rows = columns["symbol"], len(columns["symbol"])
    if not n_rows:
        raise DataError(NO_ROWS)
    (codes, alphabet), (runs, run_lengths, names) = together(
        lambda: _stand_ins(n_rows) if recipe.is_numeric else encode_column(symbols, number),
        lambda: (
            _by_first_appearance(columns["sequence"], number)
            if "sequence" in columns
            else (np.zeros(1, np.int32), np.array([n_rows]), None)
        ),
    )
    times = parse_times(columns["time"], files, recipe, account) if "time" in columns else None
    if times is not None and times.has_nulls():
        raise RowError(times.is_null().arg_true()[0], f"has no time; fill it in, or {_SKIP}")
    is_backwards = recipe.newest_first or recipe.habits.get("newest_first")
    if runs[-1] + 1 == len(runs) and times is None and not is_backwards:  # each is one run
        offsets = running_total(run_lengths)
    else:
        group = np.repeat(runs, run_lengths)
        if is_backwards or not _in_order(group, times):
            order, group, seniority = _sorting(group, times, files, recipe, account)
            codes, names = codes[order], None if names is None else names[seniority]
            times = None if times is None else times.gather(order)
        offsets = np.searchsorted(group, np.arange(group[-1] + 2, dtype=np.int32))
    log = Sequences.from_codes(codes, offsets, alphabet)
    log.names = names
    if times is not None:
        log.times = as_seconds(times)
        account.tied_times += int(np.count_nonzero(_steps(group, times)[1]))
    if recipe.is_numeric:
        values = parse_numbers(symbols, recipe, account).cast(pl.Float64).to_numpy()
        return to_moves(log, values[codes], recipe, account)
    return log


def encode_column(column: Any, number: Numbering) -> Encoded:
    is_text = isinstance(column, pl.Series) and not column.dtype.is_integer()
    return relabel(*number(column)) if is_text else encode(column)


def _stand_ins(n_rows: int) -> Encoded:
    """Numbers become symbols only once they are in order. Until then, a code is a row."""
    return np.arange(n_rows, dtype=np.int32), Alphabet(np.zeros(0))


_SKIP = f"leave out such rows with {option('skip_incomplete')}"


def _by_first_appearance(column: Any, number: Numbering) -> tuple[Codes, Array, Array]:
    """The sequence and length of each run of rows, and the sequences' names."""
    run_lengths = np.broadcast_to(1, len(column))
    if isinstance(column, pl.Series):  # a sequence's rows tend to be together
        changes = pl.first().ne_missing(pl.first().shift()).arg_true()
        run_starts = column.to_frame().lazy().select(changes).collect().to_series().to_numpy()
        run_starts = np.append(0, run_starts[run_starts > 0])
        column, run_lengths = column.gather(run_starts), np.diff(run_starts, append=len(column))
    numbers, names = number(column)
    first_runs = pl.Series(numbers).arg_unique().to_numpy()
    used = numbers[first_runs]
    ordered = np.array([*names, None], object)[used]
    if isinstance(column, pl.Series) and not column.dtype.is_float():
        missing = np.isin(ordered, np.array([None, ""]))
    else:
        missing = np.array(list(map(is_missing, ordered)), bool)
    for run in first_runs[missing][:1]:
        row = run_lengths[:run].sum()
        raise RowError(row, f"belongs to no sequence; fill in its sequence column, or {_SKIP}")
    table = np.zeros(len(names), np.int32)
    table[used] = np.arange(len(used))
    return table[numbers], run_lengths, ordered


def _steps(group: Array, times: pl.Series) -> tuple[Array, Array, Array]:
    """For each row but the first: whether its sequence goes back in time, stays, or goes on."""
    instants, continues = times.to_physical().to_numpy(), group[1:] == group[:-1]
    before, after = instants[:-1], instants[1:]
    return continues & (after < before), continues & (after == before), continues & (after > before)


def _in_order(group: Codes, times: pl.Series | None) -> bool:
    return not (
        (group[1:] < group[:-1]).any() or (times is not None and _steps(group, times)[0].any())
    )


def _sorting(
    group: Codes, times: pl.Series | None, files: Integers, recipe: Recipe, account: Account
) -> tuple[Array, Codes, Array]:
    """The rows in order, the sequence of each, and each sequence's number before this."""
    rows, seniority = np.arange(len(group)), np.arange(group.max() + 1)
    given = (
        recipe.habits.get("newest_first") if recipe.newest_first is None else recipe.newest_first
    )
    is_reversed = np.full(len(files) - 1, bool(given))
    order = _by_sequence(group)
    if times is not None and recipe.newest_first is None:
        is_reversed = _run_backwards(order, group, times, files, recipe, account)
    if is_reversed.any():
        account.choose("newest_first", "yes")
        for start, stop in zip(files[:-1][is_reversed], files[1:][is_reversed], strict=True):
            rows[start:stop] = rows[start:stop][::-1]
        seniority = pl.Series(group[rows]).unique(maintain_order=True).to_numpy()
        group = np.argsort(seniority).astype(np.int32)[group]
        order = rows[_by_sequence(group[rows])]
    if times is not None and not _in_order(group[order], times := times.gather(order)):
        keys = pl.DataFrame({"sequence": group[order], "time": times})
        order = order[keys.select(pl.arg_sort_by(keys.columns, maintain_order=True)).to_series()]
    return order, group[order], seniority


def _by_sequence(group: Codes) -> Integers:
    """A stable argsort, by the far faster sort of each row's number packed under its key."""
    return np.sort(group.astype(np.int64) << 32 | np.arange(len(group))) & 0xFFFFFFFF


def _run_backwards(
    by_sequence: Array,
    group: Codes,
    times: pl.Series,
    files: Integers,
    recipe: Recipe,
    account: Account,
) -> Array:
    """Which files have their newest row first. Their tied events are in reverse too."""
    file = owners(files)[by_sequence]
    steps = _steps(group[by_sequence] * np.int64(len(files)) + file, times.gather(by_sequence))
    back, tied, onward = (np.bincount(file[1:][each], minlength=len(files) - 1) for each in steps)
    is_reversed = (back >= _CLEARLY_BACKWARDS) & (onward == 0)
    if recipe.habits.get("newest_first", is_reversed.any()):  # then so are files that do not tell
        is_reversed, recipe.habits["newest_first"] = onward == 0, True
    else:
        is_reversed &= "newest_first" not in recipe.habits
    if is_reversed.any():
        account.guess("newest_first", True)
    if ((back > 0) & (tied > 0) & (onward == 0) & ~is_reversed).any():
        account.warnings.append(
            f"events with tied times keep their order; if the newest row is first, "
            f"say so with {option('newest_first')}"
        )
    return is_reversed

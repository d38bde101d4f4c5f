"""What chunks and a cluster have in common: an input in parts, which must read as the whole."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ensue.counts.counts import Counts
from ensue.data.account import Account
from ensue.data.doubts import review_finals, review_labels
from ensue.data.files import Chunk
from ensue.data.pieces import Piece
from ensue.data.recipe import Recipe
from ensue.errors import DataError, SettingError, option

CHUNK = 32 << 20  # bytes
NEEDS_ALL = "needs all of the input at once; read it with ensue.read (--in-memory)"

_TYPES = ("types of label", "types of sequence name")


def check_is_local(recipe: Recipe) -> None:
    """Refuse the options that look at all of the data before they touch any."""
    for name in "min_count", "discretize", "cuts", "newest_first":
        if getattr(recipe, name):
            raise SettingError(f"{option(name)} {NEEDS_ALL}")


def grouped(pieces: Iterable[Piece], most: int) -> Iterator[list[Piece]]:
    """Small files are read together."""
    group, size = list[Piece](), 0
    for piece in pieces:
        if group and (size + piece.size > most or not group[-1].is_last):
            yield group
            group, size = [], 0
        group.append(piece)
        size += piece.size
    yield group


def note_types(chunk: Chunk, account: Account) -> None:
    """One read makes text of mixed types, and parts cannot know that they are mixed."""
    assert chunk.log is not None
    if (kind := chunk.log.alphabet.kind) is not None:
        account.choose(_TYPES[0], "number" if kind in (int, float) else kind.__name__)
    if not chunk.has_whole_rows:
        account.choose(_TYPES[1], type(chunk.names[0]).__name__)


def check_agreement(account: Account) -> None:
    """Each part makes its own guesses, so refuse those that one read might have made otherwise."""
    if {"newest_first", "is_cut"} <= {topic for topic, _, _ in account.choices}:
        raise DataError(
            f"the newest row seems to come first, and turning that round {NEEDS_ALL}, "
            "or give newest_first=False (--no-newest-first) to keep tied events as they stand"
        )
    for (topic, file, one), (*scope, other) in itertools.pairwise(sorted(account.choices)):
        if scope == [topic, file]:
            remedy = "convert them to one" if topic in _TYPES else f"give {option(topic)}"
            raise DataError(
                f"parts of {file or 'the input'} differ in their {topic}, {one} and {other}; "
                f"{remedy}, or read it whole with ensue.read (--in-memory)"
            )


def with_account(counts: Counts, recipe: Recipe, account: Account) -> Counts:
    account.events, account.symbols = counts.n_events, len(counts.alphabet)
    review_labels(counts.alphabet, account)
    if recipe.keep is None:  # else they may have been pooled
        review_finals(counts.alphabet, recipe, account)
    account.warnings = list(dict.fromkeys(account.warnings))
    account.announce()
    return replace(counts, columns=recipe.to_remember(), account=account)

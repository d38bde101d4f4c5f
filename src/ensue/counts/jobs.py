"""`Job`: work on whole sequences, which can be done here or part by part on a cluster."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ensue.data.account import Account
from ensue.data.alphabet import Label
from ensue.data.containers import is_table
from ensue.data.files import as_paths, read_chunk
from ensue.data.frames import read_frame
from ensue.data.pieces import Piece
from ensue.data.preparing import prepare
from ensue.data.recipe import Recipe
from ensue.data.sequences import Sequences


class Done(NamedTuple):
    """What some parts came to."""

    results: list[Any]
    account: Account
    recipe: Recipe | None


@dataclass(frozen=True)
class Job:
    """`work` takes sequences that are not yet prepared, and `prepare` for them."""

    work: Callable[..., list[Any]]
    merge: Callable[[list[Any]], list[Any]]
    recipe: Recipe
    ends: bool
    alphabet: list[Label] | None

    @classmethod
    def of(
        cls,
        work: Callable[..., list[Any]],
        merge: Callable[[list[Any]], list[Any]] = list,
        alphabet: Iterable[Label] | None = None,
        ends: bool | None = None,
        like: Any = None,
        **options: Any,
    ) -> "Job":
        """From the options of `read`."""
        recipe, labels = Recipe.of(like, **options), None if alphabet is None else list(alphabet)
        return cls(work, merge, recipe, recipe.wants_ends(ends, like), labels)

    def run_here(self, source: Any) -> Done:
        account = Account()
        if is_table(source):
            return self.on(*read_frame(source, self.recipe, account), account)
        chunk = read_chunk([Piece(path) for path in as_paths(source)], self.recipe, account)
        return self.on(*chunk.required(), account)

    def on(self, log: Sequences | None, recipe: Recipe, account: Account) -> Done:
        def prepared(part: Sequences) -> Sequences:
            own = Account(is_quiet=True)
            part = prepare(part, copy.deepcopy(recipe), own, self.ends, self.alphabet)
            account.sequences += own.sequences
            account.gaps += own.gaps
            return part

        return Done(self.work(log, prepared) if log else [], account, recipe if log else None)

"""The files that commands read, and the guard on those that they write."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ensue
from ensue.cli.progress import note, working
from ensue.cli.starting import start_numba
from ensue.errors import SettingError

if TYPE_CHECKING:
    from ensue.data.sequences import Sequences
    from ensue.models.base import Model

Reading = dict[str, Any]  # the options of `ensue.read`


def load(path: str) -> "Model":
    with working("loading the model"):
        start_numba()
        return ensue.load(path)


def read_log(files: list[str], reading: Reading, like: "Model | None" = None) -> "Sequences":
    """Read files and give the account: with a model, as its training file was read."""
    with working("reading"):
        log = ensue.read(files, like=like, **reading)
    note_account(log)
    if like:
        note_new_symbols(like, log)
    return log


def read_to_compare(files: list[str], reading: Reading) -> "Sequences":
    """A series holds out its last fifth, which must not shape the cut points."""
    return read_log(files, reading | ({"train": 0.8} if reading["discretize"] else {}))


def note_account(log: Any) -> None:
    for line in log.account.summary() if log.account else ():
        note(line)


def history_for(model: "Model", symbols: list[str]) -> "Sequences":
    """Symbols from the command line, pooled and merged as the model's training events were."""
    from ensue.data.account import Account
    from ensue.data.preparing import simplified
    from ensue.data.recipe import Recipe

    recipe, bins = Recipe.of(model), list(map(str, model.symbols_))
    if recipe.is_numeric and not set(symbols) <= {*bins, ""}:
        raise SettingError(
            f"this model's symbols are the bins {', '.join(bins[:12])}; for numbers, use --file"
        )
    log = simplified(ensue.Sequences(symbols), recipe, Account())
    note_new_symbols(model, log)
    return log


def note_new_symbols(model: "Model", log: "Sequences") -> None:
    if not (new := model.new_symbols(log)):
        return
    examples = ", ".join(f"{label!r:.40}" for label in list(new)[:3]) + ", ..." * (len(new) > 3)
    note(f"{sum(new.values()):,} of {log.n_events:,} events are new to the model: {examples}")
    if log.account and 2 * max(len(new) / len(log.alphabet), sum(new.values()) / log.n_events) > 1:
        note("most symbols are new to the model, so the result says little; is it the right file?")


def names_of(log: "Sequences") -> list[Any]:
    return list(range(len(log))) if log.names is None else log.names.tolist()


def check_output(output: str, inputs: list[str], is_data: bool = False) -> None:
    """Fail before the work, and not after it."""
    from ensue.data.containers import names_a_file

    path = Path(output)
    if path.exists() and any(_is_same(path, file) for file in inputs):
        raise SettingError(f"{path} is an input; write to another name")
    if path.exists() and names_a_file(output) and not is_data:
        raise SettingError(f"{path} looks like a data file; write to another name")
    if not path.parent.is_dir() or path.is_dir() or output == "-":
        raise SettingError(f"cannot write {path}; name a file in an existing folder")


def _is_same(path: Path, file: str) -> bool:
    if file == "-":
        return os.path.samestat(path.stat(), os.fstat(0))
    return Path(file).exists() and path.samefile(file)

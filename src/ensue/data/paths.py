"""From text that holds a whole sequence to its steps."""

import polars as pl

from ensue.data.account import Account
from ensue.data.formats.table import PADDING
from ensue.data.recipe import Recipe

ARROWS = ("-->", "->", "=>", "→", ">")
_MARKS = ("\t", ";", "|", ",")
_LIST = r"^\s*(\[.*\]|\{.*\})\s*$"
_ITEM = r"""'[^']*'|"[^"]*"|[^,\s][^,]*"""


def split_paths(paths: pl.Series, recipe: Recipe, account: Account) -> pl.Series:
    """A list for each text, or null for a blank one."""
    if paths.dtype == pl.List:
        return paths
    paths = paths.cast(pl.String)
    if recipe.shape == "characters":
        return paths.str.normalize("NFC").str.strip_chars(PADDING).str.extract_all(r"(?s).")
    if recipe.shape == "paths" and not recipe.between and _are_lists(paths):
        account.choose("between", "brackets")
        items = paths.str.strip_chars(PADDING).str.slice(1).str.head(-1).str.extract_all(_ITEM)
        return items.list.eval(pl.element().str.strip_chars("'\""))
    if (between := recipe.between) is None:
        between = recipe.habits["between"] = _between(paths, recipe)
        account.guess("between", repr(between))
        if paths.str.contains(between, literal=True).any():
            account.choose("between", repr(between))
    if between == " ":
        return paths.str.extract_all(r"\S+")
    trimmed = paths.str.strip_chars_end(PADDING + between * (len(between) == 1))
    return trimmed.replace("", None).str.split(between)


def _are_lists(paths: pl.Series) -> bool:
    """As Python, JSON or PostgreSQL write them."""
    return paths.count() > 0 and paths.head(100).str.contains(_LIST).all()


def _between(paths: pl.Series, recipe: Recipe) -> str:
    """Any arrow parts a path. Tokens on a line may well hold a mark, so there it must be common."""
    habit = recipe.habits.get("between")

    def n_with(mark: str) -> int:
        return int(paths.str.contains(mark, literal=True).sum())

    if habit and n_with(habit) and habit != " ":
        return habit
    for arrow in ARROWS:
        if n_with(arrow if recipe.shape == "paths" else f" {arrow} "):
            return arrow
    n_spaced = paths.str.contains(r"\S \S").sum()
    least = 0 if recipe.shape == "paths" and not habit else n_spaced / 2
    return next((mark for mark in ARROWS + _MARKS if n_with(mark) > least), habit or " ")

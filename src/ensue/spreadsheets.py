"""Keep text in a CSV file from running as a formula, and get it back unchanged.

Text that starts like a formula gets a leading apostrophe. So does such text that already has
apostrophes before it, which makes the step reversible.
"""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

_FORMULA = re.compile(r"'*([=@\t\r]|[-+](?![0-9.]*$))")


def guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def guarded_frame(frame: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    return frame.with_columns(
        column.replace(texts := column.drop_nulls().unique(), list(map(guarded, texts)))
        for column in frame.select(pl.col(pl.String))
    )

"""`Markup`: a finished SVG picture or HTML page."""

import html
from typing import NamedTuple

from ensue.atomic import FilePath, replacing
from ensue.text import printable

_LONGEST = 40  # characters of a label in a picture


class Markup(NamedTuple):
    text: str
    caption: str = ""

    def save(self, path: FilePath) -> None:
        with replacing(path) as file:
            file.write(self.text.encode())

    def _repr_html_(self) -> str:
        if self.text.startswith("<svg"):
            return self.text
        return (
            f'<iframe sandbox srcdoc="{html.escape(self.text)}" width="100%" height="800"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<Markup: {len(self.text):,} characters>"


def short(label: object, most: int = _LONGEST) -> str:
    text = printable(str(label))
    return text if len(text) <= most else text[: most - 1] + "…"

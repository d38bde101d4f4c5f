"""Text in Graphviz's DOT language."""

from ensue.text import printable

# In a quoted label, Graphviz still reads backslashes and HTML's entities.
_ESCAPES = {ord("\\"): "\\\\", ord('"'): '\\"', ord("&"): "&amp;"}
_LONGEST_LINE = 400  # characters; Graphviz refuses very long strings


def quoted(*lines: str) -> str:
    """Lines as a label that stays text."""
    return '"' + "\\n".join(printable(n[:_LONGEST_LINE]).translate(_ESCAPES) for n in lines) + '"'

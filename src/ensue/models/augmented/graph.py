"""The machine as a graph, from its tables of states and links."""

from typing import Any

from ensue.data.alphabet import END
from ensue.dot import quoted
from ensue.models.augmented.reading import Record

_ENTRIES = {0: "start", -1: "after a gap"}


def to_networkx(states: list[Record], links: list[Record]) -> Any:
    import networkx

    graph = networkx.DiGraph()
    graph.add_nodes_from((number, {"state": number}) for number in _entries(links))
    graph.add_nodes_from((state["state"], _attributes(state)) for state in states)
    graph.add_edges_from((link["source"], link["target"], _attributes(link)) for link in links)
    return graph


def to_dot(states: list[Record], links: list[Record]) -> str:
    lines = ["rankdir=LR", "node [shape=box, style=rounded]"]
    lines += [f'{number} [label="{_ENTRIES[number]}", shape=plain]' for number in _entries(links)]
    for state in states:
        *earlier, symbol = _names(state["history"])
        label = [f"{state['state']}: {symbol}"]
        if earlier:
            label.append("after " + " > ".join(earlier))
        if state["dwell_mean"] not in (None, 1):
            label.append(f"lasts {state['dwell_mean']:.3g}")
        outlines = 1 + (state["symbol"] is END)
        lines.append(f"{state['state']} [label={quoted(*label)}, peripheries={outlines}]")
    most = max(link["count"] for link in links) or 1
    for link in links:
        width = 0.5 + 3 * (link["count"] / most) ** 0.5
        style = f'label="{link["count"]:,}", penwidth={width:.2f}'
        lines.append(f"{link['source']} -> {link['target']} [{style}]")
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _attributes(row: Record) -> Record:
    """Only numbers and text, so that NetworkX can write any of its formats."""
    plain = {name: "<END>" if value is END else value for name, value in row.items()}
    if "history" in row:
        plain["history"] = " > ".join(_names(row["history"]))
    return {name: value for name, value in plain.items() if value is not None}


def _names(history: tuple[Any, ...]) -> list[str]:
    labels = history[1:] if history[0] is None else ("the start", *history)
    return ["a gap" if label is None else str(label) for label in labels]


def _entries(links: list[Record]) -> list[int]:
    return sorted({link["source"] for link in links} & _ENTRIES.keys())

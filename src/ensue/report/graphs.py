"""The state graph, pruned until it can be read, and laid out by Graphviz."""

import re
import textwrap
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from ensue.analysis.intervals import steps_in
from ensue.data.alphabet import END, START
from ensue.dot import quoted
from ensue.errors import whole_number
from ensue.models.augmented.model import AugmentedMarkovModel
from ensue.report.markup import Markup, short
from ensue.text import counted

_ARROWS_PER_BOX = 1.8
_STYLE = """graph [bgcolor=transparent, nodesep=0.3, ranksep=0.3]
node [shape=box, style="rounded,filled", color="#35618f", fontname=Helvetica, fontsize=12]
edge [color="#6b7785", fontcolor="#39424c", fontname=Helvetica, fontsize=10, arrowsize=0.7]"""


class _Graph(NamedTuple):
    """Node `START` is the start."""

    names: dict[int, Any]
    notes: dict[int, str]
    steps: dict[tuple[int, int], int]
    repeats: dict[int, int]


def graph(source: Any, most: int = 16) -> Markup:
    """The `most` commonest symbols of a log, counts or a model, and the main steps between them.

    An augmented model shows its own states. An arrow gives its share of the exits from its box.
    """
    import pygraphviz

    most = whole_number("most", most, 2, 100)
    full = _of_states(source) if isinstance(source, AugmentedMarkovModel) else _of_symbols(source)
    entries, exits = Counter[int](), Counter[int]()
    for (before, after), count in full.steps.items():
        entries[after] += count
        exits[before] += count
    events = entries + Counter(full.repeats)
    boxes = dict(events.most_common(most))
    arrows = _main_steps(full.steps, boxes)
    picture = pygraphviz.AGraph(string=_as_dot(full, boxes, arrows, exits))
    svg = picture.draw(format="svg", prog="dot").decode()
    svg = re.sub(r"<title>.*?</title>|<!--.*?-->", "", svg, flags=re.DOTALL)
    real = {node: count for node, count in events.items() if full.names[node] is not END}
    shown = [count for node, count in real.items() if node in boxes]
    caption = (
        f"{len(shown):,} of {len(real):,} {'states' if full.notes else 'symbols'}, with "
        f"{_percent(sum(shown) / max(sum(real.values()), 1))} of the events. The arrows are "
        f"{_percent(sum(arrows.values()) / max(entries.total(), 1))} of all moves."
    )
    return Markup(svg[svg.index("<svg") :], caption)


def _as_dot(
    full: _Graph, boxes: dict[int, int], arrows: dict[tuple[int, int], int], exits: Counter[int]
) -> str:
    lines = [_STYLE]
    if any(before == START for before, _ in arrows):
        lines.append(f'{START} [label="start", shape=oval, fillcolor="#dff1e1", color="#3c8a48"]')
    for node, count in boxes.items():
        name, n_repeats = full.names[node], full.repeats.get(node, 0)
        repeats = n_repeats / max(n_repeats + exits[node], 1)
        figures = counted(count, "event") + f", {_percent(repeats)} stay" * (repeats >= 0.01)
        text = [*textwrap.wrap(short(name), 22), *filter(None, [full.notes.get(node)]), figures]
        look = f'fillcolor="0.58 {0.04 + 0.3 * count / max(boxes.values()):.2f} 1"'
        if name is END:
            text, look = ["end"], 'shape=oval, fillcolor="#f6e3df", color="#a8503c"'
        lines.append(f"{node} [label={quoted(*text)}, {look}]")
    for (before, after), count in arrows.items():
        width = 0.6 + 3.4 * (count / max(arrows.values())) ** 0.5
        look = f"penwidth={width:.2f}, weight={round(width**2) + 1}"
        lines.append(f'{before} -> {after} [label="  {_percent(count / exits[before])} ", {look}]')
    return "digraph {" + "\n".join(lines) + "}"


def _main_steps(
    steps: dict[tuple[int, int], int], boxes: dict[int, int]
) -> dict[tuple[int, int], int]:
    """Each box keeps its commonest way in and out. The commonest other steps fill the rest."""
    shown = {*boxes, START}
    inner = sorted((step for step in steps if shown.issuperset(step)), key=steps.__getitem__)
    kept = {
        *{step[0]: step for step in inner}.values(),
        *{step[1]: step for step in inner}.values(),
    }
    others = [step for step in reversed(inner) if step not in kept]
    room = max(round(_ARROWS_PER_BOX * len(boxes)), 14) - len(kept)
    kept.update(others[: max(room, 0)])
    return {step: steps[step] for step in reversed(inner) if step in kept}


def _of_symbols(source: Any) -> _Graph:
    before, after, counts, alphabet = steps_in(source)
    is_repeat = before == after
    pairs = map(tuple, np.column_stack([before, after])[~is_repeat].tolist())
    steps = dict(zip(pairs, counts[~is_repeat].tolist(), strict=True))
    repeats = dict(zip(before[is_repeat].tolist(), counts[is_repeat].tolist(), strict=True))
    return _Graph(dict(enumerate(alphabet.symbols.tolist())), {}, steps, repeats)


def _of_states(model: AugmentedMarkovModel) -> _Graph:
    states = {state["state"]: state for state in model.states()}
    earlier = {
        n: [short(s, 14) for s in state["history"][:-1] if s is not None]
        for n, state in states.items()
    }
    return _Graph(
        {number: state["symbol"] for number, state in states.items()},
        {n: "after " * bool(labels) + " > ".join(labels[-3:]) for n, labels in earlier.items()},
        {
            (k["source"] or START, k["target"]): k["count"]
            for k in model.links()
            if k["source"] >= 0 and k["count"]
        },
        {number: state["events"] - state["visits"] for number, state in states.items()},
    )


def _percent(share: float) -> str:
    if 0 < share < 0.005:
        return "<1%"
    return f"{min(share, 0.999):.1%}" if 0.995 <= share < 1 else f"{share:.0%}"

"""Export a chain as an ARPA file: each n-gram's probability and back-off weight, in log10."""

from collections.abc import Iterator
from urllib.parse import quote

import numpy as np
import polars as pl

from ensue.arrays import Array, Codes, Floats, owners
from ensue.atomic import FilePath, replacing
from ensue.counts.distinct import distinct
from ensue.counts.trie import CHILDREN, STEPS
from ensue.counts.windows import Windows, layout_for, pack_columns
from ensue.data.alphabet import START
from ensue.models.chain.kernels import Tables, back_off_weights
from ensue.models.predictor import Predictor
from ensue.parallel import in_parallel, spans

_NEVER = -99  # the format's log10 of 0
_UNESCAPED = "!\"#$&'()*+,-./:;=?@[]^_`{|}~"


def write_arpa(predictor: Predictor, path: FilePath) -> None:
    alphabet = predictor.alphabet
    words = [quote(str(label), _UNESCAPED) for label in alphabet.labels.tolist()]
    words += ["</s>", "<unk>"] if alphabet.ends else ["<unk>", "</s>"]
    vocabulary = pl.Series(["<s>", "", *words])  # from START on
    levels = _ngrams(predictor.tables, len(words))
    with replacing(path) as file:
        sizes = "".join(f"ngram {n}={len(level.counts)}\n" for n, level in enumerate(levels, 1))
        file.write(f"\\data\\\n{sizes}".encode())
        for n, level in enumerate(levels, 1):
            file.write(f"\n\\{n}-grams:\n".encode())
            for span in spans(len(level.counts), 1 << 20):
                grams = level.matrix(span)
                text = pl.DataFrame({str(k): vocabulary[c - START] for k, c in enumerate(grams.T)})
                lines = text.select(
                    probability=_log_probabilities(predictor, grams),
                    ngram=pl.concat_str(pl.all(), separator=" "),
                )
                if n < len(levels):
                    lines = lines.with_columns(weight=_log_weights(predictor.tables, grams))
                lines.write_csv(
                    file,
                    include_header=False,
                    separator="\t",
                    quote_style="never",
                    float_precision=7,
                )
        file.write(b"\n\\end\\\n")


def _ngrams(tables: Tables, n_words: int) -> list[Windows]:
    """The n-grams of each length, oldest symbol first.

    They are the steps, and the contexts too, because the format keeps a weight on its context.
    Readers also need each n-gram's prefix and suffix.
    """
    found = [[np.array([START, *range(n_words)], np.int32)[:, None]]]
    for length, (contexts, steps) in enumerate(_levels(tables)):
        if length:
            found[-1].append(contexts)
            found.append([steps])
    if len(found) == 1:  # KenLM reads no file without bigrams; this one changes no probability
        found.append([np.array([[START, 0]], np.int32)])
    levels: list[Windows] = []
    while found:
        parts = found.pop()
        if levels:
            longer = levels[0].matrix()
            parts += [longer[:, :-1], longer[:, 1:]]
        layout = layout_for(len(found), n_words)
        keys = np.concatenate([pack_columns(list(part.T), layout) for part in parts])
        levels.insert(0, distinct(keys, None, layout))
    return levels


def _levels(tables: Tables) -> Iterator[tuple[Codes, Codes]]:
    """The contexts of each length, and their steps, oldest symbol first."""
    trie, first = tables.trie, 0
    contexts = np.empty((1, 0), np.int32)
    while len(contexts):
        children, steps = trie.firsts[first : first + len(contexts) + 1, [CHILDREN, STEPS]].T
        following = trie.following[steps[0] : steps[-1]]
        yield contexts, np.column_stack([contexts[owners(steps)], following])
        first = int(children[0])
        contexts = np.column_stack([trie.older[first : children[-1]], contexts[owners(children)]])


def _log_probabilities(predictor: Predictor, grams: Codes) -> Floats:
    new = len(predictor.alphabet)
    symbols, bits = grams[:, -1].clip(0, new), np.empty(len(grams))
    states = _states(predictor.tables, grams[:, :-1])
    in_parallel(lambda s: predictor.measure(states[s], symbols[s], bits[s]), spans(len(grams)))
    return np.where((symbols == grams[:, -1]) & np.isfinite(bits), -bits * np.log10(2), _NEVER)


def _log_weights(tables: Tables, grams: Codes) -> Floats:
    weights = np.empty(len(grams))
    back_off_weights(tables, _states(tables, grams), grams.shape[1], weights)
    return np.log10(np.maximum(weights, 10.0**_NEVER))


def _states(tables: Tables, contexts: Array) -> Codes:
    """Contexts as states. A new symbol before each one makes the chain back off to it."""
    order, new = len(tables.parameters) - 1, len(tables.background) - 1
    states = np.full((len(contexts), order), new, np.int32)
    states[:, : contexts.shape[1]] = contexts[:, ::-1][:, :order].clip(max=new)
    return states

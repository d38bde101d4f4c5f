"""What every model promises. No model is exempt."""

import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from samples import VARIANTS, logs, sliding, story
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

import ensue
from ensue import END, Sequences
from ensue.errors import DataError, NotFittedError, SettingError
from ensue.models import KINDS
from ensue.models.windowed import WindowModel

LOG, OTHER = story(), story(10, seed=1)
HISTORIES = [
    [],
    ["a"],
    ["a", "b", "c", "d"],
    [None],
    [None, "c"],
    ["b", None],
    ["new", "a"],
    ["new"],
]
approx = partial(pytest.approx, rel=1e-9, abs=1e-12)


UNSMOOTHED = [
    (kind, options | {"smoothing": None})
    for kind, options in VARIANTS
    if "smoothing" in kind().get_params()
]


def name_of(variant):
    return f"{variant[0].kind}{variant[1]}"


@pytest.fixture(params=VARIANTS, ids=name_of)
def make(request):
    kind, options = request.param
    return partial(kind, **options)


@pytest.fixture(params=VARIANTS + UNSMOOTHED, ids=name_of)
def model(request):
    kind, options = request.param
    return kind(**options)


def behaviour(model):
    return (
        model.symbols_,
        model.n_parameters_,
        model.predict_proba(HISTORIES).tolist(),
        model.surprise(OTHER).tolist(),
        model.sample(30, seed=0).tolist(),
        model.table(),
    )


def test_every_kind_of_model_is_covered():
    assert {kind.kind for kind, _ in VARIANTS} == set(KINDS)


def test_fit_starts_afresh_and_returns_the_model(model):
    fresh = behaviour(clone(model).fit(LOG))
    assert model.fit([["x", "y", "x"]]).fit(LOG) is model
    assert behaviour(model) == fresh


def test_fitting_in_pieces_equals_fitting_at_once(model):
    pieces = [[["c", "c", "d"]], LOG[:10], LOG[10:]]
    whole = behaviour(clone(model).fit([events for piece in pieces for events in piece]))
    for piece in pieces:
        model.partial_fit(piece)
    assert behaviour(model) == whole


def test_a_saved_model_goes_on_learning(model):
    model.fit(Sequences(LOG[:20], ends=True)).save("model")
    resumed = ensue.load("model").partial_fit(LOG[20:])
    assert behaviour(resumed) == behaviour(model.fit(Sequences(LOG, ends=True)))


def test_windows_count_only_their_last_symbol(model):
    model.fit([["x", "y"], ["x", "y"], ["y", "x"]], ["z", "z", "z"])
    assert model.symbols_ == ["x", "y", "z"]
    assert model.predict([[], [None], ["x"], ["z"]]).tolist() == ["z"] * 4


def test_score_on_windows_is_the_mean_over_their_last_symbols(make):
    model, (rows, following) = make().fit(LOG), sliding(max(OTHER, key=len), 3)
    bits = [model.surprise([None, *row, y])[-1] for row, y in zip(rows, following, strict=True)]
    assert model.score(rows, following) == approx(-np.mean(bits) * math.log(2))


@given(log=logs(), probe=logs("abcdq"))
@settings(max_examples=25)
def test_all_ways_to_ask_agree(model, log, probe):
    model.fit(Sequences(log, ["a", "b", "c", "d", "q"]))
    steps = [(s[:n], s[n]) for s in probe for n in range(len(s)) if s[n] is not None]
    histories = [history for history, _ in steps]
    table = model.predict_proba(histories)
    assert table.sum(axis=1) == approx(1)
    assert table.min() >= 0
    chances = [row[model.symbols_.index(y)] for row, (_, y) in zip(table, steps, strict=True)]
    assert 2 ** -model.surprise(probe) == approx(chances)

    order = np.argsort(-table, axis=1, kind="stable")[:, :3]
    labels, top = model.predict_top(histories, 3)
    assert labels.tolist() == np.array(model.symbols_)[order].tolist()
    assert top.tolist() == np.take_along_axis(table, order, axis=1).tolist()
    assert model.predict(histories).tolist() == labels[:, 0].tolist()
    expected = [(label, p) for label, p in zip(labels[0], top[0], strict=True) if p > 0]
    assert list(model.predict_next(histories[0], k=3).items()) == expected


@pytest.mark.parametrize("ends", [False, True])
def test_a_stream_agrees_with_the_batch(model, ends):
    model.fit(Sequences(LOG, ends=ends))
    probe, stream, bits = [*OTHER, ["a", None, "b", "new", "c"], []], model.stream(), []
    for events in probe:
        for n, symbol in enumerate(events):
            assert stream.predict(2) == model.predict_next(events[:n], 2)
            surprise = stream.observe(symbol, time=n)
            bits += [] if symbol is None else [surprise]
        closing = stream.end()
        bits += [closing] * ends
    assert bits == approx(model.surprise(probe).tolist())


def test_likelihood_and_score_follow_from_surprise(make):
    model, probe = make().fit(Sequences(LOG, ends=True)), [["a", None, "b"], [], ["c"]]
    nats = -model.surprise(probe) * math.log(2)
    assert len(nats) == 3 + 1 + 2
    assert model.log_likelihood(probe) == approx([nats[:3].sum(), nats[3], nats[4:].sum()])
    assert model.score(probe) == approx(nats.mean())


def test_a_new_symbol_gets_the_reserved_share(make):
    model = make().fit(LOG)
    for history in HISTORIES:
        chances = np.array([2 ** -model.surprise([*history, y])[-1] for y in [*"abcde", "q"]])
        assert chances.sum() == approx(1)
        assert 0 < chances[-1] < 0.05
        assert model.predict_proba([history])[0] == approx(chances[:-1] / chances[:-1].sum())


def test_smoothing_leaves_nothing_impossible(make):
    model = make().fit([["a", "b", "c"] * 1000])
    assert np.isfinite(model.surprise([*"cbaacq"])).all()


@pytest.mark.parametrize("variant", UNSMOOTHED, ids=name_of)
def test_without_smoothing_a_new_symbol_is_impossible(variant):
    assert variant[0](**variant[1]).fit(LOG).surprise(["a", "q"])[1] == math.inf


def test_a_closed_alphabet_is_remembered(model):
    model.fit(Sequences(LOG, alphabet=[*"fedcba"]))
    assert model.symbols_ == [*"abcdef"]
    for use in model.surprise, model.predict_next, model.partial_fit:
        with pytest.raises(DataError, match="'q' is not in the closed alphabet"):
            use(["a", "q"])
    with pytest.raises(DataError, match="closed alphabet"):
        model.stream().observe("q")


def test_ends_are_never_appended_to_a_history(model):
    log = Sequences(LOG, ends=True)
    model.fit(log)
    assert model.symbols_[-1] is END
    assert model.predict_proba(log).tolist() == model.predict_proba(LOG).tolist()
    assert model.surprise(log).tolist() == model.surprise(LOG).tolist()


@pytest.mark.parametrize("labels", [[1, 2, 10], [-5, 0, 2**70], [0.5, 1.0, 7.25], ["1", "2", "10"]])
def test_labels_come_back_as_they_went_in(model, labels):
    model.fit([labels[n] for n in [2, 0, 1, 2, 0, 2]])
    assert model.symbols_ == labels
    for label in [*model.predict_next([]), *model.sample(3).tolist(), *model.symbols_]:
        assert type(label) is type(labels[0])
    model.save("model")
    assert repr(ensue.load("model").symbols_) == repr(labels)


@pytest.mark.parametrize("length", [20_000, 200_000])  # the longer one is drawn from a table
def test_samples_follow_the_predictions(model, length):
    drawn = model.fit(LOG).sample(length, prefix=["a", "b", "c"], seed=1)
    rows, following = sliding([*"abc", *drawn], 3)
    predictor, codes = model._fitted(), Sequences([*"abc", *drawn], [*"abcde"]).codes
    table = predictor.distributions(predictor.trace(predictor.start, codes, np.arange(0))[3:])
    assert table[40] == approx(model.predict_proba([[*"abc", *drawn[:40]]])[0])
    surprises = (following[:, None] == np.array(model.symbols_)) - table
    for lag in range(3):
        for symbol in "abcde":
            here = rows[:, lag] == symbol
            spread = np.sqrt((table[here] * (1 - table[here])).sum(axis=0))
            assert (np.abs(surprises[here].sum(axis=0)) <= 4.5 * spread + 1e-6).all()


def test_samples_are_seeded_and_stop_at_the_end(model):
    model.fit(Sequences(LOG, ends=True))
    drawn = model.sample(10**8, seed=3).tolist()
    assert drawn.index(END) == len(drawn) - 1
    assert model.sample(1000, seed=3).tolist() == drawn
    assert len({tuple(model.sample(20, seed=seed)) for seed in range(10)}) > 1
    assert len(model.sample(0)) == 0


def test_copies_behave_alike(model):
    assert repr(pickle.loads(pickle.dumps(model))) == repr(model)
    model.fit(LOG).save("model")
    for twin in ensue.load("model"), pickle.loads(pickle.dumps(model)), copy.deepcopy(model):
        assert (type(twin), twin.get_params()) == (type(model), model.get_params())
        assert behaviour(twin) == behaviour(model)


def test_using_a_model_changes_nothing_even_from_threads(model):
    before = behaviour(model.fit(LOG))
    model.stream().observe("new")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(behaviour, [model] * 8)) == [before] * 8


def test_editing_the_list_of_symbols_does_not_reach_the_model(make):
    model = make().fit(LOG)
    before = model.table()
    model.symbols_.insert(0, "other")
    assert model.table() == before


def test_top_predictions_on_a_large_alphabet_match_the_full_rows(model):
    events = np.random.default_rng(0).integers(12, size=2000)
    model.fit(Sequences(events, range(400)))
    histories = [[None], [], *sliding(events[:200], 2)[0].tolist(), [None], [399]]
    expected = np.argsort(-model.predict_proba(histories), axis=1, kind="stable")[:, :20]
    assert model.predict_top(histories, 20)[0].tolist() == expected.tolist()


def test_the_number_of_threads_changes_nothing(make, monkeypatch):
    events, results = np.random.default_rng(0).zipf(1.5, 600_000) % 7, []
    for n_threads in "1", "3":
        monkeypatch.setenv("ENSUE_THREADS", n_threads)
        results.append(make().fit(events).surprise(events))
    assert np.array_equal(*results)


def test_long_data_scores_as_its_sequences_do(make):
    model, random = make().fit(LOG), np.random.default_rng(0)
    log = [random.choice([*"abcde", None], n).tolist() for n in (65_536, 0, 3, 70_000, 1)]
    stream, bits = model.stream(), []
    for events in log:
        surprises = [stream.observe(symbol) for symbol in events]
        bits += [b for b, symbol in zip(surprises, events, strict=True) if symbol]
        stream.end()
    np.testing.assert_allclose(model.surprise(log), bits)


def test_scikit_learn_tools_work(make):
    log = Sequences(LOG, ends=True)
    scores = cross_val_score(make(), log, cv=4)
    assert scores[0] == approx(make().fit(log[10:]).score(log[:10]))
    search = GridSearchCV(make(), {k: [v] for k, v in make().get_params().items()}, cv=2).fit(LOG)
    assert search.best_estimator_.score(OTHER) == make().fit(LOG).score(OTHER)


def test_an_unfitted_model_says_so(model):
    uses = [model.predict_next, model.predict, model.predict_proba, model.surprise, model.score]
    for use in [*(partial(use, [["a"]]) for use in uses), partial(model.sample, 3), model.table]:
        with pytest.raises(NotFittedError, match="call fit"):
            use()
    for use in partial(model.save, "model"), model.stream:
        with pytest.raises(NotFittedError):
            use()
    assert not hasattr(model, "symbols_")
    assert not hasattr(model, "n_parameters_")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([], "no events"),
        ([[], []], "no events"),
        ([None, math.nan], "no events"),
        (["a", 1], "mixed types"),
        ([["a"], "b"], "mixes labels and sequences"),
        (["a", ["b"]], "one list of labels"),
        ({"a", "b"}, "not a set"),
    ],
)
def test_bad_data_is_named_and_leaves_the_model_as_it_was(make, data, cause):
    model = make().fit(LOG)
    before = behaviour(model)
    with pytest.raises(DataError, match=cause):
        model.fit(data)
    assert behaviour(model) == before


def test_bad_settings_are_named(make):
    for name in make().get_params():
        for bad in -1, "2", [], math.inf, math.nan:
            with pytest.raises(SettingError, match=f"{name} must be"):
                make(**{name: bad}).fit(LOG)


def test_a_learning_stream_equals_a_fit_or_is_refused(model):
    model.fit(Sequences(LOG[:5], ends=True))
    if isinstance(model, WindowModel):
        with pytest.raises(SettingError, match="partial_fit"):
            model.stream(learn=True)
        return
    stream, more = model.stream(learn=True), [*LOG[5:], ["new", None, "a", "A"], []]
    for events in more:
        for symbol in events:
            stream.observe(symbol)
        stream.end()
    assert behaviour(model) == behaviour(clone(model).fit(Sequences(LOG[:5] + more, ends=True)))


def test_bad_arguments_are_named(make):
    model = make().fit(LOG)
    for use, cause in [
        (partial(model.predict_next, ["a"], k=0), "k must be"),
        (partial(model.table, -1), "limit must be"),
        (partial(model.sample, -1), "length must be"),
        (partial(model.predict, ["a", "b"]), "list of histories"),
        (partial(model.predict_next, [["a"], ["b"]]), "one history"),
        (partial(model.score, []), "no events"),
        (partial(model.score, [["a"]], ["a", "b"]), "1 rows, but y has 2"),
        (partial(model.score, Sequences(LOG, ends=True)), "no ends"),
        (partial(model.set_params, depth=2), "no setting 'depth'"),
    ]:
        with pytest.raises(ensue.EnsueError, match=cause):
            use()

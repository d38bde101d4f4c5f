import math

import numpy as np
import pytest
from accuracy import PEERS, calibration_error
from samples import max_chain_events, needs_real_data, story
from workloads import REAL_SETS, RandomMixture, RandomProcess, real_split, synthetic

import ensue
from ensue import AugmentedMarkovModel, Blend, MarkovChain, MaxMarkovChain, MixtureTransition
from ensue.errors import DataError
from ensue.models.blend import model as blend_module
from ensue.models.blend.ballot import quick_log2

N = 130_000


def fixed_dwells():
    runs = RandomProcess(5, 1).run(N // 10)
    return np.repeat(runs, np.array([4, 10, 10, 25, 70])[runs])[:N]


@pytest.mark.parametrize(
    ("make_events", "specialist"),
    [
        (lambda: max_chain_events(N, 7, 5, seed=1), MaxMarkovChain(5)),
        (lambda: max_chain_events(N, 12, 3, seed=1), MaxMarkovChain(3)),
        (lambda: RandomMixture(7, 5, seed=1).run(N), MixtureTransition(5)),
        (lambda: RandomMixture(8, 3, seed=1, evenness=0.2).run(N), MixtureTransition(3)),
        (lambda: RandomMixture(3, 9, seed=1, evenness=0.3).run(N), MixtureTransition(9)),
        (lambda: RandomProcess(5, 4, seed=1, loops=True).run(N), MarkovChain(4)),
        (lambda: RandomProcess(2, 8, seed=1, loops=True).run(N), MarkovChain(8)),
        (fixed_dwells, AugmentedMarkovModel()),
        (lambda: np.random.default_rng(1).integers(6, size=N), MarkovChain(0)),
        (lambda: np.random.default_rng(1).integers(300, size=N), MarkovChain(0)),
        (lambda: np.random.default_rng(1).zipf(1.3, size=N) % 1000, MarkovChain(0)),
    ],
)
def test_it_is_close_to_each_model_on_that_models_own_data(make_events, specialist):
    events = make_events()
    ours, theirs = (
        m.fit(events[:100_000]).surprise(events[100_000:]) for m in (Blend(), specialist)
    )
    assert ours.mean() < theirs.mean() + 0.02


@needs_real_data
def test_real_logs_against_a_gru_and_kneser_ney():
    ratios = []
    for name in REAL_SETS:
        train, test = real_split(name)
        model = Blend().fit(train)
        bits, (kneser_ney, gru) = model.surprise(test).mean(), PEERS[name]
        assert bits < 1.01 * kneser_ney
        assert calibration_error(model, test[:1000]) < 0.05
        ratios.append(bits / gru)
    assert np.log(ratios).mean() < 0


@pytest.mark.parametrize("key", [None, len])
def test_a_sorted_log_teaches_as_much_as_any(key):
    log, probe = ensue.Sequences(story(2000), ends=True), story(300, seed=1)
    in_order = ensue.Sequences(sorted(story(2000), key=key), ends=True)
    assert Blend().fit(in_order).score(probe) == pytest.approx(
        Blend().fit(log).score(probe), rel=0.01
    )


def test_probabilities_are_calibrated():
    events = synthetic(100_000, 50)
    assert calibration_error(Blend().fit(events[:50_000]), ensue.Sequences(events[50_000:])) < 0.015


def test_rows_too_wide_for_the_ballot_still_add_up():
    model = Blend().fit(synthetic(30_000, 400))
    history, symbols = synthetic(100, 400, seed=1).tolist(), model.symbols_
    chances = np.array([2 ** -model.surprise([*history, y])[-1] for y in [*symbols, -1]])
    assert chances.sum() == pytest.approx(1, abs=1e-12)
    expected = model.predict_proba([history])[0]
    assert expected == pytest.approx(chances[:-1] / chances[:-1].sum(), rel=1e-8)
    assert (
        list(model.predict_next(history, 60)) == np.argsort(-expected, kind="stable")[:60].tolist()
    )

    predictor, drawn = model._fitted(), np.empty(1, np.int32)
    [place], counts = predictor.states_after(ensue.Sequences(history)), np.zeros(len(symbols))
    for uniform in (np.arange(20_000) + 0.5)[:, None] / 20_000:
        n_drawn = predictor.walker.generate(predictor.tables, place.copy(), uniform, -1, drawn)
        counts[drawn[:n_drawn]] += 1
    assert counts / counts.sum() == pytest.approx(expected, abs=1.1e-4)


@pytest.mark.parametrize(
    ("events", "words"),
    [
        (RandomProcess(4, 3, loops=True).run(30_000), "lags 1-3"),
        (np.repeat(np.arange(1500) % 3, 20), "time in run"),
    ],
)
def test_the_explanation_names_the_evidence_that_matters(events, words):
    model, totals = Blend().fit(events), {}
    for stop in range(1000, 3000, 20):
        why = model.explain(events[:stop], events[stop])
        assert why.probability == pytest.approx(
            model.predict_proba([events[:stop]])[0, events[stop]]
        )
        for source, bits, _ in why.sources:
            totals[source] = totals.get(source, 0) + bits
    assert words in max(totals, key=totals.get)


def test_an_explanations_bits_are_what_the_source_saves():
    events = synthetic(5000, 30)
    model = Blend().fit(events)
    memory = model._learned[0].memory
    why = model.explain(events[:50])
    assert {why.predicts: why.probability} == model.predict_next(events[:50], 1)
    memory.weights[0] = memory.graded["value"][0] = 0
    [saved] = [bits for source, bits, _ in why.sources if source == "lag 1"]
    without = model.predict_proba([events[:50]])[0, why.predicts]
    assert saved == pytest.approx(math.log2(why.probability / without), abs=1e-3)
    with pytest.raises(DataError, match="not one of the model's symbols"):
        model.explain([], "new")


def test_a_new_context_is_one_line_and_stays_with_its_file(monkeypatch):
    events = np.random.default_rng(0).integers(4, size=20_000)
    for t in range(30, len(events)):
        events[t] = (events[t - 30] + (events[t] == 0)) % 4
    assert Blend().fit(events[:15_000]).surprise(events[15_000:]).mean() > 1.7
    with monkeypatch.context() as patched:
        patched.setattr(blend_module, "PATHS", [*blend_module.PATHS, (29,)])
        Blend().fit(events[:15_000]).save("model")
    model = ensue.load("model")
    assert model.surprise(events[15_000:]).mean() < 0.9
    assert model.table(1)[0]["source"] == "lag 30"


def test_the_quick_logarithm():
    values = np.geomspace(1, 1e30, 5000, dtype=np.float32)
    assert [quick_log2(value) for value in values] == pytest.approx(np.log2(values), abs=0.01)

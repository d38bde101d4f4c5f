import math
from functools import partial

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import logs, needs_real_data, published_fit, sliding
from workloads import RandomMixture, RandomProcess, synthetic

from ensue import MarkovChain, MixtureTransition

plain = partial(MixtureTransition, smoothing=None)


@needs_real_data
@pytest.mark.parametrize(
    ("name", "order", "likelihood", "bic"),
    [  # Berchtold and Raftery 2002, as the R package markovchain quotes them
        ("koeberg_wind", 2, -393.4, 859.3),
        ("koeberg_wind", 3, -393.2, 865.6),
        ("seizures", 2, -119.5, 254.7),
        ("seizures", 3, -117.7, 256.4),
    ],
)
def test_published_values(name, order, likelihood, bic):
    model = plain(order, per_lag=False)
    assert published_fit(model, name) == pytest.approx((likelihood, bic), abs=0.05)
    if (name, order) == ("koeberg_wind", 2):
        assert model.lag_weights_ == pytest.approx([0.7569, 0.2431], abs=5e-5)


@pytest.mark.parametrize("seed", range(6))
def test_a_matrix_for_each_lag_reaches_the_global_optimum(seed):
    rows, following = sliding(RandomProcess(3, 1 + seed % 3, seed, loops=True).run(150), 3)
    model = plain(3).fit(rows, following)
    assert model.converged_
    best = oracles.best_mixture(rows, following)
    assert model.score(rows, following) * len(rows) == pytest.approx(best, abs=2e-3)
    assert model.objectives_[-1] == pytest.approx(best, abs=2e-3)


def test_one_matrix_escapes_a_local_optimum():
    """Lag 1 explains a little, and lag 3 more, with a matrix that lag 1 cannot share."""
    random, events = np.random.default_rng(0), [0, 1, 2]
    for uniform in random.random(3000):
        events.append(events[-1] if uniform < 0.4 else (events[-3] + 1) % 5)
    rows, following = sliding(events, 3)
    alone = max(
        MarkovChain(smoothing=None).fit(rows[:, [n]], following).score(rows[:, [n]], following)
        for n in range(3)
    )
    assert plain(3, per_lag=False).fit(rows, following).score(rows, following) >= alone - 1e-9


@given(
    log=logs(),
    order=st.integers(0, 4),
    per_lag=st.booleans(),
    smoothing=st.sampled_from(["auto", None]),
)
def test_the_objective_never_falls(log, order, per_lag, smoothing):
    model = MixtureTransition(order, per_lag, smoothing=smoothing).fit(log)
    assert (np.diff(model.objectives_) >= 0).all()
    if smoothing is None and model.converged_:
        assert model.log_likelihood(log).sum() == pytest.approx(model.objectives_[-1], abs=1e-4)


@pytest.mark.parametrize("smoothing", ["auto", None])
@pytest.mark.parametrize("per_lag", [True, False])
def test_running_out_of_steps_is_not_converging(per_lag, smoothing):
    events, make = (
        RandomMixture(7, 5).run(5000),
        partial(MixtureTransition, 5, per_lag, smoothing=smoothing),
    )
    stopped, finished = make(max_iter=2).fit(events), make().fit(events)
    assert (stopped.converged_, finished.converged_) == (False, True)
    assert stopped.objectives_[-1] < finished.objectives_[-1]


def test_each_step_of_plain_em_is_a_real_gain():
    events = RandomMixture(7, 5).run(5000)
    fits = [plain(5, max_iter=n).fit(events).log_likelihood(events)[0] for n in range(1, 12)]
    assert (np.diff(fits) > 0).all()


@pytest.mark.parametrize("smoothing", ["auto", None])
@pytest.mark.parametrize("per_lag", [True, False])
def test_the_weights_and_matrices_are_the_model(per_lag, smoothing):
    process = RandomMixture(4, 3, evenness=0.3, per_lag=per_lag)
    model = MixtureTransition(3, per_lag, smoothing=smoothing).fit(process.run(200_000))
    assert per_lag or model.lag_weights_ == pytest.approx(process.weights, abs=0.02)
    history = [2, 0, 3]
    rows = [
        matrix[[symbol]].toarray()[0]
        for matrix, symbol in zip(model.transitions_, history[::-1], strict=True)
    ]
    assert model.lag_weights_ @ rows == pytest.approx(model.predict_proba([history])[0], abs=1e-4)
    assert model.lag_weights_ @ rows == pytest.approx(process.rows[2 * 16 + 0 * 4 + 3], abs=0.015)
    for row in model.table():
        matrix = model.transitions_[row.get("lag", 1) - 1]
        assert matrix[row["symbol"], row["predicts"]] == pytest.approx(row["probability"], abs=1e-3)


@pytest.mark.parametrize("process", [RandomMixture(7, 5), RandomProcess(7, 1, loops=True)])
def test_smoothing_keeps_5000_events_from_overfitting(process):
    train, test = process.run(5000), process.run(50_000, seed=1)
    assert process.excess_bits(MixtureTransition(5).fit(train), test) < 0.025


def test_noise_teaches_it_nothing():
    train, test = np.random.default_rng(0).integers(20, size=(2, 5000))
    assert MixtureTransition(5).fit(train).surprise(test).mean() < math.log2(20) + 0.01


def test_200_000_symbols_at_order_10():
    events = np.append(synthetic(50_000, 200_000), np.arange(200_000))
    model = MixtureTransition(10, max_iter=3).fit(events)
    assert len(model.symbols_) == 200_000
    assert sum(matrix.nnz for matrix in model.transitions_) <= 10 * len(events)
    assert np.isfinite(model.surprise(events[::-100])).all()

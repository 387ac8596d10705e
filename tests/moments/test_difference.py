import itertools

import jax.numpy as jnp
import numpy as np
import pytest
from mpmath import mp, mpf
from numpy.testing import assert_allclose

import jaxmis as jm
from tests import textbook

PAIRS = list(itertools.combinations(jm.ESTIMATORS, 2))


@pytest.mark.parametrize(("index", "between"), list(enumerate([*PAIRS, jm.PAPERS_PAIR[::-1]])))
def test_difference_of_every_pair(index, between):
    at = textbook.scenarios(index, 300)
    at |= {"method": "refined", "population": 2500.0} if index % 2 else {}
    first, second = (textbook.mse(name, **at) for name in between)
    error = jm.mse_difference(between=between, **at) - (first - second)
    assert np.all(abs(error) < 1e-11 * (first + second))


@pytest.mark.parametrize("population", [np.inf, 1e4])
@pytest.mark.parametrize("between", [jm.PAPERS_PAIR, jm.PAPERS_PAIR[::-1]])
def test_float32_keeps_its_digits_for_a_nearly_perfect_classifier(between, population):
    random = np.random.default_rng(4)
    at = textbook.without(textbook.scenarios(4, 4000), "delta")
    at["p00"], at["p11"] = 1 - 10 ** random.uniform(-5, -0.31, (2, 4000))
    at["p11"][:2000] = at["p00"][:2000]
    rounded = {name: np.float32(value) for name, value in at.items()}
    options = {"between": between, "population": population}
    single = jm.mse_difference(**{k: jnp.asarray(v) for k, v in rounded.items()}, **options)
    assert single.dtype == np.float32
    assert_allclose(single, jm.mse_difference(**rounded, **options), rtol=1e-5)


@pytest.mark.parametrize("p", [0.9, 1 - 1e-5, 1 - 1e-11])
def test_float64_against_50_digits(p):
    at = {"alpha": 0.3, "n": 1000, "p": p, "population": 1e5}
    with mp.workdps(50):
        exact = float(textbook.difference(**{name: mpf(value) for name, value in at.items()}))
    assert jm.mse_difference(**at) == pytest.approx(exact, rel=1e-13, abs=0)


def test_infinite_errors_lose_and_tie():
    at = {"alpha": 0.3, "n": 100, "delta": 0.1}
    d = jm.mse_difference(**at, p00=[0.5, 1, 1], p11=[0.5, 0, 1])
    assert d.tolist() == [np.inf, 0, 0]
    assert jm.mse_difference(**at, p=0.5, between=("baseline", "mixed")) == -np.inf


def test_equal_estimators_differ_by_exactly_zero():
    at = textbook.without(textbook.scenarios(5, 500), "delta")
    assert not jm.mse_difference(**at, between=("mixed", "calibration"), method="refined").any()
    assert not jm.mse_difference(**at, between=("ppi", "ppi"), delta=0.001).any()

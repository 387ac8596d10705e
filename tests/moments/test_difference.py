import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from mpmath import mp, mpf
from numpy.testing import assert_allclose

import jaxmis as jm
from jaxmis.core.estimators import NAMED
from jaxmis.core.methods import Method
from jaxmis.moments import difference
from jaxmis.moments.scenario import Scenario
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


@pytest.mark.parametrize("population", [{}, {"population": 2500.0}])
@pytest.mark.parametrize("method", ["asymptotic", "refined"])
def test_along_p_the_papers_difference_is_a_polynomial_once_cleared(method, population):
    at, p = {"alpha": 0.2, "n": 70.0, "delta": 0.06, **population}, np.linspace(0.02, 0.98, 12)
    first, second = (
        textbook.mse(name, **at, p00=p, p11=p, method=method) for name in jm.PAPERS_PAIR
    )
    beta = 0.2 * p + 0.8 * (1 - p)
    factor = (2 * p - 1) ** 4 * (beta * (1 - beta)) ** (3 + (method == "refined")) / (p * (1 - p))
    with jax.enable_x64(True):
        values = jax.tree.map(jnp.asarray, at)
        guide = difference.roughly_along_p(
            tuple(map(NAMED.get, jm.PAPERS_PAIR)),
            Method(method),
            lambda p: Scenario.of(values | {"p": p}),
            values["alpha"],
        )
        assert_allclose(guide(p), (first - second) * factor, rtol=1e-8)

"""The shared curves of test sets drawn by class, against plain enumeration and full sums."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxmis as jm
from jaxmis.core.designs import DESIGNS
from jaxmis.engine import route
from jaxmis.engine.request import Request
from tests import enumeration

TRUE = {"method": "exact", "clip": True}
P = np.linspace(0.5, 1, 41)
BY_CLASS = ["by_truth", "by_prediction"]


def by_curves(function, count, **arguments):
    """Random cells of a grid, each as its parameters, and the results there."""
    request = Request(function, arguments | TRUE)
    job = request.job()
    shared = job.quantity.alternatives[-1]
    assert shared.block
    results = route.to_host(job._replace(quantity=shared), jax.devices("cpu"))
    at = tuple(np.random.default_rng(0).integers(job.shape, size=(count, len(job.shape))).T)
    cells = {k: np.broadcast_to(v, job.shape)[at] for k, v in job.arrays.items() if k in arguments}
    return cells, [each[at] for each in results]


def each_cell(cells):
    for values in zip(*cells.values(), strict=True):
        cell = dict(zip(cells, values, strict=True))
        yield cell | dict.fromkeys(["p00", "p11"], cell.pop("p")) if "p" in cell else cell


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sampling", "estimator"),
    [
        ("by_truth", "misclassification"),
        ("by_truth", "subtracted_bias"),
        ("by_prediction", "misclassification"),
    ],
)
@pytest.mark.parametrize(
    "grid",
    [
        {"alpha": [0.03, 0.6], "p00": 2 * P - 1, "p11": 2 * P - 1},
        {"alpha": P - 0.47, "p": P},
        {"alpha": P - 0.47, "p00": 0.9, "p11": 0.7},
    ],
    ids=["accuracies", "alpha and p", "alpha"],
)
def test_moments_against_enumeration(sampling, estimator, grid):
    given = {"estimator": estimator, "sampling": sampling}
    others = {"n": [9, 24], "share": [0.04, 0.3, 0.5], "delta": [-0.02, 0.2]}
    cells, found = by_curves(jm.assess, 120, **grid, **others, **given)
    for cell, bias, variance, _, undefined in zip(each_cell(cells), *found, strict=True):
        if jm.undefined_probability(**given, **cell) == 1:  # as 9 × 0.04 rounds to no unit
            assert (bias, undefined) == (np.inf, 1)
        else:
            expected = enumeration.moments(**given, **cell, clip=True)
            assert_allclose((bias, variance, undefined), expected, atol=1e-8)


@pytest.mark.parametrize("sampling", BY_CLASS)
def test_each_crossing_is_a_root_of_the_enumerated_difference(sampling):
    given = {"sampling": sampling, "between": DESIGNS[sampling].usual_pair}
    cells, found = by_curves(jm.boundary, 30, alpha=0.2, n=30, share=0.4, p00=P, p11=P, **given)
    assert np.isfinite(found[0]).sum() >= 10
    for cell, crossing, _, winner in zip(each_cell(cells), *found, strict=True):
        end = 0.79 if np.isnan(crossing) else crossing
        signs = [
            enumeration.difference(**cell, **given, delta=end * x, clip=True) > 0
            for x in (0.3, 0.999, 1.001)
        ]
        assert signs == [winner == 1, winner == 1, (winner == 1) == np.isnan(crossing)]


@pytest.mark.slow
@pytest.mark.parametrize("sampling", BY_CLASS)
@pytest.mark.parametrize(
    "arguments",
    [
        {"alpha": [0.07, 0.45], "n": [63, 810], "share": [0.27, 0.5]},
        {"alpha": 0.6, "n": 431, "share": 0.37, "within": (0, -1)},
        {"alpha": 0.3, "n": 200, "delta": 0.1, "solve_for": "delta_p11"},
        {"alpha": 0.2, "n": 3001, "share": 0.2, "p00": P[:9], "p11": P[:9]},
    ],
    ids=["rises", "falls", "accuracy drifts", "many counts near chance"],
)
def test_the_stated_tolerance_against_full_sums(sampling, arguments):
    given = {"sampling": sampling, "between": DESIGNS[sampling].usual_pair}
    arguments = {"p00": P, "p11": P} | arguments | given
    cells, found = by_curves(jm.boundary, 64, **arguments)
    expected = jm.boundary(**arguments | cells, **TRUE)
    assert_allclose(found[0], expected.crossing, rtol=1e-3, atol=1e-7)
    assert_allclose(found[1:], expected[1:])


@pytest.mark.slow
def test_no_crossing_is_made_of_rounding_where_both_errors_vanish():
    at = {"alpha": 0.2, "n": 900, "p00": P / 4 - 0.12, "p11": [0.98, 1], "sampling": "by_truth"}
    _, (crossing, *_) = by_curves(jm.boundary, 200, **at, between=DESIGNS["by_truth"].usual_pair)
    assert not (crossing > 0.7999).any()


@pytest.mark.parametrize("sampling", BY_CLASS)
def test_a_large_grid_takes_the_curves_where_they_hold(sampling):
    grid = {"alpha": 0.3, "n": 1000, "p00": np.linspace(0.5, 1, 200), "p11": P, **TRUE}
    grid |= {"sampling": sampling, "between": DESIGNS[sampling].usual_pair}

    def takes_them(**more):
        return bool(route.quickest(Request(jm.boundary, grid | more).job()).quantity.block)

    assert takes_them()
    assert takes_them(population=5000) == (sampling == "by_truth")

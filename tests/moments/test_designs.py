"""Test sets drawn by class, against plain enumeration, the delta method and simulation."""

import jax
import numpy as np
import pytest
from scipy.stats import binom

import jaxmis as jm
from jaxmis.core.designs import DESIGNS
from jaxmis.core.estimators import NAMED
from jaxmis.core.methods import Method
from jaxmis.engine import route
from jaxmis.engine.request import Request
from jaxmis.frontend.comparison import winning_ranges
from tests import enumeration

QUICK = [("by_truth", "misclassification"), ("by_prediction", "misclassification")]
ALIKE = [("by_prediction", "mixed"), ("by_prediction", "classify_and_count")]
"""These run the code of another case."""
CASES = [
    pytest.param(sampling, name, marks=[pytest.mark.slow] * ((sampling, name) not in QUICK))
    for sampling in ("by_truth", "by_prediction")
    for name in DESIGNS[sampling].allowed
    if (sampling, name) not in ALIKE
]
PAIRS = {sampling: DESIGNS[sampling].usual_pair for sampling in ("by_truth", "by_prediction")}
P = np.linspace(0.55, 0.99, 12)


def scenarios(count, most=120):
    random = np.random.default_rng(most)
    alpha = random.uniform(0.02, 0.9, count)
    at = {"alpha": alpha, "n": random.integers(8, most, count)}
    at |= {name: random.uniform(0.45, 0.97, count) for name in ("p00", "p11")}
    at |= {"delta": random.uniform(-0.5, 0.5, count) * np.minimum(alpha, 1 - alpha)}
    at |= {name: random.uniform(-0.03, 0.03, count) for name in ("delta_p00", "delta_p11")}
    return at | {"share": random.uniform(0.1, 0.9, count)}


@pytest.mark.parametrize("clip", [True, pytest.param(False, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("sampling", "name"), CASES)
def test_exact_moments_equal_plain_enumeration(sampling, name, clip):
    for at in enumeration.rows(scenarios(25)) + enumeration.rows(scenarios(3, most=900)):
        bias, variance, undefined = enumeration.moments(name, **at, sampling=sampling, clip=clip)
        found = jm.assess(name, **at, sampling=sampling, method="exact", clip=clip)
        expected = bias, variance, bias**2 + variance, undefined
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-13)


@pytest.mark.parametrize(("sampling", "name"), CASES)
def test_the_formulas_are_the_delta_method_of_the_definitions(sampling, name):
    at = scenarios(40) | {"population": 700, "sampling": sampling}
    by_definition = jm.assess(lambda *given: NAMED[name].define(*given), **at)
    np.testing.assert_allclose(jm.assess(name, **at)[:3], by_definition[:3], rtol=1e-7, atol=1e-13)


@pytest.mark.parametrize(("sampling", "name"), CASES)
def test_a_large_test_set_is_asymptotic_and_simulation_agrees(sampling, name):
    at = {"alpha": 0.2, "n": 4000, "p00": 0.9, "p11": 0.8, "delta": 0.05, "share": 0.35}
    at |= {"delta_p00": 0.0, "delta_p11": -0.01, "sampling": sampling}
    exact = jm.assess(name, **at, method="exact", clip=True)
    assert jm.assess(name, **at, population=np.inf)[:3] == pytest.approx(exact[:3], rel=0.03)
    at["n"] = 40
    errors = (jm.simulate(name, **at, clip=True, draws=40_000) - 0.25) ** 2
    expected, noise = jm.assess(name, **at, method="exact", clip=True), np.nanstd(errors) / 200
    assert np.nanmean(errors) == pytest.approx(expected.mse, abs=4 * noise + 1e-15)
    assert np.isnan(errors).mean() == pytest.approx(expected.undefined_probability, abs=0.002)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sampling", "name", "clip"),
    [
        ("by_truth", "subtracted_bias", False),
        ("by_prediction", "ppi", False),
        ("by_prediction", "calibration", False),
        ("by_prediction", "mixed", False),
        ("by_prediction", "mixed", True),
    ],
)
def test_a_finite_population_against_simulation(sampling, name, clip):
    at = {"alpha": 0.3, "n": 60, "p00": 0.9, "p11": 0.85, "delta": 0.1, "share": 0.4}
    at |= {"population": 100, "sampling": sampling, "clip": clip}
    errors = (jm.simulate(name, **at, draws=10**6) - 0.4) ** 2
    assert jm.mse(name, **at, method="exact") == pytest.approx(np.nanmean(errors), rel=0.006)


@pytest.mark.parametrize(("sampling", "name"), CASES)
def test_how_often_an_estimator_is_undefined(sampling, name):
    at = scenarios(30, most=30) | {"sampling": sampling}
    rows = enumeration.rows({key: at[key] for key in at.keys() - {"sampling"}})
    expected = [enumeration.moments(name, **row, sampling=sampling)[2] for row in rows]
    np.testing.assert_allclose(jm.undefined_probability(name, **at), expected, 1e-9, 1e-14)
    without_positives = jm.undefined_probability(name, **at | {"share": at["share"] / 100})
    assert (without_positives == NAMED[name].uses_labels).all()


@pytest.mark.parametrize("method", ["asymptotic", pytest.param("exact", marks=pytest.mark.slow)])
def test_misclassification_and_mixed_tie_when_drawn_by_prediction(method):
    at = {"alpha": 0.1, "n": 80, "p00": 0.9, "p11": 0.8, "sampling": "by_prediction"}
    found = jm.boundary(**at, between=("misclassification", "mixed"), method=method)
    assert found.status is jm.Status.TIE


@pytest.mark.slow
@pytest.mark.parametrize("clip", [False, True])
@pytest.mark.parametrize("sampling", PAIRS)
def test_the_boundary_is_where_enumeration_changes_sign(sampling, clip):
    at = {"alpha": 0.15, "n": 200, "p00": 0.9, "p11": 0.8, "share": 0.6, "clip": clip}
    at |= {"sampling": sampling, "between": PAIRS[sampling]}
    crossing, _, winner = jm.boundary(**at, method="exact")
    before, after = (enumeration.difference(**at, delta=crossing * x) for x in (0.999, 1.001))
    assert (before > 0, after > 0) == (winner == 1, winner == 0)


@pytest.mark.slow
def test_a_narrow_lead_beside_no_drift_is_found_from_afar():
    pair, true = PAIRS["by_prediction"], Method("exact", True, sampling="by_prediction")
    for at in enumeration.rows(scenarios(12, most=700)):
        at = {name: float(at[name]) for name in ("alpha", "n", "p00", "p11", "share")}
        ranges = winning_ranges(pair, at, true)
        for delta in np.outer([-1, 1], np.geomspace(2e-5, 0.02, 7)).ravel():
            (winner,) = (part["winner"] for part in ranges if part["from"] <= delta < part["to"])
            gap = enumeration.difference(**at, delta=delta, sampling="by_prediction", clip=True)
            assert winner == pair[int(gap > 0)]


@pytest.mark.slow
def test_an_unclipped_grid_drawn_by_truth_shares_its_sums():
    at = {"alpha": [0.05, 0.3], "n": [9, 70], "p00": P, "p11": P, "delta": 0.02}
    at |= {"share": [0.04, 0.3], "sampling": "by_truth", "estimator": "misclassification"}
    job = Request(jm.mse, at | {"method": "exact", "clip": False}).job()
    (shared,) = job.quantity.alternatives
    (found,) = route.to_host(job._replace(quantity=shared), jax.devices("cpu"))
    assert np.isinf(found[:, 0, ..., 0]).all()  # 9 × 0.04 rounds to no positive unit
    for index in np.random.default_rng(0).integers(found.shape, size=(60, 5)):
        names = "alpha", "n", "p00", "p11", "share"
        cell = at | {name: at[name][i] for name, i in zip(names, index, strict=True)}
        assert found[*index] == pytest.approx(enumeration.mse(**cell), rel=1e-5)


def test_the_slope_in_share_is_zero_at_neymans_allocation():
    at = {"alpha": 0.1, "n": 1e9, "p00": 0.95, "p11": 0.8, "sampling": "by_truth"}
    negative, positive = 0.9 * binom.std(1, 0.95), 0.1 * binom.std(1, 0.8)
    shares = positive / (negative + positive) * np.array([0.999, 1.001])
    slopes = jm.gradient(jm.mse, "share")("misclassification", **at, share=shares)["d_share"]
    assert slopes[0] < 0 < slopes[1]


def test_a_grid_records_its_design_and_only_then():
    at = {"estimator": "ppi", "alpha": 0.1, "n": 100, "p": 0.9}
    grid = jm.sweep(jm.mse, **at, sampling="by_prediction", share=[0.2, 0.5])
    expected = [enumeration.mse(**at, sampling="by_prediction", share=x) for x in (0.2, 0.5)]
    assert (grid.dims, grid.attrs["sampling"]) == (("share",), "by_prediction")
    np.testing.assert_allclose(grid, expected)
    request = Request(jm.mse, at | {"sampling": "random"})
    assert not {"sampling", "share"} & {*request.options, *request.coordinates}


@pytest.mark.parametrize(
    ("function", "given", "words"),
    [
        (jm.mse, {"estimator": "ppi", "share": 0.5}, "share cannot go with sampling='random'"),
        (jm.simulate, {"estimator": "ppi", "share": 0.5}, "share cannot go"),
        (jm.mse, {"estimator": "ppi", "sampling": "by_truth"}, "needs the test set's true rate"),
        (jm.mse, {"estimator": lambda t, r, r0: t.alpha, "sampling": "by_truth"}, "true rate"),
        (jm.boundary, {"sampling": "by_truth"}, "calibration cannot go"),
        (jm.reliable, {"sampling": "by_truth"}, "calibration cannot go"),
        (jm.boundary, {"sampling": "by_predictions"}, "Did you mean 'by_prediction'"),
        (jm.boundary, {"sampling": "by_prediction", "share": 1}, "strictly between 0 and 1"),
        (jm.gradient(jm.boundary, "share"), {}, "needs sampling"),
        (
            jm.gradient(jm.boundary, "share"),
            {"sampling": "by_prediction", "method": "exact"},
            "n·share is a whole number",
        ),
    ],
)
def test_refusals(function, given, words):
    with pytest.raises(ValueError, match=words):
        function(alpha=0.3, n=100, p=0.8, **given)

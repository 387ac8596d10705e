import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxmis as jm
from tests import textbook


@pytest.mark.parametrize("estimator", jm.ESTIMATORS)
def test_reference_values(estimator):
    rows = [row for row in textbook.reference("closed_forms.csv") if row["estimator"] == estimator]
    assert len(rows) == 20
    for row in rows:
        bias, variance = row.pop("bias"), row.pop("variance")
        assert jm.bias(**row) == pytest.approx(bias, rel=1e-9, abs=1e-15)
        assert jm.variance(**row) == pytest.approx(variance, rel=1e-9, abs=1e-15)
        assert jm.mse(**row) == pytest.approx(bias**2 + variance, rel=1e-9, abs=1e-15)


@pytest.mark.parametrize(
    "estimator", ["classify_and_count", "subtracted_bias", "calibration", "ppi"]
)
def test_a_drifting_accuracy_at_chance_level(estimator):
    """The apparent drift is infinite at s = 0, but these estimators do not divide by s."""
    at = {"alpha": 0.3, "n": 200, "p00": 0.4, "delta": 0.1, "delta_p00": 0.05, "delta_p11": -0.1}
    beside = textbook.mse(estimator, **at, p11=0.6 + np.array([-1e-5, 1e-5]))
    assert jm.mse(estimator, **at, p11=0.6) == pytest.approx(beside.mean(), rel=1e-7)


def test_an_accuracy_must_stay_a_share():
    at = {"alpha": 0.3, "n": 200, "p": 0.8}
    errors = jm.mse("ppi", **at, delta_p00=[0.2, 0.21, 0, 0], delta_p11=[-0.8, 0, -0.81, 0])
    assert np.isnan(errors).tolist() == [False, True, True, False]
    with pytest.raises(ValueError, match=r"delta_p11=0.3 .* p=0.8 to 1.1.* -0.8 and 0.2"):
        jm.mse("ppi", **at, delta_p11=0.3)


def test_derivatives_in_drifts_that_were_left_out():
    slopes = jm.gradient(jm.bias, ("delta_p00", "delta_p11"))
    found = slopes("misclassification", alpha=0.3, n=1e15, p00=0.8, p11=0.7)
    assert_allclose([*found.values()], [-0.7 / 0.5, 0.3 / 0.5])


def assert_printed(value, printed, unit):
    """The sources print three decimals, the last of them sometimes cut off and not rounded."""
    assert abs(value / unit - printed) < 1e-3


@pytest.mark.parametrize(
    ("estimator", "table_2", "table_3"),
    [
        ("baseline", (0, 2.500, 1.581), (0, 1.960, 4.427)),
        ("classify_and_count", (5.000, 0, 5.000), (-2.820, 0, 28.200)),
        ("subtracted_bias", (3.500, 2.244, 3.807), (-0.254, 3.377, 6.342)),
        ("misclassification", (-0.033, 25.025, 5.003), (-0.003, 3.587, 5.989)),
        ("calibration", (0, 2.275, 1.508), (0, 1.289, 3.591)),
    ],
)
def test_kloos_tables_2_and_3(estimator, table_2, table_3):
    for (alpha, p00, p11), printed, units in [
        ((0.5, 0.6, 0.7), table_2, (1e-2, 1e-4, 1e-2)),
        ((0.98, 0.94, 0.97), table_3, (1e-2, 1e-5, 1e-3)),
    ]:
        at = {"alpha": alpha, "n": 1000, "p00": p00, "p11": p11, "method": "refined"}
        values = (
            jm.bias(estimator, **at),
            jm.variance(estimator, **at),
            jm.mse(estimator, **at) ** 0.5,
        )
        for figures in zip(values, printed, units, strict=True):
            assert_printed(*figures)


@pytest.mark.parametrize(
    ("later", "printed"),
    [
        (0.41, (-0.123, 26.436, 8.182, 2.274)),
        (0.44, (-0.093, 25.786, 5.455, 2.272)),
        (0.47, (-0.063, 25.315, 2.727, 2.272)),
        (0.50, (-0.033, 25.025, 0, 2.273)),
        (0.53, (-0.003, 24.915, -2.727, 2.275)),
        (0.56, (0.027, 24.985, -5.455, 2.279)),
        (0.59, (0.057, 25.235, -8.182, 2.284)),
    ],
)
def test_thesis_table_4_1(later, printed):
    at = {"alpha": 0.5, "n": 1000, "p00": 0.6, "p11": 0.7, "delta": later - 0.5}
    values = [
        function(estimator, **at, method=method)
        for estimator, method in [("misclassification", "refined"), ("calibration", "asymptotic")]
        for function in (jm.bias, jm.variance)
    ]
    for figures in zip(values, printed, (1e-2, 1e-4) * 2, strict=True):
        assert_printed(*figures)


def estimate(name, cells, rate, reference):
    n00, n01, n10, n11 = cells
    p00, p11 = n00 / (n00 + n01), n11 / (n10 + n11)
    s = p00 + p11 - 1

    def calibrated(r):
        return r * n11 / (n01 + n11) + (1 - r) * n10 / (n00 + n10)

    return {
        "baseline": n10 + n11,
        "classify_and_count": rate,
        "subtracted_bias": rate * (2 - s) - (1 - p00),
        "misclassification": (rate + p00 - 1) / s,
        "calibration": calibrated(rate),
        "ppi": rate + n10 - n01,
        "mixed": calibrated(reference) + (rate - reference) / s,
    }[name]


@pytest.mark.parametrize("estimator", jm.ESTIMATORS)
def test_delta_method_on_the_estimators_definition(estimator, x64):
    alpha, n, p00, p11, delta = 0.22, 700, 0.87, 0.66, 0.13
    cells = np.array([p00, 1 - p00, 1 - p11, p11]) * np.repeat([1 - alpha, alpha], 2)
    covariance = (np.diag(cells) - np.outer(cells, cells)) / n
    reference = cells[1] + cells[3]

    def of(cells):
        return estimate(estimator, cells, reference + delta * (p00 + p11 - 1), reference)

    value, slope, curve = jax.jit(lambda c: (of(c), jax.grad(of)(c), jax.hessian(of)(c)))(cells)
    at = {"alpha": alpha, "n": n, "p00": p00, "p11": p11, "delta": delta}
    bias = float(value - (alpha + delta) + jnp.sum(curve * covariance) / 2)
    assert jm.bias(estimator, **at) == pytest.approx(bias, rel=1e-9)
    assert jm.variance(estimator, **at) == pytest.approx(
        float(slope @ covariance @ slope), rel=1e-9
    )


@pytest.mark.parametrize("estimator", jm.ESTIMATORS)
def test_random_scenarios_and_swapping_the_classes(estimator):
    at = textbook.scenarios(1, 400) | {"population": 3000.0, "method": "refined"}
    at["p00"] = np.random.default_rng(2).random(400)  # worse than chance too
    errors = jm.mse(estimator, **at)
    assert_allclose(errors, textbook.mse(estimator, **at), rtol=1e-9)
    swapped = {"alpha": 1 - at["alpha"], "p00": at["p11"], "p11": at["p00"], "delta": -at["delta"]}
    assert_allclose(jm.mse(estimator, **at | swapped), errors, rtol=1e-9)


@pytest.mark.parametrize(
    ("p00", "p11", "undefined"),
    [
        (0.5, 0.5, {"misclassification", "mixed"}),
        (0.3, 0.7, {"misclassification", "mixed"}),
        (0.9, 0.1, {"misclassification", "mixed"}),
        (1, 0, {"misclassification", "mixed", "calibration"}),
        (0, 1, {"misclassification", "mixed", "calibration"}),
        (0, 0, set()),
        (1, 1, set()),
    ],
)
def test_dividing_by_zero_gives_an_infinite_mse(p00, p11, undefined):
    at = {"alpha": 0.3, "n": 100, "p00": p00, "p11": p11, "delta": 0.1, "population": 1e4}
    for estimator in jm.ESTIMATORS:
        error = jm.mse(estimator, **at)
        assert error == np.inf if estimator in undefined else 0 <= error < np.inf


def test_variance_is_not_negative_where_a_drift_rounds_past_the_edge():
    at = {"alpha": 0.3, "n": 100, "p00": 1, "p11": 0.8, "population": 100}
    assert jm.variance("classify_and_count", **at, delta=-(0.1 + 0.2)) == 0


def test_theorem_2_bounds_on_the_bias_slope():
    random = np.random.default_rng(3)
    alpha, p = random.uniform(0.001, 0.999, 2000), random.uniform(0.5, 1, 2000)
    p00, p11 = random.uniform(0.5, p, (2, 2000))
    h = jm.bias_slope(alpha=alpha, p00=p00, p11=p11)
    assert np.all((4 * p * (1 - p) <= h) & (h <= 1))
    bias = jm.bias("calibration", alpha=alpha, n=10, p00=p00, p11=p11, delta=-alpha)
    assert_allclose(bias, alpha * h, rtol=1e-12)
    assert_allclose(jm.bias_slope(alpha=0.5, p=p), 4 * p * (1 - p), rtol=1e-12)  # it is sharp
    assert_allclose(jm.bias_slope(alpha=0.3, p00=[1, 0, 0.5], p11=[0, 1, 0.5]), 1, rtol=1e-15)

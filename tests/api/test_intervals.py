import math

import numpy as np
import pandas as pd
import pytest

import jaxmis as jm
from jaxmis.api import intervals

TABLE = [[213, 17], [12, 208]]
AT = {"alpha": 220 / 450, "n": 450, "p00": 213 / 230, "p11": 208 / 220}


def test_the_estimate_is_the_boundary_at_the_tables_proportions():
    found = jm.boundary_interval(TABLE)
    assert found.estimate == pytest.approx(jm.boundary(**AT).crossing, rel=1e-12)
    assert found == jm.boundary_interval(jm.Table(213, 17, 12, 208))
    narrow = jm.boundary_interval(TABLE, 0.5)
    assert found.lower < narrow.lower < found.estimate < narrow.upper < found.upper
    assert jm.boundary_interval(TABLE, within=(0, -1)).upper < 0


def test_the_interval_and_the_chances_agree_with_random_draws_from_the_posterior():
    n00, n01, n10, n11 = np.random.default_rng(0).dirichlet(np.ravel(TABLE) + 0.5, 50_000).T
    at = {"alpha": n10 + n11, "n": 450, "p00": n00 / (n00 + n01), "p11": n11 / (n10 + n11)}
    crossings = jm.boundary(**at).crossing
    expected = np.quantile(crossings, [0.025, 0.975])
    assert jm.boundary_interval(TABLE)[1:] == pytest.approx(expected, rel=0.005)
    passed = np.mean(crossings < 0.027)
    found = intervals.chances(intervals.measured(TABLE), delta=0.027)
    assert found == pytest.approx((passed, 1 - passed), abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sampling", "alpha", "p00", "p11"),
    [
        ("random", 0.3, 0.8, 0.7),
        ("random", 0.05, 0.97, 0.9),
        ("by_truth", 0.1, 0.9, 0.8),
        ("by_truth", 0.1, 0.85, 0.85),  # beside the accuracies at which the first winner changes
        ("by_prediction", 0.1, 0.9, 0.8),
    ],
)
def test_it_covers_the_true_boundary(sampling, alpha, p00, p11):
    cells = np.array(
        [[(1 - alpha) * p00, (1 - alpha) * (1 - p00)], [alpha * (1 - p11), alpha * p11]]
    )
    random, given, how = np.random.default_rng(1), {}, {"sampling": sampling}
    tables = random.multinomial(200, cells.ravel(), 150)
    if sampling == "by_truth":
        how["between"], given = ("misclassification", "subtracted_bias"), {"alpha": alpha}
        tables = random.multinomial(100, cells / cells.sum(1, keepdims=True), (150, 2))
    elif sampling == "by_prediction":
        given = {"reference_rate": cells[:, 1].sum()}
        tables = random.multinomial(100, (cells / cells.sum(0)).T, (150, 2)).swapaxes(1, 2)
    truth = jm.boundary(alpha=alpha, n=200, p00=p00, p11=p11, **how).crossing
    found = [jm.boundary_interval(table, **how, **given) for table in tables]
    assert np.mean([each.lower <= truth <= each.upper for each in found]) >= 0.9


@pytest.mark.slow
def test_estimators_that_agree_without_drift_have_no_chance_of_a_lead():
    known = intervals.measured([54, 8, 6, 32], "by_prediction", reference_rate=0.2)
    assert sum(intervals.chances(known, sampling="by_prediction", method="exact", clip=True)) < 0.02


def test_a_boundary_that_may_not_exist():
    assert jm.boundary_interval([30, 20, 20, 30]).upper == math.inf
    assert np.isnan(jm.boundary_interval(TABLE, within=(0, 0.001))).all()


def test_a_dataframe_is_read_by_its_labels():
    frame = pd.DataFrame([[90, 10], [40, 160]], ["ill", "well"], ["ill", "well"])
    assert jm.boundary_interval(frame, positive="ill") == jm.boundary_interval([160, 40, 10, 90])
    with pytest.raises(ValueError, match="which is the positive class"):
        jm.boundary_interval(frame)


@pytest.mark.parametrize(
    ("table", "given", "words"),
    [
        ([1, 2, 3], {}, "four whole counts"),
        ([0.4, 0.1, 0.1, 0.4], {}, "four whole counts"),
        ([5, -1, 3, 4], {}, "four whole counts"),
        ([5, 2, 0, 0], {}, "no truly positive unit"),
        (TABLE, {"level": 95}, "Did you mean 0.95"),
        (TABLE, {"n": 5}, "no argument 'n'"),
        (TABLE, {"population": [10, 20]}, "single number"),
        (TABLE, {"alpha": 0.1}, "only with sampling='by_truth'"),
        (TABLE, {"sampling": "by_truth"}, "cannot show the true rate"),
        (TABLE, {"sampling": "by_prediction"}, "reference_rate"),
        ([5, 0, 3, 0], {"sampling": "by_prediction", "reference_rate": 0.1}, "no predicted pos"),
    ],
)
def test_refusals(table, given, words):
    with pytest.raises((ValueError, TypeError), match=words):
        jm.boundary_interval(table, **given)

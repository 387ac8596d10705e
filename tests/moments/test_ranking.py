import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxmis as jm
from tests import textbook


@pytest.mark.parametrize("options", [{}, {"among": jm.ESTIMATORS}, {"among": ["ppi", "baseline"]}])
def test_winner_and_margin(options):
    at = textbook.scenarios(6, 2000)
    among = options.get("among", jm.ESTIMATORS[:5])
    errors = np.array([textbook.mse(name, **at) for name in among])
    winner, margin = jm.best_estimator(**at, **options)
    assert winner.dtype == np.int8
    assert_array_equal(winner, errors.argmin(axis=0))
    best, runner_up = np.sort(errors, axis=0)[:2]
    assert_allclose(margin, np.sqrt(runner_up / best), rtol=1e-8)


@pytest.mark.parametrize("among", [("mixed", "calibration"), ("calibration", "mixed")])
def test_a_tie_goes_to_the_first(among):
    winner, margin = jm.best_estimator(
        among=among, **textbook.without(textbook.scenarios(7, 500), "delta")
    )
    assert not winner.any()
    assert np.all(margin == 1)


def test_zero_infinite_and_infeasible_errors():
    at = {"alpha": 0.3, "n": 100, "among": ("misclassification", "calibration")}
    winner, margin = jm.best_estimator(
        **at, p00=[1, 1, 0.5, 0.8], p11=[1, 0, 0.5, 0.8], delta=[0, 0, 0, 0.8]
    )
    assert winner.tolist() == [0, 0, 1, -1]
    assert_array_equal(margin, [1, 1, np.inf, np.nan])
    assert jm.best_estimator(alpha=0.3, n=100, p=1, among=("baseline", "ppi")) == (1, np.inf)

"""Where the papers' boundary is close to the exact, clipped one, judged from closed forms alone."""

import jax.numpy as jnp
from jax import Array

from jaxmis.estimators import PAPERS_PAIR, Method
from jaxmis.moments.closed_forms import Sampling
from jaxmis.moments.methods import moments
from jaxmis.moments.scenario import Scenario
from jaxmis.solver.crossing import Values, first_crossing

_MOST_ERROR, _LEAST_DEVIATIONS = 0.04, 1.5


def reliable(values: Values, within: tuple[Array, Array] | None) -> Array:
    """2(v0 + v1)/(s²h) + 3|δ_refined/δ − 1| < 0.04, and α + δ is not near 0 or 1.

    The first term measures the noise of ŝ, and the second that of the counts. Near 0 and 1,
    clipping changes the misclassification estimator.
    """
    asymptotic = Method("asymptotic")
    drift, refined = (
        first_crossing(PAPERS_PAIR, method, "delta", values, within).crossing
        for method in (asymptotic, Method("refined"))
    )
    scenario = Scenario.of(values | {"delta": drift})
    at = Sampling(scenario.classifier, scenario.symbols)
    noise = sum(at.accuracy_variances()) * at.c.inverse_s**2 / at.c.h
    error = 2 * noise + 3 * abs(refined / drift - 1)

    misclassification = moments("misclassification", asymptotic, scenario)
    centre = at.with_accuracy_drift(at.positives, at.c.inverse_s)
    room = jnp.minimum(centre, 1 - centre)
    return (error < _MOST_ERROR) & (room > _LEAST_DEVIATIONS * jnp.sqrt(misclassification.variance))

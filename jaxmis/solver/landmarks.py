"""The points around which D can change sign twice within one step of the scan."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from jaxmis.core.estimators import (
    Estimator,
    Pair,
    is_papers_pair,
)
from jaxmis.core.methods import Method
from jaxmis.moments import delta_method, difference
from jaxmis.moments.scenario import Scenario

Along = Callable[[Array], Scenario]
"""The scenario at a point of the axis."""

_NEWTON_STEPS = 4


def chance_level(along: Along, like: Array) -> Array:
    """Where s = 0, and D spikes."""
    return _zero_of_linear(lambda x: along(x).classifier.s, like)


def unbiased(
    between: Pair, method: Method, axis: str, along: Along, start: Array, stop: Array
) -> list[Array]:
    """Where an estimator's bias passes through zero, and it is briefly very good."""
    drifts = along(start).accuracy_drifts
    if axis == "delta" and not drifts and is_papers_pair(between):
        return [jnp.zeros_like(start)]
    counts_raw = [] if drifts else [each for each in between if each.raw_bias_share]
    # While the accuracy holds, no other closed form's bias turns along α or an accuracy.
    only_those = not (drifts or method.is_exact) and method.keeps_affine(*between)
    points = [
        _zero_of_bias(estimator, method, along, start, stop)
        for estimator in between
        # Dividing by ŝ leaves no bias in the limit, unless the accuracy drifts.
        if not (
            only_those or estimator in counts_raw or (estimator.divides_by_youden and not drifts)
        )
    ]
    if counts_raw:
        points.append(_zero_of_linear(lambda x: along(x).production.steady_raw_bias, start))
    return points


def vertex(between: Pair, method: Method, scenario: Scenario) -> Array:
    """The drift midway between the formulas' two crossings, which can be very close together."""
    formulas = Method("asymptotic", sampling=method.sampling)
    _, slope, bend = difference.quadratic(between, formulas, scenario, "delta")
    return -slope / jnp.where(bend == 0, 1, 2 * bend)


def _zero_of_linear(function: Callable[[Array], Array], like: Array) -> Array:
    at_0, at_1 = (function(jnp.full_like(like, x)) for x in (0, 1))
    return at_0 / jnp.where(at_0 == at_1, 1, at_0 - at_1)


def _zero_of_bias(
    estimator: Estimator, method: Method, along: Along, start: Array, stop: Array
) -> Array:
    """A few Newton steps from the middle. Any point of the range will do if they find nothing."""
    low, high = jnp.minimum(start, stop), jnp.maximum(start, stop)
    bias = partial(delta_method.limit_bias, estimator, method.design)

    def step(_: Array, x: Array) -> Array:
        value, slope = jax.jvp(lambda x: bias(along(x)), (x,), (jnp.ones_like(x),))
        moved = jnp.clip(x - value / slope, low, high)
        return jnp.where(jnp.isnan(moved), x, moved)

    return jax.lax.fori_loop(0, _NEWTON_STEPS, step, (low + high) / 2)

"""A clipped estimator's moments, read from curves that many cells share."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmis.core.designs import DESIGNS, Design
from jaxmis.core.estimators import NAMED, Estimator
from jaxmis.moments.designs import Groups, second_size
from jaxmis.moments.exact import margins
from jaxmis.moments.exact.sums import Rates, over_rates
from jaxmis.moments.scenario import Classifier, Moments, Production, Scenario, inverse
from jaxmis.xla.fusion import stage
from jaxmis.xla.tracing import exportable

ESTIMATOR = NAMED["misclassification"]


@exportable
class Curves(NamedTuple):
    """Sums over the defined tables of the estimate g and of g², as functions of the rate r.

    A row belongs to one α and one p00. Its last axis runs over a few values of p11, between which a
    cell interpolates.
    """

    rates: Array
    """Rising from 0 to 1."""
    sums: Array
    """For each row and rate: the two sums, and then their slopes just above that rate."""
    defined: Array
    """For each row, the probability that g is defined."""
    reversed: Array
    """For each row, the probability that ŝ < 0. Both sums leave out that constant."""


@exportable
class Place(NamedTuple):
    """Where one cell lies among the curves."""

    row: Any
    weights: Any
    anchor: Any = None
    """Drawn by prediction: the cell's own `anchors`, which both sums leave out."""


def serve(estimator: Estimator, design: Design) -> bool:
    """Whether the points at which an estimate is clipped are the same for all the cells."""
    if design.is_random:
        return estimator == ESTIMATOR
    return estimator.is_affine and (design.fixes_truth or estimator.divides_by_youden)


def moments(estimator: Estimator, scenario: Scenario) -> Moments:
    assert scenario.closure is not None
    shared, place = scenario.closure["block"]
    curves, target = shared[estimator.name], scenario.production.positives
    if estimator.is_weighted:
        defined, *constants = place.anchor
    else:
        defined, constant = ((take(each, place.row) * place.weights).sum() for each in curves[2:])
        constants = [constant] * 2
    divisor = jnp.where(defined > 0, defined, 1)

    def at_rates(rates: Rates) -> tuple[Array, Array]:
        rate, per_scale = _relative(*rates) if estimator.is_weighted else (rates[0], 1)
        mixes = (per_scale, 0), (-2 * target * per_scale, per_scale**2)
        means = (
            (_read(curves, place, rate, mix) + sum(map(jnp.multiply, mix, constants))) / divisor
            for mix in mixes
        )
        return next(means) - target, next(means) + target**2

    bias, mse = over_rates(at_rates, estimator, scenario.production)
    return Moments(bias, mse - bias**2, defined > 0, jnp.clip(1 - defined, 0, 1), mse)


def _relative(rate: Array, reference: Array) -> tuple[Array, Array]:
    """x and 1/Z of `fixed_hinges`."""
    up, down = rate * (1 - reference), (1 - rate) * reference
    return up * inverse(up + down), (up + down) * inverse(2 * reference * (1 - reference))


def anchors(n: Array, share: Array, cells: Array) -> Array:
    """For cells drawn by prediction: P(g is defined), and the sums of g and g² without drift.

    The estimate is then calibration's, unless ŝ = 0. The two nearly tie, more closely than a curve
    can tell, so the curves hold only the change from these exact figures. The rows of `cells` are
    α, p00 and p11.
    """
    design, calibration = DESIGNS["by_prediction"], NAMED["calibration"]

    def at(alpha: Array, p00: Array, p11: Array) -> Array:
        c = Classifier(alpha, p00, p11, share)
        groups = Groups.of(design, c, n)
        variance = margins.moments(calibration, design, n, Production(c, {"delta": 0})).variance
        inputs = n, second_size(n, share), groups.c.p00, groups.c.p11
        ties = margins.at_chance(inputs, is_fixed=True, powers=np.arange(3))
        return groups.exist * (jnp.array([1, alpha, alpha**2 + variance]) - ties)

    return jax.vmap(at)(*cells)


def _read(curves: Curves, place: Place, rate: Array, mix: tuple) -> Array:
    """The sum of x·g + y·g², for the `mix` (x, y).

    Between two rates it takes the parabola that has the lower one's value and slope, and the upper
    one's value. That is exact unless a hinge lies in between.
    """
    rate = stage(rate)  # or each step of the bisection would compute it again
    size, fixed = len(curves.rates), jax.lax.stop_gradient(rate)
    index = jnp.int32(0)
    for bit in reversed(range((size - 1).bit_length())):
        further = jnp.minimum(index + 2**bit, size - 2)
        index = jnp.where(take(curves.rates, further) <= fixed, further, index)
    index = stage(index)
    low, high = take(curves.rates, index), take(curves.rates, index + 1)
    step = jnp.clip(rate, 0, 1) - low
    square = (step / (high - low)) ** 2
    parts = 1 - square, step - square * (high - low), square

    flat, first = curves.sums.reshape(-1, len(place.weights)), 4 * (place.row * size + index)
    rows = [take(flat, first + offset) for offset in range(6)]
    factors = stage([part * each for part in parts for each in mix])
    # Unless the terms are stored, XLA stores all six rows for its library to add up.
    return stage(sum(map(jnp.multiply, rows, factors)) * place.weights).sum()


def take(array: Array, index: Array) -> Array:
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)

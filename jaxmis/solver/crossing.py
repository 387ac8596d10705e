"""The boundary for one scenario: its range, its status and its derivatives."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxmis.estimators import is_papers_pair
from jaxmis.fusion import stage
from jaxmis.moments import closed_forms, difference
from jaxmis.moments.scenario import Scenario
from jaxmis.parameters import DRIFT_PARTNER, OTHER_ACCURACY, PARAMETERS
from jaxmis.results import NO_WINNER, Boundary, Status
from jaxmis.solver import quadratic, scan
from jaxmis.solver.newton import Search

Values = dict[str, Array]

QUADRATIC_AXES = ("delta", "n")

# The papers' pair seldom has two crossings close together. Some other pairs often do.
_PAPERS_STEPS, _OTHER_STEPS = 32, 96


def first_crossing(
    between: tuple[str, str],
    method: str,
    axis: str,
    values: Values,
    within: tuple[Array, Array] | None,
) -> Boundary:
    """Where D first changes sign along `axis`, with the other parameters at `values`."""

    def d(values: Values, x: Array) -> Array:
        return difference.mse_difference(between, method, Scenario.of(values | {axis: x}))

    def sign(x: Array) -> Array:
        return difference.sign(between, method, Scenario.of(fixed | {axis: x}))

    fixed, within = jax.lax.stop_gradient((values, within))
    start, stop, upward = _range(axis, fixed, within)
    if axis in QUADRATIC_AXES:
        coefficients = difference.quadratic(
            between, method, Scenario.of(fixed | {axis: start}), axis
        )
        if axis == "n":
            search = quadratic.first_root(coefficients, 1 / start, 1 / stop, ~jnp.bool(upward))
            search = search._replace(root=1 / search.root)
        else:
            search = quadratic.first_root(coefficients, start, stop, upward)
    else:
        landmarks = _landmarks(between, axis, fixed, passes_chance=within is not None)
        steps = _PAPERS_STEPS if is_papers_pair(between) else _OTHER_STEPS
        search = scan.first_root(partial(d, fixed), sign, start, stop, steps, landmarks)

    crossing, status, winner = _classify(search, jnp.where(upward, start < stop, start > stop))
    return Boundary(_implicit(d, PARAMETERS[axis].typical, values, crossing), status, winner)


def _landmarks(
    between: tuple[str, str], axis: str, values: Values, *, passes_chance: bool
) -> list[Array]:
    """The points around which D can change sign twice within one step of the scan.

    It spikes at s = 0, where the default ranges begin. It dips where the classifier's two kinds of
    error cancel, as an estimator that inherits the count's bias is briefly very good there.
    """

    def zero_of(linear: Callable[[Scenario], Array]) -> Array:
        at_0, at_1 = (
            linear(Scenario.of(values | {axis: jnp.full_like(values["n"], x)})) for x in (0, 1)
        )
        return at_0 / jnp.where(at_0 == at_1, 1, at_0 - at_1)

    landmarks = []
    if passes_chance and axis != "alpha":
        landmarks.append(zero_of(lambda at: at.classifier.s))
    if set(between) & set(closed_forms.WITH_RAW_BIAS):
        landmarks.append(zero_of(lambda at: at.classifier.raw_bias(at.delta)))
    return landmarks


def _range(
    axis: str, values: Values, within: tuple[Array, Array] | None
) -> tuple[Array, Array, Array | bool]:
    """The feasible part of the range, less its two ends, and whether it is walked upward."""
    parameter, dtype = PARAMETERS[axis], next(iter(values.values())).dtype
    limits = jnp.finfo(dtype)
    low: Any = parameter.low
    high: Any = min(parameter.high, float(limits.max) ** 0.5)
    if axis in DRIFT_PARTNER:
        other = values[DRIFT_PARTNER[axis]]
        low, high = jnp.maximum(low, -other), jnp.minimum(high, 1 - other)

    upward: Array | bool
    if within is None:  # every default range is walked upward
        assert parameter.search is not None
        start, stop = (jnp.asarray(end, dtype) for end in parameter.search)
        if axis in OTHER_ACCURACY:
            start = 1 - values[OTHER_ACCURACY[axis]]
        start = jnp.maximum(start, low) if axis == "alpha" else start
        stop, upward = jnp.minimum(stop, high), True
    else:
        start, stop = (jnp.clip(end, low, high) for end in within)
        upward = within[0] < within[1]

    def margin(end: Array) -> Array:
        # Wider than a root's rounding error, so a search may begin at the crossing before it.
        size = float(limits.eps) ** 0.8 * abs(end) + float(limits.eps) ** 1.5
        return jnp.where(upward, size, -size)

    return start + margin(start), stop - margin(stop), upward


def _classify(search: Search, feasible: Array) -> Boundary:
    def code(status: Status, winner: Any) -> Array:
        return jnp.int8(4 * status + 1) + winner

    # Status and winner share one byte until the end, so that the CPU derives them in one loop.
    crossing = stage(jnp.where(feasible, search.root, jnp.nan))
    winner = search.starts_positive.astype(jnp.int8)
    confirmed = jnp.where(
        search.multiple, code(Status.MULTIPLE, winner), code(Status.FOUND, winner)
    )
    crosses = jnp.where(jnp.isnan(crossing), code(Status.NOT_CONVERGED, NO_WINNER), confirmed)
    has_sign = search.starts_positive | search.starts_negative
    stays = jnp.where(has_sign, code(Status.NO_CROSSING, winner), code(Status.TIE, NO_WINNER))
    outcome = jnp.where(search.found, crosses, stays)
    outcome = stage(jnp.where(feasible, outcome, code(Status.INVALID, NO_WINNER)))
    return Boundary(crossing, outcome >> 2, (outcome & 3) - 1)


@partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _implicit(
    d: Callable[[Values, Array], Array], stand_in: float, values: Values, root: Array
) -> Array:
    """`root`, with the derivatives that d(values, root) = 0 implies."""
    return root


@_implicit.defjvp
def _implicit_jvp(
    d: Callable[[Values, Array], Array],
    stand_in: float,
    primals: tuple[Values, Array],
    tangents: tuple[Values, Array],
) -> tuple[Array, Array]:
    """dx = −(∂D/∂θ · dθ)/(∂D/∂x). The rule calls itself, so higher derivatives are exact too."""
    values = primals[0]
    root = _implicit(d, stand_in, *primals)
    # A NaN here would reach the reverse gradient of every parameter that other cells share.
    x = jnp.where(jnp.isnan(root), stand_in, root)
    _, slope = jax.jvp(partial(d, values), (x,), (jnp.ones_like(x),))
    _, change = jax.jvp(lambda values: d(values, x), (values,), (tangents[0],))
    moves = ~jnp.isnan(root) & (slope != 0)
    return root, jnp.where(moves, -change / jnp.where(moves, slope, 1), 0)

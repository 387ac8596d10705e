"""The boundary for one scenario: its range, its status and its derivatives."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_derivatives import SymbolicZero

from jaxmis.core.estimators import (
    Pair,
    is_papers_pair,
)
from jaxmis.core.methods import LARGEST_FULL_SUM_N, Method, largest_n
from jaxmis.core.parameters import DRIFTS, OTHER_ACCURACY, PARAMETERS, partners
from jaxmis.core.results import NO_WINNER, Boundary, Status
from jaxmis.moments import difference
from jaxmis.moments.exact import screening, sums
from jaxmis.moments.exact.sums import Effort
from jaxmis.moments.scenario import Scenario
from jaxmis.solver import integers, landmarks, quadratic, scan
from jaxmis.solver.landmarks import Along
from jaxmis.solver.newton import Function, Search
from jaxmis.xla.fusion import stage, stage_unless_shared

Values = dict[str, Array]
Difference = Callable[[Values, Array], Array]


def first_crossing(
    between: Pair, method: Method, axis: str, values: Values, within: tuple[Array, Array] | None
) -> Boundary:
    """Where D first changes sign along `axis`, with the other parameters at `values`."""

    def d(values: Values, x: Array) -> Array:
        return difference.mse_difference(between, method, Scenario.of(values | {axis: x}))

    def along(x: Array) -> Scenario:
        return Scenario.of(fixed | {axis: x})

    fixed, within = jax.lax.stop_gradient((values, within))
    is_whole = axis == "n" and method.is_exact
    if is_whole:
        assert within is not None
        search, feasible = _over_whole_n(between, method, along, *within)
    else:
        start, stop, upward = _range(axis, fixed, within)
        feasible = jnp.where(upward, start < stop, start > stop)
        if difference.is_quadratic(between, method, axis):
            search = _by_formula(between, method, axis, along, start, stop, upward)
        else:
            search = _by_scan(between, method, axis, along, start, stop, within is not None)

    crossing, status, winner = _classify(search, feasible)
    smooth = partial(_between_whole_n, d) if is_whole else d
    return Boundary(_implicit(smooth, PARAMETERS[axis].typical, values, crossing), status, winner)


def _by_formula(
    between: Pair,
    method: Method,
    axis: str,
    along: Along,
    start: Array,
    stop: Array,
    upward: Array | bool,
) -> Search:
    at = along(start)
    coefficients = difference.quadratic(between, method, at, axis)
    # Along an axis of n each is a short sum of stored terms, quicker to repeat than to store.
    is_short = axis == "delta" and len(at.symbols) == 2 and not method.is_exact
    sources = (at.alpha, at.p00, at.p11), at.n
    coefficients = stage_unless_shared(coefficients, *sources) if is_short else stage(coefficients)
    if axis != "n":
        return quadratic.first_root(coefficients, start, stop, upward)
    search = quadratic.first_root(coefficients, 1 / start, 1 / stop, ~jnp.bool(upward))
    return search._replace(root=1 / search.root)


def _by_scan(
    between: Pair,
    method: Method,
    axis: str,
    along: Along,
    start: Array,
    stop: Array,
    is_users_range: bool,
) -> Search:
    is_summed = any(map(method.sums_tables, between))
    is_steady_pair = is_papers_pair(between) and not along(start).accuracy_drifts
    # Along α few cells share a point of the scan, and float64 has digits to spare.
    pays = axis != "alpha" or start.dtype.itemsize < 8
    factored = is_steady_pair and pays and not method.is_exact

    def at(x: Array) -> Scenario:
        return along(jnp.exp(x) if axis == "n" else x)

    def d(method: Method, x: Array, effort: Effort | None = None) -> Array:
        return difference.for_scan(between, method, at(x), effort, factored=factored)

    def sign(x: Array) -> Array:
        if is_summed:
            return screening.sign(between, method, at(x))
        return difference.sign(between, method, at(x), factored=factored)

    def roughly(x: Array) -> Array:
        return difference.roughly(between, method, at(x))

    if axis == "n":
        start, stop = jnp.log(start), jnp.log(stop)
    points = landmarks.unbiased(between, method, axis, at, start, stop)
    are_named = all(estimator.is_affine for estimator in between)
    if axis == "delta" and is_users_range and are_named and method.design.fixes_prediction:
        points.append(landmarks.vertex(between, method, at(start)))
    if is_users_range and axis in ("p", *OTHER_ACCURACY):  # the default ranges begin at chance
        points.append(landmarks.chance_level(at, start))

    if not is_summed:
        # The papers' pair has two crossings close together only near an end. Others do anywhere.
        nodes = scan.crowded_shares(31) if is_steady_pair else scan.shares(96)
        closed = partial(d, method)
        guide: Function = roughly if method.keeps_affine(*between) else closed
        if factored and axis == "p" and method.design.is_random:
            guide = difference.roughly_along_p(between, method, at, start)
        search = scan.first_root(closed, sign, start, stop, nodes, points, guide)
        return search._replace(root=jnp.exp(search.root)) if axis == "n" else search

    # Along a drift, clipping only bends the usual pair's quadratic.
    is_plain = set(map(str, between)) == set(method.design.usual_pair) and axis in DRIFTS
    nodes = scan.shares(16 if is_plain else 32, sparse_ends=is_plain)
    if is_plain and method.design.fixes_prediction:  # the pair nearly ties without drift
        nodes = scan.steep_shares(at_both_ends=is_users_range)
    function: Callable[..., Array] = partial(d, method)
    efforts = sums.in_stages(method, at(start).n)
    if method.strategy == "curves":
        both = difference.along_drift(between, method, at(start), axis)
        function, sign = (lambda x, _: both(x)[0]), (lambda x: both(x)[1])
        efforts = jax.tree.map(lambda each: each[1:], efforts)
    bracket = scan.first_bracket(sign, start, stop, nodes, points)
    has_formulas = are_named and method.strategy != "curves"
    refined = Method("refined", sampling=method.sampling)
    guess = bracket.approach(partial(d, refined) if has_formulas else None)

    def refine(guess: Array, effort: Effort) -> tuple[Array, None]:
        step = effort.last_step * jnp.minimum(bracket.high - bracket.low, abs(guess - start))
        return bracket.solve(lambda x: function(x, effort), guess, jnp.nan_to_num(step)), None

    return bracket.search._replace(root=jax.lax.scan(refine, guess, efforts)[0])


def _over_whole_n(
    between: Pair, method: Method, along: Along, start: Array, stop: Array
) -> tuple[Search, Array]:
    def sign(n: Array) -> tuple[Array, Array]:
        counts = screening.are_mostly_defined(between, method, along(n))
        return screening.sign(between, method, along(n), counts), counts

    low = jnp.maximum(jnp.ceil(jnp.minimum(start, stop)), 1)
    high = jnp.minimum(jnp.floor(jnp.maximum(start, stop)), largest_n(clip=method.clip))
    upward = start < stop
    return integers.first_change(
        sign, jnp.where(upward, low, high), jnp.where(upward, high, low), upward
    )


def _between_whole_n(d: Difference, values: Values, n: Array) -> Array:
    """D at the whole n, continued by the slope between its neighbours, for derivatives."""
    nearest = jax.lax.stop_gradient(n)
    # Past the n of full sums, the noise of D would drown its change from one n to the next.
    step = jnp.where(nearest > LARGEST_FULL_SUM_N, nearest // 100, 1)
    sizes = jnp.maximum(nearest + step * jnp.array([-1, 0, 1], n.dtype), 1)
    below, here, above = jax.lax.map(partial(d, values), sizes)
    return here + (n - nearest) * (above - below) / (sizes[2] - sizes[0])


def _range(
    axis: str, values: Values, within: tuple[Array, Array] | None
) -> tuple[Array, Array, Array | bool]:
    """The feasible part of the range, less its two ends, and whether it is walked upward."""
    parameter, dtype = PARAMETERS[axis], next(iter(values.values())).dtype
    limits = jnp.finfo(dtype)
    low: Any = parameter.low
    high: Any = min(parameter.high, float(limits.max) ** 0.5)
    for name in partners(axis, values):
        low, high = jnp.maximum(low, -values[name]), jnp.minimum(high, 1 - values[name])

    upward: Array | bool
    if within is None:
        assert parameter.search is not None
        start, stop = (jnp.asarray(end, dtype) for end in parameter.search)
        upward = parameter.search[0] < parameter.search[1]
        if axis in OTHER_ACCURACY:
            start = 1 - values[OTHER_ACCURACY[axis]]
        start = start if axis in DRIFTS else jnp.maximum(start, low)  # no drift is always feasible
        stop = jnp.minimum(stop, high) if upward else jnp.maximum(stop, low)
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
def _implicit(d: Difference, stand_in: float, values: Values, root: Array) -> Array:
    """`root`, with the derivatives that d(values, root) = 0 implies."""
    return root


@partial(_implicit.defjvp, symbolic_zeros=True)
def _implicit_jvp(
    d: Difference, stand_in: float, primals: tuple[Values, Array], tangents: tuple[Values, Array]
) -> tuple[Array, Array]:
    """dx = −(∂D/∂θ · dθ)/(∂D/∂x). The rule calls itself, so higher derivatives are exact too."""
    values = primals[0]
    steps = {name: step for name, step in tangents[0].items() if type(step) is not SymbolicZero}
    root = _implicit(d, stand_in, *primals)
    # A NaN here would reach the reverse gradient of every parameter that other cells share.
    x = jnp.where(jnp.isnan(root), stand_in, root)
    _, slope = jax.jvp(partial(d, values), (x,), (jnp.ones_like(x),))
    moving = {name: values[name] for name in steps}
    _, change = jax.jvp(lambda moving: d(values | moving, x), (moving,), (steps,))
    moves = ~jnp.isnan(root) & (slope != 0)
    return root, jnp.where(moves, -change / jnp.where(moves, slope, 1), 0)

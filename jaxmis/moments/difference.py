"""D = MSE(first) − MSE(second), for affine estimators as a polynomial in the drifts, 1/n and 1/N.

Two good estimators share most of their MSE. Subtracting term by term lets what they share cancel
exactly, and leaves a quadratic in a drift or 1/n, whose coefficients do not depend on that axis.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmis.core.estimators import (
    PAPERS_PAIR,
    Estimator,
    Pair,
    is_papers_pair,
)
from jaxmis.core.methods import Method
from jaxmis.core.parameters import DRIFTS
from jaxmis.moments.exact.sums import Effort
from jaxmis.moments.methods import Rounding, formula, moments
from jaxmis.moments.polynomial import Monomial, Polynomial, horner
from jaxmis.moments.scenario import Classifier, Scenario, zero_within
from jaxmis.xla.fusion import hoist, stage

# Each symbol bears its parameter's name, though the last two stand for its inverse.
_DELTA, _INVERSE_N, _INVERSE_POPULATION = "delta", "n", "population"


def is_quadratic(between: Pair, method: Method, axis: str = _DELTA) -> bool:
    """Whether D is known to be a quadratic in that drift, or in 1/n."""
    is_symbol = axis in DRIFTS or (axis == _INVERSE_N and not method.is_exact)
    return is_symbol and method.keeps_affine(*between)


def mse_difference(between: Pair, method: Method, scenario: Scenario) -> Array:
    """D for one scenario. Two infinite MSEs tie, at 0."""
    if is_quadratic(between, method):
        return horner(_in_delta(between, method, scenario), scenario.delta)
    return _of_totals(between, method, scenario)[0]


def for_scan(
    between: Pair,
    method: Method,
    scenario: Scenario,
    effort: Effort | None = None,
    *,
    factored: bool = False,
) -> Array:
    """D along an axis that changes every term.

    The papers' D can be `factored`, so that nothing cancels as an accuracy nears 1. That takes
    twice the arithmetic, but cells that differ only in n or δ share most of it.
    """
    if factored:
        return mse_difference(between, method, scenario)
    return _of_totals(between, method, scenario, effort)[0]


def along_drift(
    between: Pair, method: Method, scenario: Scenario, axis: str
) -> Callable[[Array], tuple[Array, Array]]:
    """D and its sign as functions of one drift. An affine estimator's MSE is expanded only once."""

    def mse_along(estimator: Estimator) -> Callable[[Array], Array]:
        if not method.keeps_affine(estimator):
            return lambda x: (
                moments(estimator, method, scenario._replace(**dict[str, Any]({axis: x}))).mse
            )
        symbols = scenario.symbols | {axis: Polynomial.symbol(axis)}
        found = formula(estimator, method, scenario, scenario.classifier, symbols)
        first, *others = Polynomial.of(found.mse).coefficients(axis, {})
        return partial(horner, stage([jnp.where(found.defined, first, jnp.inf), *others]))

    errors = [mse_along(estimator) for estimator in between]

    def at(x: Array) -> tuple[Array, Array]:
        value, size = _subtracted(between, method, *(error(x) for error in errors))
        return value, _sign(between, method, value, size)

    return at


def _of_totals(
    between: Pair, method: Method, scenario: Scenario, effort: Effort | None = None
) -> tuple[Array, Array]:
    errors = (moments(estimator, method, scenario, effort).mse for estimator in between)
    return _subtracted(between, method, *errors)


def _subtracted(between: Pair, method: Method, first: Array, second: Array) -> tuple[Array, Array]:
    """D from the two MSEs, and the smaller of them."""
    smaller = jnp.minimum(first, second)
    value = zero_within(first - second, Rounding.of(between, method, smaller).absolute)
    return jnp.where(smaller == jnp.inf, 0, value), smaller


def roughly(between: Pair, method: Method, scenario: Scenario) -> Array:
    """A function with D's zeros to steer a search, with no care for its last digits.

    It is cleared of the poles at s = 0 and at the ends of α, near which Newton's steps would crawl.
    """
    c, symbols = scenario.classifier, scenario.symbols
    first, second = (formula(each, method, scenario, c, symbols).mse for each in between)
    has_poles = any(each.divides_by_youden for each in between)
    return (first - second) * (c.alpha * (1 - c.alpha) * c.s**2 if has_poles else 1)


def roughly_along_p(
    between: Pair, method: Method, along: Callable[[Array], Scenario], like: Array
) -> Callable[[Array], Array]:
    """The same for the papers' pair along p, with far less arithmetic.

    Cleared of its denominators and of its zero at p = 1, D is a quartic in s², or a quintic if it
    is refined. A few of its values give the coefficients, and cells that differ in δ share those.
    """
    power = 3 + (method.name == "refined")
    squares = (1 + np.polynomial.chebyshev.chebpts1(power + 2)) / 2

    rows = np.linalg.inv(np.vander(squares, increasing=True)).tolist()

    def cleared(p: Array) -> list[Array]:
        c = along(p).classifier
        factor = c.s**4 * (c.beta * c.beta_bar) ** power / c.noise
        return [factor * each for each in quadratic(between, method, along(p), _DELTA)]

    found = jax.vmap(cleared)(jnp.asarray((1 + squares**0.5) / 2, like.dtype))
    # Written out, as XLA is slow to multiply a small matrix for each cell.
    values, delta = [list(each) for each in found], along(like).delta
    in_delta = [[sum(map(operator.mul, row, each)) for each in values] for row in rows]
    coefficients = [horner(each, delta) for each in hoist(in_delta, delta)]
    return lambda p: horner(coefficients, (2 * p - 1) ** 2)


def sign(between: Pair, method: Method, scenario: Scenario, *, factored: bool = False) -> Array:
    """The sign of `for_scan` as int8, or 0 where it is lost in the rounding of its terms."""
    if not is_quadratic(between, method):
        return _sign(between, method, *_of_totals(between, method, scenario))
    if factored:
        coefficients = _in_delta(between, method, scenario)
        size = horner(map(abs, coefficients), abs(scenario.delta))
        return _sign(between, method, horner(coefficients, scenario.delta), size)
    c, symbols = scenario.classifier, scenario.symbols
    found = (formula(each, method, scenario, c, symbols) for each in between)
    first, second = (jnp.where(each.defined, each.mse, jnp.inf) for each in found)
    # Two infinite MSEs leave NaN, which has neither sign.
    return _sign(between, method, first - second, 8 * abs(jnp.where(first < second, first, second)))


def _sign(between: Pair, method: Method, value: Array, size: Array) -> Array:
    rounding = Rounding.of(between, method, value).around(
        jnp.minimum(size, jnp.finfo(value.dtype).max)
    )
    return (value > rounding).astype(jnp.int8) - (value < -rounding).astype(jnp.int8)


def _in_delta(between: Pair, method: Method, scenario: Scenario) -> tuple[Array, ...]:
    """D's coefficients in δ, computed once for a whole axis of drifts."""
    return hoist(quadratic(between, method, scenario, _DELTA), scenario.delta)


def quadratic(
    between: Pair, method: Method, scenario: Scenario, axis: str
) -> tuple[Array, Array, Array]:
    """D's coefficients, constant first: in 1/n if `axis` is "n", or else in that drift."""
    values = {name: value for name, value in scenario.symbols.items() if name != axis}
    terms = hoist(_terms(between, method, scenario), values)

    def collect(each: Callable[[Array], Array]) -> list[Array]:
        polynomial = Polynomial(jax.tree.map(each, terms).items())
        coefficients = polynomial.coefficients(axis, jax.tree.map(each, values))
        return [jnp.asarray(value, scenario.alpha.dtype) for value in [*coefficients, 0, 0][:3]]

    c0, c1, c2 = collect(operator.pos)
    if axis == _INVERSE_N:  # its square's terms cancel where a drift ends at a rate of 0 or 1
        c2 = zero_within(c2, Rounding.of(between, method, c2).around(collect(abs)[2]))
    return c0, c1, c2


def _terms(between: Pair, method: Method, scenario: Scenario) -> dict[Monomial, Array]:
    """D's terms. Where an estimator is not defined, only the constant one is left."""
    c, symbols = scenario.classifier, {name: Polynomial.symbol(name) for name in scenario.symbols}
    first, second = (formula(estimator, method, scenario, c, symbols) for estimator in between)

    terms = _subtract(first.mse, second.mse, Rounding.of(between, method, c.alpha))
    if is_papers_pair(between) and method.design.is_random and not method.is_exact:
        order = 1 if between[0].name == PAPERS_PAIR[0] else -1
        terms |= {term: order * gap for term, gap in _variance_gap(c).items() if term in terms}

    zero = jnp.zeros_like(c.alpha)
    infinite = jnp.where(first.defined, -jnp.inf, jnp.where(second.defined, jnp.inf, zero))
    both = first.defined & second.defined
    return {
        term: jnp.where(both, value, zero if term else infinite)
        for term, value in ({(): zero} | terms).items()
    }


def _subtract(first: Polynomial, second: Polynomial, rounding: Rounding) -> dict[Monomial, Array]:
    """The terms of `first - second`, with those that agree to rounding set to zero."""
    terms = (first - second).terms
    for term in terms:
        if term in first.terms and term in second.terms:
            # As |δ| ≤ 1, a term is also lost in the rounding of its δ-free neighbour.
            neighbours = dict.fromkeys([term, tuple(name for name in term if name != _DELTA)])
            size = sum(abs(first.terms.get(neighbour, 0)) for neighbour in neighbours)
            terms[term] = zero_within(jnp.asarray(terms[term]), rounding.around(size))
    return terms


def _variance_gap(c: Classifier) -> dict[Monomial, Array]:
    """V(misclassification) − V(calibration) at δ = 0, factored: T·h/s² · (1/n + (2 − h)/N).

    The 1/n term is Kloos et al.'s Theorem 4. As p → 1 the gap shrinks like 1 − p beside either
    variance, and subtracting them would lose that many digits.
    """
    gap = c.noise * c.h * c.inverse_s**2
    return {(_INVERSE_N,): gap, (_INVERSE_POPULATION,): gap * (2 - c.h)}

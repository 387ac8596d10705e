"""D = MSE(first) − MSE(second) as a polynomial in δ, 1/n and 1/N.

Two good estimators share most of their MSE. Subtracting term by term lets what they share cancel
exactly, and leaves a quadratic in δ, or in 1/n, whose coefficients do not depend on that axis.
"""

import operator
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jaxmis.estimators import PAPERS_PAIR, is_papers_pair
from jaxmis.fusion import hoist
from jaxmis.moments.closed_forms import FORMULAS, Sampling, moments
from jaxmis.moments.polynomial import Monomial, Polynomial, horner
from jaxmis.moments.scenario import Classifier, Scenario, zero_within

# Each symbol bears its parameter's name, though the last two stand for its inverse.
_DELTA, _INVERSE_N, _INVERSE_POPULATION = "delta", "n", "population"
_ROUNDING_ULPS = 8


def mse_difference(between: tuple[str, str], method: str, scenario: Scenario) -> Array:
    """D for one scenario. Two infinite MSEs tie, at 0."""
    return horner(_in_delta(between, method, scenario), scenario.delta)


def sign(between: tuple[str, str], method: str, scenario: Scenario) -> Array:
    """D's sign as int8, or 0 where D is lost in the rounding of what it is summed from."""
    coefficients = _in_delta(between, method, scenario)
    value = horner(coefficients, scenario.delta)
    size = horner(map(abs, coefficients), abs(scenario.delta))
    if not is_papers_pair(between):  # theirs is factored, and keeps its digits
        size += 8 * jnp.minimum(*(moments(name, method, scenario).mse for name in between))
    limits = jnp.finfo(value.dtype)
    rounding = _ROUNDING_ULPS * limits.eps * jnp.minimum(size, limits.max)
    return (value > rounding).astype(jnp.int8) - (value < -rounding).astype(jnp.int8)


def _in_delta(between: tuple[str, str], method: str, scenario: Scenario) -> tuple[Array, ...]:
    """D's coefficients in δ, computed once for a whole axis of drifts."""
    return hoist(quadratic(between, method, scenario, _DELTA), scenario.delta)


def quadratic(
    between: tuple[str, str], method: str, scenario: Scenario, axis: str
) -> tuple[Array, Array, Array]:
    """D's coefficients, constant first: in δ if `axis` is "delta", in 1/n if it is "n"."""
    values = {_DELTA: scenario.delta, _INVERSE_N: 1 / scenario.n}
    if scenario.population is not None:
        values[_INVERSE_POPULATION] = 1 / scenario.population
    c = scenario.classifier
    terms = _terms(between, method, c, finite_population=_INVERSE_POPULATION in values)
    del values[axis]
    terms = hoist(terms, values)

    def collect(each: Callable[[Array], Array]) -> list[Array]:
        polynomial = Polynomial(jax.tree.map(each, terms).items())
        coefficients = polynomial.coefficients(axis, jax.tree.map(each, values))
        return [jnp.asarray(value, c.alpha.dtype) for value in [*coefficients, 0, 0][:3]]

    c0, c1, c2 = collect(operator.pos)
    if axis == _INVERSE_N:  # its square's terms cancel where a drift ends at a rate of 0 or 1
        c2 = zero_within(c2, _ROUNDING_ULPS * jnp.finfo(c2.dtype).eps * collect(abs)[2])
    return c0, c1, c2


def _terms(
    between: tuple[str, str], method: str, c: Classifier, *, finite_population: bool
) -> dict[Monomial, Array]:
    """D's terms. Where an estimator is not defined, only the constant one is left."""
    delta, inverse_n = Polynomial.symbol(_DELTA), Polynomial.symbol(_INVERSE_N)
    inverse_population = Polynomial.symbol(_INVERSE_POPULATION) if finite_population else None
    at = Sampling(c, delta, inverse_n, inverse_population, method == "refined")
    first, second = (FORMULAS[name](c, at) for name in between)

    terms = _subtract(first.mse, second.mse, float(jnp.finfo(c.alpha.dtype).eps))
    if is_papers_pair(between):
        order = 1 if between == PAPERS_PAIR else -1
        terms |= {term: order * gap for term, gap in _variance_gap(c).items() if term in terms}

    zero = jnp.zeros_like(c.alpha)
    infinite = jnp.where(first.defined, -jnp.inf, jnp.where(second.defined, jnp.inf, zero))
    both = first.defined & second.defined
    return {
        term: jnp.where(both, value, zero if term else infinite)
        for term, value in ({(): zero} | terms).items()
    }


def _subtract(first: Polynomial, second: Polynomial, eps: float) -> dict[Monomial, Array]:
    """The terms of `first - second`, with those that agree to rounding set to zero."""
    terms = (first - second).terms
    for term in terms:
        if term in first.terms and term in second.terms:
            # As |δ| ≤ 1, a term is also lost in the rounding of its δ-free neighbour.
            neighbours = dict.fromkeys([term, tuple(name for name in term if name != _DELTA)])
            size = sum(abs(first.terms.get(neighbour, 0)) for neighbour in neighbours)
            terms[term] = zero_within(jnp.asarray(terms[term]), _ROUNDING_ULPS * eps * size)
    return terms


def _variance_gap(c: Classifier) -> dict[Monomial, Array]:
    """V(misclassification) − V(calibration) at δ = 0, factored: T·h/s² · (1/n + (2 − h)/N).

    The 1/n term is Kloos et al.'s Theorem 4. As p → 1 the gap shrinks like 1 − p beside either
    variance, and subtracting them would lose that many digits.
    """
    gap = c.noise(0) * c.h * c.inverse_s**2
    return {(_INVERSE_N,): gap, (_INVERSE_POPULATION,): gap * (2 - c.h)}

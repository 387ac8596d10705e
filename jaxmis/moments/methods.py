"""Which computation gives an estimator's moments under each method."""

from collections.abc import Mapping
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmis.core.estimators import (
    Estimator,
)
from jaxmis.core.methods import Method
from jaxmis.moments import delta_method
from jaxmis.moments.closed_forms import Expansion
from jaxmis.moments.design_forms import closed_form
from jaxmis.moments.designs import Groups
from jaxmis.moments.exact import curves, margins, sums
from jaxmis.moments.exact.sums import Effort
from jaxmis.moments.polynomial import Polynomial, horner
from jaxmis.moments.scenario import Classifier, Moments, Scenario, Term
from jaxmis.xla.fusion import hoist

ROUNDING_ULPS = 8


def formula(
    estimator: Estimator,
    method: Method,
    scenario: Scenario,
    c: Classifier,
    symbols: Mapping[str, Term],
    effort: Effort | None = None,
) -> Moments:
    """An affine estimator's moments. The `symbols` are the scenario's, or polynomials for them."""
    at = Expansion(c, symbols, method.name == "refined")
    if method.sums_tables(estimator):
        return sums.affine_moments(estimator, method, scenario, at, effort)
    if method.is_exact:
        return margins.moments(estimator, method.design, scenario.n, at)
    return closed_form(estimator, Groups.of(method.design, c), at)


def moments(
    estimator: Estimator, method: Method, scenario: Scenario, effort: Effort | None = None
) -> Moments:
    """An estimator's bias and variance; both are infinite where it is not defined.

    `effort` replaces the one that the exact method's strategy has.
    """
    if method.keeps_affine(estimator) and method.design.fixes_prediction and not method.is_exact:
        found = _in_inverse_n(estimator, method, scenario)
    elif method.keeps_affine(estimator):
        found = formula(estimator, method, scenario, scenario.classifier, scenario.symbols, effort)
    elif method.strategy == "curves":
        found = curves.moments(estimator, scenario)
    elif method.is_exact:
        found = sums.general_moments(estimator, method, scenario, effort)
    else:
        found = delta_method.moments(estimator, method.design, scenario)
    zero = jnp.zeros_like(scenario.alpha)
    variance = jnp.where(found.variance < 0, zero, found.variance)  # α + δ may round to just over 1
    if found.mean_square is not None:
        mse = jnp.where(found.defined, jnp.where(found.mse < 0, zero, found.mse), jnp.inf)
        found = found._replace(mean_square=mse)
    return found._replace(
        bias=jnp.where(found.defined, found.bias, jnp.inf),
        variance=jnp.where(found.defined, variance, jnp.inf),
    )


def _in_inverse_n(estimator: Estimator, method: Method, scenario: Scenario) -> Moments:
    """A long formula, expanded in 1/n so that an axis of n shares nearly all of it."""
    symbols = scenario.symbols | {"n": Polynomial.symbol("n")}
    found = formula(estimator, method, scenario, scenario.classifier, symbols)
    both = [Polynomial.of(each).coefficients("n", {}) for each in found[:2]]
    bias, variance = (horner(each, 1 / scenario.n) for each in hoist(both, scenario.n))
    return found._replace(bias=bias, variance=variance)


def undefined_share(estimator: Estimator, method: Method, scenario: Scenario) -> Array:
    """The share of test sets on which an estimator divides by zero, by the exact method."""
    if not estimator.is_affine:
        return moments(estimator, method, scenario).undefined_share
    on_grid = method.strategy == "products"
    n, c = scenario.n, scenario.classifier
    return margins.undefined_share(estimator, method.design, n, c, on_grid=on_grid)


class Rounding(NamedTuple):
    """How far apart two MSEs can come out although they are equal."""

    relative: float
    absolute: float = 0

    @classmethod
    def of(
        cls, among: tuple[Estimator, ...], method: Method, like: Array | np.floating
    ) -> "Rounding":
        eps = float(jnp.finfo(like.dtype).eps)
        floor = (ROUNDING_ULPS * eps) ** 2
        if not method.is_exact:
            is_closed_form = method.keeps_affine(*among)
            return cls(ROUNDING_ULPS * eps) if is_closed_form else cls(eps**0.7, floor)
        relative = max(eps**0.55, 100 * Effort.of(method, like).cut)
        # Squared estimates cancel further than squared errors do. Drawn by truth both MSEs can
        # vanish at the end of a range, where all that is left is the rounding of the hinges.
        of_curves = (1e5 if method.design.fixes_truth else 64) * eps
        return cls(relative, {"products": 4 * eps, "curves": of_curves}.get(method.strategy, floor))

    def around(self, size: Term) -> Array:
        return self.relative * size + self.absolute if self.absolute else self.relative * size

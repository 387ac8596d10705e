"""What a test set's class sizes decide: exact closed forms, and how often an estimate is undefined.

An estimator that does not divide by ŝ is a sum of proportions, which are unbiased and independent
once the class sizes are known. Its closed form is therefore exact if it holds the true mean of
1/size, in place of an expansion in 1/n.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmis.core.designs import Design
from jaxmis.core.estimators import Estimator
from jaxmis.moments.closed_forms import FORMULAS, Expansion
from jaxmis.moments.design_forms import FixedSizes, closed_form
from jaxmis.moments.designs import Groups, second_size
from jaxmis.moments.exact.binomial import log_share, mean_inverse, probability, window
from jaxmis.moments.exact.summation import Counts, add_up
from jaxmis.moments.polynomial import Polynomial
from jaxmis.moments.scenario import Classifier, Moments, Production, Term
from jaxmis.xla.transforms import greatest_in_batch, in_forward_mode

_DEPTH = 40.0
_SIZES_AT_ONCE, _MOST_COUNTS = 64, 2048


@dataclass(frozen=True)
class _Exact(Expansion):
    n: Array | None = None

    @property
    def inverse_n(self) -> Term:
        assert self.n is not None
        return 1 / self.n

    def inverse_count(self, odds_against: Array, *, in_bias: bool = False) -> Term:
        return _inverse_count(self.n, odds_against)


@jax.jit  # only so that it is traced once
def _inverse_count(n: Array, odds_against: Array) -> Array:
    """x·E[1/k] for a count k with the mean n·x, given that 0 < k < n.

    As 1/k = 1/n + (n − k)/(nk), that is a sum of positive terms, one of them over n − 1 trials.
    """
    odds = jnp.where(odds_against > 0, odds_against, 1)  # else the estimator is never defined
    x, rest, n = 1 / (1 + odds), odds / (1 + odds), jnp.maximum(n, 2)
    both_occur = -jnp.expm1(n * log_share(jnp.maximum(x, rest), smaller := jnp.minimum(x, rest)))
    return x * (1 / n + rest * mean_inverse(n - 1, x, rest) / (both_occur - smaller**n))


def moments(estimator: Estimator, design: Design, n: Array, at: Production) -> Moments:
    """The exact moments of a named estimator that takes no sum over tables, unclipped."""
    if not design.is_random:
        found = _with_fixed_sizes(estimator, Groups.of(design, at.c, n), n, at)
        return found._replace(undefined_share=undefined_share(estimator, design, n, at.c))
    formula = partial(FORMULAS[estimator.name], at.c)
    bias, variance, defined, *_ = formula(_Exact(at.c, at.symbols, n=n))
    share = undefined_share(estimator, design, n, at.c)
    if not estimator.divides_by_classes:
        return Moments(bias, variance, True, share)
    if "population" in at.symbols:
        # V(r) counts with the mean square of the slope in r, which exceeds the square of its mean.
        # The excess is the variance's own coefficient of r², and δ11 moves r by δ11 where α′ = 1.
        symbols = {"delta": 1 - at.c.alpha, "delta_p11": Polynomial.symbol("r")}
        in_rate = formula(_Exact(at.c, symbols, n=n)).variance
        variance = variance + at.rate_variance(in_rate.terms["r", "r"])
    return Moments(bias, variance, defined & (n >= 2), share)


def _with_fixed_sizes(estimator: Estimator, groups: Groups, n: Array, at: Production) -> Moments:
    """The closed form, and what one rate's variance adds through the noise of the slope in it."""
    fixed = FixedSizes(at.c, {**at.symbols, "n": 1 / n}, groups=groups)
    found = closed_form(estimator, groups, fixed)
    if not estimator.uses_labels:
        return found
    of_rate = at.reference_variance if estimator.uses_reference else at.rate_variance
    return found._replace(variance=found.variance + of_rate(sum(fixed.group_variances)))


def undefined_share(
    estimator: Estimator, design: Design, n: Array, c: Classifier, *, on_grid: bool = False
) -> Array:
    """The share of test sets on which a named estimator divides by zero.

    With `on_grid`, the cells of a `vmap` have one n, and share their sum as a matrix product.
    """
    if not design.is_random and estimator.uses_labels:
        groups = Groups.of(design, c, n)
        return jnp.where(groups.exist, _undefined_with_fixed_sizes(estimator, groups, n), 1)
    if not (estimator.divides_by_classes or estimator.divides_by_youden):
        return jnp.zeros_like(n)
    share = c.beta if estimator.divides_by_classes == "predicted" else c.alpha
    one_class = jnp.minimum(share**n + (1 - share) ** n, 1)
    if not estimator.divides_by_youden:
        return one_class
    ties = in_forward_mode(at_chance, one_at_a_time=not on_grid)
    return jnp.minimum(one_class + ties((jax.lax.stop_gradient(n), c.alpha, c.p00, c.p11)), 1)


def _undefined_with_fixed_sizes(estimator: Estimator, groups: Groups, n: Array) -> Array:
    c, n = groups.c, jax.lax.stop_gradient(n)
    m = jax.lax.stop_gradient(second_size(n, c.alpha))
    if estimator.divides_by_youden:
        ties = in_forward_mode(partial(at_chance, is_fixed=True))
        return jnp.minimum(ties((n, m, c.p00, c.p11)), 1)
    if not (estimator.is_weighted and estimator.divides_by_classes):
        return jnp.zeros_like(n)
    # One true class is absent where one group is all right and the other all wrong.
    right = jnp.array([0, 1], n.dtype)
    first = probability((n - m) * right, n - m, c.p00)
    return (first * probability(m * (1 - right), m, c.p11)).sum()


def at_chance(inputs: tuple[Array, ...], *, is_fixed: bool = False, powers: Any = 0) -> Array:
    """The probability that both groups occur and ŝ = 0. If it `is_fixed`, m takes the place of α.

    With m positives that needs n11/m = n01/(n − m), so both are j/g for g = gcd(m, n). Each
    such table counts with j/g to the `powers`.
    """
    n, alpha, p00, p11 = inputs

    def add_sizes(m: Array) -> Array:
        weights = jnp.where((m > 0) & (m < n), 1.0 if is_fixed else probability(m, n, alpha), 0)
        m = jnp.clip(m, 1, jnp.maximum(n - 1, 1))
        negatives, g = jnp.maximum(n - m, 1), jnp.gcd(m.astype(int), n.astype(int)).astype(n.dtype)
        hits, alarms = (
            jnp.array(window(m, p11, _DEPTH)),
            jnp.array(window(negatives, 1 - p00, _DEPTH)),
        )
        (first, last), (other_first, other_last) = g * hits / m, g * alarms / negatives
        ties = _range(jnp.maximum(first, other_first) // 1, jnp.minimum(last, other_last) // 1 + 1)

        def add_ties(step: Array, total: Array) -> Array:
            j = ties.first + ties.stride * step.astype(n.dtype)
            rows = weights * ties.stride * probability((g - j) * (negatives / g), negatives, p00)
            rows *= (j / g) ** np.array(powers)[..., None] if np.any(powers) else 1
            return total + jnp.dot(rows, probability(j * (m / g), m, p11), precision="highest")

        steps = jnp.max((ties.last - ties.first) / ties.stride + 1).astype(int)
        return jax.lax.fori_loop(0, steps, add_ties, jnp.zeros(np.shape(powers), n.dtype))

    if is_fixed:
        return add_sizes(alpha[None])
    sizes = _range(*window(n, alpha, _DEPTH))
    return sizes.stride * add_up(add_sizes, sizes, _SIZES_AT_ONCE)


def _range(least: Array, most: Array) -> Counts:
    """The counts that any cell of a batch needs: all of them, up to the n of full sums."""
    least, most = jax.lax.stop_gradient((least, most))
    stride = jnp.maximum(jnp.ceil(greatest_in_batch(most - least) / _MOST_COUNTS), 1)
    return Counts(-greatest_in_batch(-least), greatest_in_batch(most), stride)

"""Bias and variance of each estimator, for one scenario. `docs/mathematics.md` has the symbols."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmis.moments.scenario import Classifier, Scenario

Term = Any
"""A JAX value or a `Polynomial`. Formulas only add, subtract and multiply these."""


class Moments(NamedTuple):
    bias: Term
    variance: Term
    defined: Array | bool = True
    """False where the closed form divides by zero."""

    @property
    def mse(self) -> Term:
        return self.bias**2 + self.variance


@dataclass(frozen=True)
class Sampling:
    """The symbols that depend on the drift δ, on 1/n or on 1/N."""

    c: Classifier
    delta: Term
    inverse_n: Term
    inverse_population: Term | None
    refined: bool = False

    def inverse_count(self, odds_against: Array, *, in_bias: bool = False) -> Term:
        """x·I(x), where I(x) ≈ E[1/count] for a count with mean n·x, given (1 − x)/x."""
        if in_bias or not self.refined:
            return self.inverse_n
        return self.inverse_n * (1 + odds_against * self.inverse_n)

    def accuracy_variances(self, *, in_bias: bool = False) -> tuple[Term, Term]:
        """v0 = V(p̂00) and v1 = V(p̂11)."""
        c = self.c
        per_negative, per_positive = 1 / (1 - c.alpha), 1 / c.alpha
        v0 = c.q0 * per_negative * self.inverse_count(c.alpha * per_negative, in_bias=in_bias)
        v1 = c.q1 * per_positive * self.inverse_count((1 - c.alpha) * per_positive, in_bias=in_bias)
        return v0, v1

    def calibrated_variance(self, delta: Term) -> Term:
        """β′²·V(ĉ11) + (1 − β′)²·V(ĉ10) at the given drift. Meertens et al., Eq. 31."""
        c = self.c
        per_beta, per_beta_bar = c.beta_bar * c.inverse_spread, c.beta * c.inverse_spread
        positive = c.p11 * (1 - c.p00) * per_beta * self.inverse_count(c.beta_bar * per_beta)
        negative = c.p00 * (1 - c.p11) * per_beta_bar * self.inverse_count(c.beta * per_beta_bar)
        positive *= (1 + delta * (c.s * per_beta)) ** 2
        negative *= (1 - delta * (c.s * per_beta_bar)) ** 2
        return c.alpha * (1 - c.alpha) * (positive + negative)

    def rate_variance(self, slope: Array | float, delta: Term) -> Term:
        """slope²·T(α + δ)/N, what a finite population adds through the predicted rate."""
        if self.inverse_population is None:
            return 0
        return slope**2 * self.c.noise(delta) * self.inverse_population

    @property
    def drift_bias(self) -> Term:
        """δ(v0 + v1)/s², the bias from dividing a drift by ŝ."""
        v0, v1 = self.accuracy_variances(in_bias=True)
        return self.delta * (v0 + v1) * self.c.inverse_s**2


def _baseline(c: Classifier, at: Sampling) -> Moments:
    """Bias −δ, variance α(1 − α)/n."""
    return Moments(-at.delta, c.alpha * (1 - c.alpha) * at.inverse_n)


def _classify_and_count(c: Classifier, at: Sampling) -> Moments:
    """Bias β′ − α′, and no variance from the test set."""
    return Moments(c.raw_bias(at.delta), at.rate_variance(1, at.delta))


def _subtracted_bias(c: Classifier, at: Sampling) -> Moments:
    """Bias (1 − s)(β′ − α′), variance (1 − β′)²v0 + β′²v1."""
    v0, v1 = at.accuracy_variances()
    variance = (c.beta_bar - at.delta * c.s) ** 2 * v0 + (c.beta + at.delta * c.s) ** 2 * v1
    variance += at.rate_variance(1 + c.one_minus_s, at.delta)
    return Moments(c.one_minus_s * c.raw_bias(at.delta), variance)


def _misclassification(c: Classifier, at: Sampling) -> Moments:
    """Bias (p00 − p11)/(ns) + δ(v0 + v1)/s², variance ((1 − α′)²v0 + α′²v1)/s².

    Meertens et al., Eqs. 3 and 4.
    """
    v0, v1 = at.accuracy_variances()
    bias = (c.p00 - c.p11) * c.inverse_s * at.inverse_n + at.drift_bias
    variance = ((1 - c.alpha) - at.delta) ** 2 * v0 + (c.alpha + at.delta) ** 2 * v1
    variance = variance * c.inverse_s**2 + at.rate_variance(c.inverse_s, at.delta)
    return Moments(bias, variance, c.is_informative)


def _calibration(c: Classifier, at: Sampling) -> Moments:
    """Bias −δh, variance β′²w1 + (1 − β′)²w0. Meertens et al., Theorem 1."""
    slope = c.alpha * (1 - c.alpha) * c.s * c.inverse_spread
    variance = at.calibrated_variance(at.delta) + at.rate_variance(slope, at.delta)
    return Moments(-at.delta * c.h, variance, c.predicts_both)


def _ppi(c: Classifier, at: Sampling) -> Moments:
    """Bias −δ(1 − s), variance (u + v − (u − v)²)/n for the two shares of errors u and v."""
    u, v = c.false_negatives, c.false_positives
    variance = (u + v - (u - v) ** 2) * at.inverse_n + at.rate_variance(1, at.delta)
    return Moments(-at.delta * c.one_minus_s, variance)


def _mixed(c: Classifier, at: Sampling) -> Moments:
    """Bias δ(v0 + v1)/s²; the variance of calibration without drift, of the step, and between.

    Kloos's thesis, chapter 5. Its slope in the reference rate is c11 − c10 − 1/s = −h/s.
    """
    v0, v1 = at.accuracy_variances()
    step = at.delta**2 * (v0 + v1) * c.inverse_s**2
    covariance = c.alpha * (1 - c.alpha) * (c.p00 - c.p11) * c.s * c.inverse_spread * at.inverse_n
    variance = at.calibrated_variance(0) + step + 2 * at.delta * covariance
    variance += at.rate_variance(c.inverse_s, at.delta) + at.rate_variance(c.h * c.inverse_s, 0)
    return Moments(at.drift_bias, variance, c.is_informative & c.predicts_both)


FORMULAS: dict[str, Callable[[Classifier, Sampling], Moments]] = {
    "baseline": _baseline,
    "classify_and_count": _classify_and_count,
    "subtracted_bias": _subtracted_bias,
    "misclassification": _misclassification,
    "calibration": _calibration,
    "ppi": _ppi,
    "mixed": _mixed,
}

WITH_RAW_BIAS = ("classify_and_count", "subtracted_bias")
"""The estimators whose bias is a multiple of β′ − α′."""


def moments(estimator: str, method: str, scenario: Scenario) -> Moments:
    """An estimator's bias and variance; both are infinite where it is not defined."""
    c = scenario.classifier
    inverse_population = None if scenario.population is None else 1 / scenario.population
    at = Sampling(c, scenario.delta, 1 / scenario.n, inverse_population, method == "refined")
    bias, variance, defined = FORMULAS[estimator](c, at)
    zero = jnp.zeros_like(scenario.alpha)
    variance = jnp.where(variance < 0, zero, variance)  # α + δ may round to just outside [0, 1]
    return Moments(
        jnp.where(defined, bias, jnp.inf), jnp.where(defined, variance, jnp.inf), defined
    )


def bias_slope(c: Classifier) -> Array:
    """h of Meertens et al.'s Lemma 1, and its limit 1 for a classifier with one answer."""
    return jnp.where(c.predicts_both, c.h, 1)

"""One point of the parameter space, and the symbols that the closed forms share."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmis.parameters import split_p


class Scenario(NamedTuple):
    """One value of each parameter. An infinite population is None, so that it costs nothing."""

    alpha: Array
    n: Array
    p00: Array
    p11: Array
    delta: Array
    population: Array | None = None

    @classmethod
    def of(cls, values: Mapping[str, Array]) -> "Scenario":
        return cls(**split_p(values))

    @property
    def classifier(self) -> "Classifier":
        return Classifier(self.alpha, self.p00, self.p11)


def zero_within(value: Array, tolerance: Array | float) -> Array:
    """Exactly zero where `value` is only rounding error, with its derivatives left as they are."""
    return value - jax.lax.stop_gradient(jnp.where(abs(value) <= tolerance, value, 0))


def _inverse(value: Array) -> Array:
    # Callers mask the result at zero. A finite stand-in keeps NaN out of their derivatives.
    return 1 / jnp.where(value == 0, 1, value)


@dataclass(frozen=True)
class Classifier:
    """A classifier at the true rate α: every symbol that depends on neither n nor δ.

    Complements such as 1 − β are sums of positive terms, never differences, which keeps them
    accurate for a nearly perfect classifier.
    """

    alpha: Array
    p00: Array
    p11: Array

    @cached_property
    def false_positives(self) -> Array:
        return (1 - self.alpha) * (1 - self.p00)

    @cached_property
    def false_negatives(self) -> Array:
        return self.alpha * (1 - self.p11)

    @cached_property
    def beta(self) -> Array:
        """β, the share predicted positive."""
        return self.false_positives + self.alpha * self.p11

    @cached_property
    def beta_bar(self) -> Array:
        """β̄ = 1 − β."""
        return self.false_negatives + (1 - self.alpha) * self.p00

    @cached_property
    def s(self) -> Array:
        """s = p00 + p11 − 1, Youden's index. It is 0 at 0.3 and 0.7, whatever their rounding."""
        # 1 − p is exact for the larger of the two, so a small s keeps its digits.
        s = jnp.where(self.p00 > self.p11, self.p11 - (1 - self.p00), self.p00 - (1 - self.p11))
        return zero_within(s, float(jnp.finfo(s.dtype).eps))

    @cached_property
    def one_minus_s(self) -> Array:
        return (1 - self.p00) + (1 - self.p11)

    @cached_property
    def inverse_s(self) -> Array:
        return _inverse(self.s)

    @cached_property
    def inverse_spread(self) -> Array:
        """1/(ββ̄)."""
        return _inverse(self.beta * self.beta_bar)

    @property
    def is_informative(self) -> Array:
        """Whether a formula may divide by s."""
        return self.s != 0

    @property
    def predicts_both(self) -> Array:
        """Whether a formula may divide by β and β̄."""
        return self.beta * self.beta_bar != 0

    @cached_property
    def q0(self) -> Array:
        return self.p00 * (1 - self.p00)

    @cached_property
    def q1(self) -> Array:
        return self.p11 * (1 - self.p11)

    def raw_bias(self, delta: Any) -> Any:
        """β′ − α′, the bias of counting the predictions."""
        return self.false_positives - self.false_negatives - delta * self.one_minus_s

    def noise(self, delta: Any) -> Any:
        """T(α + δ), the variance of one prediction given its true class."""
        return ((1 - self.alpha) - delta) * self.q0 + (self.alpha + delta) * self.q1

    @cached_property
    def h(self) -> Array:
        """h = T/(ββ̄), the share of a drift that calibration misses."""
        return self.noise(0) * self.inverse_spread

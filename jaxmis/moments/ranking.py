"""The best of several estimators, for one scenario."""

from functools import reduce

import jax.numpy as jnp
from jax import Array

from jaxmis.fusion import stage
from jaxmis.moments.closed_forms import moments
from jaxmis.moments.scenario import Scenario, zero_within
from jaxmis.results import Ranking

_TIE_ULPS = 16


def rank(among: tuple[str, ...], method: str, scenario: Scenario) -> Ranking:
    """The first estimator whose MSE is the lowest to within rounding, and its margin."""
    errors = stage([moments(name, method, scenario).mse for name in among])
    tie = _TIE_ULPS * float(jnp.finfo(errors[0].dtype).eps)
    lowest = reduce(jnp.minimum, errors)

    winner, best = jnp.int8(len(among) - 1), errors[-1]
    for index in reversed(range(len(among) - 1)):
        wins = errors[index] <= lowest * (1 + tie)
        winner, best = jnp.where(wins, index, winner), jnp.where(wins, errors[index], best)
    others = [jnp.where(winner == index, jnp.inf, error) for index, error in enumerate(errors)]
    return Ranking(winner, _margin(reduce(jnp.minimum, others), best, tie))


def _margin(runner_up: Array, best: Array, tie: float) -> Array:
    """√(runner_up/best), which is 1 for two zeros or two infinities."""
    ordinary = (best > 0) & (runner_up < jnp.inf)
    ratio = jnp.where(ordinary, runner_up, 1) / jnp.where(ordinary, best, 1)
    margin = 1 + zero_within(jnp.sqrt(ratio) - 1, tie / 2)
    return jnp.where(ordinary | (runner_up == best), margin, jnp.inf)

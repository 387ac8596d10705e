"""Safeguarded Newton iteration for one root. It knows no statistics; `vmap` batches it."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmis.fusion import stage

MAX_STEPS = 128
"""A step or the bracket halves each time, so float64 is exhausted well before this."""


class Iterate(NamedTuple):
    """A guess `x`, in a bracket at whose ends the function is negative and positive."""

    x: Array
    negative: Array
    positive: Array
    last_step: Array


class Search(NamedTuple):
    """What a search from a start toward a stop found."""

    root: Array
    """The first root; NaN if there is none, or if Newton's iteration did not confirm it."""
    starts_positive: Array
    starts_negative: Array
    found: Array
    multiple: Array


def step(function: Callable[[Array], Array], state: Iterate) -> Iterate:
    """One Newton step, or a bisection if that would leave the bracket or make poor progress."""
    x, limits = state.x, jnp.finfo(state.x.dtype)
    value, slope = jax.jvp(function, (x,), (jnp.ones_like(x),))
    # The bracket knows the direction, so this one number carries all that a step needs, and XLA
    # evaluates the function in a single pass.
    excess = stage(value / jnp.clip(abs(slope), limits.tiny, limits.max / 8))
    negative = jnp.where(excess <= 0, x, state.negative)
    positive = jnp.where(excess <= 0, state.positive, x)
    width = abs(positive - negative)
    trusted = abs(excess) <= jnp.minimum(width, state.last_step / 2)
    newton = x - jnp.where(state.positive > state.negative, excess, -excess)
    guess = jnp.where(trusted, newton, (negative + positive) / 2)
    return Iterate(guess, negative, positive, jnp.where(trusted, abs(excess), width))


def solve(
    function: Callable[[Array], Array],
    guess: Array,
    negative: Array,
    positive: Array,
    tolerance: Array,
    max_steps: int = MAX_STEPS,
) -> Array:
    """The root in a bracket, once a step is within `tolerance`; NaN if none is.

    A guess of NaN takes no steps, so a cell without a root never holds up its batch.
    """

    def unfinished(carry: tuple[Iterate, Array]) -> Array:
        state, steps = carry
        return (state.last_step > tolerance) & ~jnp.isnan(state.x) & (steps < max_steps)

    def advance(carry: tuple[Iterate, Array]) -> tuple[Iterate, Array]:
        return step(function, carry[0]), carry[1] + 1

    state = Iterate(guess, negative, positive, jnp.full_like(guess, jnp.inf))
    if max_steps == 1:  # without a loop, the step fuses with the code around it
        state = step(function, state)
    else:
        state, _ = jax.lax.while_loop(unfinished, advance, (state, jnp.int16(0)))
    return jnp.where(state.last_step <= tolerance, state.x, jnp.nan)

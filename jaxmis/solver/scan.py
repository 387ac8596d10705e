"""The first sign change of any function: a scan finds the bracket, Newton's iteration the root."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxmis.solver import newton

_STEP = 1 / 32
_NEAR_AN_END = (1e-7, 1e-6, 1e-5, 4e-5, 1.5e-4, 4e-4, 1e-3, 2e-3, 4e-3, 8e-3, 0.016)
_ONE_CHANGE = 128


def nodes(eps: float) -> NDArray[np.float64]:
    """Where the scan looks, as shares of its range: even steps that shrink toward both ends.

    The ends themselves are often poles or ties, so it stops just short of them.
    """
    closest = eps**0.75
    end = np.array([closest, *(share for share in _NEAR_AN_END if share > 2 * closest)])
    return np.concatenate([end, np.arange(_STEP, 1 - _STEP / 2, _STEP), 1 - end[::-1]])


def first_root(
    function: Callable[[Array], Array], start: Array, stop: Array, pole: Array | None = None
) -> newton.Search:
    """Walk `function` from `start` to `stop`, visiting `pole`, whose spike may be very narrow."""
    eps = float(jnp.finfo(start.dtype).eps)
    shares = jnp.asarray(nodes(eps), start.dtype)

    def node(index: Array) -> Array:
        x = start + (stop - start) * shares[index]
        if pole is None:
            return x
        share = (pole - start) / (stop - start)
        takes_pole = (shares[index] < share) & (share <= shares[jnp.minimum(index + 1, last)])
        return jnp.where(takes_pole & (index > 0), pole, x)

    def visit(index: Array, state: Array) -> Array:
        # One integer holds the whole state, since XLA would evaluate the function again for each
        # further output: sign·(changes·_ONE_CHANGE + nodes passed before the first change).
        value = function(node(index))
        positive, negative = value > 0, value < 0
        changed = (positive & (state < 0)) | (negative & (state > 0))
        count = abs(state) + jnp.where(changed, _ONE_CHANGE, 0)
        count = jnp.where(count < _ONE_CHANGE, index + 1, count)
        return jnp.where(positive, count, jnp.where(negative, -count, state))

    last = len(shares) - 1
    state = jax.lax.fori_loop(jnp.int32(0), jnp.int32(last + 1), visit, jnp.int32(0))
    changes, passed = abs(state) >> 7, abs(state) & (_ONE_CHANGE - 1)
    first_sign = jnp.where(changes & 1, -state, state)
    positive, found = first_sign > 0, changes > 0

    before, after = node(jnp.maximum(passed - 1, 0)), node(jnp.minimum(passed, last))
    guess = jnp.where(found, (before + after) / 2, jnp.nan)
    # Newton's error is about the square of its last step, on the scale of the bracket.
    tolerance = eps**0.45 * abs(after - before) + 2 * eps * abs(guess)
    root = newton.solve(
        function,
        guess,
        jnp.where(positive, after, before),
        jnp.where(positive, before, after),
        tolerance,
    )
    return newton.Search(root, positive, first_sign < 0, found, changes > 1)

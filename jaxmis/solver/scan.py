"""The first sign change of any function: a scan finds the bracket, Newton's iteration the root."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxmis.fusion import stage
from jaxmis.solver import newton

_STEP = 1 / 32
_NEAR_AN_END = (1e-7, 1e-6, 1e-5, 4e-5, 1.5e-4, 4e-4, 1e-3, 2e-3, 4e-3, 8e-3, 0.016)
_ONE_CHANGE = 128
_NODES_AT_ONCE = 8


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

    def share_at(index: Array) -> Array:
        return shares.at[index].get(mode="clip", wrap_negative_indices=False)

    def node(index: Array) -> Array:
        x = start + (stop - start) * share_at(index)
        if pole is None:
            return x
        share = (pole - start) / (stop - start)
        takes_pole = (share_at(index) < share) & (share <= share_at(index + 1))
        return jnp.where(takes_pole & (index > 0), pole, x)

    def sign(index: Array) -> Array:
        value = function(node(index))
        return (value > 0).astype(jnp.int8) - (value < 0).astype(jnp.int8)

    def visit(state: Array, indices: Array) -> tuple[Array, None]:
        signs = stage(jax.vmap(sign)(indices))
        for k in range(_NODES_AT_ONCE):
            state = _record(state, indices[k].astype(state.dtype), signs[k])
        return state, None

    last = len(shares) - 1
    groups = np.arange(last + 1 + -(last + 1) % _NODES_AT_ONCE, dtype=np.int32).reshape(
        -1, _NODES_AT_ONCE
    )
    state, _ = jax.lax.scan(visit, jnp.int16(0), groups)
    changes, passed = abs(state) >> 7, abs(state) & (_ONE_CHANGE - 1)
    first_sign = jnp.where(changes & 1, -state, state)
    positive, found = first_sign > 0, changes > 0

    before, after = stage((node(passed - 1), node(passed)))
    low, high = jnp.minimum(before, after), jnp.maximum(before, after)
    # Newton's error is about the square of its last step, on the scale of the bracket.
    tolerance = eps**0.45 * (high - low) + 2 * eps * abs(high)
    rises = positive != (before < after)
    root = newton.solve(function, low, jnp.where(found, high, low), rises, tolerance)
    return newton.Search(
        jnp.where(found, root, jnp.nan), positive, first_sign < 0, found, changes > 1
    )


def _record(state: Array, index: Array, sign: Array) -> Array:
    """Add a node to sign·(changes·_ONE_CHANGE + nodes passed before the first change)."""
    count = abs(state) + jnp.where(sign * state < 0, _ONE_CHANGE, 0)
    count = jnp.where(count < _ONE_CHANGE, index + 1, count)
    return jnp.where(sign == 0, state, sign * count)

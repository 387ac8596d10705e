"""The first sign change of any function: a scan finds the bracket, Newton's iteration the root."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxmis.solver import newton
from jaxmis.solver.newton import Function
from jaxmis.xla.fusion import stage

_NEAR_AN_END = (1e-12, 1e-7, 1e-6, 1e-5, 4e-5, 1.5e-4, 4e-4, 1e-3, 2e-3, 4e-3, 8e-3, 0.016)
_FEW_NEAR_AN_END = (1e-12, 2e-4, 4e-3, 0.022)
_NODES_AT_ONCE = 8
_INDEX_BITS = 7


def shares(steps: int, *, sparse_ends: bool = False) -> NDArray[np.float64]:
    """Where the scan looks, as shares of its range: even steps that shrink toward both ends.

    The ends themselves are often poles or ties, so it stops just short of them.
    """
    near = _FEW_NEAR_AN_END if sparse_ends else _NEAR_AN_END
    end = np.array([share for share in near if share < 1 / steps])
    return np.concatenate([end, np.arange(1, steps) / steps, 1 - end[::-1]])


def crowded_shares(count: int) -> NDArray[np.float64]:
    """So many shares, evenly spaced in their odds to the power 0.4, and so crowded at both ends."""
    odds = (np.arange(1, count - 1) / np.arange(count - 2, 0, -1)) ** 2.5
    return np.concatenate([_NEAR_AN_END[:1], odds / (1 + odds), [1 - _NEAR_AN_END[0]]])


def steep_shares(*, at_both_ends: bool) -> NDArray[np.float64]:
    """Shares that grow as a sixth power, for crossings at any small distance from the start."""
    rising = np.r_[_NEAR_AN_END[0], (np.arange(1, 22) / 22) ** 6]
    if not at_both_ends:
        return np.r_[rising, 1 - _NEAR_AN_END[0]]
    return np.r_[rising[rising < 0.5], 1 - rising[rising < 0.5][::-1]]


class Bracket(NamedTuple):
    """What a scan found, and the ends between which the first root lies. Else they are equal."""

    search: newton.Search
    low: Array
    high: Array
    rises: Array
    start: Array
    stop: Array

    def approach(self, guide: Function | None) -> Array:
        if guide is None:
            return (self.low + self.high) / 2
        return newton.approach(guide, self.low, self.high, self.rises)

    def tolerance(self, *points: Array) -> Array:
        """Newton's error is about the square of its last step, on the scale of the bracket.

        If that is less, the scale is the distance from `points` to a pole at an end of the range.
        """
        eps = float(jnp.finfo(self.low.dtype).eps)
        distances = (abs(x - end) for x in points for end in (self.start, self.stop))
        scale = reduce(jnp.minimum, distances, self.high - self.low)
        return eps**0.45 * scale + 2 * eps * abs(self.high)

    def solve(self, function: Function, guess: Array, tolerance: Array | float = 0) -> Array:
        tolerance = jnp.maximum(self.tolerance(self.low, self.high), tolerance)
        root = newton.solve(function, self.low, self.high, self.rises, tolerance, guess)
        return jnp.where(self.search.found, root, jnp.nan)


def first_root(
    function: Function,
    sign: Function,
    start: Array,
    stop: Array,
    nodes: NDArray[np.float64],
    landmarks: Sequence[Array],
    guide: Function | None,
) -> newton.Search:
    """The root in the first bracket. The `guide`, if any, takes Newton's first steps."""
    bracket = first_bracket(sign, start, stop, nodes, landmarks)
    guess = bracket.approach(guide)
    # A plain step confirms nearly every guess. Its bracket then closes, and skips the costly loop.
    root = stage(newton.polish(function, guess, bracket.rises, bracket.tolerance(guess)))
    root = jnp.clip(root, bracket.low, bracket.high)
    low, high = (jnp.where(jnp.isnan(root), end, root) for end in (bracket.low, bracket.high))
    rest = bracket._replace(low=low, high=high)
    return bracket.search._replace(root=rest.solve(function, jnp.clip(guess, low, high)))


def first_bracket(
    sign: Function,
    start: Array,
    stop: Array,
    nodes: NDArray[np.float64],
    landmarks: Sequence[Array],
) -> Bracket:
    """Walk from `start` to `stop` over `nodes` and `landmarks`, at most 120 in all.

    `sign` gives the function's sign as int8, or 0 where rounding hides that.
    """
    table = jnp.asarray(nodes, start.dtype)

    def regular_node(index: Array) -> Array:
        share = table.at[index].get(mode="clip", wrap_negative_indices=False)
        return start + (stop - start) * share

    node: Function = regular_node
    for landmark in landmarks:
        node = partial(_with_landmark, node, landmark)

    def visit(state: Array, indices: Array) -> tuple[Array, None]:
        signs = stage(jax.vmap(lambda index: sign(node(index)))(indices))
        for k in range(_NODES_AT_ONCE):
            state = _record(state, indices[k], signs[k].astype(state.dtype))
        return state, None

    groups = -(-(len(table) + len(landmarks)) // _NODES_AT_ONCE)
    indices = np.arange(groups * _NODES_AT_ONCE, dtype=np.int16).reshape(groups, -1)
    state, _ = jax.lax.scan(visit, jnp.int16(0), jnp.asarray(indices))
    changes, passed = abs(state) >> _INDEX_BITS, abs(state) & (2**_INDEX_BITS - 1)
    first_sign = jnp.where(changes & 1, -state, state)
    positive, found = first_sign > 0, changes > 0

    before, after = stage((node(passed - 1), node(passed)))
    low, high = jnp.minimum(before, after), jnp.maximum(before, after)
    rises = positive != (before < after)
    search = newton.Search(
        jnp.full_like(low, jnp.nan), positive, first_sign < 0, found, changes > 1
    )
    return Bracket(search, low, jnp.where(found, high, low), rises, start, stop)


def _with_landmark(node: Function, landmark: Array, index: Array) -> Array:
    """A node of the ordered sequence that also holds `landmark`."""
    previous, own = node(index - 1), node(index)
    return jnp.clip(landmark, jnp.minimum(previous, own), jnp.maximum(previous, own))


def _record(state: Array, index: Array, sign: Array) -> Array:
    """Add a node's sign to the state of a scan.

    XLA makes a loop for each array, so one integer holds it all. Its sign is the last one seen,
    its low bits count the nodes before the first change, and its high bits count the changes.
    """
    one_change = 2**_INDEX_BITS
    count = abs(state) + jnp.where(sign * state < 0, one_change, 0)
    count = jnp.where(count < one_change, index + 1, count)
    return jnp.where(sign == 0, state, sign * count)

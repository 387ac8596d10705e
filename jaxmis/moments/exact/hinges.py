"""The clipped misclassification estimator as a sum of hinges, for every rate in one pass.

For a table with m positives write a = n01/(n − m), b = n11/m and ŝ = b − a. The clipped estimate g
bends only where the rate r passes a or b. With x₊ = max(x, 0), k₁ = 1/|ŝ| and k₂ = k₁/ŝ:

    g  = [ŝ < 0] + k₁·((r − a)₊ − (r − b)₊)
    g² = [ŝ < 0] + k₂·((r − a)₊² − (r − b)₊²) − 2k₁·(r − b)₊

Each hinge depends on one count. Summing the other count out of k₁ and k₂ is a matrix product, and
so is adding up the hinges that lie between two rates, for many accuracies at once.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmis.moments.exact.binomial import probability
from jaxmis.moments.exact.curves import Curves
from jaxmis.xla.fusion import stage
from jaxmis.xla.tracing import exportable

LANES, MOST_COUNTS = 64, 384
"""How many values of m are handled at a time, and the most values of n01 or n11 for each."""
NODES = 32
"""How many values of each accuracy a pass serves."""
_COUNTS_AT_ONCE = 64


@exportable
class Basis(NamedTuple):
    """Sums of the hinges, from which `combine` makes curves. Their axes are as there."""

    sums: Array
    """For each rate: Σ g, Σ g², and their slopes just above that rate."""
    defined: Array


@exportable
class Side(NamedTuple):
    """One true class. All but `called` have an entry for each value of m."""

    size: Any
    first: Any
    stride: Any
    visits: Any
    """The sum visits so many counts of predicted positives, from `first` on."""
    called: Any
    """Several chances that a unit of this class is predicted positive."""

    def counts(self, steps: Array) -> Array:
        return self.first[:, None] + self.stride[:, None] * steps

    def weights(self, steps: Array) -> Array:
        """The axes are m, the step, and the value of `called`."""
        chances = probability(self.counts(steps)[..., None], self.size[:, None, None], self.called)
        is_visited = steps < self.visits[:, None]
        return jnp.where(is_visited[..., None], self.stride[:, None, None] * chances, 0)

    def passed(self, rates: Array) -> Array:
        """For each rate and m, the number of hinges at or below that rate."""
        reached = jnp.floor(rates[:, None] * self.size * (1 + 1e-14))
        steps = jnp.floor((reached - self.first) / self.stride + 1e-9) + 1
        return jnp.clip(steps, 0, self.visits).astype(jnp.int32)


def _sum_out(negatives: Side, positives: Side) -> tuple[Array, Array, Array]:
    """Σ k₂ and Σ k₂·b over n11 for each a, the same over n01 for each b, and P(ŝ ≠ 0) for each m.

    The first two have the axes block of counts, m, count in the block, and accuracy.
    """
    size, k0, k1 = _COUNTS_AT_ONCE, len(negatives.called), len(positives.called)
    blocks = [jnp.ceil(side.visits.max() / size).astype(int) for side in (negatives, positives)]
    scale = (negatives.size * positives.size)[:, None, None] ** 2

    def k2(gap: Array) -> Array:
        return jnp.where(gap == 0, 0, scale / (gap * abs(gap)))

    def block(side: Side, other: Side, number: Array) -> tuple[Array, Array, Array]:
        steps = number * size + jnp.arange(size, dtype=side.size.dtype)
        counts, weights = side.counts(steps), side.weights(steps)
        moments = jnp.concatenate([weights, weights * (counts / side.size[:, None])[..., None]], -1)
        return stage((counts * other.size[:, None], weights, moments))

    def over_a(i: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        for_a, for_b, defined = state
        a, u, a_moments = block(negatives, positives, i)

        def over_b(j: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            for_these, for_b, is_defined = state
            b, v, b_moments = block(positives, negatives, j)
            gap = b[:, None] - a[..., None]  # a whole number, so that ŝ = 0 is exact
            is_defined += _product((gap != 0).astype(v.dtype), v)
            # Computing the transpose afresh is quicker than multiplying by one.
            for_b = for_b.at[j].add(_product(k2(b[..., None] - a[:, None]), a_moments))
            return for_these + _product(k2(gap), b_moments), for_b, is_defined

        start = jnp.zeros((LANES, size, 2 * k1)), for_b, jnp.zeros((LANES, size, k1))
        for_these, for_b, is_defined = jax.lax.fori_loop(0, blocks[1], over_b, start)
        return for_a.at[i].set(for_these), for_b, defined + u.mT @ is_defined

    shape = MOST_COUNTS // size, LANES, size
    start = jnp.zeros((*shape, 2 * k1)), jnp.zeros((*shape, 2 * k0)), jnp.zeros((LANES, k0, k1))
    return jax.lax.fori_loop(0, blocks[0], over_a, start)


def _product(tables: Array, weights: Array) -> Array:
    if weights.shape[-1] > 2:
        return tables @ weights
    # XLA is quicker with a vector at a time than with so thin a matrix.
    return jnp.stack([jnp.matvec(tables, each) for each in jnp.unstack(weights, axis=-1)], -1)


def _hinges(place: Array, summed: Array, *, is_b: bool) -> list[Array]:
    """What the hinges at `place` add to Σ g and to Σ g², as coefficients in r, constant first."""
    k2, k2_times_other = jnp.split(summed, 2, axis=-1)
    linear = k2_times_other - place * k2  # k₁ for a, and −k₁ for b
    square, extra = (-k2, 2 * linear) if is_b else (k2, 0)
    in_square = place * (place * square - extra), extra - 2 * place * square, square
    return [-place * linear, linear, *in_square]


def values_and_slopes(coefficients: Array, rate: Array) -> Array:
    """The last axis but one runs over the coefficients, and then over the four results."""
    g0, g1, s0, s1, s2 = jnp.unstack(coefficients, axis=-2)
    return jnp.stack([g0 + rate * g1, s0 + rate * (s1 + rate * s2), g1, s1 + 2 * rate * s2], -2)


def _in_runs(sides: tuple[Side, Side], add_run: Callable[..., Basis], *shape: int) -> Basis:
    """Takes the values of m in runs of `LANES`, as many as have a table to visit."""

    def add(run: Array, basis: Basis) -> Basis:
        def lanes(values: Array) -> Array:
            return jax.lax.dynamic_slice_in_dim(values, run * LANES, LANES)

        some = [Side._make([*map(lanes, side[:-1]), side.called]) for side in sides]
        return add_run(basis, run, some, *_sum_out(*some))

    runs = jnp.ceil((sides[0].visits > 0).sum() / LANES).astype(int)
    return jax.lax.fori_loop(0, runs, add, Basis(jnp.zeros(shape), jnp.zeros(shape[::3])))


def over_accuracies(sides: tuple[Side, Side], rates: Array, n: Array, alphas: Array) -> Basis:
    """The sums at one α, with a row for each value of p00."""
    chances = probability(sides[1].size, n, alphas[0]).reshape(-1, LANES)

    def add_run(basis: Basis, run: Array, some: list[Side], *summed: Array) -> Basis:
        def add_hinges(is_b: bool, total: Array, done: Array, reached: Array) -> Array:
            def add(offset: Array, total: Array) -> Array:
                side, step = some[is_b], jnp.minimum(done + offset, MOST_COUNTS - 1)
                steps = step[:, None].astype(rates.dtype)
                weights = jnp.where(done + offset < reached, chances[run], 0)[:, None]
                weights *= side.weights(steps)[:, 0]
                row = summed[is_b][
                    step // _COUNTS_AT_ONCE, jnp.arange(LANES), step % _COUNTS_AT_ONCE
                ]
                terms = _hinges(side.counts(steps) / side.size[:, None], row, is_b=is_b)
                return total + stage(weights.T) @ jnp.concatenate(terms, 1)

            return jax.lax.fori_loop(0, (reached - done).max(), add, total)

        passed = [jnp.pad(side.passed(rates), ((1, 0), (0, 0))) for side in some]

        def up_to(k: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
            sums, of_a, of_b = state
            of_a = add_hinges(False, of_a, passed[0][k], passed[0][k + 1])
            of_b = add_hinges(True, of_b, passed[1][k], passed[1][k + 1])
            total = of_a.reshape(NODES, 5, NODES) + of_b.reshape(NODES, 5, NODES).T
            return sums.at[:, k].add(values_and_slopes(total, rates[k])), of_a, of_b

        zero = jnp.zeros((NODES, 5 * NODES))
        sums, *_ = jax.lax.fori_loop(0, len(rates), up_to, (basis.sums, zero, zero))
        return Basis(sums, basis.defined + jnp.tensordot(chances[run], summed[2], 1))

    return _in_runs(sides, add_run, NODES, len(rates), 4, NODES)


def over_sizes(sides: tuple[Side, Side], rates: Array) -> Basis:
    """The sums at one pair of accuracies, with a row for each value of m."""

    def add_run(basis: Basis, run: Array, some: list[Side], *summed: Array) -> Basis:
        total, steps = jnp.zeros(()), jnp.arange(MOST_COUNTS, dtype=rates.dtype)
        for is_b, side in zip((False, True), some, strict=True):
            place, row = side.counts(steps).T / side.size, summed[is_b].swapaxes(1, 2)
            terms = _hinges(place[..., None], row.reshape(MOST_COUNTS, LANES, 2), is_b=is_b)
            weighted = jnp.stack(terms, 1)[..., 0] * side.weights(steps)[..., 0].T[:, None]
            # A loop is four times as quick as XLA's own cumulative sum.
            last, before = jax.lax.scan(
                lambda x, y: (x + y, x), 0 * weighted[0], weighted, unroll=8
            )
            running = jnp.concatenate([before, last[None]])
            total += jnp.take_along_axis(running, side.passed(rates)[:, None], 0, mode="clip")
        sums = values_and_slopes(total, rates[:, None]).transpose(2, 0, 1)[..., None]
        place_at = partial(jax.lax.dynamic_update_slice_in_dim, start_index=run * LANES, axis=0)
        return Basis(*map(place_at, basis, (sums, summed[2][:, 0])))

    return _in_runs(sides, add_run, len(sides[0].size), len(rates), 4, 1)


def size_weights(sizes: Array, n: Array, alphas: Array) -> Array:
    """For each α, the probability of each value of m."""
    return probability(sizes, n, alphas[:, None])


def combine(basis: Basis, weights: Array, rates: Array, is_whole: bool = False) -> Curves:
    """The curves for some rows, each a weighted sum of the basis's own.

    Unless the basis `is_whole`, it leaves out the constant [ŝ < 0].
    """
    sums, defined = (jnp.tensordot(weights, each, 1) for each in basis)
    # At r = 1 the hinges of g add up to P(ŝ > 0) − P(ŝ < 0).
    return Curves(rates, sums, defined, (defined - sums[:, -1, 0]) / 2 * (not is_whole))

"""A clipped estimator's moments at every rate in one pass, for groups whose sizes are fixed.

A table's estimate g is clipped on either side of two hinges. Drawn by truth, g is affine in the
rate r. Drawn by prediction it depends on r0 as well, but its hinges depend only on the x whose odds
are those of r over those of r0. With y = x − ½, o = r0 − ½ and Z = 1 + 4·o·y, the product Z·g
is affine in y and in o. By truth, o is 0.

So Σ Z·g and Σ (Z·g)² are polynomials between two hinges. A pass takes the hinges in order, and adds
what each changes in the coefficients, for all the nodes of a patch at once.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmis.core.designs import DESIGNS, DesignName
from jaxmis.core.estimators import NAMED, Table
from jaxmis.moments.designs import adapted
from jaxmis.moments.exact.binomial import probability
from jaxmis.moments.exact.curves import take
from jaxmis.moments.exact.hinges import MOST_COUNTS, Basis, values_and_slopes
from jaxmis.moments.polynomial import Polynomial
from jaxmis.xla.fusion import stage
from jaxmis.xla.tracing import exportable

TABLES = MOST_COUNTS**2
MOST_HINGES = 3 * TABLES
CHANGES = {"from 0": (1, 0), "to 1": (-1, 1), "at 1": (0, 1), "from 1": (1, -1), "to 0": (-1, 0)}
"""The kinds of hinge, and what each adds to a table's part: so much of g, and so much of 1."""

_HINGES_AT_ONCE, _LEAST_MASS = 32, 1e-12
_Y, _O = Polynomial.symbol("y"), Polynomial.symbol("o")


@exportable
class Group(NamedTuple):
    """The counts of right predictions that a pass visits in one group."""

    size: Any
    first: Any
    stride: Any
    weight: Any
    """How many counts each of those stands for."""
    right: Any
    """The chance of a right prediction at each node. It has one value along an idle axis."""

    @property
    def counts(self) -> Array:
        return self.first + self.stride * jnp.arange(MOST_COUNTS)

    @property
    def weights(self) -> Array:
        return self.weight * probability(self.counts[:, None, None], self.size, self.right)


@exportable
class Lattice(NamedTuple):
    """The tables of a pass. Table i·MOST_COUNTS + j has the two groups' counts i and j."""

    weights: tuple[Array, Array]
    lines: Array
    """For each table, the coefficients of 1 and y in Z·g, and by prediction those of o and o·y."""
    mass: Array
    """About each table's greatest probability at any node, or 0 if it does not count."""
    defined: Array


def lattice(sides: tuple[Group, Group], *, estimator: str, sampling: DesignName) -> Lattice:
    design, (first, second) = DESIGNS[sampling], sides
    n00, n11 = (
        jnp.minimum(first.counts, first.size)[:, None],
        jnp.minimum(second.counts, second.size),
    )
    table = Table(*jnp.broadcast_arrays(n00, first.size - n00, second.size - n11, n11))
    table = table.transposed if design.fixes_prediction else table
    define = adapted(NAMED[estimator], design).define

    def line(r0: Array) -> list[Array]:
        at_0, at_1 = 2 * (1 - r0) * define(table, 0, r0), 2 * r0 * define(table, 1, r0)
        return [(at_0 + at_1) / 2, at_1 - at_0]

    if design.fixes_prediction:
        low, high = jax.vmap(lambda r0: jnp.array(line(r0)))(jnp.array([0.25, 0.75]))
        lines = jnp.concatenate([(low + high) / 2, 2 * (high - low)])
    else:
        lines = jnp.array(line(jnp.array(0.5)))

    u, v = stage((first.weights, second.weights))
    some = jnp.broadcast_arrays(u[:, ::3, ::3], v[:, ::3, ::3])
    mass = jnp.einsum("aij,bij->ab", *some)
    is_kept = jnp.isfinite(lines).all(0) & (mass > _LEAST_MASS)
    # By prediction each cell has its own exact figure.
    defined = 0 * u[0] if design.fixes_prediction else u[..., 0].T @ is_kept @ v[:, 0]
    lines, mass = jnp.where(is_kept, lines, 0).reshape(-1, TABLES), (mass * is_kept).ravel()
    return Lattice((u, v), lines, mass, defined)


def over_hinges(
    tables: Lattice, hinges: Array, passed: Array, rates: Array, reference: Array
) -> Basis:
    """The sums at each of the `rates`, before which so many `hinges` have been `passed`.

    A hinge is its table's number, plus TABLES times the number of its kind. `reference` is r0 at
    each node.
    """
    u, v = tables.weights
    is_weighted = len(tables.lines) > 2

    def changes(table: Array, kind: Array) -> list[Polynomial]:
        terms = zip(tables.lines[:, table], (1, _Y, _O, _O * _Y), strict=False)
        line = sum((Polynomial.of(value) * term for value, term in terms), Polynomial([]))
        scale = 1 + 4 * _O * _Y if is_weighted else Polynomial.of(1)
        of_line, of_scale = jnp.array([*CHANGES.values(), (0, 0)], rates.dtype).T[:, kind]
        return [line**power * of_line + scale**power * of_scale for power in (1, 2)]

    def add(state: tuple[Array, Array], end: Array) -> tuple[Array, Array]:
        done, total = state
        kind, table = jnp.divmod(jax.lax.dynamic_slice(hinges, [done], [_HINGES_AT_ONCE]), TABLES)
        kind = jnp.where(done + jnp.arange(_HINGES_AT_ONCE) < end, kind, len(CHANGES))
        terms = jnp.array([term for each in changes(table, kind) for term in each.terms.values()])
        rows, columns = map(take, (u, v), stage(jnp.divmod(table, MOST_COUNTS)))
        if is_weighted:
            more = jnp.tensordot(stage(terms), rows * columns, 1)
        else:  # each group's chances depend on one accuracy, which saves most of the products
            more = jnp.tensordot(stage(terms[:, None] * rows[..., 0].T), columns[:, 0], 1)
        return jnp.minimum(done + _HINGES_AT_ONCE, end), total + more

    monomials = [list(each.terms) for each in changes(hinges[0], hinges[0])]

    def up_to(k: Array, state: tuple[Array, tuple[Array, Array]]) -> tuple[Array, Any]:
        sums, running = state
        running = jax.lax.while_loop(
            lambda state: state[0] < passed[k], lambda state: add(state, passed[k]), running
        )
        totals, at = iter(running[1]), {"o": reference - 0.5}
        found = [Polynomial(zip(each, totals, strict=False)) for each in monomials]
        in_y = jnp.stack([term for each in found for term in each.coefficients("y", at)], 1)
        return sums.at[:, k].set(values_and_slopes(in_y, rates[k] - 0.5)), running

    across, up = tables.defined.shape
    zero = jnp.zeros((sum(map(len, monomials)), across, up))
    start = jnp.zeros((across, len(rates), 4, up)), (jnp.int32(0), zero)
    sums = jax.lax.fori_loop(0, len(rates), up_to, start)[0]
    if is_weighted:  # see `curves.anchors`
        sums = sums.at[:, :, :2].subtract(sums[:, None, jnp.searchsorted(rates, 0.5), :2])
    return Basis(sums, tables.defined)

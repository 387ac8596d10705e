"""The ways in which each exact quantity can be summed. The engine picks one from their costs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from jaxmis.core.estimators import Estimator
from jaxmis.core.methods import Method, Strategy
from jaxmis.core.parameters import DRIFTS
from jaxmis.engine.quantity import Cost, Quantity
from jaxmis.moments.exact import cost, curves, fixed_patches, patches

_SHARED_BY_ONE_SUM = dict.fromkeys((*DRIFTS, "population"), 2**20)
_SHARED_BY_PRODUCTS = _SHARED_BY_ONE_SUM | {"p00": 128, "p": 512, "p11": 128, "alpha": 64}
_HANDICAPS = {"bulk": 0.05, "products": 0.2, "curves": 0.5, "sampled": 3}
_SHARED_BY_ACCURACIES = {"p00": 512, "p11": 512, "p": 4096} | _SHARED_BY_ONE_SUM


def with_strategies(
    quantity: Quantity,
    estimators: tuple[Estimator, ...],
    method: Method,
    rebuild: Callable[[Method], Quantity],
    axis: str | None = None,
) -> Quantity:
    """Adds the cost of a quantity's sums, and the alternatives that `rebuild` makes.

    `axis` is the parameter along which the quantity searches, if it does.
    """
    summed = [each for each in estimators if method.sums_tables(each)]
    if not summed:
        return _without_sums(quantity, method, axis)
    # A drift moves only the rates, so the sums of an affine estimator serve every drift.
    is_along_rates = axis is None or axis in DRIFTS
    is_affine = is_along_rates and method.keeps_affine(*estimators)
    # Weighted tables differ from cell to cell, and with the population, so few cells share them.
    is_weighted = any(each.is_weighted for each in summed)
    shared_axes = dict.fromkeys(DRIFTS, 2**20) if is_weighted else _SHARED_BY_ONE_SUM
    own = Cost(
        shared_axes=shared_axes if is_affine else {},
        needs_float64=True,
        seconds=partial(cost.by_points, summed, method, axis),
        handicap=_HANDICAPS.get(method.strategy, 0),
    )
    if method.strategy == "products":
        # The first of the three products runs over p11.
        own = own._replace(shared_axes=_SHARED_BY_PRODUCTS, best_cut_along=("p11", "p"))
        own = own._replace(seconds=partial(cost.by_products, summed))
    if method.strategy != "point":
        return replace(quantity, cost=own)

    def by(strategy: Strategy) -> Quantity:
        return rebuild(method._replace(strategy=strategy))

    others = [by("products")] if is_affine and not is_weighted else []
    if method.clip and not is_affine:
        others.append(by("bulk"))
    # A sample misses a jump in a user's function, and its noise would pass for a crossing in a tie.
    is_smooth = all(each.is_smooth for each in summed)
    if method.clip and is_smooth and not (axis and cost.may_nearly_tie(summed)):
        others.append(by("sampled"))
    if method.clip and is_along_rates and all(curves.serve(each, method.design) for each in summed):
        shared = by("curves")
        for block, seconds, axes in _blocks(summed, method):
            of_block = shared.cost._replace(
                seconds=partial(seconds, axis is not None), shared_axes=axes
            )
            others.append(replace(shared, block=block, cost=of_block))
    return replace(quantity, cost=own, alternatives=tuple(others))


def _blocks(summed: list[Estimator], method: Method) -> list[tuple[Any, Any, dict[str, int]]]:
    """Each way to group the cells, its cost, and the axes that a store's chunk should span."""
    by_alpha = {"alpha": 1024}
    if method.design.is_random:
        return [
            (patches.by_accuracies, cost.by_accuracies, _SHARED_BY_ACCURACIES),
            (patches.by_true_rates, cost.by_true_rates, by_alpha | _SHARED_BY_ONE_SUM),
        ]
    given = [each.name for each in summed], method.sampling
    block, seconds = partial(fixed_patches.in_planes, *given), partial(cost.by_planes, *given)
    return [(block, seconds, _SHARED_BY_ACCURACIES | by_alpha)]


def with_undefined_shares(
    quantity: Quantity, method: Method, rebuild: Callable[[Method], Quantity]
) -> Quantity:
    """The same for the share of test sets with ŝ = 0, which takes a sum over few of the tables."""
    seconds = partial(cost.undefined_shares, method.strategy == "products")
    if not method.design.is_random:  # one short loop, which the cells of a tile run together
        return replace(quantity, cost=Cost(iterates=True, needs_float64=True, seconds=seconds))
    own = Cost(shared_axes=_SHARED_BY_ONE_SUM, needs_float64=True, seconds=seconds)
    if method.strategy == "products":
        own = own._replace(shared_axes=_SHARED_BY_PRODUCTS, handicap=_HANDICAPS["products"])
        return replace(quantity, cost=own)
    return replace(
        quantity, cost=own, alternatives=(rebuild(method._replace(strategy="products")),)
    )


def _without_sums(quantity: Quantity, method: Method, axis: str | None) -> Quantity:
    if not method.is_exact:
        return quantity
    seconds = partial(cost.by_points, [], method, axis)
    own = quantity.cost._replace(needs_float64=True, seconds=seconds)
    # The cells of a walk over n each take their own number of steps.
    return replace(quantity, cost=own._replace(shared_axes={}) if axis == "n" else own)

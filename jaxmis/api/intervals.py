"""What a confusion matrix says of the boundary, with the uncertainty that its counts leave."""

import math
import operator
import reprlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Unpack, cast

import numpy as np

from jaxmis.advice.arguments import by_sign
from jaxmis.api import keywords, pointwise
from jaxmis.api.signatures import spelled_out
from jaxmis.core import checks
from jaxmis.core.designs import DESIGNS, DesignName
from jaxmis.core.estimators import PAPERS_PAIR, EstimatorLike, Table
from jaxmis.core.methods import PAPERS_METHOD, MethodName
from jaxmis.core.parameters import searched_range
from jaxmis.core.results import NO_WINNER, Interval, Status
from jaxmis.engine.quantity import PREPARERS
from jaxmis.engine.route import evaluate
from jaxmis.engine.threads import at_once
from jaxmis.moments.posterior import Measured

_DRAWS, _DRAWS_OF_SUMS = 4096, 256
_NEGLIGIBLE_LEAD = 1e-3
_OF_LATER = ("delta_p00", "delta_p11", "population")


def measured(
    table: Any, sampling: Any = "random", alpha: Any = None, reference_rate: Any = None
) -> Measured:
    """A checked confusion matrix, with the rate that its design leaves unknown."""
    design = DESIGNS[checks.choice("sampling", sampling, DESIGNS)]
    counts = np.asarray(checks.real("table", table), float)
    if counts.shape not in ((4,), (2, 2)) or not np.all(
        (counts >= 0) & (counts == counts.round()) & (counts < math.inf)
    ):
        raise ValueError(
            "table must hold the four whole counts n00, n01, n10 and n11, with a row for each "
            f"true class, not {reprlib.repr(table)}."
        )
    checked, known = Table(*counts.ravel()), None
    for name, value, needs, meaning in (
        ("alpha", alpha, "by_truth", "the true rate"),
        ("reference_rate", reference_rate, "by_prediction", "the share predicted positive"),
    ):
        if sampling == needs and value is None:
            raise TypeError(f"A table drawn {needs} cannot show {meaning}. Give that as {name}.")
        if sampling != needs and value is not None:
            raise TypeError(f"{name} goes only with sampling={needs!r}. This table shows it.")
        if value is not None and (known := checks.fraction(name, value)) in (0, 1):
            raise ValueError(f"{name} ({meaning}) must be strictly between 0 and 1, not {known:g}.")
    sizes = {"truly": counts.reshape(2, 2).sum(axis=1)}
    if design.fixes_prediction:
        sizes["predicted"] = counts.reshape(2, 2).sum(axis=0)
    for kind, size in sizes.items():
        if not size.all():
            side = "positive" if size[0] else "negative"
            raise ValueError(
                f"The confusion matrix has no {kind} {side} unit. It needs both classes."
            )
    return Measured(checked, design, known)


def _at_draws(function: Callable[..., Any], known: Measured, given: Mapping[str, Any]) -> Any:
    """A pointwise function at the draws. They are a sample, so the quickest sums will do."""
    prepare = PREPARERS[function]
    is_costly = prepare(**known.values, **given).quantity.is_costly
    call = prepare(**known.draws(_DRAWS_OF_SUMS if is_costly else _DRAWS), **given)
    ways = call.quantity, *call.quantity.alternatives
    quickest = min(ways, key=lambda way: way.cost.seconds(call.values))
    return evaluate(call._replace(quantity=quickest))


@spelled_out()
def boundary_interval(
    table: Any,
    level: float = 0.95,
    *,
    within: Sequence[float] | None = None,
    between: Sequence[EstimatorLike] = PAPERS_PAIR,
    method: MethodName = PAPERS_METHOD,
    clip: bool = False,
    sampling: DesignName = "random",
    alpha: float | None = None,
    reference_rate: float | None = None,
    positive: Any = None,
    **parameters: Unpack[keywords.Later],
) -> Interval:
    """The boundary along δ at a confusion matrix, with the uncertainty that its counts leave.

    The table gives n, α, p00 and p11. The interval holds the middle of the boundaries at values
    that the counts make plausible, by Jeffreys' prior. A table drawn "by_truth" cannot show the
    true rate, so give `alpha` with it, and only then.

    Args:
        table: The test set as `[[n00, n01], [n10, n11]]`, with a row for each true class and a
            column for each predicted one, or as those four counts in a row.
        level: The share of cases in which the interval should hold the true boundary.
        reference_rate: For a table drawn "by_prediction", the share predicted positive among the
            units that it was drawn from.
        positive: The positive label of a table that is a DataFrame, which is read by its labels.
            It is not needed for 0 and 1, or False and True.

    Returns:
        `Interval(estimate, lower, upper)`. The estimate is the `boundary` at the table's own
        proportions, and NaN if they have none. An end is infinite if the first winner may hold
        throughout, and at the start of the range if it may never win. Both ends are NaN if no
        plausible values give a crossing.

    Examples:
        >>> found = boundary_interval([[213, 17], [12, 208]])
        >>> print(f"{found.estimate:.3f}, from {found.lower:.3f} to {found.upper:.3f}")
        0.026, from 0.022 to 0.029
    """
    others = "table", "level", "within", "between", "method", "clip", "sampling", "alpha"
    checks.known_names(
        "boundary_interval", parameters, (*others, "reference_rate", "positive", *_OF_LATER)
    )
    if several := [name for name, value in parameters.items() if np.ndim(cast(Any, value))]:
        raise ValueError(
            f"boundary_interval takes one scenario, so {several[0]} must be a single number."
        )
    if (level := checks.fraction("level", level)) in (0, 1):
        raise ValueError(f"level must be strictly between 0 and 1, not {level:g}.")
    known = measured(by_sign("table", table, positive), sampling, alpha, reference_rate)
    given: dict[str, Any] = {"between": between, "method": method, "clip": clip, **parameters}
    given |= {"sampling": sampling, "within": within}
    jobs = (
        partial(pointwise.boundary, **known.values, **given),
        partial(_at_draws, pointwise.boundary, known, given),
    )
    # The exact method takes seconds to compile each.
    (estimate, *_), (crossings, statuses, winners) = at_once(operator.call, jobs)
    estimate = float(estimate)
    if not (crosses := np.isfinite(crossings)).any():
        return Interval(estimate, estimate, estimate)
    start, stop = searched_range({"solve_for": "delta"} | ({} if within is None else given))
    holds = winners == np.bincount(winners[crosses]).argmax()
    reach = np.where(holds, math.copysign(math.inf, stop - start), start)
    reach, counts = np.where(crosses, crossings, reach), crosses | (statuses == Status.NO_CROSSING)
    tail, sides = (1 - level) / 2, (reach[counts & holds], reach[counts & ~holds])
    ends = [estimate, *_middle(reach[counts], tail)]
    # Where the first winner changes, the crossing shrinks to the start and then jumps. There are
    # then two ways to miss it, so each gets half of the risk.
    if min(map(len, sides)) > tail / 2 * counts.sum():
        ends += [start, *_middle(sides[0], tail / 2), *_middle(sides[1], tail / 2)]
    return Interval(estimate, float(np.nanmin(ends)), float(np.nanmax(ends)))


def _middle(values: np.ndarray, tail: float) -> np.ndarray:
    return np.quantile(values, [tail, 1 - tail], method="inverted_cdf")


def chances(known: Measured, between: Sequence[Any] = PAPERS_PAIR, **given: Any) -> list[float]:
    """How likely each of a pair is to have the lower MSE, with the options of `mse_difference`."""
    winners, margins = _at_draws(pointwise.best_estimator, known, given | {"among": between})
    # Drawn by prediction, several estimators differ without drift only in where they are defined.
    is_clear = margins > 1 + _NEGLIGIBLE_LEAD * known.design.fixes_prediction
    possible = max(np.count_nonzero(winners != NO_WINNER), 1)  # a drift must suit the drawn rates
    return [float(np.sum(is_clear & (winners == index)) / possible) for index in (0, 1)]

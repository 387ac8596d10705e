"""How long each way of summing takes, in seconds on one core, from a job's values alone.

The constants were measured once and are fixed, so a request takes the same route on every machine.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from jaxmis.core.designs import DESIGNS, DesignName
from jaxmis.core.estimators import Estimator
from jaxmis.core.methods import LARGEST_FULL_SUM_N, Method
from jaxmis.core.parameters import DRIFTS, split_p
from jaxmis.moments.designs import Groups
from jaxmis.moments.exact import fixed_patches, patches
from jaxmis.moments.exact.grouping import DEVIATIONS, distinct_count
from jaxmis.moments.exact.hinges import MOST_COUNTS
from jaxmis.moments.exact.sums import EFFORTS, rate_nodes
from jaxmis.moments.scenario import Classifier

Values = Mapping[str, Any]

_SAMPLE = 256
_PER_TABLE, _PER_SUM, _PER_CELL, _PER_PRODUCT_TERM = 6e-10, 6e-5, 5e-5, 2e-10
_PER_CLOSED_FORM, _PER_UNDEFINED_SHARE = 2e-7, 1.2e-4
_PER_PATCH, _PER_ROW, _PER_SIZE, _PER_READ = 0.04, 1.5e-4, 6e-5, 2e-7
_READS_A_SEARCH = 9
_SEARCHES = {"n": (3e-2, 10), None: (0, 1)} | dict.fromkeys(DRIFTS, (7e-4, 2.5))
"""The seconds that a search spends on rough sums, and the number of full ones that it takes."""
_OTHER_SEARCH, _SUMS_NEAR_A_TIE = (3e-3, 6), 30
_WHERE_SOUGHT = {"alpha": 0.3, "n": 300, "p00": 0.7, "p11": 0.7}
_SUMMED_OVER = (*_WHERE_SOUGHT, "share")
_FIXED_PER_SUM, _FIXED_SUMS_A_SEARCH, _FIXED_USUAL_COUNTS = 6e-6, 32, 128
_PER_FIXED_PATCH, _PER_HINGE = 0.015, {"by_truth": 1e-7, "by_prediction": 6e-7}
_LARGEST_PATCH_N = 10**7
"""Beyond this n, rounding spoils the sums of hinges."""


def _cells(values: Values, *names: str) -> int:
    """The number of cells over which these parameters vary; by default all of them."""
    arrays = split_p(values)
    shapes = [np.shape(arrays[name]) for name in names or arrays if name in arrays]
    return math.prod(np.broadcast_shapes(*shapes))


def _distinct(values: Values, *names: str) -> int:
    """About how many different combinations these parameters have."""
    arrays = {id(array): array for array in map(split_p(values).get, names)}
    return min(math.prod(map(distinct_count, arrays.values())), _cells(values, *names))


def _sample(values: Values, *others: str) -> list[np.ndarray]:
    """α, n, p00, p11 and the `others` in some cells, the same ones each time."""
    arrays = [(_WHERE_SOUGHT | split_p(values))[name] for name in (*_WHERE_SOUGHT, *others)]
    shape, random = np.broadcast_shapes(*map(np.shape, arrays)), np.random.default_rng(0)
    cells = tuple(random.integers(size, size=_SAMPLE) for size in shape)
    return [np.broadcast_to(array, shape)[cells].astype(float) for array in arrays]


def _deviations(alpha: Any, n: Any, p00: Any, p11: Any) -> np.ndarray:
    """The standard deviations of m, n11 and n00."""
    variances = alpha * (1 - alpha), alpha * p11 * (1 - p11), (1 - alpha) * p00 * (1 - p00)
    return np.sqrt(n * np.array(variances))


def may_nearly_tie(summed: Sequence[Estimator]) -> bool:
    """An estimator that corrects from the reference period is nearly calibration at a small δ."""
    return any(each.uses_reference for each in summed)


def by_points(
    summed: Sequence[Estimator], method: Method, axis: str | None, values: Values
) -> float:
    """A sum, or a search, for each cell."""
    rough, passes = _SEARCHES.get(axis, _OTHER_SEARCH)
    if not summed:
        return _cells(values) * (_PER_CLOSED_FORM + rough / 100 * (axis not in DRIFTS))
    if not method.design.is_random:
        return _with_fixed_sizes(summed, method, axis, values)
    alpha, n, p00, p11 = sample = _sample(values)
    effort, deviations = EFFORTS[method.strategy], _deviations(*sample)
    reach = np.sqrt(-2 * np.log(effort.cut) + 8 * np.log(n) * (not method.clip))
    # The estimate bends where the rate meets either accuracy's value in the test set.
    room = abs(p00 + p11 - 1) * n * alpha * (1 - alpha) / (deviations[1:].max(axis=0) + 1)
    most = np.where(n > LARGEST_FULL_SUM_N, EFFORTS["bulk"].most_counts, math.inf)
    most = np.where(room > 1.2 * reach, 32, 1.3 * np.minimum(most, effort.most_counts))
    tables = np.minimum((2 * reach * deviations + 20).prod(axis=0), most**3).mean()

    is_affine = method.keeps_affine(*summed)
    if axis:
        passes *= 1 + (method.strategy == "point")
        passes += _SUMS_NEAR_A_TIE * may_nearly_tie(summed)
    sums = sum(1 if is_affine else rate_nodes(each, "population" in values) for each in summed)
    seconds = sums * (rough + passes * (_PER_SUM + _PER_TABLE * tables * (1 + 2 * is_affine)))
    shares_drifts = is_affine and axis in (None, *DRIFTS)
    return _cells(values, *_WHERE_SOUGHT if shares_drifts else ()) * (_PER_CELL + seconds)


def _with_fixed_sizes(
    summed: Sequence[Estimator], method: Method, axis: str | None, values: Values
) -> float:
    """The same for sums over two counts, with which a search also takes its signs."""
    alpha, n, *others = _sample(values, "share")
    c = Groups.of(method.design, Classifier(*cast(Any, (alpha, *others)))).c
    widths = 13 * _deviations(c.alpha, n, c.p00, c.p11)[1:] + 32
    # Wider windows are mostly far from a hinge, where a sum skips counts.
    tables = np.minimum(widths, _FIXED_USUAL_COUNTS).prod(axis=0).mean()
    seconds = (_FIXED_PER_SUM + _PER_TABLE * tables) * (1 + method.design.fixes_prediction)
    sums = sum(rate_nodes(each, "population" in values) for each in summed)
    if method.keeps_affine(*summed) and axis in (None, *DRIFTS):
        return _cells(values, *_SUMMED_OVER) * (_PER_CELL + 3 * sums * seconds)
    passes = 1 if axis is None else _FIXED_SUMS_A_SEARCH * (10 if axis == "n" else 1)
    return _cells(values) * (3 * _PER_CELL + passes * sums * seconds)


def _of_test_sets(values: Values) -> Values:
    """Drawn by truth, the sums depend on the share in place of α, which moves only the rates."""
    if "share" not in values:
        return values
    return {**values, "alpha": values["share"], "true rate": values["alpha"]}


def _widths(values: Values) -> np.ndarray:
    """How many values of m, n11 and n00 the cells of one n need together."""
    alpha, n, p00, p11 = sample = _sample(_of_test_sets(values))
    trials = np.array([n, n * alpha, n * (1 - alpha)]).reshape(3, -1).mean(axis=1)
    spreads = trials * [np.ptp(each) for each in (alpha, p11, p00)]
    return np.minimum(trials, spreads + 20 * _deviations(*sample).reshape(3, -1).mean(axis=1)) + 32


def by_products(summed: Sequence[Estimator], values: Values) -> float:
    """Products share each table among scenarios, but must visit every table that any one needs."""
    m, rows, columns = _widths(values)
    m = _cells(values, "share") if "share" in values else m
    terms = rows * columns * _cells(values, "n", "p11") + columns * _cells(
        values, "n", "p00", "p11"
    )
    terms += _cells(values, *_WHERE_SOUGHT)
    tables = rows * columns * _cells(values, "n")
    return len(summed) * m * (4 * _PER_TABLE * tables + _PER_PRODUCT_TERM * terms)


def undefined_shares(on_grid: bool, values: Values) -> float:
    cells = _cells(values, *_SUMMED_OVER)
    if "share" in values:
        return cells * _FIXED_PER_SUM
    if not on_grid:
        return cells * _PER_UNDEFINED_SHARE
    m, rows, _ = _widths(values)
    binomials = (
        _cells(values, "alpha", "n", "p00") + _cells(values, "n", "p11") + 100 * _cells(values, "n")
    )
    return m * rows / 4 * (10 * binomials + cells / 4) * _PER_PRODUCT_TERM


def _reading(searches: bool, values: Values) -> float:
    if np.max(values["n"]) > _LARGEST_PATCH_N:
        return math.inf
    reads = _READS_A_SEARCH if searches else 1
    return _cells(values) * _PER_READ * (1 + reads * (5 if "population" in values else 1))


def by_accuracies(searches: bool, values: Values) -> float:
    """Patches that each have one α."""
    alpha, n, p00, p11 = _sample(values)
    across = patches.span_count(p00.min(), p00.max(), n * (1 - alpha))
    up = patches.span_count(p11.min(), p11.max(), n * alpha)
    count = np.minimum(
        across + up - 1 if "p" in values else across * up, _distinct(values, "p00", "p11")
    )
    seconds = count * _PER_PATCH * (1 + np.minimum(np.sqrt(n) / 25, 2))
    rows = min(_distinct(values, "alpha", "n", "p00") * up.mean(), _cells(values))
    return (
        _distinct(values, "alpha", "n") * seconds.mean()
        + rows * _PER_ROW
        + _reading(searches, values)
    )


def by_planes(
    estimators: Sequence[str], sampling: DesignName, searches: bool, values: Values
) -> float:
    """Patches of test sets that are drawn by class."""
    is_weighted = DESIGNS[sampling].fixes_prediction
    if is_weighted and "population" in values:  # r0 then varies, and a pass holds one value of it
        return math.inf
    axes, fixed = fixed_patches.layout(sampling, values)
    drawn = dict(zip(_SUMMED_OVER, _sample(values, "share"), strict=True))
    plane = fixed_patches.Plane(sampling, axes, {name: drawn[name] for name in (*fixed, "alpha")})
    along = [drawn["p00" if name == "p" else name] for name in axes]
    ends = np.ix_(*([each.min(), each.max()] for each in along))
    corners = plane.position(*(each[..., None] for each in ends))
    across, up = (
        np.maximum(np.ceil(abs(np.diff(corners, axis=axis)).max((0, 1)) / DEVIATIONS), 1)
        for axis in (0, 1)
    )
    names = ["p00" if name == "p" else name for name in axes]
    is_line = "p" in values and "p" not in axes
    count = np.minimum(across + up - 1 if is_line else across * up, _distinct(values, *names))
    tables = np.minimum(26 * np.sqrt(np.array(plane.sizes) / 8), MOST_COUNTS).prod(0)
    passes = count * (_PER_FIXED_PATCH + _PER_HINGE[sampling] * tables)
    if any(np.ptp(each) == 0 for each in along):  # that axis has a single node
        passes = passes / 3
    rows = min(_distinct(values, *fixed, names[0]) * up.mean(), _cells(values))
    seconds = _distinct(values, *fixed) * passes.mean() + rows * _PER_ROW
    return len(estimators) * (seconds + _reading(searches, values))


def by_true_rates(searches: bool, values: Values) -> float:
    """Patches that each have one pair of accuracies."""
    alpha, n, p00, p11 = _sample(values)
    span = np.minimum(n * np.ptp(alpha) + 14 * np.sqrt(n * alpha * (1 - alpha)), n)
    sizes = np.minimum(
        1.5 * span / patches.size_stride(n, alpha, p00 + p11 - 1), 64 * _distinct(values, "alpha")
    )
    seconds = _PER_PATCH / 10 + _PER_SIZE * (sizes.mean() + 32)
    rows = _distinct(values, *_WHERE_SOUGHT) * _PER_ROW / 6
    return _distinct(values, "n", "p00", "p11") * seconds + rows + _reading(searches, values)

"""Which cells share one pass over a random test set's tables, and the counts that it visits.

A patch has one n, and either one α and neighbouring accuracies, or one pair of accuracies and
neighbouring values of α. At a fixed rate the moments are polynomials in the accuracies, so a patch
computes them at a few Chebyshev nodes. All of this is NumPy; `hinges` does the arithmetic.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from jaxmis.core.parameters import split_p
from jaxmis.moments.exact import hinges
from jaxmis.moments.exact.binomial import window
from jaxmis.moments.exact.curves import ESTIMATOR, Place
from jaxmis.moments.exact.grouping import (
    ACCURACIES_AT_ONCE,
    DEPTH,
    DEVIATIONS,
    MOST_CELLS,
    RATES,
    Part,
    Patch,
    Run,
    angle,
    equal_in,
    in_portions,
    in_rows,
    interpolation,
    padded_rates,
    pick,
)
from jaxmis.moments.exact.hinges import LANES, MOST_COUNTS, Side

MOST_SIZES = 4 * LANES
"""The most values of m that a pass visits."""
_TRUE_RATES_AT_ONCE, _MOST_CANDIDATES = 128, 6000
_SIZES_A_DEVIATION = 2.4


def by_accuracies(values: Mapping[str, np.ndarray]) -> Iterator[Patch]:
    """The patches for cells that have few values of α. Each value has an entry for each cell."""
    n, alpha, p00, p11 = (split_p(values)[name] for name in ("n", "alpha", "p00", "p11"))
    for cells in equal_in(n, alpha):
        size, rate = n[cells[0]], alpha[cells[0]]
        spans = _spans(p00[cells], size * (1 - rate)), _spans(p11[cells], size * rate)
        for near in equal_in(*spans):
            for some in in_portions(cells[near]):
                yield some, partial(_over_accuracies, size, rate, p00[some], p11[some])


def by_true_rates(values: Mapping[str, np.ndarray]) -> Iterator[Patch]:
    """The patches for cells that have few pairs of accuracies."""
    n, alpha, p00, p11 = (split_p(values)[name] for name in ("n", "alpha", "p00", "p11"))
    for cells in equal_in(n, p00, p11):
        cells = cells[np.argsort(alpha[cells], kind="stable")]
        size, accuracies = n[cells[0]], (p00[cells[0]], p11[cells[0]])
        least, most = window(size, alpha[cells], DEPTH)
        strides, start = size_stride(size, alpha[cells], sum(accuracies) - 1), 0
        while start < len(cells):
            ahead = slice(start, start + MOST_CELLS)
            fits = most[ahead] - least[start] < MOST_SIZES * np.minimum.accumulate(strides[ahead])
            some = cells[start : (start := start + max(1, fits.sum()))]
            yield some, partial(_over_true_rates, size, alpha[some], *accuracies)


def span_count(low: Any, high: Any, units: Any) -> Any:
    """How many patches cover the accuracies from `low` to `high`, in a class of so many units."""
    return np.maximum(np.ceil((angle(high) - angle(low)) * 2 * np.sqrt(units + 3) / DEVIATIONS), 1)


def _spans(p: np.ndarray, units: float) -> np.ndarray:
    low, high = p.min(), p.max()
    edges = np.sin(np.linspace(angle(low), angle(high), int(span_count(low, high, units)) + 1)) ** 2
    return np.searchsorted(edges[1:-1], p).astype(np.int16)


def size_stride(n: Any, alpha: Any, youden: Any) -> Any:
    """The step between the values of m to visit. An even one would favour even or odd m.

    Where ŝ = 0 is within reach, each size of a small class has its own pattern, so none is skipped.
    """
    deviation = np.sqrt(n * alpha * (1 - alpha))
    is_irregular = (abs(youden) * deviation < 2.5) & (deviation < 16)
    most = np.where(is_irregular, 1, deviation / _SIZES_A_DEVIATION)
    return np.maximum((most - 1) // 2 * 2 + 1, 1)


def _sides(n: float, alphas: np.ndarray, p00: np.ndarray, p11: np.ndarray) -> tuple[Any, float]:
    """The counts to visit for the two true classes, and the step between the values of m."""
    least, most = window(n, alphas, DEPTH)
    first, last = max(least.min(), 1), min(most.max(), n - 1)
    weakest = np.clip(0, p00.min() + p11.min() - 1, p00.max() + p11.max() - 1)
    stride = size_stride(n, alphas, weakest).min()
    m = first + stride * np.arange(MOST_SIZES)
    is_used, m = m <= last, np.minimum(m, max(last, 1))
    sides = []
    for size, called in (np.maximum(n - m, 1), 1 - p00), (m, p11):
        low, high = window(size, called.min(), DEPTH)[0], window(size, called.max(), DEPTH)[1]
        step = np.ceil((high - low + 1) / MOST_COUNTS)
        sides.append(Side(size, low, step, is_used * ((high - low) // step + 1), called))
    return tuple(sides), stride


def _rates(sides: tuple[Side, Side], n: float, alphas: np.ndarray) -> np.ndarray:
    """Where to keep the sums: at every hinge if they are few, or else at the weightier ones."""
    chances = _likelihood(sides[1].size / n, alphas, n)
    both = [_weighed_hinges(side, other, chances) for side, other in (sides, sides[::-1])]
    chosen, room = [np.array([0.0, 1.0])], RATES - 6
    for sharing, (places, weights) in zip(
        (2, 1), sorted(both, key=lambda b: len(b[0])), strict=True
    ):
        chosen += [places[:1], places[-1:], places[pick(weights, room // sharing)]]
        room -= len(chosen[-1])
    return padded_rates(np.unique(np.concatenate(chosen)))


def _weighed_hinges(side: Side, other: Side, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One class's hinges in order, or a sample of them, and how much each deserves a rate."""
    lanes = np.flatnonzero(side.visits)[:: int(side.visits.sum() // _MOST_CANDIDATES) + 1]
    index, steps = np.nonzero(np.arange(MOST_COUNTS) < side.visits[lanes, None])
    size, first, stride, chances = (each[lanes][index] for each in (*side[:3], chances))
    places = (first + stride * steps) / size
    mass = chances * _likelihood(places, side.called, size) / np.sqrt(size)
    places, same = np.unique(places, return_inverse=True)
    # A hinge is the sharper, and the estimate the more sensitive to it, the nearer ŝ is to 0.
    gap = abs(places - np.clip(places, other.called.min(), other.called.max()))
    # Near 0 and 1 a count has fewer likely values, so each of them weighs more.
    spread = places * (1 - places) + 0.01
    return places, np.bincount(same, mass) ** (1 / 3) / (gap + 0.05) / spread


def _likelihood(shares: np.ndarray, centres: np.ndarray, units: Any) -> np.ndarray:
    """Roughly how likely each share is at best, as a part of the likeliest share's probability."""
    at = angle(shares)
    return np.exp(-2 * units * (at - np.clip(at, angle(centres.min()), angle(centres.max()))) ** 2)


def _over_accuracies(
    n: float, alpha: float, p00: np.ndarray, p11: np.ndarray, run: Run
) -> Iterator[Part]:
    (nodes0, weights0, rows), (nodes1, weights1, columns) = map(interpolation, (p00, p11))
    alphas = np.array([alpha])
    sides, stride = _sides(n, alphas, nodes0, nodes1)
    rates = _rates(sides, n, alphas)
    basis = run(hinges.over_accuracies, sides, rates, n, alphas)
    for cells, some in in_rows(rows, ACCURACIES_AT_ONCE):
        curves = run(hinges.combine, basis, stride * weights0[some], rates, kept_as=ESTIMATOR.name)
        yield (
            cells,
            {ESTIMATOR.name: curves},
            Place(rows[cells] - some[0], weights1[columns[cells]]),
        )


def _over_true_rates(
    n: float, alpha: np.ndarray, p00: float, p11: float, run: Run
) -> Iterator[Part]:
    alphas, rows = np.unique(alpha, return_inverse=True)
    sides, stride = _sides(n, alphas, np.array([p00]), np.array([p11]))
    rates = _rates(sides, n, alphas)
    basis = run(hinges.over_sizes, sides, rates)
    for cells, some in in_rows(rows, _TRUE_RATES_AT_ONCE):
        weights = run(hinges.size_weights, sides[1].size, n, alphas[some])
        curves = run(hinges.combine, basis, weights, rates)
        yield (
            cells,
            {ESTIMATOR.name: curves},
            Place(rows[cells] - some[0], np.full((len(cells), 1), stride)),
        )

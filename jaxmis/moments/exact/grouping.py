"""What all patches have in common: groups of cells, their Chebyshev nodes, and their rates."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from jaxmis.moments.exact.curves import Place
from jaxmis.moments.exact.hinges import NODES

Run = Callable[..., Any]
"""Calls a JAX function on arrays, compiled for their shapes and for its keywords."""
Part = tuple[np.ndarray, Any, Place]
"""Some of a patch's cells, the curves that they share, and the place of each among those."""
Patch = tuple[np.ndarray, Callable[[Run], Iterator[Part]]]

RATES = 512
"""How many rates a pass keeps its sums at."""
DEVIATIONS = 14
"""The width of a patch along an accuracy, in standard deviations of its value in a test set."""
DEPTH = 23.0
"""A pass leaves out tails whose probability is below exp(−DEPTH)."""
ACCURACIES_AT_ONCE, MOST_CELLS = 32, 2**17


def equal_in(*columns: np.ndarray) -> list[np.ndarray]:
    """The indices of each set of cells that agree in all the columns."""
    order = np.lexsort(columns[::-1])
    differs = np.any([np.diff(column[order]) != 0 for column in columns], axis=0)
    return np.split(order, np.flatnonzero(differs) + 1)


def in_portions(cells: np.ndarray) -> list[np.ndarray]:
    """The cells in equal parts, each few enough for one patch."""
    return np.array_split(cells, -(-len(cells) // MOST_CELLS))


def angle(p: Any) -> Any:
    """The scale on which a proportion of k units has the deviation 1/(2√k), whatever its mean."""
    return np.arcsin(np.sqrt(p))


def pick(weights: np.ndarray, count: int) -> np.ndarray:
    """Marks at most `count` of the items, spread in proportion to their weights."""
    if len(weights) <= count:
        return np.ones(len(weights), bool)
    chances = weights + 1e-300
    for _ in range(8):  # no item can be picked twice, so its surplus goes to the others
        chances = np.minimum(chances * (count / chances.sum()), 1)
    return np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0) > 0


def nodes_over(values: np.ndarray) -> np.ndarray:
    share = np.sin(np.linspace(0, np.pi / 2, NODES)) ** 2
    return np.clip((1 - share) * values.min() + share * values.max(), values.min(), values.max())


def interpolation(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Chebyshev nodes over the values, each distinct value's weights, and its row for each cell."""
    distinct, rows = np.unique(values, return_inverse=True)
    nodes = nodes_over(distinct)
    signs = (-1.0) ** np.arange(NODES) * np.r_[0.5, np.ones(NODES - 2), 0.5]
    gaps = distinct[:, None] - nodes
    is_node = gaps == 0
    weights = np.where(is_node.any(1, keepdims=True), is_node, signs / np.where(is_node, 1, gaps))
    return nodes, weights / weights.sum(1, keepdims=True), rows


def in_rows(rows: np.ndarray, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The cells of so many rows at a time, and those rows; the last may repeat."""
    last = rows.max()
    for number, cells in enumerate(equal_in(rows // count)):
        yield cells, np.minimum(number * count + np.arange(count), last)


def padded_rates(rates: np.ndarray) -> np.ndarray:
    """Negative rates fill the list to the kernel's fixed length."""
    return np.concatenate([np.linspace(-1, 0, RATES - len(rates), endpoint=False), rates])


def distinct_count(values: Any) -> int:
    """About how many different values there are."""
    some = np.asarray(values).flat[:: (np.size(values) >> 16) * 2 + 1]
    found = len(np.unique(some))
    return np.size(values) if found == len(some) else found

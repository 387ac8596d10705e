"""Which cells share one pass over the tables of a test set that is drawn by class.

A patch has one size for each group, and neighbouring values of two parameters. Drawn by truth they
are the accuracies, and every α shares the pass. By prediction they are two of α, p00 and p11.
All of this is NumPy; `fixed_hinges` does the arithmetic.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from jaxmis.core.designs import DESIGNS, DesignName
from jaxmis.core.methods import LARGEST_FULL_SUM_N
from jaxmis.core.parameters import split_p
from jaxmis.moments.designs import Groups, second_size
from jaxmis.moments.exact import curves, fixed_hinges, hinges
from jaxmis.moments.exact.binomial import window
from jaxmis.moments.exact.curves import Place
from jaxmis.moments.exact.fixed_hinges import CHANGES, MOST_HINGES, TABLES, Group, Lattice
from jaxmis.moments.exact.grouping import (
    ACCURACIES_AT_ONCE,
    DEPTH,
    DEVIATIONS,
    RATES,
    Part,
    Patch,
    Run,
    angle,
    distinct_count,
    equal_in,
    in_portions,
    in_rows,
    interpolation,
    nodes_over,
    padded_rates,
    pick,
)
from jaxmis.moments.exact.hinges import MOST_COUNTS, Basis
from jaxmis.moments.scenario import Classifier

_LONGEST_STEP = 0.8
"""Between neighbouring nodes, in standard deviations."""
_ANCHORS_AT_ONCE = 2048


@dataclass(frozen=True)
class Plane:
    """Cells that differ in no more than two of the parameters on which their test sets depend."""

    sampling: DesignName
    axes: tuple[str, str]
    values: Mapping[str, Any]
    """Those of its other parameters."""

    @property
    def sizes(self) -> tuple[Any, Any]:
        second = second_size(self.values["n"], self.values["share"])
        return self.values["n"] - second, second

    def classifier(self, *place: Any) -> Classifier:
        at = split_p({**self.values, **dict(zip(self.axes, place, strict=True))})
        return Classifier(at["alpha"], at["p00"], at["p11"], at["share"])

    def chances(self, *place: Any) -> tuple[Any, Any]:
        """How often a prediction is right in each group."""
        c = Groups.of(DESIGNS[self.sampling], self.classifier(*place)).c
        return c.p00, c.p11

    def position(self, *place: Any) -> Any:
        """Those two chances as a point of the complex plane, in standard deviations."""
        pairs = zip(self.sizes, self.chances(*place), strict=True)
        # By prediction the chances have poles close by, which small groups must keep away from too.
        spare = 60 if DESIGNS[self.sampling].fixes_prediction else 3
        first, second = (2 * np.sqrt(size + spare) * angle(right) for size, right in pairs)
        return first + 1j * second


def layout(sampling: DesignName, values: Mapping[str, Any]) -> tuple[tuple[str, str], list[str]]:
    """The two axes of the patches, and the parameters that have one value in each."""
    if DESIGNS[sampling].fixes_truth:
        return ("p00", "p11"), ["n", "share"]
    if "p" in values:
        return ("alpha", "p"), ["n", "share"]
    names = ["alpha", "p00", "p11"]
    names.remove(fixed := min(names, key=lambda name: distinct_count(values[name])))
    return (names[0], names[1]), ["n", "share", fixed]


def in_planes(
    estimators: Sequence[str], sampling: DesignName, values: Mapping[str, np.ndarray]
) -> Iterator[Patch]:
    """The patches for these estimators. Each value has an entry for each cell."""
    (axes, fixed), every = layout(sampling, values), {**values, **split_p(values)}
    for cells in equal_in(*(values[name] for name in fixed)):
        own = {name: values[name][cells[0]] for name in (*fixed, "alpha")}
        plane = Plane(sampling, axes, own)
        for near in _near(plane, [every[name] for name in axes], cells):
            for some in in_portions(near):
                yield some, partial(_parts, estimators, plane, [every[name][some] for name in axes])


def _near(plane: Plane, axes: Sequence[np.ndarray], cells: np.ndarray) -> Iterator[np.ndarray]:
    """The cells, split until the nodes of each part are close enough to interpolate between."""
    values = [each[cells] for each in axes]
    nodes = [nodes_over(each) for each in values]
    places = plane.position(nodes[0][:, None], nodes[1])
    steps = np.array([abs(np.diff(each)).max(0) for each in (places.T, places)])
    if steps.max() <= _LONGEST_STEP:
        yield cells
        return
    axis = steps.max(1).argmax()
    way = np.cumsum([0, *steps[axis]])
    cuts = np.linspace(0, way[-1], max(math.ceil(way[-1] / DEVIATIONS), 2) + 1)[1:-1]
    # Whatever the rounding, the greatest value is parted from the least.
    edges = np.minimum(np.interp(cuts, way, nodes[axis]), np.nextafter(values[axis].max(), 0))
    for part in equal_in(np.searchsorted(edges, values[axis]).astype(np.int16)):
        yield from _near(plane, axes, cells[part])


def _lattices(plane: Plane, nodes: Sequence[np.ndarray]) -> list[tuple[Group, ...]]:
    """The counts to visit in each pass. One pass will do, unless its steps would blur ŝ = 0."""
    sizes, chances = np.array(plane.sizes), plane.chances(*nodes)
    low = window(sizes, np.array([each.min() for each in chances]), DEPTH)[0]
    high = window(sizes, np.array([each.max() for each in chances]), DEPTH)[1]
    strides = np.ceil((high - low + 1) / MOST_COUNTS)
    has_pole = low @ sizes[::-1] <= sizes.prod() <= high @ sizes[::-1]
    if has_pole and sizes.sum() <= LARGEST_FULL_SUM_N:
        firsts, weights = low + list(np.ndindex(*strides.astype(int))), np.ones(2)
    else:
        # Steps with a common factor would meet the hinges in the same few places.
        while math.gcd(*strides.astype(int)) > 1:
            strides[1] += 1
        firsts, weights = [low], strides
    return [tuple(map(Group, sizes, first, strides, weights, chances)) for first in firsts]


def _hinges(tables: Lattice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The hinges in order, as `over_hinges` takes them, with their places and their sharpness."""
    mass, lines = np.asarray(tables.mass), np.asarray(tables.lines)
    kept = np.flatnonzero(mass)
    middle, slope = lines[0, kept], lines[1, kept]
    at_0, at_1, falls = 0.5 - middle / slope, 0.5 + (1 - middle) / slope, slope < 0
    kinds = {
        "from 0": (~falls, at_0),
        "to 1": (~falls, at_1),
        "at 1": (falls, 0 * slope),
        "from 1": (falls, at_1),
        "to 0": (falls, at_0),
    }
    found = [
        (kept[has] + number * TABLES, place[has])
        for number, (has, place) in enumerate(map(kinds.__getitem__, CHANGES))
    ]
    codes, places = map(np.concatenate, zip(*found, strict=True))
    # Rounding makes one place of those that are equal but for their last digits.
    order = np.argsort(places := np.maximum(places, 0).round(14))
    padded = np.zeros(MOST_HINGES + MOST_COUNTS, np.int32)
    padded[: len(codes)] = codes[order]
    return padded, places[order], (mass * abs(lines[1]))[codes[order] % TABLES]


def _rates(places: np.ndarray, bends: np.ndarray, is_weighted: bool) -> np.ndarray:
    """Where to keep the sums: at every hinge if they are few, or else where they bend most."""
    firsts = np.flatnonzero(np.diff(places, prepend=0) * (places < 1))
    places, bends = places[firsts], np.add.reduceat(bends, firsts)
    room = np.diff(np.r_[0, places]) + np.diff(np.r_[places, 1])
    # Without drift the usual pair by prediction nearly ties, and may cross at any small distance.
    closeness = 1 + is_weighted / (abs(places - 0.5) + 1e-6)
    # A parabola errs by the cube of its width. The second term keeps any from growing very wide.
    weights = np.cbrt(bends * (room * closeness) ** 2)
    weights += weights.sum() * room / 20
    return padded_rates(np.unique([0, 0.5, 1, *places[pick(weights, RATES - 4)]]))


def _sums(estimator: str, plane: Plane, nodes: Sequence[np.ndarray], run: Run) -> tuple[Basis, Any]:
    """One estimator's sums at the nodes, and the rates at which they are kept."""
    reference, rates, total = plane.classifier(*nodes).beta, None, None
    for sides in _lattices(plane, nodes):
        tables = run(fixed_hinges.lattice, sides, estimator=estimator, sampling=plane.sampling)
        codes, places, bends = _hinges(tables)
        if rates is None:
            rates = _rates(places, bends, DESIGNS[plane.sampling].fixes_prediction)
        passed = np.searchsorted(places, rates, "right").astype(np.int32)
        name = estimator if total is None else ""
        found = run(fixed_hinges.over_hinges, tables, codes, passed, rates, reference, kept_as=name)
        total = found if total is None else Basis(*map(np.add, total, found))
    assert total is not None
    return total, rates


def _interpolation(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A pass costs as much as it has nodes, so an axis with one value gets only one."""
    nodes, weights, rows = interpolation(values)
    return (nodes, weights, rows) if len(weights) > 1 else (nodes[:1], np.ones((1, 1)), rows)


def _parts(
    estimators: Sequence[str], plane: Plane, place: Sequence[np.ndarray], run: Run
) -> Iterator[Part]:
    (nodes0, weights0, rows), (nodes1, weights1, columns) = map(_interpolation, place)
    passes = {name: _sums(name, plane, np.ix_(nodes0, nodes1), run) for name in estimators}
    for cells, some in in_rows(rows, ACCURACIES_AT_ONCE):
        shared = {
            name: run(hinges.combine, sums, weights0[some], rates, kept_as=name, is_whole=True)
            for name, (sums, rates) in passes.items()
        }
        anchors = _anchors(plane, [each[cells] for each in place], run)
        yield cells, shared, Place(rows[cells] - some[0], weights1[columns[cells]], anchors)


def _anchors(plane: Plane, place: Sequence[np.ndarray], run: Run) -> np.ndarray | None:
    if not DESIGNS[plane.sampling].fixes_prediction:
        return None
    c, count, size = plane.classifier(*place), len(place[0]), _ANCHORS_AT_ONCE
    cells = np.array(np.broadcast_arrays(c.alpha, c.p00, c.p11))
    batches = np.minimum(np.arange(-(-count // size) * size), count - 1).reshape(-1, size)
    found = [run(curves.anchors, plane.values["n"], c.share, cells[:, some]) for some in batches]
    return np.concatenate(found)[:count]

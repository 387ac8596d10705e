"""Test sets drawn by class, beside the same calls for a random one."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import numpy as np

import jaxmis as jm
from bench.timing import Peer, best_times, judge, make_axes, race
from jaxmis.core.designs import DESIGNS
from jaxmis.core.estimators import PAPERS_PAIR
from jaxmis.engine.devices import find_devices

BY_CLASS = [name for name, design in DESIGNS.items() if not design.is_random]
TRUE = {"method": "exact", "clip": True}
TABLE, MOST_SECONDS = [[560, 140], [90, 210]], 2


def beside_random(name: str, call: Any, sampling: str, floor: float, quick: bool) -> bool:
    calls = [partial(call, sampling=sampling), call]
    return race(f"{name}, {sampling}", calls, [Peer("drawn at random", call, floor)], quick)


def closed_forms(sampling: str, quick: bool) -> Iterator[bool]:
    points, pair = 64 if quick else 400, DESIGNS[sampling].usual_pair
    axes = make_axes({"alpha": 4, "n": 17, "p00": points, "p11": points})
    calls = {
        "the formulas' surface": partial(jm.surface, **axes, between=pair),
        "a grid of MSEs": partial(jm.sweep, jm.mse, **axes, estimator=pair[0], delta=0.05),
    }
    for name, call in calls.items():
        yield beside_random(name, call, sampling, 1 / 1.3, quick)


def exact_sums(sampling: str, quick: bool) -> Iterator[bool]:
    one = partial(jm.mse, "misclassification", alpha=0.1, n=1000, p00=0.7, p11=0.6, **TRUE)
    yield beside_random("one exact, clipped MSE at n = 1000", one, sampling, 10, quick)
    usual, raw = DESIGNS[sampling].usual_pair, ("misclassification", "classify_and_count")

    def surface(points: int, **options: Any) -> Any:
        p = np.linspace(0.5, 1, 8 if quick else points)
        return partial(jm.surface, alpha=[0.05, 0.3], n=[50, 1000], p00=p, p11=p, **TRUE, **options)

    def name(pair: tuple[str, str], points: int) -> str:
        return f"the true surface against {pair[1]}, {points} × {points} accuracies"

    # At random no curves serve the usual pair by truth, so a large grid would take far too long.
    shared = usual if usual == PAPERS_PAIR else raw
    for pair, points in dict.fromkeys([(usual, 16), (raw, 40), (shared, 40), (shared, 512)]):
        yield beside_random(name(pair, points), surface(points, between=pair), sampling, 1, quick)
    for points in (40, 512) if shared != usual else ():
        calls = [surface(points, sampling=sampling, between=usual), surface(points)]
        peer = Peer("the papers' pair drawn at random", calls[1])
        yield race(f"{name(usual, points)}, {sampling}", calls, [peer], quick)


def intervals() -> Iterator[bool]:
    for name, how in ("asymptotic", {}), ("exact, clipped", TRUE):
        call = partial(jm.boundary_interval, TABLE, **how)
        (first,), (later,) = best_times([call], 1), best_times([call], 3)
        print(f"\nboundary_interval at n = 1000, {name}; the first call took {first:.2f} s")
        print(f"  {'jaxmis':34}{later:9.2f} s")
        yield judge(later, [Peer("the limit", call, 1)], [MOST_SECONDS], "s")


def run(device: str, quick: bool) -> Iterator[bool]:
    with jax.default_device(find_devices(device)[0]):
        yield from intervals()
        for sampling in BY_CLASS:
            yield from closed_forms(sampling, quick)
            yield from exact_sums(sampling, quick)

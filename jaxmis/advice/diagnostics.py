"""Tests of what every correction assumes: a random test set, and an accuracy that holds."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy

from jaxmis.advice.evidence import Assumptions, Evidence, TestSet
from jaxmis.core.estimators import NAMED, Table
from jaxmis.core.wording import percent, quoted

DOUBTFUL, IMPOSSIBLE = 1e-3, 1e-6
_DISAGREEMENT = 0.05
_UNREMARKABLE_SCORE = 2
_DWARFS = 10_000


class Counts(NamedTuple):
    """One class against the rest."""

    positives: float
    total: float

    @classmethod
    def of(cls, counts: np.ndarray, column: int = 1) -> "Counts":
        return cls(counts[column], counts.sum())

    @property
    def rate(self) -> float:
        return self.positives / self.total


def score(first: Counts, second: Counts) -> float:
    """How many standard errors the first share lies above the second."""
    pooled = (first.positives + second.positives) / (first.total + second.total)
    variance = pooled * (1 - pooled) * (1 / first.total + 1 / second.total)
    return (first.rate - second.rate) / math.sqrt(variance) if variance > 0 else 0.0


def fisher(first: Counts, second: Counts) -> float:
    """Fisher's one-sided p for the side on which the two differ, or ½ if it cannot be small."""
    if abs(score(first, second)) < _UNREMARKABLE_SCORE:
        return 0.5  # SciPy's statistics take half a second to import

    rounded = (Counts(*np.round(each)) for each in (first, second))
    small, large = sorted(rounded, key=lambda counts: counts.total)
    total, positives = small.total + large.total, small.positives + large.positives
    law, shape = scipy.stats.hypergeom, [total, positives, small.total]
    if large.total > _DWARFS * small.total:  # the same in the limit, where that takes seconds
        law, shape = scipy.stats.binom, [small.total, positives / total]
    return float(min(law.cdf(small.positives, *shape), law.sf(small.positives - 1, *shape)))


def most_unlike(test_set: TestSet) -> tuple[int, Counts, Counts]:
    """The predicted class whose shares of a test set and of its period differ most, and those."""
    assert test_set.counts is not None
    both = test_set.table.sum(0), test_set.counts
    columns = range(len(both[0]) == 2, len(both[0]))  # of two classes, the positive one will do
    pairs = [(column, Counts.of(both[0], column), Counts.of(both[1], column)) for column in columns]
    return max(pairs, key=lambda pair: abs(score(pair[1], pair[2])))


def predicted_as(evidence: Evidence, column: int) -> str:
    return quoted(name) if (name := evidence.names[column]) != "positive" else "positive"


def screened(evidence: Evidence, assumed: Assumptions) -> Evidence:
    """Parts a test set from a period that it hardly fits, and refuses one that cannot be random."""
    if not assumed.design.is_random:
        return evidence
    # Among many classes or periods, some differ by chance.
    tests = len(evidence.test_sets) if assumed.pool else 1
    tests *= 1 if evidence.is_binary else len(evidence.classes)
    test_sets, doubtful = [], []
    for test_set in evidence.test_sets:
        if test_set.counts is not None:
            column, labelled, counts = most_unlike(test_set)
            p = 2 * fisher(labelled, counts) * tests
            if p < IMPOSSIBLE:
                where = "" if test_set.period is None else f" of period {quoted(test_set.period)}"
                raise ValueError(
                    f"The test set{where} was not drawn at random: {percent(labelled.rate)} of it "
                    f"is predicted {predicted_as(evidence, column)}, against "
                    f"{percent(counts.rate)} of its period (p = {max(p, 1e-300):.0e}). If you took "
                    "a set number of each true class, use sampling='by_truth'. If you took a set "
                    "number of each predicted class, use sampling='by_prediction'."
                )
            if p < DOUBTFUL:
                doubtful.append(test_set)
                test_set = TestSet(test_set.table)
        test_sets.append(test_set)
    return replace(evidence, test_sets=test_sets, doubtful=tuple(doubtful))


def disagree(tables: np.ndarray) -> bool:
    """Whether the tables differ in how some true class is predicted, by Pearson's tests."""
    if len(tables) < 2:
        return False

    for rows in tables.swapaxes(0, 1):
        rows = rows[rows.any(axis=1)][:, rows.any(axis=0)]
        if min(rows.shape) > 1:
            expected = np.outer(rows.sum(axis=1), rows.sum(axis=0)) / rows.sum()
            freedom = (rows.shape[0] - 1) * (rows.shape[1] - 1)
            p = scipy.special.chdtrc(freedom, ((rows - expected) ** 2 / expected).sum())
            if p < 2 * _DISAGREEMENT / tables.shape[1]:
                return True
    return False


@np.errstate(divide="ignore", invalid="ignore")
def design_matters(table: Any, positives: float, total: float) -> bool:
    """Whether a period's estimate moves by a standard error if the test set was drawn by truth.

    Drawn at random, it supports calibration. Drawn by truth, it supports only misclassification.
    """
    cells, rate = Table(*np.ravel(table).astype(float)), positives / total
    at_random, by_truth = (
        NAMED[name].define(cells, rate, rate) for name in ("calibration", "misclassification")
    )
    columns = (1 - rate, cells.n10, cells.n00), (rate, cells.n11, cells.n01)
    variance = sum(share**2 * a * b / (a + b) ** 3 for share, a, b in columns)
    return bool(abs(at_random - np.clip(by_truth, 0, 1)) > max(variance**0.5, 1e-9))

"""What the labels show of the classifier: its confusion matrix and accuracies, with intervals."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from jaxmis.advice.evidence import Assumptions, Evidence
from jaxmis.advice.inversion import reference_of
from jaxmis.advice.shares import on_simplex
from jaxmis.core.results import Interval

if TYPE_CHECKING:
    import pandas as pd


def _ratio(
    hits: np.ndarray, cases: np.ndarray, labels: np.ndarray, weights: np.ndarray, level: float
) -> np.ndarray:
    """Weighted hits over cases, and its limits, for each column. Rows are strata.

    The limits are Jeffreys's for the random sample that would be as precise.
    """
    labels, weights = np.maximum(labels, 1e-300)[:, None], weights[:, None]
    y, x = hits / labels, cases / labels
    whole = (weights * x).sum(0)
    ratio = (weights * y).sum(0) / whole
    spread = y * (1 - ratio) ** 2 + (x - y) * ratio**2 - (y - ratio * x) ** 2
    variance = (weights**2 * spread / labels).sum(0) / whole**2
    by_weights = whole**2 / (weights**2 * x / labels).sum(0)
    size = np.where(variance > 1e-30, ratio * (1 - ratio) / variance, by_weights)
    tails = np.array([[1 - level], [1 + level]]) / 2
    lower, upper = scipy.special.betaincinv(ratio * size + 0.5, (1 - ratio) * size + 0.5, tails)
    return np.array([ratio, np.minimum(lower, ratio), np.maximum(upper, ratio)]).T


def _strata(evidence: Evidence, assumed: Assumptions) -> tuple[np.ndarray, np.ndarray | None]:
    """The confusion matrix in each stratum of the design, and the strata's sizes if known."""
    table, design = evidence.tables.sum(0), assumed.design
    if evidence.sample and evidence.sample.by_stratum is not None:
        return evidence.sample.by_stratum, reference_of(evidence, assumed)
    if design.is_random:
        return table[None], np.ones(1)
    own = np.eye(len(table))[:, None] if design.fixes_prediction else np.eye(len(table))[..., None]
    return own * table, reference_of(evidence, assumed)


class Accuracy:
    """The classifier's accuracy on all the labels together, weighted by the sampling design.

    What depends on class sizes that the design does not show is missing.
    """

    overall: Interval
    """The share of units that are predicted rightly."""

    def __init__(self, evidence: Evidence, assumed: Assumptions) -> None:
        cube, sizes = _strata(evidence, assumed)
        self._names, sample, design = evidence.names, evidence.sample, assumed.design
        self._counts = cube.sum(0) if sample is None else sample.matrix
        labels, hits = cube.sum((1, 2)), np.einsum("skk->sk", cube)
        weights = on_simplex((np.ones(len(cube)) if sizes is None else sizes) * (labels > 0))
        self._shares = np.einsum("s,skj->kj", weights / np.maximum(labels, 1e-300), cube)

        def ratio(hits: np.ndarray, cases: np.ndarray, is_known: bool) -> np.ndarray:
            found = _ratio(hits, cases, labels, weights, assumed.level)
            return found if is_known or sizes is not None else found * np.nan

        is_by_prediction = design.fixes_prediction and evidence.strata is None
        self._by_class = {
            "sensitivity": ratio(hits, cube.sum(2), design.fixes_truth),
            "predictive_value": ratio(hits, cube.sum(1), is_by_prediction),
        }
        self.overall = Interval(*ratio(hits.sum(1)[:, None], labels[:, None], False)[0].tolist())
        self._shares = self._shares * (np.nan if sizes is None else 1)

    def _square(self, values: np.ndarray) -> "pd.DataFrame":
        import pandas as pd

        axes = (pd.Index(self._names, name=name) for name in ("truth", "prediction"))
        return pd.DataFrame(values, *axes)

    @cached_property
    def matrix(self) -> "pd.DataFrame":
        """The numbers of labelled units, with a row for each true class."""
        return self._square(np.array(self.to_dict()["matrix"]))

    @cached_property
    def shares(self) -> "pd.DataFrame":
        """The same as shares of the population."""
        return self._square(self._shares)

    @cached_property
    def by_class(self) -> "pd.DataFrame":
        """Each class's sensitivity and predictive value, with their limits.

        Of two classes, the negative one's sensitivity is the specificity.
        """
        import pandas as pd

        return pd.DataFrame(self.to_dict()["by_class"]).set_index("class")

    def to_dict(self) -> dict[str, Any]:
        """All of it as plain lists and numbers."""
        rows = [
            {"class": name}
            | {
                measure + suffix: value
                for measure, found in self._by_class.items()
                for suffix, value in zip(("", "_lower", "_upper"), found[at].tolist(), strict=True)
            }
            for at, name in enumerate(self._names)
        ]
        return {
            "classes": self._names,
            "matrix": np.round(self._counts).astype(int).tolist(),
            "shares": self._shares.tolist(),
            "by_class": rows,
            "overall": self.overall._asdict(),
        }

    def __repr__(self) -> str:
        return f"{self.matrix}\n\n{self.by_class}\n\noverall: {self.overall}"

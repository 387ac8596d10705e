"""Which estimators a period can use, and the RMSE that each can expect there."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxmis.advice.draws import Labels
from jaxmis.advice.evidence import Assumptions, Counts, predicted
from jaxmis.estimators import DEFINITIONS, ESTIMATORS, Table
from jaxmis.moments.closed_forms import FORMULAS, Sampling
from jaxmis.moments.scenario import Scenario


class Case(NamedTuple):
    """A period, and the labels that it goes by."""

    counts: Counts
    labels: Labels
    is_own: bool

    def estimate(self, estimator: str) -> float:
        """Unclipped, and NaN where it is undefined."""
        reference = np.nan if self.labels.rate is None else self.labels.rate[0]
        value = DEFINITIONS[estimator](self.labels.observed, self.counts.rate, reference)
        return float(value) if np.isfinite(value) else np.nan


def what_is_missing(table: Table) -> str:
    """Why some estimator divides by zero on this table; empty if none does."""
    n00, n01, n10, n11 = table
    if np.isnan(table.n):
        return "the test set lacks one of the two predicted classes"
    margins = {
        "truly positive": n10 + n11,
        "truly negative": n00 + n01,
        "predicted positive": n01 + n11,
        "predicted negative": n00 + n10,
    }
    if absent := [name for name, count in margins.items() if count == 0]:
        return f"no unit in the test set is {' or '.join(absent)}"
    at_chance = table.determinant == 0
    return "the classifier is no better than chance on the test set" if at_chance else ""


def why_unavailable(estimator: str, case: Case, sampling: str) -> str:
    """Empty if it is available."""
    has_reference = case.labels.rate is not None
    valid = {
        "random": ESTIMATORS,
        "by_truth": ("classify_and_count", "subtracted_bias", "misclassification"),
        "by_prediction": ("classify_and_count", "calibration", "misclassification"),
    }[sampling]
    if estimator not in valid:
        return "it needs a test set drawn at random"
    uses_reference = "misclassification" if sampling == "by_prediction" else "mixed"
    if estimator == uses_reference and not has_reference:
        return "it needs a reference period"
    return what_is_missing(case.labels.observed) if np.isnan(case.estimate(estimator)) else ""


def rmse(cases: Sequence[Case], assumed: Assumptions) -> np.ndarray:
    """A row for each case and a column for each estimator, at the test set's own proportions."""
    counts = np.nan_to_num([case.labels.observed for case in cases])
    counts += 0.5 * (counts == 0).any(axis=1, keepdims=True)  # an empty cell is not a certainty
    table = Table(*counts.T[..., None, None])
    rate, total, reference, units, is_own = np.array([_numbers(c) for c in cases]).T[
        ..., None, None
    ]
    alpha, beta = (table.n10 + table.n11) / table.n, predicted(table).rate
    has_reference = ~np.isnan(reference)
    reference, units = (
        np.where(has_reference, reference, beta),
        np.where(has_reference, units, table.n),
    )

    # The two drifts to try, along axis 1: the user's bound, or the estimate ± its standard error.
    sides = np.array([-1.0, 1.0])[:, None]
    is_bounded = assumed.max_drift is not None and assumed.sampling != "by_truth"
    if assumed.sampling == "by_truth":  # the table's own α says nothing, so any drift is exact
        drift = (rate - beta) / table.youden + 0 * sides
    elif is_bounded:
        drift = (1 - is_own) * assumed.max_drift * sides
    else:
        error = np.sqrt(rate * (1 - rate) / total + reference * (1 - reference) / units)
        is_measured = (is_own == 0) & (has_reference | (assumed.sampling == "random"))
        drift = np.where(is_measured, (rate - reference + error * sides) / table.youden, 0)
    at: dict[str, Any] = {"alpha": alpha, "n": np.maximum(table.n, 1), "p00": table.p00}
    at |= {"p11": table.p11, "delta": np.clip(np.nan_to_num(drift), -alpha, 1 - alpha)}
    if assumed.accuracy_drift:  # the two worst ways, along axis 2
        step = (1 - is_own) * assumed.accuracy_drift * sides.T
        at["delta_p00"] = np.clip(-step, -table.p00, 1 - table.p00)
        at["delta_p11"] = np.clip(step, -table.p11, 1 - table.p11)

    def noise(share: np.ndarray, size: np.ndarray) -> np.ndarray:
        """V(r) at this true rate."""
        within = (1 - share) * table.p00 * (1 - table.p00) + share * table.p11 * (1 - table.p11)
        between = share * (1 - share) * table.youden**2
        return (within + between if assumed.target == "rate" else within * (1 - is_own)) / size

    scenario = Scenario(**at)
    symbols = Sampling(scenario.classifier, scenario.symbols, refined=True)
    found = {name: FORMULAS[name](symbols.c, symbols) for name in ESTIMATORS}
    unlabelled = np.maximum(1 - is_own * (assumed.target == "units") * table.n / total, 0)
    # The count's bias is itself estimated, with ppi's variance, and can look small by chance.
    inherited = {"classify_and_count": 1, "subtracted_bias": 1 - table.youden}
    columns = []
    for name, moments in found.items():
        define = DEFINITIONS[name]
        in_rate, in_reference = (define(table, *unit) - define(table, 0, 0) for unit in np.eye(2))
        variance = moments.variance + inherited.get(name, 0) ** 2 * found["ppi"].variance
        variance = variance * unlabelled + (1 - is_own) * in_reference**2 * noise(alpha, units)
        variance = variance + (in_rate + is_own * in_reference) ** 2 * noise(
            alpha + at["delta"], total
        )
        worst = np.where(moments.defined, moments.bias**2 + variance, np.inf).max(axis=2)
        columns.append(worst.max(axis=1) if is_bounded else worst.mean(axis=1))
    return np.sqrt(columns).T


def _numbers(case: Case) -> tuple[float, ...]:
    reference = np.nan if case.labels.rate is None else case.labels.rate[0]
    return case.counts.rate, case.counts.total, reference, case.labels.units, case.is_own

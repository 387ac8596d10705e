"""What `jaxmis compare` reports for one scenario."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import jaxmis as jm
from jaxmis.cli import text
from jaxmis.estimators import DEFAULT_METHOD


def compare(
    values: Mapping[str, float],
    between: Sequence[str] = jm.PAPERS_PAIR,
    method: str = DEFAULT_METHOD,
) -> dict[str, Any]:
    at: dict[str, Any] = {**values, "method": method}
    best, margin = jm.best_estimator(among=jm.ESTIMATORS, **at)
    ranges = _winning_ranges(between, at)
    rows = []
    for name in jm.ESTIMATORS:
        bias, variance, mse = (float(f(name, **at)) for f in (jm.bias, jm.variance, jm.mse))
        rows.append(
            {
                "estimator": name,
                "bias": bias,
                "variance": variance,
                "mse": mse,
                "rmse": math.sqrt(mse),
            }
        )
    return {
        "method": method,
        "parameters": {**values, "delta": values.get("delta", 0.0)},
        "rows": rows,
        "best": jm.ESTIMATORS[best],
        "margin": float(margin),
        "between": list(between),
        "ranges": ranges,
    }


def _winning_ranges(between: Sequence[str], at: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Every feasible drift, cut at the crossings. A tie has no winner."""
    others = {name: value for name, value in at.items() if name != "delta"}
    start, stop = -at["alpha"], 1 - at["alpha"]
    ranges = []
    while start < stop:
        crossing, _, winner = jm.boundary(between=between, within=(start, stop), **others)
        end = stop if math.isnan(crossing) else float(crossing)
        ranges.append(
            {"from": start, "to": end, "winner": between[winner] if winner >= 0 else None}
        )
        start = end
    return ranges


def as_text(report: Mapping[str, Any]) -> str:
    scenario = ", ".join(text.in_words(*item) for item in report["parameters"].items())
    tie = " (tied)" if report["margin"] == 1 else ""
    ranges = [
        {"delta from": part["from"], "to": part["to"], "lower MSE": part["winner"] or "equal"}
        for part in report["ranges"]
    ]
    return "\n\n".join(
        [
            f"Scenario: {scenario}.\nMethod: {report['method']}.",
            text.table(report["rows"]),
            f"Lowest RMSE at this drift: {report['best']}{tie}.",
            "{} against {}, at every possible drift:\n".format(*report["between"])
            + text.table(ranges),
        ]
    )

"""What `jaxmis compare` reports for one scenario."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import jax

import jaxmis as jm
from jaxmis.cli import text
from jaxmis.estimators import LARGEST_EXACT_N, MOST_UNDEFINED, Method
from jaxmis.moments import ranking
from jaxmis.moments.methods import Rounding

_PAPERS = Method("asymptotic")


def compare(
    values: Mapping[str, Any],
    between: Sequence[str] = jm.PAPERS_PAIR,
    method: str | None = None,
    clip: bool | None = None,
) -> dict[str, Any]:
    """By default the exact, clipped figures, with the papers' beside them."""
    how, notes = _choose_method(values.get("n", 1), method, clip)
    papers = {name: jm.assess(name, **values) for name in jm.ESTIMATORS}
    papers_ranges = _winning_ranges(between, values, _PAPERS)
    found = {name: jm.assess(name, **values, method=how.name, clip=how.clip) for name in papers}
    barred = [name for name, each in found.items() if each.undefined_probability > MOST_UNDEFINED]
    if barred:
        notes.append(
            f"Not recommended, being undefined on more than {MOST_UNDEFINED:.0%} of test sets: "
            f"{', '.join(barred)}. Their figures leave those test sets out, which flatters them."
        )
    if how.clip and math.isfinite(values.get("population", math.inf)):
        notes.append("With clipping, the finite population's part of each figure is approximate.")

    best, margin = _rank(list(found.values()), how)
    return {
        "method": how.name,
        "clip": how.clip,
        "parameters": {**values, "delta": values.get("delta", 0.0)},
        "rows": [_row(name, found[name], papers[name]) for name in found],
        "best": jm.ESTIMATORS[best],
        "margin": margin,
        "between": list(between),
        "ranges": _winning_ranges(between, values, how, barred),
        "papers_ranges": papers_ranges,
        "notes": notes,
    }


def _choose_method(n: float, method: str | None, clip: bool | None) -> tuple[Method, list[str]]:
    if method is None and (n > LARGEST_EXACT_N or n % 1):
        limit = f"n up to {LARGEST_EXACT_N:,}" if n > LARGEST_EXACT_N else "a whole number n"
        return Method("refined"), [f"The exact method needs {limit}, so these figures are refined."]
    name = "exact" if method is None else method
    return Method(name, name == "exact" if clip is None else clip), []


def _rank(found: list[jm.Assessment], method: Method) -> tuple[int, float]:
    """As `best_estimator` does, but without summing over the test sets again."""
    rounding = Rounding.of(jm.ESTIMATORS, method, found[0].mse)
    errors = [(each.mse, each.undefined_probability if method.is_exact else None) for each in found]
    with jax.enable_x64(True):
        winner, margin = jax.jit(ranking.rank, static_argnums=1)(errors, rounding)
        return int(winner), float(margin)


def _row(name: str, found: jm.Assessment, papers: jm.Assessment) -> dict[str, Any]:
    def figures(of: jm.Assessment) -> dict[str, float]:
        listed = {"bias": of.bias, "variance": of.variance, "mse": of.mse, "rmse": of.mse**0.5}
        return {key: float(value) for key, value in listed.items()}

    beside = {f"papers_{key}": value for key, value in figures(papers).items()}
    undefined = float(found.undefined_probability)
    return {"estimator": name, **figures(found), "undefined_probability": undefined, **beside}


def _winning_ranges(
    between: Sequence[str], values: Mapping[str, float], method: Method, barred: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """Every feasible drift, cut at the crossings. A tie has no winner, nor has a barred pair."""
    at: dict[str, Any] = {name: value for name, value in values.items() if name != "delta"}
    at |= {"between": between, "method": method.name, "clip": method.clip}
    start, stop = -at["alpha"], 1 - at["alpha"]
    if set(between) & set(barred):
        left = [name for name in between if name not in barred]
        return [{"from": start, "to": stop, "winner": left[0] if left else None}]
    ranges = []
    while start < stop:
        crossing, _, winner = jm.boundary(within=(start, stop), **at)
        end = stop if math.isnan(crossing) else float(crossing)
        ranges.append(
            {"from": start, "to": end, "winner": between[winner] if winner >= 0 else None}
        )
        start = end
    return ranges


def as_text(report: Mapping[str, Any]) -> str:
    method = Method(report["method"], report["clip"])
    scenario = ", ".join(text.in_words(*item) for item in report["parameters"].items())
    heading = f"Scenario: {scenario}.\nMethod: {method.label}."
    columns = {name: name for name in ("estimator", "bias", "variance", "rmse")}
    ranges = {"{} against {}, at every possible drift".format(*report["between"]): report["ranges"]}
    if method.is_exact:
        columns["undefined"] = "undefined_probability"
    if method != _PAPERS:
        heading += " The papers' figures are asymptotic."
        columns |= {"papers' bias": "papers_bias", "papers' rmse": "papers_rmse"}
        ranges["The same by the papers' formulas"] = report["papers_ranges"]

    rows = [
        {title: _shown(key, row[key]) for title, key in columns.items()} for row in report["rows"]
    ]
    tie = " (tied)" if report["margin"] == 1 else ""
    blocks = [heading, text.table(rows), f"Lowest RMSE at this drift: {report['best']}{tie}."]
    for title, parts in ranges.items():
        rows = [
            {"delta from": part["from"], "to": part["to"], "use": part["winner"] or "neither wins"}
            for part in parts
        ]
        blocks.append(f"{title}:\n{text.table(rows)}")
    return "\n\n".join([*blocks, *report["notes"]])


def _shown(key: str, value: Any) -> Any:
    """Without the digits that are only the rounding of a sum."""
    if key == "undefined_probability":
        return round(value, 6)
    return round(value, 15) if isinstance(value, float) else value

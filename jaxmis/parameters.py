"""Each parameter once: its meaning, its domain and its default."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any


@dataclass(frozen=True)
class Parameter:
    name: str
    symbol: str
    meaning: str
    low: float
    high: float
    typical: float
    """A harmless value, which stands in for a bad one in cells that are masked anyway."""
    open_low: bool = False
    open_high: bool = False
    default: float | None = None
    search: tuple[float, float] | None = None
    """The range that `boundary` walks by default; None if it cannot solve for this parameter."""
    aliases: tuple[str, ...] = ()
    """What other fields call it. Errors suggest from these; they are not accepted."""

    def contains(self, value: Any) -> Any:
        """Whether a number, or each cell of an array, is in the domain. NaN is not."""
        above = value > self.low if self.open_low else value >= self.low
        below = value < self.high if self.open_high else value <= self.high
        return above & below

    @property
    def is_fraction(self) -> bool:
        return self.high == 1

    @cached_property
    def domain(self) -> str:
        if self.high == math.inf:
            return f"{'finite and ' if self.open_high else ''}at least {self.low:g}"
        strictly = "strictly " if self.open_low else ""
        return f"{strictly}between {self.low:g} and {self.high:g}"

    @property
    def label(self) -> str:
        return f"{self.meaning} {self.symbol}"


# fmt: off
PARAMETERS = {parameter.name: parameter for parameter in (
    Parameter("alpha", "α", "true rate", 0, 1, 0.3, open_low=True, open_high=True,
              search=(0, 1), aliases=("prevalence", "rate", "base_rate")),
    Parameter("n", "n", "test set size", 1, math.inf, 1000, open_high=True,
              search=(1, 1e9), aliases=("size", "labels")),
    Parameter("p00", "p00", "specificity", 0, 1, 0.8,
              search=(0, 1), aliases=("specificity", "tnr")),
    Parameter("p11", "p11", "sensitivity", 0, 1, 0.8,
              search=(0, 1), aliases=("sensitivity", "recall", "tpr")),
    Parameter("p", "p", "accuracy on each class", 0, 1, 0.8,
              search=(0.5, 1), aliases=("accuracy",)),
    Parameter("delta", "δ", "drift of the true rate", -1, 1, 0, default=0,
              search=(0, 1), aliases=("drift", "shift")),
    Parameter("population", "N", "units classified", 1, math.inf, 1e6, default=math.inf,
              aliases=("units", "total")),
)}
# fmt: on
"""In the order in which they become a grid's dimensions."""

SOLVABLE = tuple(name for name, parameter in PARAMETERS.items() if parameter.search)

OTHER_ACCURACY = {"p00": "p11", "p11": "p00"}
DRIFT_PARTNER = {"alpha": "delta", "delta": "alpha"}
"""Their sum is a rate, so each limits the other."""


def split_p(values: Mapping[str, Any]) -> dict[str, Any]:
    """The same values, with `p` written out as `p00` and `p11`."""
    split = dict(values)
    if "p" in split:
        split["p00"] = split["p11"] = split.pop("p")
    return split


def searched_range(options: Mapping[Any, Any]) -> tuple[float, float]:
    """The start and stop of a boundary's search, from its options or its result's attributes."""
    start, stop = options.get("within", PARAMETERS[options["solve_for"]].search)
    return start, stop


def drift_is_feasible(alpha: Any, delta: Any, eps: float) -> Any:
    """Whether α + δ is a rate, allowing for rounding at the precision `eps`."""
    slack = max(2 * eps, 1e-13)
    return (alpha + delta >= -slack) & (alpha + delta <= 1 + slack)

"""What the user says about a table of labels: where it is, and what its columns hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from jaxmis.core import checks
from jaxmis.labels import dates
from jaxmis.labels.naming import option


class Source(NamedTuple):
    data: Path | Any
    """A file, or a pandas, polars or Arrow table."""
    sheet: str | None = None
    encoding: str | None = None
    is_production: bool = False

    def __str__(self) -> str:
        if isinstance(self.data, Path):
            return str(self.data)
        return "the production table" if self.is_production else "the source table"

    @property
    def sheet_argument(self) -> str:
        return "production_sheet" if self.is_production else "sheet"


class Declared(NamedTuple):
    """The labels that the user named, in the order of `vocabulary.Meaning`."""

    negative: Sequence[str] = ()
    positive: Sequence[str] = ()
    missing: Sequence[str] = ()
    ignore: Sequence[str] = ()


@dataclass(frozen=True)
class Layout:
    """What the columns are called, and how to read them."""

    truth: str | None
    prediction: str | None
    declared: Declared
    classes: Sequence[str] = ()
    """The labels that the user named as classes, each to be estimated."""
    stratum: str | None = None
    weight: str | None = None
    period: str | None = None
    count: str | Literal[False] | None = None
    """False says that each row is one unit, however much the rows look like a frequency table."""
    production_prediction: str | None = None
    prediction_pattern: str | None = None
    threshold: float | None = None
    period_unit: str | None = None
    date_order: str | None = None
    ordered: bool = False
    """Whether the user vouches that periods first occur in the order of time."""

    def __post_init__(self) -> None:
        for name, allowed in (("period_unit", dates.UNITS), ("date_order", dates.ORDERS)):
            if getattr(self, name) is not None:
                checks.choice(option(name), getattr(self, name), allowed)
        if self.prediction is None and self.stratum is None:
            raise ValueError(f"Give {option('prediction')}, the column of the classifier's labels.")
        for name in ("threshold", "prediction_pattern", "production_prediction"):
            if self.prediction is None and getattr(self, name) is not None:
                raise ValueError(f"{option(name)} needs {option('prediction')}.")
        if self.classes and (
            self.declared.positive or self.declared.negative or self.threshold is not None
        ):
            raise ValueError(
                f"{option('classes')} asks for the share of each class, so it cannot go with "
                f"{option('positive')}, {option('negative')} or {option('threshold')}."
            )
        if self.period_unit:
            self.require_period("period_unit")
        try:
            re.compile(self.prediction_pattern or "")
        except re.error as error:
            given = option("prediction_pattern", self.prediction_pattern)
            raise ValueError(f"{given} is not a regular expression: {error}.") from None

    def require_period(self, argument: str) -> None:
        if not self.period:
            raise ValueError(
                f"{option(argument)} needs {option('period')}, the column of each row's period."
            )

    @property
    def types(self) -> dict[str, str]:
        """The roles whose cells count only as dates or as numbers, with that type's name in SQL."""
        types = {"period": "DATE"} if self.period_unit else {}
        # The text of a cell still counts where it holds a pattern, or names a stratum.
        is_text = self.prediction_pattern or self.stratum
        return types if self.threshold is None or is_text else types | {"prediction": "DOUBLE"}

    @property
    def only_labels(self) -> bool:
        """Whether no column holds scores, timestamps, longer text or amounts."""
        others = self.period_unit, self.prediction_pattern, self.count, self.weight
        return self.threshold is None and not any(others)

    def columns(self, source: Source) -> dict[str, str]:
        """The column for each role that has one. The first is one that every source must have."""
        own_name = self.production_prediction if source.is_production else None
        names = {
            "stratum": self.stratum,
            "prediction": own_name or self.prediction,
            "truth": self.truth,
            "period": self.period,
            "count": self.count,
            "weight": self.weight,
        }
        return {role: name for role, name in names.items() if name}

"""The scenario that a confusion matrix measures, and the others that its counts make plausible."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from jaxmis.core.designs import Design
from jaxmis.core.estimators import Table

_STEPS = 1.324717957244746 ** -np.array([1, 2])
"""Steps by the plastic number's powers, which fill a square more evenly than random points do."""


class Measured(NamedTuple):
    table: Table
    design: Design
    known_rate: float | None
    """The share of the second class in the population, if the design fixed it in the table."""

    @property
    def _groups(self) -> Table:
        """The table with a row for each of the groups that its units were drawn in."""
        return self.table.transposed if self.design.fixes_prediction else self.table

    @property
    def values(self) -> dict[str, Any]:
        groups = self._groups
        return self._scenario(self.known_rate or groups.alpha, groups.p00, groups.p11)

    def draws(self, count: int) -> dict[str, Any]:
        """Evenly spread draws from the posterior under Jeffreys' prior, the same each time."""
        quantile = scipy.special.betaincinv
        n00, n01, n10, n11 = (each + 0.5 for each in self._groups)
        places = np.arange(count) + 0.5
        of_rate, of_first = (places * _STEPS[:, None] + 0.5) % 1
        rate = self.known_rate or quantile(n10 + n11, n00 + n01, of_rate)
        return self._scenario(
            rate, quantile(n00, n01, of_first), quantile(n11, n10, places / count)
        )

    def _scenario(self, rate: Any, first_right: Any, second_right: Any) -> dict[str, Any]:
        at = {"alpha": rate, "n": self.table.n, "p00": first_right, "p11": second_right}
        if self.design.fixes_prediction:
            negatives = (1 - rate) * first_right, rate * (1 - second_right)
            cells = Table(*negatives, (1 - rate) * (1 - first_right), rate * second_right)
            at |= {"alpha": cells.alpha, "p00": cells.p00, "p11": cells.p11}
        return at if self.design.is_random else at | {"share": self._groups.alpha}

"""Shares from a period's own labels alone: each stratum's shares, weighted by its size.

The strata are the tables' columns. Arrays have the axes (period, share, stratum).
"""

import numpy as np
import scipy

from jaxmis.advice.evidence import Assumptions
from jaxmis.advice.shares import Shares


class Stratified:
    def __init__(
        self, tables: np.ndarray, counts: np.ndarray, groups: np.ndarray, assumed: Assumptions
    ) -> None:
        self._assumed, self._found = assumed, groups @ tables
        self._labels, self._units = tables.sum(1)[:, None], counts[:, None]
        self._total = counts.sum(1)[:, None]
        self._weights = self._units / self._total[..., None]
        # A stratum without labels is taken to be like the whole test set.
        overall = self._found.sum(-1, keepdims=True) / self._labels.sum(-1, keepdims=True)
        self._chances = np.where(self._labels > 0, self._found / self._labels, overall)
        self.estimate = np.minimum((self._weights * self._chances).sum(-1), 1)

    def _between(self, chances: np.ndarray) -> np.ndarray:
        """The variance that the strata's sizes add, where the units are themselves a sample."""
        mean = (self._weights * chances).sum(-1, keepdims=True)
        return (self._weights * (chances - mean) ** 2).sum(-1) / self._total

    def standard_error(self) -> np.ndarray:
        """The design-based one. It needs two labels in every stratum that has units."""
        within = self._weights**2 * self._chances * (1 - self._chances) / (self._labels - 1)
        within = np.where(self._weights == 0, 0, np.where(self._labels > 1, within, np.nan))
        if self._assumed.target == "units":
            return np.sqrt((within * self._unlabelled()).sum(-1))
        # A map's strata are counted in full, and a random sample's are not.
        return np.sqrt(
            within.sum(-1) + self._between(self._chances) * self._assumed.design.is_random
        )

    def _unlabelled(self) -> np.ndarray:
        return np.where(self._units > self._labels, 1 - self._labels / self._units, 0)

    def shares(self) -> Shares:
        upper = self._upper(self._found)
        lower = 1 - self._upper(self._labels - self._found)
        ends = np.minimum(lower, self.estimate), np.maximum(upper, self.estimate)
        return Shares(self.estimate, *ends, np.zeros((*self.estimate.shape, 1)))

    def _upper(self, found: np.ndarray) -> np.ndarray:
        """A beta quantile, after half a find is added to the stratum in which it counts most.

        That keeps the limit honest where a large stratum has shown none of a rare class.
        """
        is_of_units = self._assumed.target == "units"
        unknown = self._unlabelled() if is_of_units else np.ones_like(self._weights)
        chances = np.where(self._labels > 0, found / self._labels, 1)
        gain = self._weights * unknown * (1 - chances) / (self._labels + 0.5)
        added = 0.5 * (np.arange(gain.shape[-1]) == gain.argmax(-1, keepdims=True))
        chances = chances + (1 - chances) * added / (self._labels + 0.5) * unknown
        mean = np.minimum((self._weights * chances).sum(-1), 1)
        within = self._weights**2 * unknown * chances * (1 - chances) / (self._labels + added + 1)
        variance = within.sum(-1) + (0 if is_of_units else self._between(chances))
        size = np.maximum(mean * (1 - mean) / variance - 1, 0.5)
        limit = scipy.special.betaincinv(
            mean * size, (1 - mean) * size, (1 + self._assumed.level) / 2
        )
        return np.minimum(
            np.where(np.isfinite(limit), limit, mean) + is_of_units / 2 / self._total, 1
        )

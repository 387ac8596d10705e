"""Each period's shares, where the accuracy moves as real classifiers' does.

A line through the labelled periods predicts a period's shares from its predicted shares. That
prediction is worth so many labels, which are added to the period's own. `docs/intervals.md` has
the derivation, and `docs/evidence.md` the data to which the constants were fitted.
"""

from typing import NamedTuple

import numpy as np
import scipy

from jaxmis.advice.evidence import Assumptions, Evidence
from jaxmis.advice.shares import Shares, on_simplex, variance_of_one
from jaxmis.advice.stratified import Stratified

BLEND = 0.7
"""k. At 0 the estimate follows the predictions as `mixed` does, and at 1 as `calibration` does."""
_LEAST_SPREAD = 0.075
"""τ, by which a period strays from the line although all predictions are alike."""
_SPREAD_PER_MOVE = 0.12
"""What τ² gains for each unit of the mean square of the predictions' standardised moves."""
_SLOPE_VARIANCE = 0.55
"""The doubt in the line's slope, on the same scale, before labels have shown it."""

_FACTORS = 2.0 ** np.arange(-3.5, 2.6, 0.75)
"""The values of τ that are tried, as multiples of the expected one."""
_LOG_PRIOR = -0.5 * (np.log(_FACTORS) / 0.6) ** 2
_TAIL_FREEDOM = 5
"""The errors have heavy tails, like Student's t with so many degrees of freedom."""
_WARINESS = 1700
"""For its interval a period with n labels borrows at most this over n, and less if they differ."""
_RAKING_STEPS = 30
_LEAST_PART = 0.1
"""A line may predict a negative share. It gets this part of what calibration gives."""


class Blended(NamedTuple):
    shares: Shares
    worth: np.ndarray
    """How many labels of its own the borrowed ones are worth to each period."""


class _Periods(NamedTuple):
    rates: np.ndarray
    units: np.ndarray
    homes: np.ndarray
    """The row of each test set."""

    @classmethod
    def of(cls, evidence: Evidence, assumed: Assumptions) -> "_Periods":
        counts, homes = list(evidence.counts), []
        rows = {name: row for row, name in enumerate(evidence.periods)}
        for table, known, period in evidence.test_sets:
            homes.append(len(counts) if period is None else rows[period])
            if period is None:
                # Columns that were chosen say nothing of their period, which is taken as average.
                guess = table.sum(0) if assumed.design.is_random else evidence.counts.mean(0)
                counts.append(guess if known is None else known)
        units = np.sum(counts, 1, keepdims=True)
        return cls(counts / units, units, np.array(homes))


def _blend(joint: np.ndarray, blend: float) -> tuple[np.ndarray, np.ndarray]:
    """The shares' slope in the predicted shares, and the matrix that standardises their moves."""
    true, predicted = joint.sum(1), joint.sum(0)
    explained = joint.T @ (joint / true[:, None])
    signal, noise = explained - np.outer(predicted, predicted), np.diag(predicted) - explained
    # Shares add up to 1, so the first direction has no variance.
    sizes, directions = (each[..., 1:] for each in np.linalg.eigh(signal + blend * noise))
    whitening = directions / np.sqrt(sizes)
    slope = (joint - np.outer(true, predicted)) @ whitening @ whitening.T
    return slope, whitening / np.sqrt(max(len(sizes), 1))


def _direct(tables: np.ndarray, rates: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each test set's estimate of its own period's shares, and its effective size."""
    sizes = tables.sum(1)
    weights = np.where(sizes > 0, (rates + 1e-12) / sizes, 0)
    weights /= (weights * sizes).sum(1, keepdims=True)
    residuals = np.einsum("lkj,lj->lk", tables, weights) - (weights * sizes) @ values.T
    return rates @ values.T + residuals, 1 / (weights**2 * sizes).sum(1)


def _line(
    moves: np.ndarray, homes: np.ndarray, found: np.ndarray, errors: np.ndarray, doubt: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A weighted regression on the `moves`, with no period fitted to its own labels.

    It gives the fitted values, their variance and its loadings. Variances are in units of one
    label's, so that their inverses are numbers of labels.
    """
    features = np.hstack([np.ones((len(moves), 1)), moves])
    weighted = features[homes].T / errors
    prior = np.diag([1e-6, *[1 / doubt] * moves.shape[1]])
    root = np.linalg.inv(np.linalg.cholesky(weighted @ features[homes] + prior))
    loadings = features @ root.T
    fitted, variance = loadings @ (root @ weighted @ found), (loadings**2).sum(1)
    own = np.minimum(variance[homes] / errors, 1 - 1e-12)[:, None]
    fitted[homes] = (fitted[homes] - own * found) / (1 - own)
    variance[homes] /= 1 - own[:, 0]
    loadings[homes] = 0  # what they share with others would only narrow a change
    return fitted, variance, loadings


def _predictive_values(joint: np.ndarray, shares: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """P(true class | predicted class), with the odds ratios of `joint` and these margins."""
    scale = np.ones_like(shares)
    for _ in range(_RAKING_STEPS):
        scale = shares / ((rates / (scale @ joint)) @ joint.T)
    return scale[..., None] * joint / (scale @ joint)[:, None]


def _log_likelihood(prior: np.ndarray, tables: np.ndarray) -> float:
    """Of the tables, given their column totals and a Dirichlet `prior` for each column."""
    seen, totals = tables > 0, prior.sum(1)
    cells = scipy.special.gammaln(prior[seen] + tables[seen]) - scipy.special.gammaln(prior[seen])
    return (
        cells.sum()
        - (scipy.special.gammaln(totals + tables.sum(1)) - scipy.special.gammaln(totals)).sum()
    )


class _Fit(NamedTuple):
    """What follows from one value of τ."""

    log_likelihood: float
    shares: np.ndarray
    variance: np.ndarray
    worth: np.ndarray
    common: np.ndarray
    priors: np.ndarray
    """What each labelled period borrows, as a table of so many labels."""


class _Model:
    def __init__(self, evidence: Evidence, assumed: Assumptions) -> None:
        self.rates, self.units, self.homes = _Periods.of(evidence, assumed)
        self.groups, self.is_of_units = evidence.groups, assumed.target == "units"
        tables, rates = evidence.tables, self.rates
        self.own = np.zeros((len(rates), *tables.shape[1:]))
        self.own[self.homes] = tables

        # One label's worth of prior in each column keeps every cell above zero.
        pooled = tables.sum(0) + 1 / tables.shape[1]
        self.values = pooled / pooled.sum(0)
        self.direct, self.sizes = _direct(tables, rates[self.homes], self.values)
        self.labels = np.zeros((len(rates), 1))
        self.labels[self.homes, 0] = self.sizes
        centre = (self.sizes @ rates[self.homes] + 1 / rates.shape[1]) / (self.sizes.sum() + 1)
        self.joint = self.values * centre

        blend = BLEND if evidence.strata is None else 1  # strata have no accuracy that could hold
        self.slope, whitening = _blend(self.joint, blend)
        self.moves = (rates - centre) @ whitening
        self.expected = self.joint.sum(1) + (rates - centre) @ self.slope.T
        self.of_one_label = self._within(self.values, centre)
        # A drift of the accuracy leaves less doubt the better the classifier is.
        true = self.joint.sum(1)
        unexplained = (self.values * (1 - self.values) @ centre).sum() / (true @ (1 - true))
        self.scale = blend / (1 - (1 - blend) * unexplained)

    def _within(self, values: np.ndarray, rates: np.ndarray) -> np.ndarray:
        """The variance of one label, given its prediction."""
        chances = self.groups @ values
        return np.maximum((chances * (1 - chances) * rates[..., None, :]).sum(-1), 0)

    def spreads(self) -> np.ndarray:
        """The values of τ² to try."""
        mean_square = (self.moves**2).sum() / max(len(self.moves) - 1, 1)
        return self.scale * (_LEAST_SPREAD**2 + _SPREAD_PER_MOVE * mean_square) * _FACTORS**2

    def fit(self, spread: float) -> _Fit:
        rates, homes, own = self.rates, self.homes, self.own
        residuals, errors = self.direct - self.expected[homes], 1 / self.sizes + spread
        doubt = self.scale * _SLOPE_VARIANCE + 1 / self.sizes.sum()
        shift, variance, loadings = _line(self.moves, homes, residuals, errors, doubt)
        lent = on_simplex(np.maximum(self.expected + shift, _LEAST_PART * rates @ self.values.T))
        worth = 1 / (variance + spread)[:, None]

        borrowed = _predictive_values(self.joint, lent, rates)
        prior = borrowed * (worth * rates + 1e-9)[:, None]
        values = (prior + own) / (prior + own).sum(1, keepdims=True)
        labels, units = worth + self.labels, self.units
        unknown = np.maximum(rates - own.sum(1) / units, 0) if self.is_of_units else rates
        shares = np.einsum("tkj,tj->tk", values, unknown) + self.is_of_units * own.sum(2) / units
        # Raking nears its margins only slowly for a very accurate classifier.
        left = unknown.sum(1, keepdims=True)
        shares += (lent - np.einsum("tkj,tj->tk", borrowed, rates)) * worth / labels * left

        # A share that is only predicted to be near 0 or 1 is no surer for that.
        within = self._within(values, rates)
        within += np.maximum(self.of_one_label - within, 0) * worth / labels
        if self.is_of_units:
            variance = within * (left**2 / labels + left / units)
        else:
            variance = within / labels + variance_of_one(self.groups @ self.slope, rates) / units
        common = np.sqrt(within / variance)[..., None] * loadings[:, None]
        fit = _log_likelihood(prior[homes], own[homes])
        return _Fit(fit, on_simplex(shares) @ self.groups.T, variance, worth, common, prior[homes])

    def warily(self, priors: np.ndarray, assumed: Assumptions) -> Shares:
        """The labelled periods' shares, had any one's classifier broken and made the rest moot."""
        own, counts = self.own[self.homes], (self.rates * self.units)[self.homes]
        gap = (self.direct - on_simplex(priors.sum(2))) @ self.groups.T
        surprise = (self.sizes[:, None] * gap**2 / self.of_one_label).mean(1)
        most = _WARINESS / self.sizes / (1 + surprise)
        if self.is_of_units:  # nothing is borrowed for the units that are labelled
            most *= np.maximum(1 - own.sum((1, 2)) / counts.sum(1), 0)
        priors = priors * np.minimum(most / priors.sum((1, 2)), 1)[:, None, None]
        return Stratified(own + priors, counts, self.groups, assumed).shares()


def blended(evidence: Evidence, assumed: Assumptions) -> Blended:
    model = _Model(evidence, assumed)
    # Only the likeliest value's other arrays are kept: with many classes they are large.
    fits = [model.fit(spread)[:4] for spread in model.spreads()]
    likelihoods, means, variances, worths = map(np.array, zip(*fits, strict=True))
    # One test set goes to placing the line, and the evidence of the others remains.
    weights = scipy.special.softmax(_LOG_PRIOR + likelihoods * (1 - 1 / len(model.homes)))
    mean = np.tensordot(weights, means, 1)
    variance = np.tensordot(weights, variances + (means - mean) ** 2, 1)
    likeliest = model.fit(model.spreads()[weights.argmax()])

    quantile = (
        scipy.special.stdtrit(_TAIL_FREEDOM, (1 + assumed.level) / 2)
        * (1 - 2 / _TAIL_FREEDOM) ** 0.5
    )
    reach = quantile * np.sqrt(variance) + model.is_of_units / 2 / model.units
    shares = Shares.around(mean, reach, np.nan_to_num(likeliest.common))
    wary, homes = model.warily(likeliest.priors, assumed), model.homes
    shares.lower[homes] = np.minimum(shares.lower[homes], wary.lower)
    shares.upper[homes] = np.maximum(shares.upper[homes], wary.upper)
    listed = slice(len(evidence.periods))  # the other rows stand for test sets of no period
    worth = 1 / (weights @ (1 / worths[..., 0]))
    return Blended(Shares(*(each[listed] for each in shares)), worth[listed])

"""The estimators' names, and the methods that give their moments."""

ALIASES = {
    "baseline": ("test set",),
    "classify_and_count": ("cc", "naive", "raw"),
    "subtracted_bias": (),
    "misclassification": ("rogan-gladen", "acc", "adjusted count"),
    "calibration": ("post-stratified",),
    "ppi": ("difference", "prediction-powered"),
    "mixed": (),
}
"""What other fields call each estimator. Errors suggest from these; they are not accepted."""

ESTIMATORS = tuple(ALIASES)
PAPERS_PAIR = ("misclassification", "calibration")
KLOOS_FIVE = ("baseline", "classify_and_count", "subtracted_bias", *PAPERS_PAIR)

METHODS = ("asymptotic", "refined")
DEFAULT_METHOD = "asymptotic"


def is_papers_pair(between: tuple[str, str]) -> bool:
    """In either order."""
    return set(between) == set(PAPERS_PAIR)

"""The closed forms as the sources print them, for any kind of number, apart from jaxmis's code."""

import csv
from pathlib import Path

import numpy as np


def moments(
    estimator, alpha, n, p00, p11, delta=0, population=np.inf, method="asymptotic", **drifts
):
    if drifts:
        return _with_drifting_accuracy(estimator, alpha, n, p00, p11, delta, method, **drifts)

    def inverse_count(x, refined):
        return (1 + ((1 - x) / (n * x) if refined else 0)) / (n * x)

    refined = method == "refined"
    s, later = p00 + p11 - 1, alpha + delta
    q0, q1 = p00 * (1 - p00), p11 * (1 - p11)
    beta = (1 - alpha) * (1 - p00) + alpha * p11
    beta_bar = (1 - alpha) * p00 + alpha * (1 - p11)
    rate = beta + delta * s
    noise = (1 - alpha) * q0 + alpha * q1
    c11, c10 = alpha * p11 / beta, alpha * (1 - p11) / beta_bar
    v0, v1 = q0 * inverse_count(1 - alpha, refined), q1 * inverse_count(alpha, refined)
    b0, b1 = q0 * inverse_count(1 - alpha, False), q1 * inverse_count(alpha, False)
    w1 = c11 * (1 - c11) * inverse_count(beta, refined)
    w0 = c10 * (1 - c10) * inverse_count(beta_bar, refined)
    extra = 0

    if estimator == "baseline":
        bias, variance, slope = -delta, alpha * (1 - alpha) / n, 0
    elif estimator == "classify_and_count":
        bias, variance, slope = rate - later, 0, 1
    elif estimator == "subtracted_bias":
        bias, variance, slope = (1 - s) * (rate - later), (1 - rate) ** 2 * v0 + rate**2 * v1, 2 - s
    elif estimator == "misclassification":
        bias = (later * b1 - (1 - later) * b0) / s**2
        variance, slope = ((1 - later) ** 2 * v0 + later**2 * v1) / s**2, 1 / s
    elif estimator == "calibration":
        bias = -delta * noise / (beta * beta_bar)
        variance, slope = rate**2 * w1 + (1 - rate) ** 2 * w0, c11 - c10
    elif estimator == "ppi":
        u, v = alpha * (1 - p11), (1 - alpha) * (1 - p00)
        bias, variance, slope = -delta * (1 - s), (u + v - (u - v) ** 2) / n, 1
    else:
        assert estimator == "mixed"
        bias, slope = delta * (b0 + b1) / s**2, 1 / s
        cross = 2 * delta * alpha * (1 - alpha) * (p00 - p11) * s / (n * beta * beta_bar)
        variance = beta**2 * w1 + beta_bar**2 * w0 + delta**2 * (v0 + v1) / s**2 + cross
        extra = (c11 - c10 - 1 / s) ** 2 * noise
    return bias, variance + (slope**2 * ((1 - later) * q0 + later * q1) + extra) / population


def _with_drifting_accuracy(estimator, alpha, n, p00, p11, delta, method, delta_p00=0, delta_p11=0):
    """For an infinite population: the estimator sees only the apparent drift."""
    later = alpha + delta
    rate = (1 - later) * (1 - p00 - delta_p00) + later * (p11 + delta_p11)
    apparent = (rate - (1 - alpha) * (1 - p00) - alpha * p11) / (p00 + p11 - 1)
    bias, variance = moments(estimator, alpha, n, p00, p11, apparent, method=method)
    return bias + apparent - delta, variance


def mse(estimator, **at):
    if "p" in at:
        at["p00"] = at["p11"] = at.pop("p")
    bias, variance = moments(estimator, **at)
    return bias**2 + variance


def difference(between=("misclassification", "calibration"), **at):
    return mse(between[0], **at) - mse(between[1], **at)


def scenarios(seed, count):
    """Random feasible scenarios over the ranges that the docs make claims for."""
    random = np.random.default_rng(seed)
    alpha = random.uniform(0.01, 0.99, count)
    size = np.exp(random.uniform(np.log(0.002), 0, count))
    return {
        "alpha": alpha,
        "n": np.exp(random.uniform(np.log(20), np.log(1e5), count)),
        "p00": random.uniform(0.55, 0.995, count),
        "p11": random.uniform(0.55, 0.995, count),
        "delta": size * np.where(random.random(count) < 0.5, -alpha, 1 - alpha),
    }


def without(at, axis):
    solved = ("p00", "p11") if axis == "p" else (axis,)
    return {name: value for name, value in at.items() if name not in solved}


def dense_scan(axis, at, points=1500, **options):
    """Over the default range: the number of sign changes, the first one's bracket, the winner."""
    at = {name: value[:, None] for name, value in at.items()}
    end = np.geomspace(1e-8, 0.01, points // 6)
    share = np.concatenate([end, np.linspace(0.01, 0.99, points - 2 * len(end)), 1 - end[::-1]])
    if axis == "n":
        x = 1e9**share + 0 * at["alpha"]
    elif axis == "alpha":
        start, stop = np.maximum(0, -at["delta"]), np.minimum(1, 1 - at["delta"])
        x = start + (stop - start) * share
    elif axis == "delta":
        x = (1 - at["alpha"]) * share
    elif axis.startswith("delta_"):
        x = -at[axis.removeprefix("delta_")] * share
    else:
        start = {"p": 0.5, "p00": 1 - at.get("p11", 0), "p11": 1 - at.get("p00", 0)}[axis]
        x = start + (1 - start) * share + 0 * at["n"]
    positive = difference(**at, **{axis: x.astype(np.longdouble)}, **options) > 0
    changes = positive[:, 1:] != positive[:, :-1]
    rows, first = np.arange(len(x)), changes.argmax(axis=1)
    low, high = np.sort([x[rows, first], x[rows, first + 1]], axis=0)
    return changes.sum(axis=1), low, high, positive[:, 0].astype(int)


def reference(name):
    """The rows of a table in `reference/`, without their empty cells."""

    def parsed(text):
        try:
            return float(text)
        except ValueError:
            return {"True": True, "False": False}.get(text, text)

    with (Path(__file__).parent / "reference" / name).open() as file:
        return [{k: parsed(v) for k, v in row.items() if v} for row in csv.DictReader(file)]

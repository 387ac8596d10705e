"""The public functions. Each checks its own options; `pointwise` does the rest.

All take the parameters `alpha`, `n`, `p00` and `p11` (or `p` for both), `delta` (default 0) and
`population` (default infinite) by keyword, and broadcast them. Numbers and NumPy arrays give
float64 NumPy results. JAX arrays give JAX arrays, on their device and in their precision.
"""

import inspect
import math
import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

import jax
from jax.typing import DTypeLike

from jaxmis import catalogue, checks
from jaxmis.custom import custom_call
from jaxmis.derivatives import differentiate
from jaxmis.dispatch import evaluate, pointwise
from jaxmis.estimators import DEFAULT_METHOD, ESTIMATORS, KLOOS_FIVE, METHODS, PAPERS_PAIR
from jaxmis.grid.product import outer_product
from jaxmis.parameters import OTHER_ACCURACY, PARAMETERS, SOLVABLE, split_p
from jaxmis.quantity import Call, preparer

if TYPE_CHECKING:
    import xarray as xr

_SCENARIO = tuple(name for name in PARAMETERS if name != "p")


def _scenario(function: str, parameters: Mapping[str, Any], *options: str) -> dict[str, Any]:
    checks.known_names(function, parameters, (*PARAMETERS, "method", *options))
    return checks.parameters(parameters, _SCENARIO)


def _moment(name: str, estimator: str, method: str, parameters: Mapping[str, Any]) -> Call:
    values = _scenario(name, parameters, "estimator")
    options = {
        "estimator": checks.choice("estimator", estimator, ESTIMATORS),
        "method": checks.choice("method", method, METHODS),
    }
    return Call(catalogue.moment(name, *options.values()), values, options)


def _pair(between: Sequence[str], method: str) -> dict[str, Any]:
    return {
        "between": checks.estimators("between", between, pair=True),
        "method": checks.choice("method", method, METHODS),
    }


@pointwise
def bias(estimator: str, *, method: str = DEFAULT_METHOD, **parameters: Any) -> Call:
    """An estimator's expected error, as an estimate of the drifted rate α + δ.

    It is infinite where the closed form divides by zero, and the same under both methods.

    >>> print(f"{bias('calibration', alpha=0.3, n=1000, p00=0.8, p11=0.7, delta=0.05):.5f}")
    -0.03846
    """
    return _moment("bias", estimator, method, parameters)


@pointwise
def variance(estimator: str, *, method: str = DEFAULT_METHOD, **parameters: Any) -> Call:
    """An estimator's variance over test sets of size `n`.

    `method="asymptotic"` keeps the terms of order 1/n, as Meertens et al. do. `"refined"` adds the
    terms of order 1/n² of Kloos et al. A finite `population` adds the predicted rate's variance.

    >>> variance("baseline", alpha=0.5, n=[100, 1000], p=0.8)
    array([0.0025 , 0.00025])
    """
    return _moment("variance", estimator, method, parameters)


@pointwise
def mse(estimator: str, *, method: str = DEFAULT_METHOD, **parameters: Any) -> Call:
    """An estimator's mean squared error, bias² + variance.

    >>> error = mse("misclassification", alpha=0.5, n=1000, p00=0.6, p11=0.7, method="refined")
    >>> print(f"{error**0.5:.5f}")  # Kloos et al., Table 2
    0.05003
    """
    return _moment("mse", estimator, method, parameters)


@pointwise
def mse_difference(
    *, between: Sequence[str] = PAPERS_PAIR, method: str = DEFAULT_METHOD, **parameters: Any
) -> Call:
    """D = MSE(first) − MSE(second) for the pair `between`: positive where the second is better.

    >>> mse_difference(alpha=0.3, n=1000, p00=0.8, p11=0.7, delta=[0, 0.05]) > 0
    array([ True, False])
    """
    values, options = _scenario("mse_difference", parameters, "between"), _pair(between, method)
    return Call(catalogue.mse_difference(*options.values()), values, options)


@pointwise
def best_estimator(
    *, among: Sequence[str] = KLOOS_FIVE, method: str = DEFAULT_METHOD, **parameters: Any
) -> Call:
    """`Ranking(winner, margin)`: the index into `among` of the lowest MSE, and its lead.

    The margin is the runner-up's RMSE over the winner's. A tie has margin 1 and goes to the first.

    >>> winner, margin = best_estimator(alpha=0.3, n=1000, p=0.8)
    >>> print(KLOOS_FIVE[winner], f"{margin:.2f}")
    calibration 1.21
    """
    values = _scenario("best_estimator", parameters, "among")
    options = {
        "among": checks.estimators("among", among, pair=False),
        "method": checks.choice("method", method, METHODS),
    }
    return Call(catalogue.best_estimator(*options.values()), values, options)


@pointwise
def bias_slope(**parameters: Any) -> Call:
    """h = T/(β(1 − β)), for which calibration's bias is −hδ (Meertens et al., Lemma 1).

    It takes only `alpha`, and `p00` and `p11` or `p`.

    >>> print(f"{bias_slope(alpha=0.5, p=0.9):.2f}")  # 4p(1 − p) at α = ½
    0.36
    """
    checks.known_names("bias_slope", parameters, ("alpha", "p00", "p11", "p"))
    return Call(catalogue.bias_slope(), checks.parameters(parameters, ("alpha", "p00", "p11")), {})


@pointwise
def boundary(
    *,
    solve_for: str = "delta",
    within: Sequence[float] | None = None,
    between: Sequence[str] = PAPERS_PAIR,
    method: str = DEFAULT_METHOD,
    **parameters: Any,
) -> Call:
    """`Boundary(crossing, status, winner)`: the first value of `solve_for` at which D changes sign.

    The search walks from `within[0]` toward `within[1]`, cut to what is feasible. `winner` indexes
    `between`: it has the lower MSE from the start up to the crossing, or throughout if there is
    none. The default ranges are (0, 1) for `delta` and `alpha`, (1, 1e9) for `n`, (0.5, 1) for `p`,
    and from chance level up to 1 for `p00` and `p11`.

    Along `delta` and `n` no crossing is missed. Along the other axes a scan finds them, and can
    miss two that are less than a step apart: 1/32 of the range for the papers' pair, else 1/96.

    >>> crossing, status, winner = boundary(solve_for="n", alpha=0.3, p00=0.8, p11=0.7, delta=0.05)
    >>> print(f"{crossing:.1f}", status.name, PAPERS_PAIR[winner])
    379.6 FOUND calibration
    """
    checks.known_names(
        "boundary", parameters, (*PARAMETERS, "method", "between", "solve_for", "within")
    )
    axis = checks.choice("solve_for", solve_for, SOLVABLE)
    solved = split_p({axis: None}).keys()
    for name, value in parameters.items():
        if solved & split_p({name: None}).keys():
            has_other = name == "p" and axis in OTHER_ACCURACY
            other = f" Give {OTHER_ACCURACY[axis]} in its place." if has_other else ""
            raise TypeError(
                f"{name}={reprlib.repr(value)} cannot go with solve_for={axis!r}, which searches "
                f"for that value. Leave {name} out, or solve for another parameter.{other}"
            )
    values = checks.parameters(parameters, [name for name in _SCENARIO if name not in solved])
    pair = _pair(between, method)
    options = pair | {"solve_for": axis}
    if within is not None:
        options["within"] = checks.search_range(within, axis)
        values |= zip(catalogue.WITHIN, options["within"], strict=True)
    return Call(catalogue.boundary(*pair.values(), axis), values, options)


def gradient(function: Callable[..., Any], wrt: str | Sequence[str]) -> Callable[..., Any]:
    """A function with the same arguments, which returns `{"d_<name>": derivative}` cell by cell.

    For `boundary` that is the derivative of the crossing, and for `best_estimator` of the margin.
    It is NaN where the value itself is not finite. `function` may also be an earlier gradient, or
    your own JAX function of one point.

    >>> slopes = gradient(bias_slope, wrt=("p00", "p11"))(alpha=0.3, p00=0.5, p11=0.8)
    >>> print(f"{slopes['d_p00']:.5f}")
    -0.48018
    """
    name, prepare = checks.function_name(function), preparer(function)
    names = checks.derivative_names(wrt, PARAMETERS if prepare else None)

    def prepare_derivatives(*args: Any, **arguments: Any) -> Call:
        assert prepare is not None
        quantity, values, options = prepare(*args, **arguments)
        if "population" in names and "method" in options:
            values.setdefault("population", math.inf)
        _require(names, [each for each in PARAMETERS if each in values | split_p(values)], name)
        return Call(differentiate(quantity, names), values, {**options, "wrt": names})

    def own_derivatives(**arguments: Any) -> Any:
        _require(names, list(arguments), name)
        varying = {
            argument: value
            for argument, value in arguments.items()
            if argument in (*PARAMETERS, *names)
            or (isinstance(value, jax.Array) and not value.ndim)
        }
        fixed = {argument: arguments[argument] for argument in arguments if argument not in varying}
        quantity, values, options = custom_call(function, varying, fixed)
        return evaluate(Call(differentiate(quantity, names), values, options))

    result: Any = prepare_derivatives if prepare else own_derivatives
    result.__name__ = result.__qualname__ = f"gradient_of_{name}"
    result.__doc__ = f"The derivatives of `{name}` in {', '.join(names)}, at the same arguments."
    if prepare:
        result.__signature__ = inspect.signature(function)
    return pointwise(result) if prepare else result


def _require(wrt: Sequence[str], available: Sequence[str], function: str) -> None:
    for name in wrt:
        if name not in available:
            raise ValueError(
                f"wrt={name!r} is not among the parameters of this call to {function}: "
                f"{', '.join(available)}."
            )


def sweep(
    function: Callable[..., Any],
    *,
    axes: Mapping[str, Any] | None = None,
    dtype: DTypeLike = "float64",
    device: "str | jax.Device | None" = None,
    progress: bool | None = None,
    **arguments: Any,
) -> "xr.DataArray | xr.Dataset":
    """`function` on every combination of the parameters that are given as 1-D sequences.

    `function` is a pointwise function, a `gradient`, or your own JAX function of one point. `axes`
    adds axes for arguments of its own, and other arguments pass through. `dtype` is "float64" or
    "float32"; `device` is "cpu" or "gpu", by default JAX's choice. `progress=None` shows a bar for
    a long job on a terminal.

    >>> grid = sweep(mse, estimator="calibration", alpha=[0.1, 0.3], n=[50, 200, 1000], p=0.8)
    >>> dict(grid.sizes)
    {'alpha': 2, 'n': 3}
    """
    return outer_product(function, arguments, axes, dtype, device, progress)


def surface(**arguments: Any) -> "xr.Dataset":
    """`sweep(boundary, ...)`: a dataset of `crossing`, `status` and `winner`.

    >>> surface(alpha=0.3, n=[50, 1000], p=0.8).crossing.values.round(4)
    array([0.1155, 0.0254])
    """
    return cast("xr.Dataset", sweep(boundary, **arguments))

"""The quantities that jaxmis provides. Each is built once for its options, and so compiled once."""

from functools import cache

from jax import Array

from jaxmis.moments import closed_forms, difference, ranking
from jaxmis.moments.scenario import Classifier, Scenario
from jaxmis.parameters import PARAMETERS, split_p
from jaxmis.quantity import Output, Quantity, Values
from jaxmis.results import NO_WINNER, Boundary, Ranking, Status
from jaxmis.solver.crossing import QUADRATIC_AXES, first_crossing

WITHIN = ("within_start", "within_stop")
"""The ends of a search range travel with the values, so that a new range compiles nothing."""


@cache
def moment(name: str, estimator: str, method: str) -> Quantity:
    def point(values: Values) -> tuple[Array]:
        return (getattr(closed_forms.moments(estimator, method, Scenario.of(values)), name),)

    return Quantity(name, point, (Output(name, f"{name.replace('mse', 'MSE')} of {estimator}"),))


@cache
def mse_difference(between: tuple[str, str], method: str) -> Quantity:
    def point(values: Values) -> tuple[Array]:
        return (difference.mse_difference(between, method, Scenario.of(values)),)

    output = Output("mse_difference", "MSE of {} − MSE of {}".format(*between))
    return Quantity("mse_difference", point, (output,))


@cache
def best_estimator(among: tuple[str, ...], method: str) -> Quantity:
    def point(values: Values) -> Ranking:
        return ranking.rank(among, method, Scenario.of(values))

    margin = Output("margin", "runner-up's RMSE over the winner's")
    return Quantity("best_estimator", point, (_winner("lowest MSE", among), margin), Ranking)


@cache
def bias_slope() -> Quantity:
    def point(values: Values) -> tuple[Array]:
        return (closed_forms.bias_slope(Classifier(**split_p(values))),)

    return Quantity("bias_slope", point, (Output("bias_slope", "calibration's bias slope h"),))


@cache
def boundary(between: tuple[str, str], method: str, axis: str) -> Quantity:
    def point(values: Values) -> Boundary:
        within = (values[WITHIN[0]], values[WITHIN[1]]) if WITHIN[0] in values else None
        others = {name: value for name, value in values.items() if name not in WITHIN}
        return first_crossing(between, method, axis, others, within)

    statuses = tuple((status.value, status.name) for status in Status)
    outputs = (
        Output("crossing", f"{PARAMETERS[axis].label} at equal MSE"),
        Output("status", "outcome of the search", "int8", Status.INVALID.value, statuses),
        _winner("lower MSE from the start of the range up to the crossing", between),
    )
    return Quantity("boundary", point, outputs, _pack_boundary, axis not in QUADRATIC_AXES)


def _winner(long_name: str, estimators: tuple[str, ...]) -> Output:
    flags = (*enumerate(estimators), (NO_WINNER, "none"))
    return Output("winner", long_name, "int8", NO_WINNER, flags)


def _pack_boundary(crossing: Array, status: Array, winner: Array) -> Boundary:
    is_plain_scalar = not isinstance(status, Array) and status.ndim == 0
    return Boundary(crossing, Status(int(status)) if is_plain_scalar else status, winner)

"""The one record of a quantity, which pointwise calls, `gradient` and `sweep` all share."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, wraps
from types import FunctionType
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar, cast
from weakref import WeakKeyDictionary

import jax
import jax.numpy as jnp
from jax import Array

from jaxmis.core.parameters import DRIFTS, PARAMETERS, drift_is_feasible, drifting

Values = dict[str, Array]
Options = ParamSpec("Options")
Result = TypeVar("Result", covariant=True)

CHEAP_AXES = ("n", *DRIFTS, "population")
"""Most of a closed form depends on none of these, so a tile that spans them shares that work."""


Block = Callable[[Mapping[str, Any]], Iterable[tuple[Any, Callable[..., Iterable[tuple]]]]]
"""Takes flat values, and gives each group's cells with a function that does its shared work.

That function is handed a `kernels.Runner`. It yields parts of the group, each as the cells'
positions in the group, the arrays that they share, and arrays with an entry for each of them.
"""


class Output(NamedTuple):
    name: str
    long_name: str
    dtype: str | None = None
    """None for the working precision."""
    invalid: float = math.nan
    """What a cell with a bad value holds."""
    flags: tuple[tuple[int, str], ...] = ()
    """For a category, each code and its meaning."""


class Cost(NamedTuple):
    """What the engine must know of a quantity to choose its route, and to cut it into tiles."""

    iterates: bool = False
    """Whether a point takes a loop of many steps. Its tiles are then small, to stay in cache."""
    shared_axes: Mapping[str, int] | None = None
    """For a costly point: the parameters along which cells share work, and how many in a tile.

    A tile holds one value of every other parameter.
    """
    best_cut_along: tuple[str, ...] = ()
    """The parameters along which smaller tiles repeat the least work."""
    needs_float64: bool = False
    """Whether it is computed in float64 even for a result in float32."""
    seconds: Callable[[Mapping[str, Any]], float] = lambda values: 0
    """Roughly how long these values take on one core."""
    handicap: float = 0
    """The seconds that this alternative must save, to repay its compilation or its tolerance."""


@dataclass(frozen=True, eq=False)
class Quantity:
    """A function of one point, with its options fixed. It keys the compiled kernels."""

    name: str
    point: Callable[[Values], tuple[Array, ...]]
    outputs: tuple[Output, ...]
    pack: Callable[..., Any] | None = None
    """Makes the caller's result from several outputs. None for a lone array."""
    cost: Cost = Cost()  # noqa: RUF009
    alternatives: tuple["Quantity", ...] = ()
    """Other ways to compute the same outputs, which are quicker for some blocks of cells."""
    block: Block | None = None
    """Forms groups of cells that share work. `point` then finds what they share under "block"."""
    masks_drift: bool = True
    """Whether a drift that leaves [0, 1] makes the cell invalid."""
    recipe: str | None = None
    """For one of jaxmis's own, text that names it in any process."""
    fingerprint: tuple[Any, ...] | None = None
    """For a user's function, what it computes. Equal ones share their kernels."""

    def __eq__(self, other: object) -> bool:
        return self is other or (self.fingerprint or 0) == getattr(other, "fingerprint", None)

    def __hash__(self) -> int:
        return hash(self.fingerprint or id(self))

    @property
    def is_costly(self) -> bool:
        return self.cost.shared_axes is not None

    @property
    def is_padded(self) -> bool:
        """Whether to compute spare cells and so reuse a kernel. A user's loop may be too dear."""
        return not (self.fingerprint and self.cost.iterates)

    def packed(self, results: Sequence[Any]) -> Any:
        return self.pack(*results) if self.pack else results[0]

    def at(self, values: Values, *, checked: bool = True) -> tuple[Array, ...]:
        """The outputs at one point, or their `invalid` values if the point is bad."""
        tests = []
        if not checked:
            # Replacing the input too keeps a bad cell's NaN out of other cells' gradients.
            values = dict(values)
            for name in PARAMETERS:
                if name in values:
                    tests.append(PARAMETERS[name].contains(values[name]))
                    values[name] = jnp.where(tests[-1], values[name], PARAMETERS[name].typical)
        for share, drift in drifting(values) if self.masks_drift else ():
            eps = float(jnp.finfo(values[share].dtype).eps)
            tests.append(drift_is_feasible(values[share], values[drift], eps))
        results = self.point(values)
        for valid in tests:
            results = tuple(
                jnp.where(valid, result, output.invalid)
                for result, output in zip(results, self.outputs, strict=True)
            )
        return results


def built_once(build: Callable[Options, Quantity]) -> Callable[Options, Quantity]:
    """Builds a quantity once for its options, so that it compiles once, and gives it its recipe."""

    @lru_cache(maxsize=512)  # bounded, as users' estimators are without number
    @wraps(build)
    def built(*options: Any) -> Quantity:
        parts = [getattr(each, "recipe", each) for each in jax.tree.leaves(options)]
        is_ours = all(isinstance(part, str | bool) for part in parts)
        recipe = repr((build.__name__, parts)) if is_ours else None
        return replace(cast(Any, build)(*options), recipe=recipe)

    return cast(Any, built)


class Call(NamedTuple, Generic[Result]):
    """A quantity, and checked values at which it will give a `Result`."""

    quantity: Quantity
    values: dict[str, Any]
    options: Mapping[str, Any]
    """What a labelled result records of how it was made."""


# Not an attribute of the function: `functools.wraps` would copy that to a user's wrapper.
PREPARERS: WeakKeyDictionary[Callable[..., Any], Callable[..., Call]] = WeakKeyDictionary()


def preparer(function: Callable[..., Any]) -> Callable[..., Call] | None:
    """For one of jaxmis's functions, the part of it that turns its arguments into a `Call`."""
    return PREPARERS.get(function) if isinstance(function, FunctionType) else None

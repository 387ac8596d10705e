"""Which of a result's dimensions go on a plot's axes, and which become panels."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import xarray as xr

from jaxmis.parameters import PARAMETERS

MOST_LINES = 8
MOST_PANELS = 16
_MOST_PIXELS, _MOST_LINE_POINTS = 640, 4000


class Layout(NamedTuple):
    data: xr.Dataset
    """The cells that are drawn, with each axis sorted."""
    x: str
    y: str | None
    """A heat map's second axis."""
    hue: str | None
    """The dimension that has a line for each value."""
    panels: list[dict[str, int]]
    columns: int
    omissions: list[str]


def arrange(data: xr.Dataset, *, with_hue: bool) -> Layout:
    """The longest dimensions go on the axes; of two that are equally long, the later one."""
    dims = [str(name) for name in data[next(iter(data))].dims]
    # Of equal coordinates one is enough, as their cells are equal too.
    kept = {name: np.unique(data[name].values, return_index=True)[1] for name in dims}
    varying = [name for name in dims if len(kept[name]) > 1]
    finite = [name for name in varying if np.isfinite(data[name].values).all()]
    longest = sorted(finite, key=lambda name: len(kept[name]))[::-1]
    if not longest:
        raise ValueError("A plot needs a parameter with several finite values to put on its axis.")

    x, y, hue = longest[0], None, None
    if len(longest) > 1 and len(kept[longest[1]]) > MOST_LINES:
        x, y = sorted(longest[:2], key=dims.index)
    elif with_hue:
        few = [name for name in varying if name != x and len(kept[name]) <= MOST_LINES]
        hue = max(few, key=lambda name: len(kept[name]), default=None)

    counts = {name: len(kept[name]) for name in varying if name not in (x, y, hue)}
    while math.prod(counts.values()) > MOST_PANELS:
        largest = max(counts, key=counts.__getitem__)
        counts[largest] = min(counts[largest] - 1, MOST_PANELS)
    omissions = [
        f"{count} of the {len(kept[name]):,} values of {symbol(name)} shown"
        for name, count in counts.items()
        if count < len(kept[name])
    ]
    resolution = {x: _MOST_PIXELS, y: _MOST_PIXELS} if y else {x: _MOST_LINE_POINTS}
    for name, count in (counts | resolution).items():
        spread = np.linspace(0, len(kept[name]) - 1, min(count, len(kept[name])))
        kept[name] = kept[name][spread.round().astype(int)]
    data = data.isel({name: at if len(at) > 1 else at[0] for name, at in kept.items()})

    counts = {name: count for name, count in counts.items() if count > 1}
    positions = itertools.product(*map(range, counts.values()))
    panels = [dict(zip(counts, position, strict=True)) for position in positions]
    last = [1, *counts.values()][-1]
    fits_a_row = last <= 4 and len(panels) <= 4 * last
    return Layout(data, x, y, hue, panels, last if fits_a_row else 4, omissions)


def symbol(name: str) -> str:
    return PARAMETERS[name].symbol if name in PARAMETERS else name


def setting(data: xr.Dataset | xr.DataArray, names: list[str]) -> str:
    """Scalar coordinates as text: "α = 0.3, n = 50"."""
    values = {name: data[name].item() for name in names}
    return ", ".join(
        f"{symbol(name)} = {value:{',.0f' if value >= 20 else '.5g'}}"
        for name, value in values.items()
    )

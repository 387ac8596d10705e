"""One panel each. A function draws on `ax`, and returns the legend entries that it needs."""

from itertools import cycle
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colors
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from jaxmis.parameters import partners
from jaxmis.plot import contours, style
from jaxmis.plot.layout import setting
from jaxmis.results import Status

Legend = dict[str, Artist]
Areas = dict[str, tuple[np.ndarray, Any]]
"""For each label, the cells that it marks and their colour."""

_DASHES = ("-", "--", "-.", ":")
_AGAIN = "crosses again further on"
_UNRELIABLE = "the formulas are not reliable"


def estimators(winner: xr.DataArray) -> list[str]:
    return winner.attrs["flag_meanings"].split()[:-1]


def heat_map(values: xr.DataArray, scale: style.Scale | None, *, ax: Axes) -> None:
    """Values on two dimensions, y before x, with labelled contours."""
    if scale is None:
        return
    cells = np.ma.masked_invalid(values.values)
    ax.pcolormesh(*_edges(values), cells, norm=scale.norm, cmap=scale.colormap, rasterized=True)
    is_centred = bool(scale.levels[0] < 0 < scale.levels[-1])
    x, y = _centres(values)
    contours.draw(x, y, cells, [0] if is_centred else list(scale.levels), dark=is_centred, ax=ax)


def value_map(values: xr.DataArray, scale: style.Scale | None, *, ax: Axes) -> Legend:
    heat_map(values, scale, ax=ax)
    cells = values.values
    areas = {
        "infinite": (np.isinf(cells), "#555555"),
        "infeasible or undefined": (np.isnan(cells), style.BLANK),
    }
    return _paint(values, areas, ax)


def value_lines(values: xr.DataArray, x: str, hue: str | None, *, ax: Axes) -> Legend:
    legend: Legend = {}
    rows = list(values.transpose(hue, x)) if hue else [values]
    shades = style.SEQUENTIAL(np.linspace(0, 1, len(rows)))
    for row, shade, dashes in zip(rows, shades, cycle(_DASHES), strict=False):
        cells = np.where(np.isfinite(row), row, np.nan)
        (line,) = ax.plot(row[x], cells, color=shade, linestyle=dashes, marker=_marker(row))
        if hue:
            legend[setting(row, [hue])] = line
    if values.min() < 0 < values.max():
        ax.axhline(0, color="black", linewidth=0.7)
    return legend


def boundary_map(data: xr.Dataset, scale: style.Scale | None, usual: int, *, ax: Axes) -> Legend:
    """The crossing as a heat map. The title names `usual` as the winner before it."""
    heat_map(data.crossing, scale, ax=ax)
    legend = _paint(data.crossing, _without_crossing(data), ax)
    swapped = np.isfinite(data.crossing.values) & (data.winner.values != usual)
    marks = {
        _AGAIN: (data.status.values == Status.MULTIPLE, ".."),
        f"the other way round: {estimators(data.winner)[1 - usual]} first": (swapped, "xx"),
        _UNRELIABLE: (_unreliable(data), "//"),
    }
    for label, (cells, hatch) in marks.items():
        if cells.any():
            x, y = _centres(data.crossing)
            for ink, width in (((1, 1, 1, 0.4), 1.8), ("black", 0.5)):  # shows on light and dark
                marked = ax.contourf(x, y, cells, [0.5, 1.5], colors="none", hatches=[hatch])
                marked.set(edgecolor=ink, linewidth=0, hatch_linewidth=width)
            legend[label] = Patch(facecolor="white", edgecolor="black", hatch=hatch)
    return legend


def boundary_line(data: xr.Dataset, limits: tuple[float, float], *, ax: Axes) -> Legend:
    """The crossing as a line, on the winners' colours. `limits` are in the order of the search."""
    (x,) = data.crossing.dims
    crossing, edges = data.crossing.values, _cell_edges(data[x].values)
    legend: Legend = {}

    def fill(label: str, cells: np.ndarray, start: Any, stop: Any, **look: Any) -> None:
        if cells.any():
            start, stop = (np.where(cells, end, np.nan).repeat(2) for end in (start, stop))
            ax.fill_between(edges.repeat(2)[1:-1], start, stop, linewidth=0, **look)
            legend[label] = Patch(**look)

    found = np.isfinite(crossing)
    for index, name in enumerate(estimators(data.winner)):
        first, colour = data.winner.values == index, style.tint(name, index)
        fill(f"use {name}", found & first, limits[0], crossing, facecolor=colour)
        fill(f"use {name}", found & ~first, crossing, limits[1], facecolor=colour)
    for label, (cells, colour) in _without_crossing(data).items():
        fill(label, cells, *limits, facecolor=(colour, 0.55))
    again = data.status.values == Status.MULTIPLE
    fill(_AGAIN, again, crossing, limits[1], facecolor="none", hatch="..")
    fill(_UNRELIABLE, _unreliable(data), *limits, facecolor="none", hatch="//", hatch_linewidth=0.5)
    for name in partners(data.attrs["solve_for"], data.coords):
        other = data[name].values + np.zeros(len(crossing))
        low, high = sorted(limits)
        fill("not feasible", -other > low, low, -other, facecolor=style.BLANK)
        fill("not feasible", 1 - other < high, 1 - other, high, facecolor=style.BLANK)
    if found.any():
        (legend["equal MSE"],) = ax.plot(data[x], crossing, "black", marker=_marker(data.crossing))
    ax.set(xlim=(edges[0], edges[-1]), ylim=sorted(limits))
    return legend


def ranking_map(data: xr.Dataset, *, ax: Axes) -> Legend:
    return _paint(data.winner, _winners(data), ax)


def ranking_line(data: xr.Dataset, *, ax: Axes) -> Legend:
    """The margin as a line, on the winner's colour."""
    (x,) = data.margin.dims
    edges, legend = _cell_edges(data[x].values), {}
    for label, (cells, colour) in _winners(data).items():
        if cells.any():
            spans = edges.repeat(2)[1:-1]
            look = {"facecolor": colour, "transform": ax.get_xaxis_transform(), "linewidth": 0}
            ax.fill_between(spans, 0, 1, where=cells.repeat(2), **look)
            legend[label] = Patch(facecolor=colour)
    margin = data.margin.where(np.isfinite(data.margin))
    ax.plot(data[x], margin, "black", marker=_marker(margin))
    ax.set_xlim(edges[0], edges[-1])
    if margin.max() > 5:  # the margin has no bound where the winner's error vanishes
        ax.set_ylim(0.9, 5)
    return {**legend, "margin": Line2D([], [], color="black")}


def _unreliable(data: xr.Dataset) -> np.ndarray:
    is_valid = data.status.values != Status.INVALID
    return is_valid & (~data.reliable.values if "reliable" in data else False)


def _winners(data: xr.Dataset) -> Areas:
    winner, tied = data.winner.values, data.margin.values == 1
    names = enumerate(estimators(data.winner))
    areas: Areas = {
        name: ((winner == index) & ~tied, style.tint(name, index)) for index, name in names
    }
    return areas | {"tie": (tied, style.TIE), "not feasible": (winner < 0, style.BLANK)}


def _without_crossing(data: xr.Dataset) -> Areas:
    status, winner = data.status.values, data.winner.values
    areas: Areas = {
        f"no crossing: {name} wins throughout": (
            (status == Status.NO_CROSSING) & (winner == index),
            style.tint(name, index),
        )
        for index, name in enumerate(estimators(data.winner))
    }
    return areas | {
        "equal throughout": (status == Status.TIE, style.TIE),
        "not feasible": (status == Status.INVALID, style.BLANK),
        "solver failed": (status == Status.NOT_CONVERGED, style.ALARM),
    }


def _paint(like: xr.DataArray, areas: Areas, ax: Axes) -> Legend:
    present = {label: area for label, area in areas.items() if area[0].any()}
    if present:
        masks, shades = zip(*present.values(), strict=True)
        codes = np.ma.masked_less(np.select(masks, range(len(masks)), -1), 0)
        palette = colors.ListedColormap(list(shades))
        ax.pcolormesh(
            *_edges(like), codes, cmap=palette, vmin=-0.5, vmax=len(masks) - 0.5, rasterized=True
        )
    return {label: Patch(facecolor=colour) for label, (_, colour) in present.items()}


def _marker(line: xr.DataArray) -> str:
    return "o" if line.size <= 16 else ""


def _centres(values: xr.DataArray) -> list[np.ndarray]:
    return [values[name].values for name in reversed(values.dims)]


def _edges(values: xr.DataArray) -> list[np.ndarray]:
    return [_cell_edges(centres) for centres in _centres(values)]


def _cell_edges(centres: np.ndarray) -> np.ndarray:
    """Cells end halfway to their neighbours, and the outer ones just past their own values."""
    is_log = style.is_geometric(centres)
    at = np.log(centres) if is_log else centres
    first, last = at[0] - (at[1] - at[0]) / 2, at[-1] + (at[-1] - at[-2]) / 2
    edges = np.concatenate([[first], (at[1:] + at[:-1]) / 2, [last]])
    return np.exp(edges) if is_log else edges

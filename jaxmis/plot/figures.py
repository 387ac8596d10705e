"""A whole figure for a result: its panels, titles, colour bars and legend."""

import math
import textwrap
from collections.abc import Callable, Iterator

import numpy as np
import xarray as xr
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from jaxmis.estimators import Method
from jaxmis.parameters import PARAMETERS, searched_range
from jaxmis.plot import panels, style
from jaxmis.plot.layout import Layout, arrange, setting
from jaxmis.plot.panels import Legend

Cells = list[tuple[Axes, xr.Dataset]]
"""Each panel's axes, with its part of the result."""


def figure(result: xr.DataArray | xr.Dataset) -> Figure:
    """Lines or heat maps, whichever suits the result's shape, with panels for further axes."""
    data = result if isinstance(result, xr.Dataset) else result.to_dataset(promote_attrs=True)
    function = data.attrs.get("function")
    data = data.astype(float) if function == "reliable" else data
    draw_whole = {"boundary": _boundary, "best_estimator": _ranking}.get(str(function))
    layout = arrange(data, with_hue=draw_whole is None)
    names = [str(name) for name in data][: 1 if draw_whole else None]

    # Each variable has its rows of panels, unless they all fit side by side.
    rows, columns = math.ceil(len(layout.panels) / layout.columns), layout.columns
    side_by_side = len(layout.panels) == 1 and len(names) <= 3
    shape = (1, len(names)) if side_by_side else (rows * len(names), columns)
    width = (6.0, 4.2, 3.6, 3.0)[shape[1] - 1]
    size = (
        width * shape[1] + 1.3 * (len(names) if side_by_side else 1),
        0.8 * width * shape[0] + 1.2,
    )
    fig = Figure(size, dpi=130, layout="constrained")
    groups = np.reshape(fig.subplots(*shape, squeeze=False), (len(names), rows * columns))

    legend: Legend = {}
    headline = ""
    for name, axes in zip(names, groups, strict=True):
        cells = list(_cells(layout, list(axes)))
        headline = (
            draw_whole(layout, cells, legend)
            if draw_whole
            else _values(layout, name, cells, legend)
        )
    if len(names) > 1 or "wrt" in data.attrs:
        headline = f"Derivatives of {str(function).removeprefix('gradient(').removesuffix(')')}"

    fixed = [str(name) for name, values in layout.data.coords.items() if not values.ndim]
    how = Method(data.attrs.get("method", ""), data.attrs.get("clip", False))
    method = [f"method: {how.label}"] if how.name else []
    details = "; ".join(filter(None, [*method, setting(layout.data, fixed), *layout.omissions]))
    lines = [_wrap(text, int(size[0] * 10.5)) for text in (headline, details) if text]
    fig.suptitle("\n".join(lines), fontsize=11.5)
    if legend:
        longest = max(map(len, legend))
        per_row = max(1, int(size[0] * 14 / (longest + 6)))
        fig.legend(
            legend.values(), legend, loc="outside lower center", ncols=per_row, frameon=False
        )
    return fig


def _cells(layout: Layout, axes: list[Axes]) -> Iterator[tuple[Axes, xr.Dataset]]:
    """Label each panel's axes, and pair it with its data."""
    count = len(layout.panels)
    for ax in axes[count:]:
        ax.remove()
    for index, (ax, position) in enumerate(zip(axes, layout.panels, strict=False)):
        data = layout.data.isel(position)
        ax.set_title(setting(data, list(position)), fontsize=10)
        for axis, name, set_scale, is_outer in (
            (ax.xaxis, layout.x, ax.set_xscale, index + layout.columns >= count),
            (ax.yaxis, layout.y, ax.set_yscale, index % layout.columns == 0),
        ):
            if name and style.is_geometric(data[name].values):
                set_scale("log")
            if name and is_outer:
                axis.set_label_text(data[name].attrs.get("long_name", name))
        yield ax, data.transpose(layout.y, layout.x) if layout.y else data


def _values(layout: Layout, name: str, cells: Cells, legend: Legend) -> str:
    values = layout.data[name]
    label = values.attrs.get("long_name", name)
    between = tuple(layout.data.attrs["between"]) if name == "mse_difference" else None
    if layout.y:
        scale = style.colour_scale(values.values, between)
        for ax, data in cells:
            legend |= panels.value_map(data[name], scale, ax=ax)
        _colour_bar(cells, scale, label)
    else:
        for ax, data in cells:
            legend |= panels.value_lines(data[name], layout.x, layout.hue, ax=ax)
            _fit_outliers(ax, data[name].values)
        _label_rows(layout, cells, label)
    if between:
        return "Use {} where the difference is negative, {} where positive".format(*between)
    return label[:1].upper() + label[1:]


def _boundary(layout: Layout, cells: Cells, legend: Legend) -> str:
    data = layout.data
    axis, names = PARAMETERS[data.attrs["solve_for"]], panels.estimators(data.winner)
    start, stop = searched_range(data.attrs)
    found = np.isfinite(data.crossing.values)
    crossings, label = data.crossing.values[found], data.crossing.attrs["long_name"]

    if not layout.y:
        is_log = axis.name == "n"
        start, stop = np.clip([start, stop], axis.low, min(axis.high, 1e12))
        limits = _search_limits(crossings, start, stop, is_log)
        for ax, part in cells:
            ax.set_yscale("log" if is_log else "linear")
            legend |= panels.boundary_line(part, limits, ax=ax)
        _label_rows(layout, cells, axis.label)
        return "Where {} and {} have the lower MSE".format(*names)

    usual = int(2 * data.winner.values[found].sum() >= found.sum())
    scale = style.colour_scale(crossings)
    for ax, part in cells:
        legend |= panels.boundary_map(part, scale, usual, ax=ax)
    _colour_bar(cells, scale, label)
    if scale is None:
        return "{} and {} do not cross along {}".format(*names, axis.symbol)
    before, after = ("below", "above") if start < stop else ("above", "below")
    first, then = names[usual], names[1 - usual]
    return f"Use {first} while {axis.symbol} is {before} the value shown, {then} {after} it"


def _search_limits(
    crossings: np.ndarray, start: float, stop: float, is_log: bool
) -> tuple[float, float]:
    """From the start of the search to a little past its furthest crossing."""
    if crossings.size == 0:
        return start, stop
    furthest = crossings[np.argmax(abs(crossings - start))]
    beyond = start * (furthest / start) ** 1.15 if is_log else start + 1.15 * (furthest - start)
    return start, min(beyond, stop) if start < stop else max(beyond, stop)


def _ranking(layout: Layout, cells: Cells, legend: Legend) -> str:
    draw: Callable[..., Legend] = panels.ranking_map if layout.y else panels.ranking_line
    for ax, data in cells:
        legend |= draw(data, ax=ax)
    if not layout.y:
        _label_rows(layout, cells, layout.data.margin.attrs["long_name"])
    return "The estimator with the lowest MSE"


def _fit_outliers(ax: Axes, values: np.ndarray) -> None:
    """Give lines a logarithmic axis where a pole would otherwise flatten them."""
    finite = values[np.isfinite(values)]
    sizes = abs(finite[finite != 0])
    if sizes.size == 0 or sizes.max() < 30 * np.median(sizes):
        return
    if finite.min() >= 0:
        ax.set_yscale("log", nonpositive="mask")
    else:
        ax.set_yscale("asinh", linear_width=np.median(sizes))


def _label_rows(layout: Layout, cells: Cells, label: str) -> None:
    for ax, _ in cells[:: layout.columns]:
        ax.set_ylabel(_wrap(label, 40 if layout.columns < 3 else 30))


def _colour_bar(cells: Cells, scale: style.Scale | None, label: str) -> None:
    if scale is not None:
        axes = [ax for ax, _ in cells]
        bar = axes[0].figure.colorbar(
            ScalarMappable(scale.norm, scale.colormap),
            ax=axes,
            label=_wrap(label, 52),
            extend=scale.extend,
            ticks=scale.levels,
            format=ticker.StrMethodFormatter(style.NUMBER),
            aspect=30,
        )
        bar.minorticks_off()


def _wrap(text: str, width: int) -> str:
    """Lines of about equal length, so that no word is left alone on the last."""
    lines = math.ceil(len(text) / width)
    return text if lines == 1 else textwrap.fill(text, min(width, len(text) // lines + 12))

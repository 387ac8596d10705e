"""Contour lines, with labels that keep clear of each other and of the frame."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from jaxmis.plot import style

_CLEARANCE = 0.05
"""The room that a label needs on each side, as a share of the panel."""


def draw(
    x: np.ndarray,
    y: np.ndarray,
    cells: np.ma.MaskedArray,
    levels: Sequence[float],
    *,
    dark: bool,
    ax: Axes,
) -> None:
    levels = [level for level in levels if cells.count() and cells.min() < level < cells.max()]
    if not levels:
        return
    ink, ground = ("black", "white") if dark else ("white", "#333333")
    contours = ax.contour(x, y, cells, levels, colors=ink, linewidths=0.8, linestyles="solid")

    to_panel = ax.transScale + ax.transLimits
    ax.autoscale_view()
    taken: list[np.ndarray] = []
    for level, path in zip(levels, contours.get_paths(), strict=True):
        points = to_panel.transform(path.vertices)
        room = np.minimum(points, 1 - points).min(axis=1)
        for other in taken:
            room = np.minimum(room, np.hypot(*(points - other).T) / 2.5)
        if room.size and room.max() > _CLEARANCE:
            spot = points[room.argmax()]
            taken.append(spot)
            label = ax.text(spot[0], spot[1], style.NUMBER.format(x=level), transform=ax.transAxes)
            label.set(color=ink, fontsize=8.5, ha="center", va="center", in_layout=False)
            label.set_bbox({"boxstyle": "round,pad=0.15", "facecolor": ground, "linewidth": 0})

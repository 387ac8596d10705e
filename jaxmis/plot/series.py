"""Estimates over their periods, with the intervals and the raw count."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from jaxmis.plot import style
from jaxmis.wording import printable

if TYPE_CHECKING:
    from jaxmis.advice.result import Advice

_MOST_TICKS, _LONGEST_NAME, _FEW_PERIODS = 14, 24, 40
_INK = style.COLOURS["misclassification"]
_MARKS = {
    "labelled": ("from the period's own labels", _INK),
    "assumed": ("assumes that the accuracy held", "white"),
}


def advice_figure(advice: "Advice") -> Figure:
    rows = advice.summary
    x, exists = np.arange(len(rows)), rows.estimate.notna().to_numpy()
    lower, upper = (rows[name].where(exists).to_numpy() for name in ("lower", "upper"))
    size = 6 if len(rows) <= _FEW_PERIODS else 2.5

    fig = Figure((8, 4.8), dpi=130, layout="constrained")
    ax = fig.subplots()
    # Steps and not slopes, so that a lone period has a band too.
    edges = np.append(x, len(x)) - 0.5
    band = f"{100 * advice.level:g}% interval"
    ax.fill_between(
        edges.repeat(2)[1:-1],
        lower.repeat(2),
        upper.repeat(2),
        color=_INK,
        alpha=0.2,
        linewidth=0,
        label=band,
    )
    ax.plot(x, rows.estimate, color=_INK)
    for check, (label, face) in _MARKS.items():
        if (marked := exists & (rows.check == check).to_numpy()).any():
            ax.plot(
                x[marked],
                rows.estimate[marked],
                "o",
                color=_INK,
                mfc=face,
                ms=size,
                label=f"estimate: {label}",
            )
    ax.plot(
        x, rows.raw, "x:", color=style.COLOURS["classify_and_count"], ms=size, label="raw count"
    )
    for index, position in enumerate(x[~exists]):
        ax.axvspan(
            position - 0.5,
            position + 0.5,
            color=style.BLANK,
            zorder=0,
            label="no estimate" * (not index),
        )

    ticks = x[:: math.ceil(len(x) / _MOST_TICKS)]
    names = [printable(str(name), _LONGEST_NAME) for name in rows.index[ticks]]
    slant: dict[str, Any] = {"rotation": 35, "ha": "right"} if sum(map(len, names)) > 60 else {}
    ax.set_xticks(ticks, names, parse_math=False, **slant)
    ax.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    bottom, top = ax.get_ylim()
    ax.set(xlim=edges[[0, -1]], ylim=(max(bottom, -0.02 * top), min(top, 1.01)))
    ax.set(
        xlabel="period",
        ylabel="share positive",
        title="The true rate, corrected for misclassification",
    )
    fig.legend(loc="outside lower center", ncols=2, frameon=False)
    return fig

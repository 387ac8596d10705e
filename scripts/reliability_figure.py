"""Draw docs/reliability.png: how far the papers' boundary is from the exact, clipped one."""

from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib import colors, ticker
from matplotlib.figure import Figure
from matplotlib.patches import Patch

import jaxmis as jm

ALPHAS = [0.05, 0.3]
RATIOS = [0.5, 0.8, 1 / 1.1, 1 / 1.05, 1.05, 1.1, 1.25, 2]
NO_CROSSING = "#BBBBBB"


def grid(sizes: int, accuracies: int) -> dict[str, np.ndarray]:
    n = np.unique(np.geomspace(20, 2000, sizes).round())
    return {"alpha": np.array(ALPHAS), "n": n, "p": np.linspace(0.55, 0.99, accuracies)}


def main() -> None:
    cells = grid(48, 45)
    exact = jm.surface(**cells, method="exact", clip=True).crossing
    ratio = exact / jm.surface(**cells).crossing
    reliable = jm.sweep(jm.reliable, **grid(400, 400))

    figure = Figure((10, 4.6), dpi=110, layout="constrained")
    axes = figure.subplots(1, len(ALPHAS), sharey=True)
    norm = colors.BoundaryNorm(RATIOS, 256, extend="both")
    palette = mpl.colormaps["PuOr_r"].with_extremes(bad=NO_CROSSING)
    for ax, alpha in zip(axes, ALPHAS, strict=True):
        mesh = ax.pcolormesh(ratio.n, ratio.p, ratio.sel(alpha=alpha).T, norm=norm, cmap=palette)
        trusted = reliable.sel(alpha=alpha).T
        ax.contour(trusted.n, trusted.p, trusted, [0.5], colors="black", linewidths=1.3)
        ax.contourf(trusted.n, trusted.p, trusted, [0.5, 1.5], colors="none", hatches=["."])
        ax.set(xscale="log", xlabel="test set size n", title=f"α = {alpha}")
        ax.set_xticks([20, 50, 100, 200, 500, 1000, 2000])
        ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
    axes[0].set_ylabel("accuracy p00 = p11")
    figure.colorbar(mesh, ax=axes, label="exact, clipped boundary over the papers'", format="%.2f")
    legend = {
        "reliable() is True": Patch(facecolor="white", edgecolor="black", hatch=".."),
        "one of the two finds no crossing": Patch(facecolor=NO_CROSSING),
    }
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle("The papers' boundary holds where the map is pale")
    figure.savefig(Path(__file__).parents[1] / "docs" / "reliability.png")


if __name__ == "__main__":
    main()

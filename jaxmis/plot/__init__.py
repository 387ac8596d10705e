"""A labelled result in, a figure out."""

from jaxmis.plot.figures import figure
from jaxmis.plot.series import advice_figure

__all__ = ["advice_figure", "figure"]

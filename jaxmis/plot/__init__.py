"""A labelled result in, a figure out."""

from jaxmis.plot.figures import figure

__all__ = ["figure"]

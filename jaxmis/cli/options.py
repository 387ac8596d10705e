"""The options that commands share, and how their text becomes values."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxmis.estimators import DEFAULT_METHOD, ESTIMATORS, METHODS, PAPERS_PAIR
from jaxmis.parameters import PARAMETERS, Parameter

Command = Callable[..., None]

AXIS_FORMS = "a value, a list such as 0.1,0.3, start:stop:count or start:stop:count:log"
MOST_AXIS_POINTS = 10**8


def text_option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


Method = Annotated[
    str | None, text_option("NAME", f"{', '.join(METHODS)}. Default: {DEFAULT_METHOD}.")
]
Clip = Annotated[
    bool | None,
    typer.Option("--clip/--no-clip", help="With the exact method: hold estimates to [0, 1]."),
]
Between = Annotated[
    str | None,
    text_option("A,B", f"Two of {', '.join(ESTIMATORS)}. Default: {','.join(PAPERS_PAIR)}."),
]
Out = Annotated[Path | None, text_option("FILE", "Save every cell: .nc (netCDF) or .csv.")]
Plot = Annotated[Path | None, text_option("FILE", "Save a picture: .png, .svg or .pdf.")]
Dtype = Annotated[str | None, text_option("TYPE", "float64 (default) or float32.")]
Device = Annotated[str | None, text_option("NAME", "cpu or gpu. Default: a GPU if JAX has one.")]
Progress = Annotated[
    bool | None,
    typer.Option("--progress/--no-progress", help="Default: only for a long job on a terminal."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]


def with_parameters(
    metavar: str, names: Iterable[str] = PARAMETERS
) -> Callable[[Command], Command]:
    """Give a command that ends in `**parameters` an option for each of these parameters."""

    def decorate(command: Command) -> Command:
        annotations = {
            name: Annotated[
                str | None,
                typer.Option(*_spellings(name), metavar=metavar, help=_help(PARAMETERS[name])),
            ]
            for name in names
        }
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
            for name, hint in annotations.items()
        ]
        *own, _ = inspect.signature(command).parameters.values()
        ordered = sorted([*added, *own], key=lambda parameter: parameter.kind)
        vars(command)["__signature__"] = inspect.Signature(ordered)
        command.__annotations__ |= annotations
        return command

    return decorate


def _spellings(name: str) -> list[str]:
    return [*dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}"])]


def _help(spec: Parameter) -> str:
    default = "" if spec.default is None else f" Default: {spec.default:g}."
    both = " Stands for --p00 and --p11." if spec.name == "p" else ""
    return f"{spec.meaning.capitalize()}: {spec.domain}.{both}{default}"


def given(**options: Any) -> dict[str, Any]:
    """The options that were set, so that the library's own defaults apply to the rest."""
    return {name: value for name, value in options.items() if value is not None}


def names(text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(name.strip() for name in text.split(","))


def number(option: str, text: str, expected: str) -> float:
    try:
        return float(text)
    except ValueError:
        hint = " Write a percentage as a fraction: 5% is 0.05." if "%" in text else ""
        raise ValueError(f"--{option} takes {expected}; {text!r} is not a number.{hint}") from None


def search_range(text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    return tuple(number("within", end, "start,stop") for end in text.replace(":", ",").split(","))


def axes(parameters: Mapping[str, str | None], *, whole_n: bool) -> dict[str, Any]:
    """With `whole_n` a range of n is rounded, as its user did not choose the single values."""
    import numpy as np

    values = {name: axis(name, text) for name, text in given(**parameters).items()}
    if whole_n and ":" in (parameters.get("n") or ""):
        values["n"] = np.array([*dict.fromkeys(values["n"].round())])
    return values


def axis(name: str, text: str) -> Any:
    """A number, or the values along an axis.

    >>> axis("n", "10:1000:3:log")
    array([  10.,  100., 1000.])
    """
    import numpy as np

    if ":" not in text:
        values = [number(name, part, AXIS_FORMS) for part in text.split(",")]
        return values if len(values) > 1 else values[0]

    parts = text.split(":")
    if len(parts) < 3 or parts[3:] not in ([], ["log"]):
        raise ValueError(f"--{name} takes {AXIS_FORMS}, not {text!r}.")
    start, stop, count = (number(name, part, AXIS_FORMS) for part in parts[:3])
    if not (count.is_integer() and 1 <= count <= MOST_AXIS_POINTS):
        raise ValueError(
            f"--{name} {text}: the last number counts the points, so it must be a whole number "
            f"from 1 to {MOST_AXIS_POINTS:,}, not {parts[2]}."
        )
    if not math.isfinite(stop - start):
        raise ValueError(f"--{name} {text}: the start and the stop must be finite.")
    if parts[3:] and not start * stop > 0:
        raise ValueError(f"--{name} {text}: a logarithmic axis cannot reach or cross 0.")
    return (np.geomspace if parts[3:] else np.linspace)(start, stop, int(count))

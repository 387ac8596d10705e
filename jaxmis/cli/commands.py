"""The commands and their options. Heavy imports wait until one runs, so that help is quick."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import jaxmis as jm
from jaxmis.cli import files, options, text
from jaxmis.cli.cache import use_compilation_cache
from jaxmis.cli.options import (
    Between,
    Device,
    Dtype,
    Json,
    Method,
    Out,
    Plot,
    Progress,
    given,
    names,
    text_option,
)
from jaxmis.parameters import PARAMETERS, SOLVABLE, split_p

QUANTITIES = ("mse", "bias", "variance", "mse-difference", "best-estimator", "bias-slope")
PAPERS_GRID = {"alpha": "0.05,0.3", "n": "50,1000", "p00": "0.5:1:512", "p11": "0.5:1:512"}

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"jaxmis {jm.__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Which correction for misclassification bias has the lower error, and where.

    Start with: jaxmis surface --plot surface.png
    """


@app.command(epilog=f"An AXIS is {options.AXIS_FORMS}.")
@options.with_parameters("AXIS")
def surface(
    *,
    solve_for: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of {', '.join(SOLVABLE)}.")
    ] = "delta",
    within: Annotated[
        str | None, text_option("START,STOP", "The range to search, from its start.")
    ] = None,
    between: Between = None,
    method: Method = None,
    out: Out = None,
    plot: Plot = None,
    dtype: Dtype = None,
    device: Device = None,
    progress: Progress = None,
    as_json: Json = False,
    **parameters: str | None,
) -> None:
    """Find where two estimators have equal MSE, over a grid.

    Parameters that you leave out follow the paper: --alpha 0.05,0.3 --n 50,1000
    --p00 0.5:1:512 --p11 0.5:1:512.
    """
    covered = split_p(given(**parameters) | {solve_for: None})
    defaults = {name: axis for name, axis in PAPERS_GRID.items() if name not in covered}
    arguments = options.axes(parameters | defaults) | given(
        solve_for=solve_for,
        within=options.search_range(within),
        between=names(between),
        method=method,
    )
    _run_grid(
        jm.boundary,
        arguments | given(dtype=dtype, device=device, progress=progress),
        out,
        plot,
        as_json,
    )


@app.command(epilog=f"An AXIS is {options.AXIS_FORMS}.")
@options.with_parameters("AXIS")
def sweep(
    quantity: Annotated[str, typer.Argument(metavar="QUANTITY", help=", ".join(QUANTITIES) + ".")],
    *,
    estimator: Annotated[
        str | None, text_option("NAME", f"For mse, bias and variance: {', '.join(jm.ESTIMATORS)}.")
    ] = None,
    between: Between = None,
    among: Annotated[
        str | None,
        text_option("A,B,...", f"For best-estimator. Default: {', '.join(jm.KLOOS_FIVE)}."),
    ] = None,
    wrt: Annotated[
        list[str] | None, text_option("NAME,...", "Give the derivatives in these parameters.")
    ] = None,
    method: Method = None,
    out: Out = None,
    plot: Plot = None,
    dtype: Dtype = None,
    device: Device = None,
    progress: Progress = None,
    as_json: Json = False,
    **parameters: str | None,
) -> None:
    """Evaluate a quantity, or its derivatives, over a grid."""
    from jaxmis import checks

    name = checks.choice("QUANTITY", quantity.replace("_", "-"), QUANTITIES).replace("-", "_")
    function = getattr(jm, name)
    if wrt:
        function = jm.gradient(function, names(",".join(wrt)) or ())
    arguments = options.axes(parameters) | given(
        estimator=estimator, between=names(between), among=names(among), method=method
    )
    _run_grid(
        function,
        arguments | given(dtype=dtype, device=device, progress=progress),
        out,
        plot,
        as_json,
    )


@app.command()
@options.with_parameters("NUMBER")
def compare(
    *,
    between: Between = None,
    method: Method = None,
    as_json: Json = False,
    **parameters: str | None,
) -> None:
    """Compare every estimator in one scenario.

    It also shows at which drifts each of a pair wins.
    """
    values = {
        name: options.number(name, value, "one number here (sweep takes several)")
        for name, value in given(**parameters).items()
    }
    use_compilation_cache()
    from jaxmis.cli import comparison

    report = comparison.compare(values, **given(between=names(between), method=method))
    print(text.strict_json(report) if as_json else comparison.as_text(report))


def _run_grid(
    function: Callable[..., Any],
    arguments: dict[str, Any],
    out: Path | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    import numpy as np

    files.check_targets(out, plot)
    if plot and not any(np.size(arguments.get(name, 0)) > 1 for name in PARAMETERS):
        raise ValueError("--plot needs a parameter with several values, such as --p 0.5:1:200.")
    use_compilation_cache()
    result = jm.sweep(function, **arguments)

    from jaxmis.cli import report

    files.save(result, out, plot)
    print(report.as_json(result) if as_json else report.as_text(result))

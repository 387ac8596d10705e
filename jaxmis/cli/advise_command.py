"""The command `advise`."""

from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import Annotated, Any

import typer

import jaxmis as jm
from jaxmis.cli import advice_report, files, options, text
from jaxmis.cli.options import Json, Plot, given, text_option
from jaxmis.core.designs import DESIGNS
from jaxmis.core.parameters import TARGETS
from jaxmis.frontend import notation
from jaxmis.labels.naming import as_shell_options

Text = str | None
Labels = list[str] | None


def _switch(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


def advise(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="CSV, TSV, Excel, Parquet or JSON Lines, a row a unit."
        ),
    ],
    *,
    truth: Annotated[
        Text, text_option("COL", "The true label. It is empty in an unlabelled row.")
    ] = None,
    prediction: Annotated[Text, text_option("COL", "The classifier's label or score.")] = None,
    period: Annotated[Text, text_option("COL", "Estimate each value of this column apart.")] = None,
    count: Annotated[Text, text_option("COL", "Each row stands for this many units.")] = None,
    no_count: Annotated[
        bool, _switch("--no-count", "Each row is one unit, even if the rows look like totals.")
    ] = False,
    stratum: Annotated[
        Text, text_option("COL", "The labels were drawn at random within these.")
    ] = None,
    weight: Annotated[Text, text_option("COL", "The units' survey weights.")] = None,
    period_unit: Annotated[
        Text, text_option("UNIT", "Group dates by day, week, month, quarter or year.")
    ] = None,
    date_order: Annotated[
        Text, text_option("ORDER", "day-first, month-first or year-first, as for 01/02/26.")
    ] = None,
    ordered: Annotated[
        bool, _switch("--ordered", "The periods first occur in the order of time.")
    ] = False,
    classes: Annotated[
        Labels,
        typer.Option(
            "--class", metavar="LABEL", help="Repeat for each. Default: all, if over two."
        ),
    ] = None,
    positive: Annotated[
        Labels, text_option("LABEL", "Repeat for several. Default: 1, true, yes, positive, pass.")
    ] = None,
    negative: Annotated[
        Labels, text_option("LABEL", "Repeat for several. Needed if more than one other remains.")
    ] = None,
    missing: Annotated[Labels, text_option("LABEL", "Read this label as an empty cell.")] = None,
    ignore: Annotated[Labels, text_option("LABEL", "Leave out the rows with this label.")] = None,
    threshold: Annotated[
        Text, text_option("NUMBER", "A score of this or more is positive.")
    ] = None,
    prediction_pattern: Annotated[
        Text, text_option("REGEX", "Picks the prediction out of a longer text: 'PASS|FAIL'.")
    ] = None,
    production: Annotated[
        Path | None, text_option("FILE", "Further units, which need only a prediction.")
    ] = None,
    production_prediction: Annotated[
        Text, text_option("COL", "The prediction's name in --production, if it differs.")
    ] = None,
    reference: Annotated[
        Text, text_option("PERIOD", "The period that the test set was drawn from.")
    ] = None,
    sheet: Annotated[Text, text_option("NAME", "The sheet of FILE.")] = None,
    production_sheet: Annotated[Text, text_option("NAME", "The sheet of --production.")] = None,
    encoding: Annotated[
        Text, text_option("NAME", "Of text that is not Unicode or Windows-1252, such as cp1251.")
    ] = None,
    level: Annotated[Text, text_option("NUMBER", "Of the intervals. Default: 0.95.")] = None,
    sampling: Annotated[
        Text, text_option("NAME", f"How the labelled rows were chosen: {', '.join(DESIGNS)}.")
    ] = None,
    target: Annotated[
        Text, text_option("NAME", f"{' (default), or the share among these '.join(TARGETS)}.")
    ] = None,
    max_drift: Annotated[
        Text, text_option("NUMBER", "A bound on the true rate's drift that you vouch for.")
    ] = None,
    accuracy_drift: Annotated[
        Text,
        text_option("typical|NUMBER", "How far accuracy moves. Default: typical; 0 with by_truth."),
    ] = None,
    no_pool: Annotated[
        bool, _switch("--no-pool", "A period with labels rests on those alone.")
    ] = False,
    sensitivity: Annotated[Text, text_option("NUMBER", "Stated, in place of --truth.")] = None,
    specificity: Annotated[Text, text_option("NUMBER", "Stated, with --sensitivity.")] = None,
    unit_size: Annotated[
        Text, text_option("NUMBER", "Adds amounts: of 0.09 ha a pixel, say.")
    ] = None,
    methods: Annotated[
        bool, _switch("--methods", "Add a paragraph for a paper's methods.")
    ] = False,
    estimators: Annotated[bool, _switch("--estimators", "Show every estimator.")] = False,
    out: Annotated[Path | None, text_option("FILE", "Save the estimates: .csv.")] = None,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Estimate a true rate, or each class's share, from predictions of which some are labelled."""
    files.check_targets(out, plot, files.ADVICE_WRITERS, inputs=[file, production])
    if count and no_count:
        raise ValueError("Give either --count or --no-count.")
    settings = given(
        count=False if no_count else count,
        sampling=sampling and sampling.replace("-", "_"),
        target=target,
        period_unit=period_unit,
        date_order=date_order,
        accuracy_drift=accuracy_drift,
    )
    settings |= options.numbers(threshold=threshold, level=level, max_drift=max_drift)
    settings |= options.numbers(
        sensitivity=sensitivity, specificity=specificity, unit_size=unit_size
    )
    if accuracy_drift is not None and accuracy_drift != "typical":
        expected = "typical or one number"
        settings["accuracy_drift"] = notation.number("--accuracy-drift", accuracy_drift, expected)
    advise_labels = jm.advise_labels
    # SciPy loads this on first use, for a tenth of a second that can pass while the file is read.
    Thread(target=import_module, args=["scipy.special"]).start()
    with as_shell_options():
        advice = advise_labels(
            file,
            truth=truth,
            prediction=prediction,
            period=period,
            stratum=stratum,
            weight=weight,
            classes=classes,
            positive=positive,
            negative=negative,
            missing=missing,
            ignore=ignore,
            prediction_pattern=prediction_pattern,
            ordered=ordered,
            production=production,
            production_prediction=production_prediction,
            reference=reference,
            sheet=sheet,
            production_sheet=production_sheet,
            encoding=encoding,
            pool=not no_pool,
            **settings,
        )
    files.save(advice, out, plot, files.ADVICE_WRITERS)
    if as_json:
        print(text.strict_json(advice_report.document(advice)))
    else:
        print(advice_report.as_text(advice, estimators=estimators, methods=methods))

"""The benchmark's jobs for `advise`, each with its peer and its floor."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import judgy
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import jaxmis as jm
from bench.timing import Peer, race

Run = Callable[[], Any]


def jobs(
    folder: Path, quick: bool
) -> Iterator[tuple[str, Run, list[tuple[str, Run | float, float | None]]]]:
    """Each job's name, jaxmis's run, and its peers."""
    random, size = np.random.default_rng(0), 10**4 if quick else 10**7
    truth = random.random(size) < 0.3
    guess = (random.random(size) < np.where(truth, 0.85, 0.1)).astype(int)

    table = np.bincount(2 * truth[:500] + guess[:500]).reshape(2, 2)
    units = guess[500:5500]

    def ours() -> tuple[pd.DataFrame, pd.DataFrame]:
        advice = jm.advise(table, units.sum(), len(units))
        return advice.summary, advice.candidates

    theirs = partial(judgy.estimate_success_rate, truth[:500], guess[:500], units)
    steady = jm.advise(table, units.sum(), len(units), accuracy_drift=0)
    np.testing.assert_allclose(steady.summary.estimate[0], theirs()[0])
    yield "advise, 500 labels, with both tables", ours, [("judgy", theirs, 10), _limit(0.02)]

    for classes, periods, seconds in [
        (2, 20 if quick else 10_000, 10),
        (10, 100, 1),
    ]:
        cells = (0.8 * np.eye(classes) + 0.2 / classes).ravel() / classes
        drawn = random.multinomial([[20 * classes], [5000]], cells, (2, periods))
        labelled, others = drawn.reshape(2, periods, classes, classes)
        tables = dict(list(enumerate(labelled))[::2])
        many = partial(jm.advise, tables, predicted=(labelled + others).sum(1))
        name = f"advise, {classes} classes in {periods:,} periods, every second one labelled"
        yield name, lambda many=many: many().summary, [_limit(seconds)]

    labels = pd.Series(truth[:1000].astype(int).astype(str)).reindex(range(size))
    times = np.datetime64("2026-01-01") + np.linspace(0, 3e7, size).astype("timedelta64[s]")
    narrow = {"period": times.astype("datetime64[M]").astype(str), "guess": guess}
    wide = {
        "id": range(size),
        "period": times,
        "guess": ((guess + random.random(size)) / 2).round(5),
    }
    names = {**narrow, "period": np.array(["north", "east", "west"])[np.arange(size) * 3 // size]}
    for name, columns, options, floor in [
        ("months and 0/1", narrow, "", None),
        ("names and 0/1", names, "", None),
        ("timestamps and scores", wide, "--period-unit month --threshold 0.5", 1),
    ]:
        path = folder / "labels.csv"
        pd.DataFrame({**columns, "truth": labels}).to_csv(path, index=False)
        options += " --truth truth --prediction guess --period period"
        # pandas reads several times as fast if it finds PyArrow, which jaxmis does not need.
        load, alone = "import pandas; pandas.read_csv(sys.argv[1])", "sys.modules['pyarrow'] = None"
        peers = [
            (
                "a script that calls read_csv",
                _python("-c", f"import sys; {alone}; {load}", path),
                floor,
            ),
            ("the same with PyArrow", _python("-c", f"import sys; {load}", path), None),
            ("that read_csv in a warm process", partial(pd.read_csv, path), None),
        ]
        command = _python("-m", "jaxmis", "advise", path, *options.split())
        yield f"jaxmis advise, {size:,} rows of {name}", command, peers

    words = {"guess": np.array(["fail", "pass"])[guess], "truth": labels}
    text = pd.DataFrame(narrow | words)
    scores = pd.DataFrame(wide | {"truth": labels.astype(float)})
    for name, frame, settings in [
        ("text", text, {}),
        ("names as text", pd.DataFrame(names | words), {}),
        ("categories", text.astype("category"), {}),
        ("timestamps and scores", scores, {"period_unit": "month", "threshold": 0.5}),
    ]:
        tables = {"pandas": frame, "polars": pl.from_pandas(frame), "Arrow": pa.table(frame)}
        if name == "text":
            tables["pandas objects"] = frame.astype(object)
        for library, rows in tables.items():
            roles = {"truth": "truth", "prediction": "guess", "period": "period"}
            call = partial(jm.advise_labels, rows, **roles, **settings)
            yield f"advise_labels, {size:,} rows of {name} in {library}", call, [_limit(1)]


def _limit(seconds: float) -> tuple[str, float, float]:
    return f"the limit of {seconds:g} s", seconds, 1


def _python(*arguments: str | Path) -> Run:
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def run(device: str, quick: bool) -> Iterator[bool]:
    with tempfile.TemporaryDirectory() as folder:
        for name, ours, others in jobs(Path(folder), quick):
            peers = [Peer(*peer) for peer in others]
            yield race(name, [ours, *(peer.run for peer in peers)], peers, quick)

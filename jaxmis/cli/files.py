"""`--out` and `--plot`: a file appears whole or not at all."""

import os
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxmis.advice.result import Advice
    from jaxmis.cli.frames import Result

Writers = dict[str, dict[str, Callable[[Any, Path], None]]]
"""For each option, the function that writes each suffix."""


def _write_netcdf(result: "Result", path: Path) -> None:
    result.to_netcdf(path, engine="h5netcdf")


def _write_csv(result: "Result", path: Path) -> None:
    from jaxmis.cli import frames

    # A CSV file has no attributes, so what it cannot be read without goes in columns.
    record = {name: str(value) for name, value in frames.fixed_parameters(result).items()}
    record |= {
        k: result.attrs[k] for k in ("estimator", "solve_for", "method") if k in result.attrs
    }
    if "clip" in result.attrs:
        record["clip"] = str(bool(result.attrs["clip"]))
    if "between" in result.attrs:
        record["between"] = " ".join(result.attrs["between"])
    with path.open("w", encoding="utf-8", newline="") as file:
        for piece in frames.pieces(result):
            rows = frames.rows(result, piece, as_text=True).assign(**record)
            rows.to_csv(file, index=False, header=piece.start == 0)


def _write_plot(result: "Result", path: Path) -> None:
    from jaxmis.plot import figure

    figure(result).savefig(path)


def _write_advice_csv(advice: "Advice", path: Path) -> None:
    def as_text(name: str) -> str:
        """A spreadsheet would run a name that starts like a formula."""
        return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name

    advice.summary.rename(index=as_text).assign(level=advice.level).to_csv(path)


def _write_advice_plot(advice: "Advice", path: Path) -> None:
    from jaxmis.plot import advice_figure

    advice_figure(advice).savefig(path)


_PICTURES = (".png", ".svg", ".pdf")
GRID_WRITERS: Writers = {
    "--out": {".nc": _write_netcdf, ".csv": _write_csv},
    "--plot": dict.fromkeys(_PICTURES, _write_plot),
}
ADVICE_WRITERS: Writers = {
    "--out": {".csv": _write_advice_csv},
    "--plot": dict.fromkeys(_PICTURES, _write_advice_plot),
}


def _targets(out: Path | None, plot: Path | None) -> dict[str, Path]:
    paths = {"--out": out, "--plot": plot}
    return {option: path.expanduser() for option, path in paths.items() if path}


def check_targets(
    out: Path | None, plot: Path | None, writers: Writers, inputs: Iterable[Path | None] = ()
) -> None:
    """Refuse a file that could not be written, or is being read, before any work is done."""
    read = [path.expanduser() for path in inputs if path and path.expanduser().exists()]
    for option, path in _targets(out, plot).items():
        folder = path.resolve().parent
        if path.suffix.lower() not in writers[option]:
            problem = f"the name must end in one of {', '.join(writers[option])}"
        elif not folder.is_dir():
            problem = f"the folder {folder} does not exist"
        elif path.exists() and not path.is_file():
            problem = "that is not a plain file"
        elif path.exists() and any(map(path.samefile, read)):
            problem = "that would replace the labels"
        elif not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            problem = "no permission to write there"
        else:
            continue
        raise ValueError(f"{option} {path}: {problem}.")


def save(result: Any, out: Path | None, plot: Path | None, writers: Writers) -> None:
    """Write the files beside their targets, and move them into place once all are whole."""
    with ExitStack() as drafts:
        moves = {}
        for option, path in _targets(out, plot).items():
            target = path.resolve()
            folder = drafts.enter_context(
                tempfile.TemporaryDirectory(prefix=".jaxmis-", dir=target.parent)
            )
            draft = Path(folder, path.name)
            writers[option][path.suffix.lower()](result, draft)
            if target.exists():
                draft.chmod(target.stat().st_mode)
            moves[draft] = target
        for draft, target in moves.items():
            draft.replace(target)

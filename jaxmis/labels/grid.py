"""Rows of cells with no schema, from text or a sheet: find the header, and follow later ones."""

import csv
import glob
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from jaxmis.core.wording import counted, listed
from jaxmis.labels.columns import (
    MOST_FREQUENCY_ROWS,
    Columns,
    Request,
    column_keys,
    kept_first,
    literal,
    name_key,
    only_names,
    used_and_spare,
)

ROWS_ABOVE_A_HEADER = 50
LONGEST_LINE = 2**22
_FIRST_CELLS = 4  # a later header shows a known name among these
_ABSENT = -1  # the place of a column that a later header lacks: every row gets an empty last cell
_BUFFER_BYTES = 2**23  # each query first reads one buffer, and the default is 32 MB


class Header(NamedTuple):
    names: list[str]
    at: int
    """How many rows lie above it."""
    body: int
    """The first row to read: the next one, or an earlier header with fewer of the names."""
    held: int
    """How many of the wanted names it holds."""
    notes: tuple[str, ...]

    def place(self, name: str) -> int | None:
        keys = column_keys([name])
        return next((at for at, each in enumerate(self.names) if name_key(each) in keys), None)


def find_header(top: Sequence[Sequence[str]], request: Request) -> Header:
    """The first row that holds most of the wanted names, or else the fullest."""
    rows = top[:ROWS_ABOVE_A_HEADER] or [[]]
    wanted = [column_keys([name]) for name in request.names]

    def fit(at: int) -> tuple[int, int]:
        held = sum(not keys.isdisjoint(map(name_key, rows[at])) for keys in wanted)
        return held, 0 if held else sum(map(bool, rows[at]))

    at = max(range(len(rows)), key=fit)
    known = set(map(name_key, rows[at])) - {""}
    body = next((i for i in range(at) if _is_header(rows[i], known, request)), at + 1)
    titles = sum(any(cell.strip() for cell in row) for row in rows[: min(at, body)])
    note = f"Skipped {counted(titles, 'row')} above the header of {request.source}."
    return Header(list(rows[at]), at, body, fit(at)[0], (note,) if titles else ())


def file_pattern(path: Path) -> str:
    """DuckDB takes every path for a pattern."""
    return glob.escape(str(path.resolve()))


def scan(
    connection: DuckDBPyConnection, path: Path, types: Sequence[str], **options: str | int
) -> DuckDBPyRelation:
    """Standard CSV. DuckDB is told everything, as its guesses can drop rows."""
    columns = ", ".join(f"'c{at}': '{kind}'" for at, kind in enumerate(types))
    settings = {"quote": '"', "escape": '"', "comment": "", "buffer_size": _BUFFER_BYTES} | options
    given = ", ".join(
        f"{name} = {literal(value) if isinstance(value, str) else value}"
        for name, value in settings.items()
    )
    return connection.sql(
        f"""FROM read_csv({literal(file_pattern(path))}, columns = {{{columns}}},
        auto_detect = false, strict_mode = true, hive_partitioning = false, {given})"""
    )


def copied(
    rows: Iterable[tuple[int, list[str]]], header: Header, request: Request, is_split: bool
) -> Columns:
    """The numbered rows below a header, handed to DuckDB as a regular file of a few columns.

    `is_split` says that the cells were cut from text, where one too many shifts the others.
    """
    wanted = column_keys(request.names)
    keys = [name_key(name) for name in header.names]
    used, spare = used_and_spare(header.names, request)
    kept = used + spare
    if not used:
        return only_names(header.names, request)

    known = set(keys) - {""}
    # A row of the labels "human" and "model" is no header, even below columns of those names.
    can_repeat = wanted.isdisjoint(map(name_key, request.labels))
    places, width, blanks = kept, len(keys), [""] * len(spare)
    repeats = -(header.body < header.at)
    with request.scratch.open("w", encoding="utf-8", errors="replace", newline="") as file:
        write = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow
        for index, (line, row) in enumerate(rows):
            may_be_header = can_repeat and not known.isdisjoint(map(name_key, row[:_FIRST_CELLS]))
            if may_be_header and _is_header(row, known, request):
                later = [name_key(cell) for cell in row]
                moved = [later.index(keys[at]) if keys[at] in later else _ABSENT for at in kept]
                places, width, repeats = kept if later == keys else moved, len(row), repeats + 1
                continue
            if is_split and len(row) > width and any(cell.strip() for cell in row[width:]):
                raise ValueError(
                    f"Line {line:,} of {request.source} has more cells than its header, so its "
                    f"values may have shifted: {listed(row)}. Put quotes around text that holds "
                    "the separator."
                )
            row += [""] * (max(width - len(row), 0) + 1)
            if index <= MOST_FREQUENCY_ROWS:
                write([row[at] for at in places])
            else:
                write([row[at] for at in places[: len(used)]] + blanks)
    note = f"Skipped {counted(repeats, 'repeated header')} in {request.source}."
    options: dict[str, str | int] = {"header": False, "delim": ",", "new_line": r"\n"}
    options |= {"parallel": False, "max_line_size": LONGEST_LINE, "buffer_size": 2 * LONGEST_LINE}
    table = scan(request.connection, request.scratch, ["VARCHAR"] * len(kept), **options)
    return Columns(table, kept_first(header.names, kept), [*header.notes, *[note][:repeats]])


def _is_header(row: Sequence[str], known: set[str], request: Request) -> bool:
    """Whether a row names the prediction, and most of the columns or all that are wanted."""
    keys = set(map(name_key, row))
    needed = known & column_keys(request.names)
    names_others = needed <= keys or 2 * len(keys & known) > len(known)
    return names_others and not keys.isdisjoint(column_keys(request.names[:1]))

"""Regular delimited text, which DuckDB reads quickly. Each scan fails on anything irregular."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyRelation

from jaxmis.labels import grid
from jaxmis.labels.columns import Columns, Request, literal, used_and_spare
from jaxmis.labels.grid import Header

_IN_DUCKDB = {"utf-8": "utf-8", "utf-8-sig": "utf-8", "utf-16": "utf-16"}
_IN_DUCKDB |= {"iso8859-1": "latin-1", "cp1252": "latin-1"}  # it refuses the bytes that differ
_WIDEST = 500  # DuckDB sets memory aside for every column
_WRITTEN_AS = {"DATE": r"\d{4}-\d\d-\d\d([ T].*)?", "DOUBLE": r"-?\d+(\.\d+)?([eE][-+]?\d+)?"}


class Dialect(NamedTuple):
    encoding: str
    separator: str
    header: Header
    lines_above: int
    row_pattern: str
    """A regular expression for a line that looks like one of this file's rows."""
    first_rows: list[list[str]]


def read(request: Request, dialect: Dialect, reread: Callable[[], Columns]) -> Columns | None:
    """None if DuckDB cannot take the file."""
    path, header, width = request.source.data, dialect.header, len(dialect.header.names)
    is_regular = header.held and header.body > header.at
    if not is_regular or width > _WIDEST or dialect.encoding not in _IN_DUCKDB:
        return None
    has_quotes, as_text = _may_have_quotes(path), ["VARCHAR"] * width
    scan = partial(
        grid.scan,
        request.connection,
        path,
        header=True,
        delim=dialect.separator,
        encoding=_IN_DUCKDB[dialect.encoding],
        skip=dialect.lines_above,
        null_padding=not has_quotes,  # with both, DuckDB cannot use its threads
    )
    if dialect.lines_above:  # it may count the lines of a title otherwise
        first = scan(as_text, header=False).limit(1)
        if [cell or "" for row in first.fetchall() for cell in row] != header.names:
            return None
    plain = Columns(scan(as_text), header.names, header.notes, reread)
    if has_quotes:
        return plain._replace(rows=_without_rows_in_cells(plain.rows, dialect))
    if (types := _types(request, dialect)) != as_text:
        return plain._replace(rows=scan(types), reread=lambda: plain)
    if request.only_labels and len(used_and_spare(header.names, request)[0]) == width > 1:
        lines = scan(["VARCHAR"], delim="\x01")
        return plain._replace(distinct=_distinct_rows(lines, dialect), reread=lambda: plain)
    return plain


def _types(request: Request, dialect: Dialect) -> list[str]:
    """Dates and scores are converted far more quickly by the scan than after it."""
    types = ["VARCHAR"] * len(dialect.header.names)
    for name, kind in request.types.items():
        if (at := dialect.header.place(name)) is not None:
            cells = (cell for row in dialect.first_rows for cell in row[at : at + 1] if cell)
            if all(map(re.compile(_WRITTEN_AS[kind]).fullmatch, cells)):
                types[at] = kind
    return types


def _distinct_rows(lines: DuckDBPyRelation, dialect: Dialect) -> DuckDBPyRelation:
    """A file of nothing but labels has few different lines, and only those need to be split."""
    width, parts = len(dialect.header.names), f"string_split(c0, {literal(dialect.separator)})"
    counted = lines.filter("c0 IS NOT NULL").aggregate(f"{parts} AS parts, count(*) AS times", "c0")
    cells = ", ".join(f"parts[{at + 1}] AS c{at}" for at in range(width))
    times = f"CASE WHEN len(parts) > {width} THEN error('too many cells') ELSE times END"
    return counted.project(f"{cells}, {times} AS times")


def _without_rows_in_cells(rows: DuckDBPyRelation, dialect: Dialect) -> DuckDBPyRelation:
    """Two stray quotes make one valid cell of all the rows between them."""
    has_breaks = " OR ".join(f"contains({name}, chr(10))" for name in rows.columns)
    record = f" || {literal(dialect.separator)} || ".join(
        f"coalesce({name}, '')" for name in rows.columns
    )
    two_rows = literal(rf"(?m)^{dialect.row_pattern}[\r\n]+{dialect.row_pattern}\r?$")
    return rows.filter(
        f"""CASE WHEN {has_breaks} THEN
            CASE WHEN regexp_matches({record}, {two_rows}) THEN error('rows in a cell') END
        END IS NULL"""
    )


def _may_have_quotes(path: Path) -> bool:
    if path.suffix.lower() == ".gz":
        return True
    with path.open("rb") as file:
        return any(b'"' in part for part in iter(partial(file.read, 2**18), b""))

"""Delimited text: its dialect, and the reading line by line of a file that is not regular."""

import codecs
import csv
import gzip
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

import chardet
import duckdb

from jaxmis.labels import grid, regular_text
from jaxmis.labels.columns import Columns, Request
from jaxmis.labels.grid import LONGEST_LINE, ROWS_ABOVE_A_HEADER, Header
from jaxmis.labels.layout import Source
from jaxmis.labels.naming import option
from jaxmis.labels.regular_text import Dialect

_SEPARATORS = ",;\t| "
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SAMPLE_SIZE, _SAMPLE_LINES = 200_000, 500
_FEW_ROWS, _MOST_KNOWN_LABELS = 20, 50
_NUMBER = r"[-+]?[0-9.][0-9.,e+-]*"


def read(request: Request) -> Columns:
    with _long_cells():
        dialect = _dialect(request)

    def line_by_line() -> Columns:
        with _long_cells(), open_file(request.source.data, "rt", dialect.encoding) as file:
            rows = islice(_records(file, dialect, request.source), dialect.header.body, None)
            rows_with_cells = (each for each in rows if each[1] or len(dialect.header.names) == 1)
            return grid.copied(rows_with_cells, dialect.header, request, is_split=True)

    with suppress(duckdb.Error):
        if columns := regular_text.read(request, dialect, line_by_line):
            return columns
    return line_by_line()


def open_file(path: Path, mode: str, encoding: str | None = None) -> IO[Any]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, encoding=encoding, errors=encoding and "replace")


@contextmanager
def _long_cells() -> Iterator[None]:
    previous = csv.field_size_limit(LONGEST_LINE)
    try:
        yield
    finally:
        csv.field_size_limit(previous)


def _encoding(source: Source) -> str:
    with open_file(source.data, "rb") as file:
        start = file.read(_SAMPLE_SIZE)
    name = source.encoding or chardet.detect(start, include_encodings=_ENCODINGS)["encoding"]
    if name is None or name == "ascii":  # the start does not tell
        return "utf-8"
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{option('encoding', name)} is not an encoding of text.") from None
    return codecs.lookup(name).name


def _lines(file: IO[str], source: Source) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), 1):
        if len(line) == LONGEST_LINE:
            raise ValueError(f"Line {number:,} of {source} has over {LONGEST_LINE:,} characters.")
        yield line.removeprefix("\ufeff")


def _reader(lines: Any, separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def _dialect(request: Request) -> Dialect:
    """The separator is the one that brings out most of the wanted names."""
    source, sample, size = request.source, [], 0
    encoding = _encoding(source)
    with open_file(source.data, "rt", encoding) as file:
        for line in islice(_lines(file, source), _SAMPLE_LINES):
            sample.append(line)
            if (size := size + len(line)) > LONGEST_LINE // 4:
                break

    def header_with(separator: str) -> Header:
        top = islice(_reader(sample, separator), ROWS_ABOVE_A_HEADER)
        return grid.find_header(list(top), request)

    def fit(separator: str) -> tuple[bool, bool, int, int]:
        header = header_with(separator)
        has_prediction = header.place(request.names[0]) is not None
        # Any sentence may hold the names between spaces.
        last = -header.at if header.held else len(header.names)
        return has_prediction, separator != " ", header.held, last

    separator = max(_SEPARATORS, key=fit)
    header, reader = header_with(separator), _reader(sample, separator)
    if header.place(request.names[0]) is None and any("\0" in line for line in sample):
        raise ValueError(
            f"{source} is not text, and its format is not read. Save it as CSV, Excel, Parquet or "
            "JSON, or load it in Python and give the DataFrame to jaxmis.advise_labels."
        )
    list(islice(reader, header.at))
    lines_above = reader.line_num
    body = [row for row in islice(reader, 1, None) if row]
    body = body[:-1] or body  # the sample may end inside a row
    is_from_r = separator in " \t" or "".join(sample[lines_above:][:1]).startswith('"')
    if is_from_r and _has_row_names(header, body):
        note = f"The first cell of each row in {source} is read as the row's name, as R writes it."
        header = header._replace(names=["", *header.names], notes=(*header.notes, note))
    if encoding == "cp1252" and not source.encoding:
        note = f"Read {source} as Windows-1252. If its text looks wrong, give {option('encoding')}."
        header = header._replace(notes=(*header.notes, note))
    pattern = _row_pattern(header, header.place(request.names[0]) or 0, separator, body)
    return Dialect(encoding, separator, header, lines_above, pattern, body)


def _has_row_names(header: Header, body: list[list[str]]) -> bool:
    """Whether each row has one cell more than the header, and starts with a name of its own."""
    is_one_wider = all(len(row) == len(header.names) + 1 for row in body)
    is_named = len({row[0] for row in body}) == len(body)
    return is_one_wider and is_named and any(row[-1].strip() for row in body)


def _row_pattern(header: Header, place: int, separator: str, body: list[list[str]]) -> str:
    """A line with the header's cells, and something like a prediction in that column's place."""
    gap = re.escape(separator)
    cell = rf"[^{gap}\r\n]"
    seen = [row[place].strip() for row in body if len(row) > place]
    words = sorted({text for text in seen if text and "\n" not in text})[:_MOST_KNOWN_LABELS]
    labels = [f"{cell}+"] if len(seen) < _FEW_ROWS else [_NUMBER, *map(re.escape, words)]
    after = max(len(header.names) - place - 1, 0)
    return f"(?:{cell}*{gap}){{{place}}} *(?:{'|'.join(labels)}) *(?:{gap}{cell}*){{{after},}}"


def _records(file: IO[str], dialect: Dialect, source: Source) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of the line that it starts on."""
    lines: list[str] = []
    looks_like_a_row = re.compile(dialect.row_pattern).fullmatch

    def remembered() -> Iterator[str]:
        for line in _lines(file, source):
            lines.append(line)
            yield line

    reader = _reader(remembered(), dialect.separator, strict=True)
    while True:
        start = reader.line_num + 1
        lines.clear()
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error:  # text after a closing quote, as in `"Hi" he said`, is harmless
            row, *more = _reader([*lines, "\n"], dialect.separator)
            if not more or len(lines) > 1:
                raise ValueError(
                    f"Line {start:,} of {source} opens a quote that no cell closes. Remove the "
                    "quote, or double it and put quotes around its cell."
                ) from None
        if len(lines) > 1 and start > dialect.lines_above + 1:
            parts = [part for part in dialect.separator.join(row).split("\n") if part]
            alike = sum(bool(looks_like_a_row(part)) for part in parts)
            if alike > 1 and 3 * alike > 2 * len(parts):
                raise ValueError(
                    f"A quote on line {start:,} of {source} and one on line {reader.line_num:,} "
                    "make one cell of the rows between them. Remove the two quotes."
                )
        yield start, row

"""A look inside a workbook, for what calamine does not tell, or not before it has loaded it."""

import re
import struct
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

from jaxmis.labels.layout import Source

_MOST_EMPTY_CELLS = 8_000_000  # calamine keeps 32 bytes for each cell of a sheet's rectangle
_CHUNK_BYTES = 2**22
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s(?:[^>]*?\s)?r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
# A formula that gave the empty text has the type "str".
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_ODS_TAG = re.compile(rb"<table:(?:covered-)?table(|-row|-cell)(\s[^>]*|/?)>")
_ODS_REPEATS = re.compile(rb'-repeated="(\d+)"')
_XLSB_SHEET = re.compile(r"xl/worksheets/[^/]+\.bin")
_XLSB_ROW, _XLSB_FILLED_CELLS, _XLSB_EXTENT = 0, range(2, 12), 148


def survey_xlsx(source: Source, sheet: str) -> dict[int, str]:
    """Refuses a sheet too empty to load. Gives a formula without a value for each such column."""
    columns, height, filled = {b"A"}, 0, 0
    uncalculated: dict[int, str] = {}
    with zipfile.ZipFile(source.data) as archive:
        for rows in _whole_rows(archive, _member(archive, sheet)):
            if cells := _FILLED_CELL.findall(rows):
                columns.update(column for column, _ in cells)
                height, filled = max(height, int(cells[-1][1])), filled + len(cells)
            for column, row in _UNCALCULATED.findall(rows) if b"<f" in rows else ():
                uncalculated.setdefault(_column_number(column) - 1, (column + row).decode())
    last = max(columns, key=_column_number)
    corner = f"{last.decode()}{height} in {sheet!r}"
    _refuse_if_empty(source, _column_number(last) * height, filled, corner)
    return uncalculated


def survey_ods(source: Source) -> None:
    """Refuses a workbook with a sheet too empty to load."""
    row = column = width = filled = rows = 0
    with zipfile.ZipFile(source.data) as archive:
        for chunk in _whole_rows(archive, "content.xml"):
            for kind, attributes in _ODS_TAG.findall(chunk):
                repeats = int(found[1]) if (found := _ODS_REPEATS.search(attributes)) else 1
                if kind == b"":
                    row = width = filled = 0
                elif kind == b"-row":
                    row, rows, column = row + repeats, repeats, 0
                else:
                    column += repeats
                    if b"value-type=" in attributes:
                        width, filled = max(width, column), filled + rows * repeats
                        if width * row > _MOST_EMPTY_CELLS:
                            corner = f"row {row:,} and column {width:,}"
                            _refuse_if_empty(source, width * row, filled, corner)


def survey_xlsb(source: Source) -> None:
    """Refuses a workbook with a sheet too empty to load. The records are those of [MS-XLSB]."""
    with zipfile.ZipFile(source.data) as archive:
        for member in filter(_XLSB_SHEET.fullmatch, archive.namelist()):
            row = height = width = filled = 0
            with archive.open(member) as file:
                for kind, content in _records(file):
                    if kind == _XLSB_EXTENT:  # which takes in cells that have only a format
                        _, bottom, _, right = struct.unpack_from("<4I", content)
                        if (bottom + 1) * (right + 1) <= _MOST_EMPTY_CELLS:
                            break
                    elif kind == _XLSB_ROW:
                        (row,) = struct.unpack_from("<I", content)
                    elif kind in _XLSB_FILLED_CELLS:
                        (column,) = struct.unpack_from("<I", content)
                        height, width, filled = row + 1, max(width, column + 1), filled + 1
            _refuse_if_empty(source, width * height, filled, f"row {height:,} and column {width:,}")


def _records(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    def number() -> int | None:
        """Seven bits a byte, the lowest first."""
        total = 0
        for shift in range(0, 28, 7):
            if not (byte := file.read(1)):
                return None
            total |= (byte[0] & 127) << shift
            if byte[0] < 128:
                break
        return total

    while (kind := number()) is not None:
        yield kind, file.read(number() or 0)


def _refuse_if_empty(source: Source, area: int, filled: int, corner: str) -> None:
    if area - filled > max(_MOST_EMPTY_CELLS, 3 * filled):
        raise ValueError(
            f"{source} reaches as far as {corner}, and is too empty to load. Delete the stray "
            "cells, or save the table as CSV."
        )


def _whole_rows(archive: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    with archive.open(member) as file:
        rest = b""
        while chunk := file.read(_CHUNK_BYTES):
            rows, end, rest = (rest + chunk).rpartition(b"row>")
            yield rows + end


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))


def _member(archive: zipfile.ZipFile, name: str) -> str:
    """The file in the archive that holds the sheet of this name."""
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    attributes = {sheet.get("name"): sheet.attrib for sheet in sheets}[name]
    link = next(value for key, value in attributes.items() if key.endswith("}id"))
    target = {each.get("Id"): each.attrib["Target"] for each in links}[link]
    return target[1:] if target.startswith("/") else f"xl/{target}"

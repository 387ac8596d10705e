"""Excel and OpenDocument workbooks."""

import struct
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, CellError

from jaxmis.core.wording import listed, near_miss, printable, quoted
from jaxmis.labels import grid, sheet_survey
from jaxmis.labels.columns import Columns, Request, name_key, only_names
from jaxmis.labels.grid import ROWS_ABOVE_A_HEADER
from jaxmis.labels.naming import option

_OF_A_BROKEN_FILE = (
    CalamineError,
    zipfile.BadZipFile,
    ElementTree.ParseError,
    KeyError,
    struct.error,
    OSError,
)


def read(request: Request) -> Columns:
    try:
        if _is_ods(request):  # calamine loads all its sheets at once
            sheet_survey.survey_ods(request.source)
        elif request.source.data.suffix.lower() == ".xlsb":
            sheet_survey.survey_xlsb(request.source)
        with CalamineWorkbook.from_path(request.source.data) as book:
            sheet, header, uncalculated = _chosen_sheet(book, request)
    except _OF_A_BROKEN_FILE as error:
        raise ValueError(f"{request.source} could not be read: {printable(str(error))}") from None
    if sheet is None:
        return only_names(header.names, request)
    left = sheet.start[1]
    used = {header.place(name) for name in request.names}
    for column, cell in uncalculated.items():
        if column - left in used:
            raise ValueError(
                f"Cell {cell} of {request.source} holds a formula that was "
                "never calculated. Open the workbook in a spreadsheet program and save it again."
            )
    rows = islice(enumerate(_rows(sheet, request), 1), header.body, None)
    return grid.copied(rows, header, request, is_split=False)


def _chosen_sheet(book: Any, request: Request) -> tuple[Any, grid.Header, dict[int, str]]:
    """The sheet with the prediction's column, or else None with the first sheet's header."""
    source, prediction = request.source, request.names[0]
    names = [name for name in book.sheet_names if name_key(name) == name_key(source.sheet or name)]
    if not names:
        raise ValueError(
            f"{option(source.sheet_argument, source.sheet)} is not in {source}, which has "
            f"{listed(book.sheet_names)}.{near_miss(source.sheet, book.sheet_names)}"
        )
    is_xlsx, first = source.data.suffix.lower() in (".xlsx", ".xlsm"), None
    fitting: dict[str, tuple[Any, grid.Header, dict[int, str]]] = {}
    for name in names:
        uncalculated = sheet_survey.survey_xlsx(source, name) if is_xlsx else {}
        sheet = book.get_sheet_by_name(name, load_merged_cells=not _is_ods(request))
        header = grid.find_header(list(islice(_rows(sheet, request), ROWS_ABOVE_A_HEADER)), request)
        first = first or (None, header, uncalculated)
        if header.place(prediction) is not None:
            fitting[name] = None if fitting else sheet, header, uncalculated
        del sheet
    if len(fitting) > 1:
        raise ValueError(
            f"The sheets {listed(fitting)} of {source} each have a column {quoted(prediction)}. "
            f"Choose one with {option(source.sheet_argument)}."
        )
    assert first is not None
    return next(iter(fitting.values()), first)


def _is_ods(request: Request) -> bool:
    return bool(request.source.data.suffix.lower() == ".ods")


def _rows(sheet: Any, request: Request) -> Iterator[list[str]]:
    """From the sheet's first row, and from its first column that holds something."""
    if sheet.start is None:
        return
    # A cell that is merged downward, such as a month beside its rows, belongs to each of them.
    merged: dict[int, list[int]] = {}
    for (top, left), (bottom, _) in () if _is_ods(request) else sheet.merged_cell_ranges:
        if sheet.start[1] <= left <= sheet.end[1]:
            for below in range(top + 1, min(bottom, sheet.end[0]) + 1):
                merged.setdefault(below, []).append(left - sheet.start[1])
    above: list[str] = []
    for index, cells in enumerate(sheet.iter_rows(preserve_errors=True)):
        row = [cell.value if type(cell) is CellError else str(cell) for cell in cells]
        for column in merged.get(index, ()):
            row[column] = above[column]
        yield (above := row).copy()

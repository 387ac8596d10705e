"""Workbooks, JSON, Parquet and DataFrames."""

import json
import struct
import zipfile
from datetime import datetime

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.labels.units import CLEAN, HEADER, ROWS, TEXT, Found

FRAME = pd.DataFrame(ROWS, columns=HEADER).replace("", None)
NESTED = [{"month": m, "by": {"guess": [{"v": g}], "Truth": t or None}} for m, t, g in ROWS]
DOTTED = {"truth": "by.truth", "prediction": "by.guess.0.v"}


def test_json_lines_whose_labels_come_last_under_several_spellings(count):
    keys = ("truth", "Truth", "truth ")
    rows = [
        {"month": m, "guess": g == "yes"} | ({keys[i % 3]: t} if t else {})
        for i, (m, t, g) in enumerate(ROWS[::-1])
    ]
    filler = [{"month": "2026-02", "guess": 0}] * 30_000
    found = count("\n".join(map(json.dumps, filler + rows)), "a.jsonl")
    assert found.counts == (CLEAN[0], CLEAN[1] | {"2026-02": [30_007, 6]})


@pytest.mark.parametrize("indent", [None, 2])
def test_rows_inside_a_document(indent, count):
    document = {"about": {"by": "me", "steps": [{"x": 1}]}, "run": {"samples": NESTED}}
    assert count(json.dumps(document, indent=indent), "a.json", **DOTTED).counts == CLEAN
    assert count("\ufeff" + json.dumps(document, indent=indent), "A.JSON", **DOTTED).counts == CLEAN
    with pytest.raises(ValueError, match=r"not valid JSON.* line \d+"):
        count(json.dumps(document, indent=indent)[:-9], "a.json", **DOTTED)
    twice = json.dumps(document | {"again": NESTED[:3]}, indent=indent)
    with pytest.raises(ValueError, match=r"'run\.samples', 'again'.*sheet="):
        count(twice, "a.json", **DOTTED)
    assert count(None, "a.json", sheet="run.samples", **DOTTED).counts == CLEAN


def test_a_document_of_columns(count):
    assert count(FRAME.to_json(), "a.json").counts == CLEAN
    assert count(json.dumps(FRAME.fillna("").to_dict("list")), "a.json").counts == CLEAN


def test_dotted_names_in_every_kind_of_source(count, tmp_path):
    assert count(json.dumps(NESTED), "a.json", **DOTTED).counts == CLEAN
    with pytest.raises(ValueError, match=r"Did you mean 'by\.guess\.0\.v'"):
        count(None, "a.json", **DOTTED | {"prediction": "by.gues.0.v"})
    pl.DataFrame(NESTED).write_parquet(tmp_path / "a.parquet")
    assert count(None, "a.parquet", **DOTTED).counts == CLEAN
    frame = pd.DataFrame(NESTED)
    assert count(frame.assign(by=frame.by.map(json.dumps)).to_csv(), **DOTTED).counts == CLEAN
    for table in (frame, pd.json_normalize(NESTED), pl.DataFrame(NESTED), pa.table(frame)):
        assert Found(table, **DOTTED).counts == CLEAN


def test_nested_keys_stay_text(count):
    key = "a'/~\"); --"
    rows = [{"month": m, "truth": t, key: {key: g}} for m, t, g in ROWS]
    assert count(json.dumps(rows), "a.json", prediction=f"{key}.{key}").counts == CLEAN


def test_parquet(count, tmp_path):
    (tmp_path / "a.csv").write_text(TEXT)
    rows = duckdb.read_csv(str(tmp_path / "a.csv"), all_varchar=True)
    typed = "(month || '-09 23:00:00+00')::TIMESTAMPTZ AS month, truth::BOOL AS truth"
    rows.project(f"{typed}, guess::BOOL::INT AS guess").write_parquet(str(tmp_path / "a.parquet"))
    assert count(None, "a.parquet", period_unit="month").counts == CLEAN


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    book.active.append(["About this workbook"])
    sheet = book.create_sheet("Data")
    for row in ([], ["A title"], HEADER):
        sheet.append([None, *row])
    for month, truth, guess in ROWS:
        time = datetime.fromisoformat(f"{month}-03 09:30")
        sheet.append([None, time, {"yes": 1, "no": 0}.get(truth), guess == "yes"])
    return book


def test_excel(book, count, tmp_path):
    book["Data"].merge_cells("B5:B9")
    book["Data"]["E7"] = "=1+1"
    book["Data"]["XFD9000"].number_format = "0.0"
    book.save(tmp_path / "a.xlsx")
    assert count(None, "a.xlsx", period_unit="month").counts == CLEAN


def test_a_choice_of_sheets(book, count, tmp_path):
    book.copy_worksheet(book["Data"])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match="sheet="):
        count(None, "a.xlsx")
    assert count(None, "a.xlsx", sheet="data", period_unit="month").counts == CLEAN


@pytest.mark.parametrize(
    ("cell", "value", "words"),
    [
        ("C20", "#DIV/0!", "truth column holds '#DIV/0!'"),
        ("B20", "#REF!", "period column holds .*'#REF!'"),
        ("D20", "=1", "Cell D20 .* never calculated"),
        ("ZZ1000000", "x", "as far as ZZ1000000"),
    ],
)
def test_a_cell_at_fault_is_named(cell, value, words, book, count, tmp_path):
    book["Data"][cell] = value
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match=words):
        count(None, "a.xlsx", period_unit="month")


def test_open_document(count, tmp_path):
    def row(cells, gap=""):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return f"<table:table-row>{gap}{''.join(map(cell.format, cells))}</table:table-row>"

    def save(last_row):
        rows = "".join(map(row, [HEADER, *ROWS]))
        rows += f'<table:table-row table:number-rows-repeated="5000">{gap}</table:table-row>'
        with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
            table = f'<table:table table:name="Data">{rows}{last_row}</table:table>'
            archive.writestr("content.xml", f"<office:body>{table}</office:body>")

    gap = '<table:table-cell table:number-columns-repeated="16383"/>'
    save("")
    assert count(None, "a.ods").counts == CLEAN
    save(row(["x"], gap))
    with pytest.raises(ValueError, match="row 5,030 and column 16,384"):
        count(None, "a.ods")


IS_TRUE = FRAME.truth.map({"yes": True, "no": False})
FRAMES = {
    "text": FRAME,
    "objects": FRAME.astype(object),
    "categories": FRAME.astype("category"),
    "Arrow types": FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "booleans and None": FRAME.assign(truth=IS_TRUE, guess=FRAME.guess == "yes"),
    "nullable booleans": FRAME.assign(truth=IS_TRUE.astype("boolean")),
    "floats": FRAME.assign(truth=IS_TRUE.astype(float)),
    "sparse floats": FRAME.assign(truth=pd.arrays.SparseArray(IS_TRUE.astype(float))),
    "categories of numbers": FRAME.assign(truth=IS_TRUE.astype(float).astype("category")),
    "mixed objects": FRAME.assign(truth=[1, True, "yes", 1.0, *IS_TRUE[4:-1], pd.NA]),
    "periods": FRAME.assign(month=pd.PeriodIndex(FRAME.month, freq="M")),
    "an index": FRAME.set_index("month"),
    "other columns of any kind": FRAME.assign(x=[object()] * len(FRAME)).set_axis([7] * len(FRAME)),
    "polars": pl.from_pandas(FRAME),
    "polars categories": pl.from_pandas(FRAME).cast(pl.Categorical),
    "a lazy frame": pl.from_pandas(FRAME).lazy(),
    "Arrow": pa.table(FRAME),
    "Arrow dictionaries": pa.table(FRAME.astype("category")),
    "an Arrow stream": pa.table(FRAME).to_reader(max_chunksize=5),
}


@pytest.mark.parametrize("form", FRAMES)
def test_a_table_in_memory(form):
    assert Found(FRAMES[form]).counts == CLEAN


def test_polars_needs_no_pyarrow(monkeypatch):
    monkeypatch.setattr("jaxmis.labels.frames.find_spec", lambda name: None)
    monkeypatch.delattr(pl.DataFrame, "to_arrow")
    assert Found(FRAMES["polars"]).counts == CLEAN


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        pl.from_pandas,
        pa.table,
        lambda f: pa.table(f).to_pandas(types_mapper=pd.ArrowDtype),
    ],
)
def test_zoned_times_and_single_precision_count_as_they_show(convert):
    times = pd.to_datetime(FRAME.month + "-01 01:00").dt.tz_localize("Asia/Tokyo")
    scores = np.where(FRAME.guess == "yes", 0.7, 0.69).astype("float32")
    frame = FRAME.assign(month=times, guess=scores)
    assert Found(convert(frame), period_unit="month", threshold=0.7).counts == CLEAN
    with pytest.raises(ValueError, match=r"truth='human' is not a column .* 'truth'"):
        Found(convert(frame), truth="human")
    with pytest.raises(ValueError, match="no rows"):
        Found(convert(frame[:0]))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_a_frequency_table_in_memory(convert):
    table = convert(FRAME.value_counts(dropna=False).mul(3).reset_index())
    with pytest.raises(ValueError, match="count='count'"):
        Found(table)
    assert Found(table, count="count").predicted == {"2026-01": [12, 33], "2026-02": [21, 18]}
    with pytest.raises(ValueError, match="count='count'"):
        Found(table, period=None)


def test_one_odd_label_among_many_booleans_is_seen():
    truth = np.array([True, False] * 5000, object)
    truth[4321] = 0.5
    with pytest.raises(ValueError, match=r"'0\.5'"):
        Found(pd.DataFrame({"truth": truth, "guess": 1}), period=None)


def write_xlsb(path, rows, extent):
    """The least that calamine reads. `rows` maps numbers to texts by their column."""

    def record(kind, content=b""):
        head = [kind] if kind < 128 else [kind & 127 | 128, kind >> 7]
        return bytes([*head, len(content)]) + content

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    sheet = record(129) + record(148, struct.pack("<4I", 0, extent[0], 0, extent[1])) + record(145)
    for number, cells in rows.items():
        sheet += record(0, struct.pack("<I13x", number))
        sheet += b"".join(record(6, struct.pack("<I4x", at) + text(v)) for at, v in cells if v)
    link = '<Relationships><Relationship Id="r" Target="worksheets/a.bin"/></Relationships>'
    book = record(156, bytes(8) + text("r") + text("labels")) + record(144) + record(132)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/workbook.bin", book)
        archive.writestr("xl/_rels/workbook.bin.rels", link)
        archive.writestr("xl/worksheets/a.bin", sheet + record(146) + record(130))


def test_a_binary_workbook_is_refused_only_if_a_far_cell_is_filled(tmp_path):
    rows = {at: list(enumerate(row)) for at, row in enumerate([HEADER, *ROWS])}
    for extent in (len(ROWS), 2), (999_999, 15_999):
        write_xlsb(tmp_path / "a.xlsb", rows, extent)
        assert Found(tmp_path / "a.xlsb").counts == CLEAN
    write_xlsb(tmp_path / "a.xlsb", rows | {999_999: [(15_999, "x")]}, extent)
    with pytest.raises(ValueError, match="row 1,000,000 and column 16,000"):
        Found(tmp_path / "a.xlsb")

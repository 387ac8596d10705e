import gzip
import json
from datetime import datetime

import duckdb
import openpyxl
import pytest

from jaxmis.labels.readers import Source
from jaxmis.labels.tally import Layout, tally
from jaxmis.labels.vocabulary import Declared

HEADER = ("month", "truth", "guess")
ROWS = [
    *[("2026-01", "yes", "yes")] * 4,
    *[("2026-01", "yes", "no")] * 1,
    *[("2026-01", "no", "yes")] * 2,
    *[("2026-01", "no", "no")] * 3,
    *[("2026-01", "", "yes")] * 5,
    *[("2026-02", "", "yes")] * 6,
    *[("2026-02", "", "no")] * 7,
]
CLEAN = {
    "table": {"2026-01": [[3, 2], [1, 4]]},
    "positives": {"2026-01": 11, "2026-02": 6},
    "total": {"2026-01": 15, "2026-02": 13},
    "reference": None,
}


def as_csv(rows, header=HEADER, separator=","):
    return "".join(separator.join(row) + "\n" for row in [header, *rows])


TEXT = as_csv(ROWS)


@pytest.fixture
def count(tmp_path):
    def count(content, name="a.csv", production=None, reference=None, source=(), **options):
        if content is not None:
            data = content.encode() if isinstance(content, str) else content
            (tmp_path / name).write_bytes(data)
        if production:
            (tmp_path / "b.csv").write_text(production)
        declared = Declared(*(options.pop(field, ()) for field in Declared._fields))
        layout = Layout(
            **{"truth": "truth", "prediction": "guess", "period": "month"} | options,
            declared=declared,
        )
        further = Source(tmp_path / "b.csv") if production else None
        return tally(Source(tmp_path / name, *source), further, layout, reference)

    return count


FORMS = {
    "clean": TEXT,
    "semicolons": as_csv(ROWS, separator=";"),
    "tabs": as_csv(ROWS, separator="\t"),
    "byte-order mark and Windows lines": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "capitals": TEXT.upper(),
    "stray spaces": as_csv(ROWS, separator=" , ").replace("no", "no\u00a0"),
    "empty rows": TEXT.replace("no\n", "no\n\n,,\n  \n", 2),
    "a title": "Labels, first quarter\n\n" + as_csv(ROWS, separator=";"),
    "a title with separators": "Labels,,\n,,\n" + TEXT,
    "numbers": TEXT.replace("yes", "1.0").replace("no", "0"),
    "booleans beside numbers": TEXT.replace(",yes\n", ",TRUE\n").replace(",no\n", ",False\n"),
    "plus and minus one": TEXT.replace("yes", "1").replace("no", "-1"),
    "NA for empty": TEXT.replace(",,", ",NA,"),
    "short rows": as_csv([(m, g, t) for m, t, g in ROWS], ("month", "guess", "truth")).replace(
        ",\n", "\n"
    ),
    "text over two lines": as_csv([('"#a, ""b""\nc"', *row) for row in ROWS], ("text", *HEADER)),
    "rows that look like comments": as_csv(
        [(f"#{i}" * (i % 2), *row) for i, row in enumerate(ROWS)], ("id", *HEADER)
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_csv_file_as_people_save_it(form, count):
    assert count(FORMS[form]).arguments == CLEAN


def test_other_encodings_and_compression(count):
    text = TEXT.replace("truth", "vérité")
    with pytest.raises(ValueError, match="--encoding"):
        count(text.encode("latin-1"), truth="vérité")
    for encoding in ("latin-1", "utf-16"):
        assert (
            count(text.encode(encoding), truth="vérité", source=(None, encoding)).arguments == CLEAN
        )
    assert count(gzip.compress(TEXT.encode()), "a.csv.gz").arguments == CLEAN


def test_json_lines_whose_labels_come_last(count):
    rows = [
        {"month": m, "guess": g == "yes"} | ({"truth": t} if t else {}) for m, t, g in ROWS[::-1]
    ]
    filler = [{"month": "2026-02", "guess": 0}] * 30_000
    found = count("\n".join(map(json.dumps, filler + rows)), "a.jsonl").arguments
    assert found == CLEAN | {"total": {"2026-01": 15, "2026-02": 30_013}}


def test_parquet(count, tmp_path):
    (tmp_path / "a.csv").write_text(TEXT)
    rows = duckdb.read_csv(str(tmp_path / "a.csv"), all_varchar=True)
    typed = "(month || '-09 23:00:00+00')::TIMESTAMPTZ AS month, truth::BOOL AS truth"
    rows.project(f"{typed}, guess::BOOL::INT AS guess").write_parquet(str(tmp_path / "a.parquet"))
    assert count(None, "a.parquet", period_unit="month").arguments == CLEAN


def test_excel(count, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this workbook"])
    sheet = book.create_sheet("Data")
    for row in (["A title"], [], HEADER):
        sheet.append(row)
    for month, truth, guess in ROWS:
        sheet.append(
            [
                datetime.fromisoformat(f"{month}-03 09:30"),
                {"yes": 1, "no": 0}.get(truth),
                guess == "yes",
            ]
        )
    sheet.merge_cells("A5:A9")
    book.save(tmp_path / "a.xlsx")
    assert count(None, "a.xlsx", period_unit="month").arguments == CLEAN

    book.copy_worksheet(sheet)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match="--sheet"):
        count(None, "a.xlsx")
    assert count(None, "a.xlsx", source=["data"], period_unit="month").arguments == CLEAN


def test_names_stay_text(count, tmp_path):
    (tmp_path / "a'1.csv").write_text(as_csv(ROWS[:5]))
    name = "x'); DROP TABLE rows; -- \"#1"
    text = TEXT.replace("guess", '"' + name.replace('"', '""') + '"').replace("yes", "y'--")
    assert count(text, "a'[1].csv", prediction=name, positive=["y'--"]).arguments == CLEAN


def test_a_separate_production_file(count):
    labelled, rest = ROWS[:10], as_csv([(m, g) for m, _, g in ROWS[10:]], ("month", "guess"))
    assert count(as_csv(labelled), production=rest).arguments == CLEAN

    undated = as_csv([row[1:] for row in labelled], HEADER[1:])
    assert count(undated, production=rest, reference="2026-01").arguments == CLEAN | {
        "reference": "2026-01"
    }
    found = count(undated, production=rest).arguments
    assert (found["table"], found["total"]) == ([[3, 2], [1, 4]], {"2026-01": 5, "2026-02": 13})
    assert count(undated, production=rest, period=None).arguments["total"] == {"production": 18}
    with_own_units = count(as_csv(ROWS[:15]), production=rest, period=None).arguments
    assert with_own_units["total"] == {"reference": 15, "production": 18}


def test_several_positive_labels_and_two_vocabularies(count):
    words = {"yes": ("refused", "evaded"), "no": ("answered",) * 2, "": ("",) * 2}
    rows = [(m, words[t][i % 2], "AB"[g == "no"]) for i, (m, t, g) in enumerate(ROWS)]
    with pytest.raises(ValueError, match="prediction column holds 'A', 'B'"):
        count(as_csv(rows), positive=["refused", "evaded"])
    found = count(as_csv(rows), positive=["Refused", "evaded", "a"])
    assert found.arguments == CLEAN
    assert found.notes == [
        "Counted as positive: 'A', 'evaded', 'refused'. As negative: 'answered', 'B'."
    ]


def test_scores(count):
    rows = [(m, t, "0,5" if g == "yes" else f"{i}e-2") for i, (m, t, g) in enumerate(ROWS)]
    assert count(as_csv(rows, separator=";"), threshold=0.5).arguments == CLEAN
    with pytest.raises(ValueError, match=r"scores.*--threshold"):
        count(as_csv(rows, separator=";"))


def test_every_row_left_out_is_counted(count):
    extra = [("2026-02", "", "")] * 8 + [
        ("2026-01", "tie", "yes"),
        ("", "", "yes"),
        ("", "no", "no"),
    ]
    found = count(as_csv(ROWS + extra), ignore=["tie"])
    assert found.arguments == CLEAN
    assert found.notes[0] == (
        "Left out 11 of 39 rows: 2 with no period; 8 with no prediction; 1 with the label 'tie'."
    )


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["week 10", "Week 2", "week 2 ", "Week 2"], {}, ["Week 2", "week 10"]),
        (["NA", "EU", " "], {}, ["EU", "NA"]),
        (["33", "4.0", "4", "4", "12"], {}, ["4", "12", "33"]),
        (["Feb 2026", "Dec 2025", "Jan 2026"], {}, ["Dec 2025", "Jan 2026", "Feb 2026"]),
        (
            ["2026-03-31T23:30:00-05:00", "1 Apr 2026"],
            {"period_unit": "quarter"},
            ["2026-Q1", "2026-Q2"],
        ),
        (["2025-12-29", "2026/01/05 9:30 PM"], {"period_unit": "week"}, ["2026-W01", "2026-W02"]),
        (["01/02/2026 10:00", "13/03/2026"], {"period_unit": "month"}, ["2026-02", "2026-03"]),
        (["1/2/26", "3/13/26"], {"period_unit": "day"}, ["2026-01-02", "2026-03-13"]),
        (["01/02/2026"], {"period_unit": "year"}, ["2026"]),
        (["01/02/2026"], {"period_unit": "month", "date_order": "month-first"}, ["2026-01"]),
    ],
)
def test_periods_and_their_order(cells, options, expected, count):
    found = count(as_csv([(cell, "1", "1") for cell in cells]), **options)
    assert list(found.arguments["total"]) == expected


@pytest.mark.parametrize(
    ("extra", "options", "words"),
    [
        ([], {"prediction": "gues"}, "Did you mean 'guess'"),
        ([], {"positive": ["yess"]}, "Did you mean 'yes'"),
        ([], {"reference": "2026-3"}, "Did you mean"),
        ([], {"reference": "2026-02"}, "labelled rows are in '2026-01'"),
        ([], {"period": None, "period_unit": "day"}, "needs --period"),
        ([], {"period_unit": "day"}, "in which day"),
        ([], {"threshold": 0.5}, "needs scores"),
        ([], {"positive": ["yes"], "ignore": ["TRUE"]}, "both --positive and --ignore"),
        ([], {"missing": ["yes"], "ignore": ["no"]}, "No row has both"),
        ([("2026-01", "yse", "no")], {}, "'yse'.*Did you mean 'yes'"),
        ([("2026-01", "unsure", "no")], {"positive": ["yes"]}, "truth column holds.*'unsure'"),
        ([("2026-01", "?", "no")] * 99, {"positive": ["yes"]}, r"truth column holds '\?'"),
        ([("2026-01", "-1", "no")] * 99, {}, "holds '-1'.*--missing"),
        ([("2026-01", "no", "yes.")], {"positive": ["yes"]}, "prediction column holds.*'yes.'"),
        ([("2026-01", "no", "odd")], {"positive": ["1"], "negative": ["0"]}, "holds 'odd'"),
        ([("2026-01", "no", "0", "9")], {}, "more cells than its header"),
        ([("2026-01", '"no', "no")], {}, "quote"),
        ([("01/02/2026", "", "no")], {"period_unit": "month"}, "ambiguous.*--date-order"),
        (
            [("13/01/2026", "", "no"), ("01/13/2026", "", "no")],
            {"period_unit": "month"},
            "one order",
        ),
        ([("46023", "", "no")], {"period_unit": "month"}, "needs dates"),
        ([(f"t{k}", "", "no") for k in range(10_001)], {}, "10,000 different.*--period-unit"),
    ],
)
def test_what_is_unclear_is_refused(extra, options, words, count):
    with pytest.raises(ValueError, match=words):
        count(as_csv(ROWS + extra), **options)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.jsonl"])
@pytest.mark.parametrize("content", [None, b"", b"\x89PNG\r\n\x1a\n\xff\x00", as_csv([])])
def test_a_file_without_rows_is_named(name, content, count):
    with pytest.raises(ValueError, match=name):
        count(content, name)

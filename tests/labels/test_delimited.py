import gzip
import tracemalloc

import pytest

from jaxmis.labels import counting
from tests.labels.units import CLEAN, HEADER, ROWS, TEXT, as_csv

NOTED = as_csv([(*row, "fine") for row in ROWS], (*HEADER, "note"))
SHORT = as_csv([(m, g, t) for m, t, g in ROWS], ("month", "guess", "truth")).replace(",\n", "\n")
FORMS = {
    "clean": TEXT,
    "semicolons": as_csv(ROWS, separator=";"),
    "tabs": as_csv(ROWS, separator="\t"),
    "byte-order mark and Windows lines": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "old Mac lines": TEXT.replace("\n", "\r"),
    "mixed lines": TEXT.replace("\n", "\r", 3).replace("\n", "\r\n", 9),
    "capitals": TEXT.upper(),
    "stray spaces": as_csv(ROWS, separator=" , ").replace("no", "no\u00a0"),
    "empty rows": TEXT.replace("no\n", "no\n\n,,\n  \n", 2),
    "a title": "Labels, first quarter\n\n" + as_csv(ROWS, separator=";"),
    "a title with separators": "Labels,,\n,,\n" + TEXT,
    "a title over two lines": '"Labels,\nfirst quarter"\n\n' + TEXT,
    "a header over two lines": NOTED.replace("note", '"a\nnote"'),
    "numbers": TEXT.replace("yes", "1.0").replace("no", "0"),
    "booleans beside numbers": TEXT.replace(",yes\n", ",TRUE\n").replace(",no\n", ",False\n"),
    "plus and minus one": TEXT.replace("yes", "1").replace("no", "-1"),
    "NA for empty": TEXT.replace(",,", ",NA,"),
    "short rows": SHORT,
    "short rows and quotes": SHORT.replace("no", '"no"'),
    "a separator after each row": TEXT.replace("\n", ",\n").replace(",\n", "\n", 1),
    "text over two lines": as_csv([('"#a, ""b""\nc"', *row) for row in ROWS], ("text", *HEADER)),
    "prose with as many commas as a row": NOTED.replace("fine", '"Well\nso, it, is, said"'),
    "text after a quote": NOTED.replace("fine", '"Hi" he said', 2),
    "rows that look like comments": as_csv(
        [(f"#{i}" * (i % 2), *row) for i, row in enumerate(ROWS)], ("id", *HEADER)
    ),
    "a second header": as_csv(ROWS[:9]) + "\ufeff" + as_csv(ROWS[9:]),
    "a second header in another order": as_csv(ROWS[:7])
    + as_csv([(m, g, t) for m, t, g in ROWS[7:]], ("month", "guess", "truth")),
    "a second header without the truth": as_csv(ROWS[:10])
    + as_csv([(m, g) for m, _, g in ROWS[10:]], ("month", "guess")),
    "a first header without the truth": as_csv(
        [(m, g) for m, _, g in ROWS[10:]], ("month", "guess")
    )
    + as_csv(ROWS[:10]),
    "R's row names": as_csv(
        [(f'"{i}"', m, t or "NA", g) for i, (m, t, g) in enumerate(ROWS)], separator=" "
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_csv_file_as_people_save_it(form, count):
    assert count(FORMS[form]).counts == CLEAN


@pytest.mark.parametrize("form", FORMS)
def test_a_long_file_is_counted_as_a_short_one_is(form, count, monkeypatch):
    notes = count(FORMS[form]).notes
    monkeypatch.setattr(counting, "_FIRST_LOOK", 3)
    found = count(None)
    assert (found.counts, found.notes) == (CLEAN, notes)


def test_a_cell_too_many_far_into_a_file_of_labels(count):
    with pytest.raises(ValueError, match=r"Line 25,030 of .* more cells"):
        count(TEXT + "2026-02,,no\n" * 25_000 + "2026-02,,no,yes\n")


@pytest.mark.parametrize(
    ("last", "february"),
    [
        ("2026-02-28T23:30:00-05:00;;0.5", [607, 7]),
        ("2026-02-01 00:30:00+14:00;;1e-3", [608, 6]),
        ("28 Feb 2026;;0.9", [607, 7]),
        ("2026-02-03;;0,9", [607, 7]),
        ("2026-02-03;;NA", [607, 6]),
        ("2026-02-03;;nan", [607, 6]),
        ("NA;;0.9", [607, 6]),
    ],
)
def test_dates_and_scores_may_change_their_form_far_into_a_file(last, february, count):
    rows = [(f"{m}-15 12:00:00", t, "0.8" if g == "yes" else "0.2") for m, t, g in ROWS]
    text = as_csv(rows, separator=";") + "2026-02-01;;0.1\n" * 600 + last
    found = count(text, period_unit="month", threshold=0.5)
    assert found.counts == (CLEAN[0], CLEAN[1] | {"2026-02": february})


def test_long_named_periods_keep_the_files_order(count):
    sizes = {"west": 21_000, "north": 2, "south": 25_000, "east": 1, "centre": 1}
    text = "".join(f"{name},,no\n" * size for name, size in sizes.items())
    assert list(count(TEXT + text).predicted)[2:] == list(sizes)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16", "utf-16-be"])
def test_text_is_decoded_with_no_option(encoding, count):
    text = TEXT.replace("truth", "vérité").replace("yes", "“sûr”").replace("2026-02", "März")
    found = count(text.encode(encoding), truth="vérité", positive=["“sûr”"])
    assert (found.tables, found.predicted["März"]) == (CLEAN[0], [7, 6])


def test_a_named_encoding_and_compression(count):
    data = TEXT.replace("yes", "да").encode("cp1251")
    assert count(data, positive=["да"], encoding="cp1251").counts == CLEAN
    with pytest.raises(ValueError, match="encoding='klingon' is not"):
        count(data, encoding="klingon")
    assert count(gzip.compress(TEXT.encode()), "a.csv.gz").counts == CLEAN
    with pytest.raises(ValueError, match=r"a\.csv\.gz could not be read"):
        count(gzip.compress(TEXT.encode())[:-12], "a.csv.gz")


def test_a_first_accent_far_into_a_file(count):
    text = TEXT + "2026-02,,no\n" * 20_000 + "März,,no\n"
    assert count(text).predicted["März"] == [1, 0]
    with pytest.raises(ValueError, match="encoding='cp1252'"):
        count(text.encode("cp1252"))
    assert count(None, encoding="cp1252").predicted["März"] == [1, 0]


@pytest.mark.parametrize("last", [b"2026-02,,no", b'"2026-02",,no', b"2026-02,,no,\x92\r\n"])
def test_an_odd_row_after_many_regular_ones(last, count):
    found = count(NOTED.encode() + b"2026-02,,no,fine\n" * 25_000 + last)
    assert found.predicted["2026-02"] == [25_008, 6]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({5: '"He said', 20: '15"'}, "line 5 of .* line 20"),
        ({2: '"He said, hi', 29: '15"'}, "line 2 of .* line 29"),
        ({8: '"He said', 9: '15"'}, "line 8 of .* line 9"),
        ({5: '"He said'}, "Line 5 of .* opens a quote"),
        ({5: '"He said', 20: '"Hi" he said'}, "Line 5 of .* opens a quote"),
        ({7: "so, so"}, "Line 7 of .* more cells than its header"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_line_at_fault_is_named(changes, words, ending, count):
    lines = NOTED.splitlines()
    for number, note in changes.items():
        lines[number - 1] = lines[number - 1].replace("fine", note)
    with pytest.raises(ValueError, match=words):
        count(ending.join(lines) + ending)


def test_skipped_rows_are_in_the_notes(count):
    assert [note.split(" /")[0] for note in count("A title\n" + TEXT + TEXT).notes[:3]] == [
        "Read 56 rows and used all 56.",
        "Skipped 1 row above the header of",
        "Skipped 1 repeated header in",
    ]


def test_labels_that_are_also_the_columns_names(count):
    text = TEXT.replace("yes", "truth").replace("no", "guess")
    assert count(text, positive=["truth"]).counts == CLEAN


def test_names_stay_text(count, tmp_path):
    (tmp_path / "a'1.csv").write_text(as_csv(ROWS[:5]))
    name = "x'); DROP TABLE rows; -- \"#1"
    text = TEXT.replace("guess", '"' + name.replace('"', '""') + '"').replace("yes", "y'--(")
    assert count(text, "a'[1].csv", prediction=name, positive=["y'--("]).counts == CLEAN


def test_very_wide_rows_take_little_memory(count):
    tracemalloc.start()
    try:
        assert count(TEXT.replace("\n", "," * 20_000 + "\n", 3)).counts == CLEAN
        with pytest.raises(ValueError, match=r"Line 30 .* characters"):
            count(TEXT + "," * 9_000_000)
        assert tracemalloc.get_traced_memory()[1] < 2e8
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.jsonl"])
@pytest.mark.parametrize("content", [None, b"", b"\x89PNG\r\n\x1a\n\xff\x00", as_csv([])])
def test_a_file_without_rows_is_named(name, content, count):
    with pytest.raises(ValueError, match=name):
        count(content, name)

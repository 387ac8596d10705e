"""One aggregation in DuckDB, which turns any number of rows into the few kinds that occur."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import duckdb
from duckdb import DuckDBPyRelation

from jaxmis.core.parameters import MOST_PERIODS
from jaxmis.core.wording import listed, near_miss, quoted
from jaxmis.labels import dates
from jaxmis.labels.columns import MOST_FREQUENCY_ROWS, Columns, Field, literal, name_key
from jaxmis.labels.frequencies import ask_about_counts
from jaxmis.labels.layout import Layout, Source
from jaxmis.labels.naming import option

ABOVE, BELOW = "\x01above", "\x01below"
"""The labels that stand for scores on each side of the threshold."""

_MOST_LABELS = 1000
_FIRST_LOOK = 20_000
_MOST_KINDS_OF_ROW = 1_000_000
_LARGEST_COUNT = 2**53
_EXPECTED = {
    "count": "A count is a whole number, such as 0 or 1200.",
    "weight": "A weight is a number from 0 up, such as 1.25, with no mark for thousands.",
}
_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)")


class Row(NamedTuple):
    """The text of a row's cells. None for an empty cell, or a column that is not there."""

    truth: str | None
    prediction: str | None
    period: str | None
    stratum: str | None


class Counted(NamedTuple):
    rows: Counter[Row]
    units: Counter[Row]
    """The same as `rows`, unless a column says how many units each row stands for."""
    weights: Counter[Row]
    """The sum of those units' survey weights, which are 1 if there are none."""
    squares: Counter[Row]
    """The same for the weights' squares."""
    faults: dict[Row, str]
    """For a kind of row, what is wrong with one of its counts or weights."""
    roles: Collection[str]
    """The roles that the source has a column for."""
    notes: list[str]
    periods: DuckDBPyRelation
    """Each row's period, in the source's order."""

    def periods_as_they_occur(self) -> list[str]:
        """This may cost a second pass, on one thread."""
        sizes = cells(self.rows, "period")
        wanted = sizes.keys() - {None}
        # However the rows are ordered, all periods but one have occurred after so many.
        enough = sizes.total() - sum(sorted(sizes[text] for text in wanted)[:2]) + 1
        for rows in map(self.periods.limit, (_FIRST_LOOK, enough)):
            numbered = rows.project("#1 AS period, row_number() OVER () AS place")
            firsts = numbered.aggregate("CAST(period AS VARCHAR), min(place)", "period").fetchall()
            found = [text for text, _ in sorted(firsts, key=lambda each: each[1]) if text in wanted]
            if len(found) >= len(wanted) - 1:  # the one that is left comes last
                break
        return [*found, *(text for text in wanted.difference(found) if text)]


def count(columns: Columns, source: Source, layout: Layout, optional: Collection[str]) -> Counted:
    """The columns for the `optional` roles may be absent."""
    if columns.reread is None:
        return _count(columns, source, layout, optional)
    try:
        found = _count(columns, source, layout, optional)
        names = set(map(name_key, columns.names)) - {""}
        if not any(name_key(text or "") in names for row in found.rows for text in row):
            return found
    except duckdb.Error:
        pass
    # The file is irregular, or has a second header among its rows.
    return count(columns.reread(), source, layout, optional)


def cells(rows: Counter[Row], role: str) -> Counter[str | None]:
    """How often each text occurs in one column."""
    counts: Counter[str | None] = Counter()
    for row, number in rows.items():
        counts[getattr(row, role)] += number
    return counts


def refuse_variety(different: int, role: str, name: str | None) -> None:
    most = MOST_PERIODS if role == "period" else _MOST_LABELS
    if different > most:
        remedy = {
            "prediction": f" If they are scores, give {option('threshold')}.{in_longer_text()}",
            "period": group_timestamps(),
        }
        raise ValueError(
            f"The {role} column {quoted(name)} has more than {most:,} different "
            f"values.{remedy.get(role, '')}"
        )


def group_timestamps() -> str:
    return f" If they are timestamps, group them with {option('period_unit')}."


def in_longer_text() -> str:
    example = option("prediction_pattern", "PASS|FAIL")
    return f" If the prediction is part of a longer text, pick it out as in {example}."


def _count(columns: Columns, source: Source, layout: Layout, optional: Collection[str]) -> Counted:
    names = layout.columns(source)
    fields = _fields(columns, source, names, optional)
    sql = {role: fields.get(role, Field("NULL")).sql for role in Row._fields}
    if "prediction" in fields:
        sql["prediction"] = _prediction(fields["prediction"], layout)
    if layout.period_unit and "period" in fields:
        sql["period"] = _day(fields["period"])
    periods = columns.rows.project(sql["period"])

    def kinds(rows: DuckDBPyRelation) -> Counted:
        amounts, sums = _amounts(fields, ["times"] * (rows is columns.distinct))
        selected = [*(f"{sql[role]} AS {role}" for role in Row._fields), *amounts]
        # Values become text only after the grouping, as that cast costs more than all the rest.
        as_text = ", ".join(f"CAST({role} AS VARCHAR)" for role in Row._fields)
        groups = rows.project(", ".join(selected)).aggregate(
            f"{as_text}, {sums}", ", ".join(Row._fields)
        )
        found = Counted(
            Counter(),
            Counter(),
            Counter(),
            Counter(),
            {},
            fields.keys(),
            list(columns.notes),
            periods,
        )
        for *texts, number, units, weights, squares, bad_count, bad_weight in groups.limit(
            _MOST_KINDS_OF_ROW
        ).fetchall():
            row = Row(*(text or None for text in texts))
            found.rows[row] += number
            found.units[row] += int(units)
            found.weights[row] += weights
            found.squares[row] += squares
            for role, cell in (("count", bad_count), ("weight", bad_weight)):
                if cell is not None:
                    found.faults[row] = (
                        f"The {role} column {quoted(names[role])} of {source} holds "
                        f"{quoted(cell)}. {_EXPECTED[role]}"
                    )
        for role in Row._fields:
            if role != "period" or not layout.period_unit:
                refuse_variety(len(cells(found.rows, role)), role, names.get(role))
        return found

    # Scores or timestamps in place of labels are refused from the first rows.
    found = kinds(columns.rows.limit(_FIRST_LOOK))
    if found.rows.total() == _FIRST_LOOK:
        found = kinds(columns.rows if columns.distinct is None else columns.distinct)
    if not found.rows:
        raise ValueError(f"There are no rows below the header of {source}.")
    if garbled := {text for row in found.rows for text in row if text and "\ufffd" in text}:
        raise ValueError(
            f"The text {listed(sorted(garbled))} in {source} could not be decoded. Give the "
            f"file's encoding, as in {option('encoding', 'cp1252')}."
        )
    if len(found.rows) >= _MOST_KINDS_OF_ROW:
        raise ValueError(f"There are over {_MOST_KINDS_OF_ROW:,} kinds of row in {source}.")
    is_short = 1 < found.rows.total() <= MOST_FREQUENCY_ROWS
    if is_short and "count" not in fields and layout.count is not False:
        never_repeats = all(number == 1 for row, number in found.rows.items() if any(row))
        ask_about_counts(columns, fields, never_repeats, source)
    return found


def _fields(
    columns: Columns, source: Source, names: dict[str, str], optional: Collection[str]
) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for role, name in names.items():
        found = columns.fields(name)
        if len(found) > 1:
            raise ValueError(f"There are {len(found)} columns named {quoted(name)} in {source}.")
        # The strata may well be the predicted classes.
        others = fields.keys() - ({"stratum"} if role == "prediction" else set())
        if twins := [other for other in others if [fields[other]] == found]:
            raise ValueError(f"{option(twins[0])} and {option(role)} are both {quoted(name)}.")
        if found:
            fields[role] = found[0]
        elif role not in optional:
            near = columns.names_near(name)
            hint = near_miss(name, near)
            if any(name in re.split(r'[,;|\t"\n]', each) for each in near):
                hint = " Its rows could not be split. Is a quote left open?"
            elif source.is_production and role == "prediction":
                hint += f" Give its name there with {option('production_prediction')}."
            raise ValueError(
                f"{option(role, name)} is not a column of {source}, which has "
                f"{listed(near) or 'none'}.{hint}"
            )
    return fields


def _prediction(field: Field, layout: Layout) -> str:
    """SQL for the label. A cell that holds no match, or no score, stays as it is."""
    if pattern := layout.prediction_pattern:
        group = min(re.compile(pattern).groups, 1)
        part = f"regexp_extract({field.text}, {literal(pattern)}, {group})"
        field = Field(f"coalesce(nullif({part}, ''), {field.text})")
    if layout.threshold is None:
        return field.sql
    # In single precision, 0.7 is less than the double 0.7.
    kind = "FLOAT" if field.type == "FLOAT" else "DOUBLE"
    if _NUMERIC.fullmatch(field.type):
        score, otherwise = f"CAST({field.sql} AS {kind})", "NULL"
        label = f"ENUM('{BELOW}', '{ABOVE}')"  # which is quicker to group than text
    else:
        score, otherwise, label = _number(field), field.text, "VARCHAR"
    below = f"WHEN {score} < '{layout.threshold!r}'::{kind} THEN '{BELOW}'::{label}"
    above = f"WHEN {score} <= 'inf'::{kind} THEN '{ABOVE}'::{label}"  # NaN is above infinity
    return f"CASE {below} {above} ELSE {otherwise} END"


def _number(field: Field) -> str:
    """SQL for a number, which may have a decimal comma, or NULL."""
    if _NUMERIC.fullmatch(field.type):
        return f"CAST({field.sql} AS DOUBLE)"
    with_comma = f"TRY_CAST(replace({field.text}, ',', '.') AS DOUBLE)"
    return f"coalesce(TRY_CAST({field.text} AS DOUBLE), {with_comma})"


def _weight(field: Field) -> str:
    """SQL for a weight, or NULL. A comma before three digits could be of either kind."""
    number = _number(field)
    is_weight = f"{number} BETWEEN 0 AND {_LARGEST_COUNT}"
    if not _NUMERIC.fullmatch(field.type):
        is_weight += rf" AND NOT regexp_full_match(trim({field.text}), '[1-9]\d{{0,2}},\d{{3}}')"
    return f"CASE WHEN {is_weight} THEN {number} END"


def _amounts(fields: dict[str, Field], times: list[str]) -> tuple[list[str], str]:
    """SQL for the further columns to select, and for the sums of a group of rows.

    `times` holds the column that says how often each row occurs, if there is one.
    """
    selected, faults = [*times], []
    for role, read in (("count", _units), ("weight", _weight)):
        faults.append("NULL")
        if role in fields:
            selected += [f"{read(fields[role])} AS a_{role}", f"{fields[role].sql} AS as_{role}"]
            written = f"coalesce(CAST(as_{role} AS VARCHAR), '')"
            faults[-1] = f"any_value(CASE WHEN a_{role} IS NULL THEN {written} END)"
    count, weight = ([f"a_{role}"] * (role in fields) for role in ("count", "weight"))
    products = [times + each for each in ([], count, count + weight, count + weight + weight)]
    sums = [f"coalesce(sum({' * '.join(each)}), 0)" if each else "count(*)" for each in products]
    return selected, ", ".join([*sums, *faults])


def _day(field: Field) -> str:
    """SQL that drops the time of day, so that millions of timestamps become a few dates."""
    if field.type == "TIMESTAMP WITH TIME ZONE":  # a plain cast consults a calendar for each row
        return f"CAST(make_timestamp(epoch_us({field.sql})) AS DATE)"
    if field.type.startswith("TIMESTAMP"):
        return f"CAST({field.sql} AS DATE)"
    if field.type != "VARCHAR":
        return field.sql
    others = f"regexp_replace(trim({field.sql}), {literal(dates.TIME_OF_DAY)}, ' ')"
    is_iso = f"{field.sql} LIKE '____-__-__%'"  # quicker than a regular expression
    return f"CASE WHEN {is_iso} THEN left({field.sql}, 10) ELSE {others} END"


def _units(field: Field) -> str:
    """SQL for a count, or NULL. 1,000 is a thousand, but 1.000 could also be one."""
    number = f"CAST({field.sql} AS DOUBLE)"
    if not _NUMERIC.fullmatch(field.type):
        text = f"trim({field.text})"
        number = rf"""CASE WHEN {text} NOT LIKE '%.___' THEN coalesce(TRY_CAST({text} AS DOUBLE),
            CASE WHEN regexp_full_match({text}, '\d{{1,3}}([,''\pZ]\d{{3}})+')
            THEN TRY_CAST(regexp_replace({text}, '\D', '', 'g') AS DOUBLE) END) END"""
    is_count = f"{number} BETWEEN 0 AND {_LARGEST_COUNT} AND {number} = floor({number})"
    return f"CASE WHEN {is_count} THEN {number} END"

"""What every reader returns: rows in DuckDB, and the columns and nested fields that they have."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from jaxmis.labels.layout import Source

MOST_FREQUENCY_ROWS = 5000
"""A longer table is not suspected of being a frequency table."""
MOST_SPARE_COLUMNS = 20
"""How many of the columns that nobody named are kept, to see whether one of them holds counts."""

_AROUND_A_NAME = ' \t\r\n"\xa0\u200b\ufeff'
_MOST_STRUCTURES = 10_000


class Request(NamedTuple):
    """What a reader is asked for."""

    source: Source
    names: Sequence[str]
    """The columns that the user named, with the prediction's first."""
    labels: Sequence[str]
    """The labels that the user named."""
    connection: DuckDBPyConnection
    scratch: Path
    """A file that the reader may write, which lasts as long as the connection."""
    types: Mapping[str, str]
    """The columns that are wanted only as dates or as numbers, with that type's name in SQL."""
    only_labels: bool
    """Whether each named column should have few different values."""


class Field(NamedTuple):
    sql: str
    type: str = "VARCHAR"
    places: tuple[int, ...] = ()
    """The columns that it comes from."""

    @property
    def text(self) -> str:
        return f"CAST({self.sql} AS VARCHAR)"


class Columns(NamedTuple):
    """Queries name columns by position, so that no name from a file becomes SQL."""

    rows: DuckDBPyRelation
    names: list[str]
    notes: Sequence[str] = ()
    reread: "Callable[[], Columns] | None" = None
    """A slower reading, for when these rows prove irregular."""
    has_loose_keys: bool = False
    """Whether rows may spell one name in several ways, as JSON objects can."""
    distinct: DuckDBPyRelation | None = None
    """If it is quicker to get: each different row once, with a last column `times`."""

    def fields(self, name: str) -> list[Field]:
        """Everything that answers to this name, which may be a dotted path into a column."""
        for head, path in splits(name):
            exact = [at for at, each in enumerate(self.names) if each == head]
            loose = [at for at, each in enumerate(self.names) if name_key(each) == name_key(head)]
            found = [
                field
                for at in (loose if self.has_loose_keys else exact or loose)
                for field in (self._nested(at, path) if path else [self._whole(at)])
            ]
            if len(found) > 1 and (path or self.has_loose_keys):
                sql = f"coalesce({', '.join(field.sql for field in found)})"
                return [Field(sql, places=tuple(at for field in found for at in field.places))]
            if found:
                return found
        return []

    def names_near(self, name: str) -> list[str]:
        """The dotted names in the column that this name starts with, or else all the columns."""
        head = name_key(name.split(".")[0])
        inside = {
            ".".join((each, *path)): None
            for at, each in enumerate(self.names)
            if name_key(each) == head and "." in name
            for structure in self._structures(at)
            for path in _leaves(structure)
            if path
        }
        return sorted(inside) or [each for each in self.names if each]

    def _whole(self, at: int) -> Field:
        return Field(f"#{at + 1}", str(self.rows.types[at]), (at,))

    def _json(self, at: int) -> str:
        column = self._whole(at)
        is_text = column.type == "VARCHAR"
        return f"TRY_CAST({column.sql} AS JSON)" if is_text else f"to_json({column.sql})"

    def _structures(self, at: int) -> list[Any]:
        shapes = self.rows.project(f"json_structure({self._json(at)})").distinct()
        return [json.loads(text) for (text,) in shapes.limit(_MOST_STRUCTURES).fetchall() if text]

    def _nested(self, at: int, path: str) -> list[Field]:
        pointers = {each for shape in self._structures(at) for each in _pointers(shape, path)}
        return [
            Field(f"json_extract_string({self._json(at)}, {literal(pointer)})", places=(at,))
            for pointer in sorted(pointers)
        ]


def used_and_spare(names: Sequence[str], request: Request) -> tuple[list[int], list[int]]:
    """The places of the wanted columns, and of a few others that could hold counts."""
    wanted = column_keys(request.names)
    used = [at for at, name in enumerate(names) if name_key(name) in wanted]
    others = (at for at in range(len(names)) if at not in used)
    return used, list(islice(others, MOST_SPARE_COLUMNS))


def kept_first(names: Sequence[str], kept: Sequence[int]) -> list[str]:
    """The names for rows that have only these columns. The rest follow, for messages."""
    return [names[at] for at in kept] + [name for at, name in enumerate(names) if at not in kept]


def only_names(names: list[str], request: Request) -> Columns:
    """Enough for a message, where a source has none of the wanted columns."""
    return Columns(request.connection.sql("SELECT NULL LIMIT 0"), names)


def literal(text: str) -> str:
    """SQL for a user's text. A bound parameter would make DuckDB load every row at once."""
    return "'" + text.replace("'", "''") + "'"


def name_key(name: str) -> str:
    return name.strip(_AROUND_A_NAME).casefold()


def splits(name: str) -> list[tuple[str, str]]:
    """Each way to cut a dotted name into a key and a path below it, the longest key first.

    >>> splits("a.b.c")
    [('a.b.c', ''), ('a.b', 'c'), ('a', 'b.c')]
    """
    parts = name.split(".")
    return [(".".join(parts[:cut]), ".".join(parts[cut:])) for cut in range(len(parts), 0, -1)]


def column_keys(names: Sequence[str]) -> set[str]:
    """The keys of all the columns that these names could lie in."""
    return {name_key(head) for name in names for head, _ in splits(name)}


def _pointers(structure: Any, path: str) -> Iterator[str]:
    """The JSON pointers that the path stands for in one result of `json_structure`."""
    if not path:
        yield ""
        return
    for head, rest in splits(path):
        if isinstance(structure, dict):
            steps = {
                key: each for key, each in structure.items() if name_key(key) == name_key(head)
            }
        elif isinstance(structure, list):
            steps = {head: structure[0]} if head.isdecimal() else {}
        else:  # "JSON" stands for the items of a list that differ in type
            steps = {head: structure} if structure == "JSON" and "." not in head else {}
        for key, inner in steps.items():
            step = key.replace("~", "~0").replace("/", "~1")
            yield from (f"/{step}{below}" for below in _pointers(inner, rest))


def _leaves(structure: Any) -> list[tuple[str, ...]]:
    children = {"0": structure[0]} if isinstance(structure, list) else structure
    if not isinstance(children, dict):
        return [()]
    return [(key, *path) for key, inner in children.items() for path in _leaves(inner)]

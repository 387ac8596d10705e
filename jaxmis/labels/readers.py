"""Open a file or a table in DuckDB, which counts rows without holding them in memory."""

import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path

import duckdb

from jaxmis.core.wording import printable
from jaxmis.labels import delimited, frames, json_rows, spreadsheets
from jaxmis.labels.columns import Columns, Request
from jaxmis.labels.grid import file_pattern
from jaxmis.labels.layout import Layout, Source

_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON = (".jsonl", ".ndjson", ".json")
_OFFLINE = dict.fromkeys(("autoinstall_known_extensions", "autoload_known_extensions"), "false")


@contextmanager
def opened(source: Source, layout: Layout) -> Iterator[Columns]:
    """The source's columns, which can be queried until the block ends."""
    names = layout.columns(source)
    types = {names[role]: kind for role, kind in layout.types.items() if role in names}
    labels = [label for each in layout.declared for label in each]
    with (
        tempfile.TemporaryDirectory(prefix="jaxmis-") as folder,
        duckdb.connect(config={**_OFFLINE, "temp_directory": ""}) as connection,
    ):
        connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        try:
            wanted, scratch = list(names.values()), Path(folder) / "rows"
            yield _columns(
                Request(source, wanted, labels, connection, scratch, types, layout.only_labels)
            )
        except (duckdb.Error, BadGzipFile, EOFError, zlib.error, UnicodeError) as error:
            # The rest of DuckDB's message lists its own options.
            cause = " ".join(str(error).split("\n\n")[0].split("Possible")[0].split())[:400]
            raise ValueError(f"{source} could not be read: {printable(cause)}") from None


def _columns(request: Request) -> Columns:
    path = request.source.data
    if not isinstance(path, Path):
        return frames.read(request)
    if not path.is_file():
        raise ValueError(f"{path} is not a file.")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".parquet", ".pq"):
        table = request.connection.read_parquet(file_pattern(path), hive_partitioning=False)
        return Columns(table, table.columns)
    reader = (
        spreadsheets if suffix in _SPREADSHEETS else json_rows if suffix in _JSON else delimited
    )
    return reader.read(request)

"""Small tables as spreadsheets save them: CSV or TSV in UTF-8."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from decant.errors import UsageError
from decant.formats.damage import MAX_RECORD_BYTES
from decant.formats.documents import find_layout, standardise
from decant.formats.inputs import InputFile

_DELIMITERS = ",;\t|"
_MAX_TITLE_LINES = 20
_BATCH_ROWS = 4096


def is_sheet(file: InputFile) -> bool:
    return file.name.lower().endswith((".csv", ".tsv"))


def read_sheet(file: InputFile, text_column: str | None) -> Iterator[pa.Table]:
    """Documents whose other columns are all strings. Blank rows, and any title above the header, are passed over."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    try:
        with io.TextIOWrapper(file.open(), "utf-8-sig") as lines:
            names, delimiter = _header(lines, file, text_column)
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
            rows = (_cells(row, names, file) for row in reader if any(map(str.strip, row)))
            while batch := list(islice(rows, _BATCH_ROWS)):
                table = pa.Table.from_pylist(batch)
                yield standardise(table, find_layout(table.schema, text_column, file.path))
    except UnicodeDecodeError:
        raise UsageError(f'{file.path} is not UTF-8. Save it as "CSV UTF-8".') from None
    except csv.Error as error:
        raise UsageError(f"{file.path} is not valid CSV: {error}.") from None


def _header(lines: Iterator[str], file: InputFile, text_column: str | None) -> tuple[list[str], str]:
    """The first line that names a column of text, split at whichever delimiter makes it do so."""
    refusals = [UsageError(f"{file.path} is empty.")]
    for line in islice(filter(str.strip, lines), _MAX_TITLE_LINES):
        delimiter = max(_DELIMITERS, key=line.count)
        names = [name.strip() for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
        try:
            find_layout(pa.schema([(name, pa.string()) for name in names if name]), text_column, file.path)
        except UsageError as refusal:
            refusals.append(refusal)
        else:
            return names, delimiter
    raise refusals[:2][-1]


def _cells(row: list[str], names: list[str], file: InputFile) -> dict[str, str]:
    if any(map(str.strip, row[len(names) :])):
        raise UsageError(f"{file.path} has more cells than headings in the row {row[0][:40]!r}. Is a text unquoted?")
    return {name: cell for name, cell in zip(names, row + [""] * len(names), strict=False) if name}

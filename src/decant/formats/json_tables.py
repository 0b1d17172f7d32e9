"""A whole table in one JSON object, as pandas writes it by default, or as an API wraps its rows."""

import json
import re
from collections.abc import Callable
from typing import Any

from decant.formats.cursor import text_chunks
from decant.formats.damage import MAX_RECORD_BYTES
from decant.formats.files import Source
from decant.formats.json_rows import excess

# Under another name, a list of objects may be only a part of a document, such as its comments.
_WRAPPERS = ("data", "rows", "records", "items", "results", "examples", "documents")
_NEXT_OBJECT = re.compile(rb"\}[ \t\r]*\n\s*\{")  # cannot occur within one JSON value


def rows_in(source: Source, is_text: Callable[[str], bool]) -> list[dict[str, Any]] | None:
    """None unless the file is such an object. One that has a string in a column of text is itself a row."""
    table = _only_object(source)
    if not table or any(is_text(name) and isinstance(value, str) for name, value in table.items()):
        return None
    if _all(list, [table.get("columns"), table.get("data")]) and _all(list, table["data"]):  # orient="split"
        names = list(map(str, table["columns"]))
        fits = len(set(names)) == len(names) and all(len(row) == len(names) for row in table["data"])
        return [dict(zip(names, row, strict=True)) for row in table["data"]] if fits else None
    values = list(table.values())
    if _all(dict, values):
        if any(map(is_text, table)) or all(map(str.isdigit, values[0])):  # by columns
            if any(column.keys() != values[0].keys() for column in values):
                return None
            table = {label: {name: column[label] for name, column in table.items()} for label in values[0]}
        return [{"index": label} | row for label, row in table.items()]
    lists = [value for name, value in table.items() if name.lower() in _WRAPPERS or len(table) == 1]
    if len(lists) == 1 and isinstance(lists[0], list) and _all(dict, lists[0]):
        return lists[0]
    if _all(list, values) and len(set(map(len, values))) == 1:
        return [dict(zip(table, row, strict=True)) for row in zip(*values, strict=True)]
    return None


def _only_object(source: Source) -> dict[str, Any] | None:
    """Within the limits of any other JSON object. What is wrong with a file is for the reader of those to say."""
    data = bytearray()
    for chunk in text_chunks(source):
        data += chunk.data
        if chunk.damage or len(data) > MAX_RECORD_BYTES or _NEXT_OBJECT.search(chunk.data):
            return None
    try:
        found = None if excess(data) else json.loads(data.decode("utf-8-sig"), strict=False)
    except ValueError:
        return None
    return found if isinstance(found, dict) else None


def _all(kind: type, values: list[Any]) -> bool:
    return all(isinstance(value, kind) for value in values)

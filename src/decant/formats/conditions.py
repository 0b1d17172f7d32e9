"""Conditions on a table's rows, written in DuckDB's SQL. DuckDB gets no access to files or the network."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from decant.errors import UsageError

MAX_CHARACTERS = 1 << 20

_SEALED: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "threads": 1,
}
_MACROS = r"""
CREATE MACRO as_list(given) AS if(typeof(given) = 'VARCHAR', [given::VARCHAR], TRY_CAST(given AS VARCHAR[]));
CREATE MACRO under(name, sites) AS
    list_bool_or([ends_with('.' || name, '.' || ltrim(lower(site), '.')) FOR site IN as_list(sites)]);
-- regexp_matches would compile the large Unicode classes three times for each batch.
CREATE MACRO mentions(haystack, words) AS '' <> regexp_extract(haystack, '(?i)(^|[^\pL\pM\pN])('
    -- An empty alternative would match between any two signs, and the last one matches nothing.
    || array_to_string([regexp_escape(word) FOR word IN as_list(words) IF word <> ''] || ['[^\s\S]'], '|')
    || ')($|[^\pL\pM\pN])')
"""
_CHANGING_FUNCTIONS = """SELECT function_name FROM duckdb_functions()
    WHERE stability = 'VOLATILE' OR (stability <> 'CONSISTENT' AND len(parameters) = 0)"""
_OTHER_ROWS = ("SUBQUERY", "WINDOW", "STAR", "POSITIONAL_REFERENCE", "PARAMETER")
_ONE_QUERY_AT_A_TIME = threading.RLock()


class Condition:
    """One expression that is true or not of a row, from that row alone."""

    def __init__(self, text: str) -> None:
        if not 0 < len(text.strip()) <= MAX_CHARACTERS:
            raise UsageError(f"A condition has 1 to {MAX_CHARACTERS:,} characters, as in \"domain = 'example.org'\".")
        self.text, self._is_tried = text, False
        with self._database() as database:
            self._expression = duckdb.SQLExpression(text)
            [(tree,)] = database.execute("SELECT json_serialize_sql(?::VARCHAR)", [f"SELECT {text}"]).fetchall()
            changing = {name for (name,) in database.execute(_CHANGING_FUNCTIONS).fetchall()}
            nodes = list(_nodes(json.loads(tree)))
        for node in nodes:
            if node.get("class") in _OTHER_ROWS:
                raise self.refusal("It must name its columns, and can have no subquery or window.")
            if node.get("function_name") in changing:
                raise self.refusal(f"{node['function_name']}() could give another result in another run.")
        bound = {name for node in nodes if node.get("class") == "LAMBDA" for name in _names(node["lhs"])}
        # As everywhere in SQL, letter case does not matter in them.
        self.columns = list(dict.fromkeys(name for name in _names(json.loads(tree)) if name not in bound))

    def holds(self, table: pa.Table) -> np.ndarray:
        """For each row, whether the condition is true. A null is not."""
        with self._database() as database:
            rows = database.from_arrow(table)
            if not self._is_tried:
                rows.filter(self._expression)  # refuses an aggregate, which a projection would take
                self._is_tried = True
            answer = rows.select(self._expression).to_arrow_table().column(0)
        if answer.type not in (pa.bool_(), pa.null()):
            raise self.refusal(f"It gives {answer.type}, not true or false. Compare it with something.")
        return np.asarray(answer.cast(pa.bool_()).fill_null(False))

    def refusal(self, why: str) -> UsageError:
        shown = self.text if len(self.text) <= 200 else f"{self.text[:200]}..."
        return UsageError(f"Cannot use the condition `{shown}`. {why}")

    @contextmanager
    def _database(self) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            with _ONE_QUERY_AT_A_TIME:
                yield _connection()
        except (duckdb.Error, RecursionError) as error:
            raise self.refusal(str(error).partition("\n\nLINE ")[0][:500]) from None


@cache
def _connection() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config=_SEALED)
    database.execute(f"{_MACROS}; SET TimeZone = 'UTC'; SET lock_configuration = true").fetchall()
    return database


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from _nodes(child)


def _names(tree: Any) -> Iterator[str]:
    for node in _nodes(tree):
        if node.get("class") == "COLUMN_REF":
            yield node["column_names"][0]
        elif node.get("class") == "FUNCTION" and node.get("schema") not in (None, "", "main"):
            yield node.get("catalog") or node["schema"]  # text.lower() parses as a function of the schema `text`

"""What happened to one document in a run, or would happen to it under a recipe, and why."""

import codecs
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from decant.analysis.lookup import Found, find, read_again
from decant.analysis.saved_run import SELF_CONTAINED, SavedRun
from decant.engine.findings import masked_strings
from decant.engine.outcomes import apply_local
from decant.errors import DecantError, UsageError
from decant.formats.bodies import is_compressed, looks_like_html
from decant.formats.columns import HTML, OFFSET, PIECE, PLACE, with_column
from decant.formats.damage import MAX_RECORD_BYTES
from decant.formats.documents import as_documents
from decant.formats.loose import as_text
from decant.formats.storage import expanded
from decant.recipes.loader import RecipeSource, load_recipe
from decant.recipes.recipe import READ
from decant.steps.base import LocalStep, Outcome
from decant.steps.rules import OWN, Rule, Rules
from decant.steps.url import Url

_MOST_SURVIVORS = 20


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """Of one rule, or of a step that is no table of rules."""

    step: str
    result: Literal["passes", "removes", "not tried"]
    reason: str | None = None
    rule: str = ""
    value: float | None = None
    limit: float | None = None
    note: str = ""


@dataclass(kw_only=True)
class Explanation:
    """Its id, URL and text have their email and IP addresses masked."""

    id: str | None
    url: str | None
    dump: str | None = None
    kept: bool = True
    removal: Verdict | None = None
    duplicate_of: str | None = None
    survivor_url: str | None = None
    source_file: str | None = None
    source_offset: int | None = None
    text: str | None = None  # as the filters first saw it
    verdicts: list[Verdict] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def explain(out: str | Path, name: str, *, limit: int = 10, source: bool = True) -> list[Explanation]:
    """Up to `limit` of a run's documents with this URL or id. With `source`, each is read again from the input."""
    if limit < 1:
        raise UsageError("The limit must be 1 or more.")
    run, name = SavedRun.open(out), name.encode(errors="replace").decode()
    return [_masked(_explained(run, found, source)) for found in find(run, name, limit)]


def explain_file(recipe: RecipeSource, file: str | Path, *, url: str | None = None, **choices: Any) -> Explanation:
    """Try every local step on one HTML or text file. The other arguments are `run`'s."""
    loaded, batch = load_recipe(recipe, **choices), _as_document(file, url)
    explanation = Explanation(id=batch["id"][0].as_py(), url=url, text=batch["text"][0].as_py())
    for name, step in loaded.steps.items():
        if not isinstance(step, LocalStep):
            explanation.verdicts.append(Verdict(step=name, result="not tried", note="needs the whole corpus"))
        elif isinstance(step, Url) and not url:
            explanation.verdicts.append(Verdict(step=name, result="not tried", note="needs --url"))
        elif not explanation.kept and _is_empty(batch):
            explanation.verdicts.append(Verdict(step=name, result="not tried", note="no text is left"))
        else:
            step.prepare()
            batch, verdicts = _tried(name, step, batch, explanation)
            explanation.verdicts += verdicts
            explanation.removal = next((each for each in explanation.verdicts if each.result == "removes"), None)
            explanation.kept = explanation.removal is None
    return _masked(explanation)


def _as_document(file: str | Path, url: str | None) -> pa.Table:
    if not (path := expanded(file)).is_file():
        raise UsageError(f"There is no file {file} on this machine. Give one HTML or text file.")
    if path.stat().st_size > MAX_RECORD_BYTES:
        raise UsageError(f"{path} is over {MAX_RECORD_BYTES >> 20} MiB, the most that one document may have.")
    content = path.read_bytes()
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if is_compressed(content) or content.startswith((b"WARC/", b"PAR1", b"%PDF-")) or (b"\0" in content and not wide):
        raise UsageError(f"{path} is not one HTML or text file. For a corpus: decant run, then decant explain OUT URL.")
    suffix = path.suffix.lower()
    if suffix in (".html", ".htm", ".xhtml") or (suffix not in (".txt", ".md") and looks_like_html(content)):
        body: dict[str, Any] = {"html": content}
    else:
        body = {"text": as_text(content)}
    row = body | {"id": path.name.encode(errors="replace").decode(), "url": url, "dump": "default"}
    batch = as_documents(pa.Table.from_pylist([row]))
    for column, kind in ((OFFSET, np.int64), (PIECE, np.int32), (PLACE, np.uint64)):
        batch = batch.append_column(column, pa.array(np.zeros(1, kind)))
    return batch


def _explained(run: SavedRun, found: Found, source: bool) -> Explanation:
    row = found.row
    explanation = Explanation(id=row["id"], url=row["url"], dump=row["dump"], kept=found.kept)
    explanation.source_file, explanation.source_offset = found.place or (None, None)
    if not found.kept:
        explanation.removal = _recorded_removal(run, row)
        if survivor := row["duplicate_of"]:
            holders = [other.row for other in find(run, survivor, _MOST_SURVIVORS) if other.place != found.place]
            holders = [other for other in holders if other["dump"] == row["dump"]] or holders
            explanation.duplicate_of = survivor
            explanation.survivor_url = holders[0]["url"] if len({other["url"] for other in holders}) == 1 else None
    batch = None
    if explanation.removal and run.kind(row["step"]) == "url":
        explanation.notes.append("The text of a page that the URL filter blocked is not shown.")
    elif not explanation.removal or row["step"] != READ:
        batch = _from_source(run, found, explanation) if source else None
        if batch and row.get("language"):
            batch = with_column(batch, "language", pa.array([row["language"]]))
        explanation.text = batch["text"][0].as_py() if batch else row.get("text")
        if not batch and explanation.text:
            explanation.notes.append("The text is the one stored in the output.")
        explanation.verdicts = list(_verdicts(run, row, batch, explanation))
        if explanation.removal and _precedes_url_filter(run, row["step"]):
            explanation.text = None
            explanation.notes.append("The text is not shown, as the page never reached the URL filter.")
    return explanation


def _precedes_url_filter(run: SavedRun, step: str) -> bool:
    names, name = list(run.steps), step.partition(".")[0]
    return name in names and any(run.kind(later) == "url" for later in names[names.index(name) :])


def _recorded_removal(run: SavedRun, row: Mapping[str, Any]) -> Verdict:
    rule = run.steps[row["step"]].get(row["reason"], "") if run.kind(row["step"]) == "rules" else ""
    rule = rule.replace(f" {OWN}", f" {row['limit']:g}") if rule.endswith(f" {OWN}") else rule
    return Verdict(result="removes", rule=rule, **{key: row[key] for key in ("step", "reason", "value", "limit")})


def _from_source(run: SavedRun, found: Found, explanation: Explanation) -> pa.Table | None:
    try:
        if not found.place:
            raise DecantError("The output's index is damaged or missing, so the document's source is not known.")
        return read_again(run, *found.place)
    except DecantError as error:
        explanation.notes.append(str(error))
        return None


def _verdicts(
    run: SavedRun, row: Mapping[str, Any], batch: pa.Table | None, explanation: Explanation
) -> Iterator[Verdict]:
    """Steps that need only the text are tried again. The others are known from the record, up to the removal."""
    removal, reached = explanation.removal, True
    for name in run.steps:
        removed_here = removal is not None and removal.step.partition(".")[0] == name
        verdicts: list[Verdict] = []
        if batch and run.kind(name) in (*SELF_CONTAINED, "extract") and (reached or not _is_empty(batch)):
            try:
                batch, verdicts = _tried(name, run.build(name), batch, explanation)
            except (DecantError, ImportError) as error:
                explanation.notes.append(f"Step '{name}' cannot be tried again: {error}")
                batch = None
        first = next((verdict.reason for verdict in verdicts if verdict.result == "removes"), None)
        if verdicts and reached and first != (row["reason"] if removed_here else None):
            explanation.notes.append(
                f"Step '{name}' decided otherwise in the run. A step that is not tried again may have edited the text."
            )
        if removal and removed_here and not verdicts:
            verdicts = [removal]
        yield from verdicts or [_passed(run, name, row) if reached else Verdict(step=name, result="not tried")]
        reached = reached and not removed_here


def _passed(run: SavedRun, name: str, row: Mapping[str, Any]) -> Verdict:
    """With what the step left in the row, if that was kept."""
    kind, options = run.kind(name), run.steps[name]
    if kind == "language" and "language" in row:
        score, limit = row.get("language_score"), options["min_score"]
        return Verdict(step=name, result="passes", value=score, limit=limit, note=row["language"] or "")
    if kind == "minhash" and (size := row.get("minhash_cluster_size") or 0) > 1:
        return Verdict(step=name, result="passes", note=f"in a cluster of {size:,}")
    return Verdict(step=name, result="passes", value=_number(row.get(options.get("column"))) if kind else None)


def _tried(name: str, step: Any, batch: pa.Table, explanation: Explanation) -> tuple[pa.Table, list[Verdict]]:
    """The document as the step leaves it, even if it removes it; and the verdicts."""
    outcome = apply_local(name, step, batch)
    if HTML in batch.column_names and HTML not in outcome.batch.column_names:
        explanation.text = outcome.batch["text"][0].as_py()
    # A user's function leaves nothing of a row that it drops.
    edited = batch if outcome.batch["text"].null_count else outcome.batch
    if not isinstance(step, Rules) or (outcome.reason and outcome.reason[0].as_py() not in (None, *step.rules)):
        return edited, [_whole_verdict(name, batch, outcome)]
    verdicts = []
    for reason, (values, limits) in outcome.measures.items():
        rule = replace(Rule.parse(step.rules[reason]), limit=float(np.ravel(limits)[0]))
        result: Any = "removes" if rule.removes(values)[0] else "passes"
        value, limit = float(values[0]), _number(rule.limit)
        verdicts.append(Verdict(step=name, result=result, reason=reason, rule=str(rule), value=value, limit=limit))
    return edited, verdicts


def _whole_verdict(name: str, given: pa.Table, outcome: Outcome) -> Verdict:
    reason = None if outcome.reason is None else outcome.reason[0].as_py()
    value, limit = (None if each is None else _number(float(each[0])) for each in (outcome.value, outcome.limit))
    before, after = (table["text"][0].as_py() for table in (given, outcome.batch))
    notes = [f"{len(before):,} → {len(after):,} characters"] if before and after and before != after else []
    added = (column for column in ("language", "token_count") if column in outcome.batch.column_names)
    notes += [f"{column} {outcome.batch[column][0]}" for column in added if column not in given.column_names]
    result: Any = "removes" if reason else "passes"
    return Verdict(step=name, result=result, reason=reason, value=value, limit=limit, note=", ".join(notes))


def _is_empty(batch: pa.Table) -> bool:
    return not any(batch[name][0].as_py() for name in ("text", HTML) if name in batch.column_names)


def _number(value: object) -> float | None:
    return value if isinstance(value, int | float) and math.isfinite(value) else None


def _masked(explanation: Explanation) -> Explanation:
    names = ("id", "url", "duplicate_of", "survivor_url", "text")
    strings = masked_strings([getattr(explanation, name) for name in names])
    return replace(explanation, **dict(zip(names, strings, strict=True)))

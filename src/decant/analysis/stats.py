"""Histograms of document metrics over a corpus, as a whole or in groups."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from decant.analysis.corpus import metric_names, work_folder
from decant.analysis.findings import is_ours, refuse_to_replace, write_table
from decant.analysis.pages import plot_file, stats_page, stats_plots
from decant.analysis.stats_counting import OTHERS, UNKNOWN, Counting, Totals, add_up, group_names
from decant.dedup.ranks import dumps_newest_first
from decant.engine.corpus import Corpus
from decant.engine.executors import open_executor
from decant.engine.progress import Progress
from decant.engine.run import refuse_overlap
from decant.errors import UsageError
from decant.formats.atomic import write_text
from decant.formats.columns import INTERNAL, without
from decant.formats.files import printable, whole
from decant.formats.lists import read_list
from decant.formats.reading import ReadReport, read
from decant.formats.storage import Inputs, local_output
from decant.recipes.loader import with_input_options
from decant.text.histograms import HIGHS, LOWS, Histogram

# Penedo et al. 2024, in the FineWeb blog post: phrases that ChatGPT favours.
MARKER_PHRASES = (
    *("delve", "as a large language model", "it's important to note", "rich tapestry"),
    *("intertwined", "certainly!", "dive into"),
)
QUANTILES = {"p01": 0.01, "p05": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95, "p99": 0.99}
TABLES = ("summary", "histograms", "phrases", "domains")
USUAL_GROUPS, MOST_GROUPS, MOST_PHRASES, TOP_DOMAINS = 100, 1000, 200, 20

_WORDS = "real_words"
_FILES_CHECKED = 16


@dataclass(frozen=True, kw_only=True)
class Stats:
    """Each table is also a Parquet file of that name in `out`."""

    out: Path
    by: str | None
    documents: int
    without_text: int
    groups: int  # how many there are; the tables list the largest
    damage: list[str]
    summary: pa.Table = field(repr=False)
    histograms: pa.Table = field(repr=False)
    phrases: pa.Table = field(repr=False)
    domains: pa.Table = field(repr=False)


class _Measured(NamedTuple):
    histogram: Histogram
    total: float


def stats(
    inputs: Inputs,
    out: str | Path = "decant-stats",
    *,
    by: str | None = None,
    top: int | None = None,
    metrics: str | Iterable[str] | None = None,
    phrases: Path | Iterable[str] | None = None,
    where: str | Iterable[str] | None = None,
    files: int | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Stats:
    """Measure every document of the input. The arguments are `decant stats`'s."""
    if top is None:
        top = MOST_GROUPS if by == "dump" else USUAL_GROUPS
    if not 1 <= top <= MOST_GROUPS:
        raise UsageError(f"--top must be from 1 to {MOST_GROUPS:,}.")
    folder, names = local_output(out), list(dict.fromkeys([*metric_names(metrics), _WORDS]))
    counting, plots = Counting(by, names, _phrases(phrases)), [folder / "plots" / f"{name}.svg" for name in names]
    refuse_to_replace([*(folder / f"{table}.parquet" for table in TABLES), folder / "stats.html", *plots], overwrite)
    with open_executor("local", workers, {}) as executor:
        corpus = Corpus.open(inputs, with_input_options(settings, files=files), where)
        refuse_overlap(folder, [*corpus.sources, *(file.path for file in corpus.files)])
        _check_groups_exist(corpus, by)
        with work_folder(folder) as work:
            scanned = corpus.scan("measure", counting, work, executor, progress or Progress())
            totals = add_up(scanned.files, work, top, TOP_DOMAINS)
    measured = _by_group(totals, by)
    result = Stats(
        out=folder,
        by=by,
        documents=scanned.documents,
        without_text=scanned.without_text,
        groups=totals.groups,
        damage=scanned.damage,
        summary=_summary(measured, names),
        histograms=_histograms(measured, names),
        phrases=_phrase_table(measured, counting),
        domains=_domain_table(totals, measured, in_sequence=by == "dump"),
    )
    histograms = {name: {group: own[at].histogram for group, own in measured.items()} for at, name in enumerate(names)}
    _write(result, histograms)
    return result


def _write(result: Stats, histograms: dict[str, dict[str, Histogram]]) -> None:
    plots = stats_plots(histograms, result.by)
    for earlier in filter(is_ours, list((result.out / "plots").glob("*.svg"))):
        earlier.unlink()
    for table in TABLES:
        write_table(getattr(result, table), result.out / f"{table}.parquet")
    for name, plot in plots.items():
        write_text(result.out / "plots" / f"{name}.svg", plot_file(plot))
    write_text(result.out / "stats.html", stats_page(result, plots))


def _phrases(given: Path | Iterable[str] | None) -> list[str]:
    if given is None:
        return list(MARKER_PHRASES)
    entries = read_list(given) if isinstance(given, Path) else [given] if isinstance(given, str) else given
    phrases = list(dict.fromkeys(entry.strip().lower().replace("’", "'") for entry in entries if entry.strip()))
    if not 0 < len(phrases) <= MOST_PHRASES:
        raise UsageError(f"There are {len(phrases):,} phrases to count; it takes 1 to {MOST_PHRASES}.")
    if any(printable(phrase) != phrase for phrase in phrases):
        raise UsageError("A phrase is not valid UTF-8.")
    return phrases


def _check_groups_exist(corpus: Corpus, by: str | None) -> None:
    """Before the work, by the heads of some files."""
    if by in (None, "dump"):
        return
    columns: dict[str, None] = {}
    for file in corpus.files[:: 1 + len(corpus.files) // _FILES_CHECKED]:
        if (head := next(read(whole(file), corpus.recipe.input.reading(), ReadReport()), None)) is not None:
            if group_names(head, by).null_count < len(head):
                return
            filled = [name for name in without(head, INTERNAL).column_names if head[name].null_count < len(head)]
            columns |= dict.fromkeys(filled)
    if columns:
        hint = " `decant run fineweb INPUT --until language` adds it." if by == "language" else ""
        needed = "url" if by in ("domain", "host") else by
        raise UsageError(f"--by {by} needs a column '{needed}'.{hint} The input has: {', '.join(columns)}.")


def _by_group(totals: Totals, by: str | None) -> dict[str, list[_Measured]]:
    """For each group, its columns. Dumps come oldest first, and other groups largest first."""
    groups = totals.cells["group"].combine_chunks().dictionary_encode()
    codes = np.asarray(groups.indices)
    metrics, bins, documents, sums = (np.asarray(column) for column in totals.cells.columns[1:])
    starts = np.flatnonzero(np.diff(metrics, prepend=-1) | np.diff(codes, prepend=-1))
    names, found = groups.dictionary.tolist(), defaultdict(list)
    for start, stop in pairwise([*starts, len(codes)]):
        histogram = Histogram(bins[start:stop].astype(np.int64), documents[start:stop])
        found[names[codes[start]]].append(_Measured(histogram, float(sums[start:stop].sum())))
    largest_first = sorted(found, key=lambda name: -found[name][0].histogram.total)
    order = dumps_newest_first(found)[::-1] if by == "dump" else largest_first
    return {name: found[name] for name in sorted(order, key=lambda name: name in (OTHERS, UNKNOWN))}


def _table(rows: Iterable[Sequence[Any]], **columns: pa.DataType) -> pa.Table:
    return pa.Table.from_pylist([dict(zip(columns, row, strict=True)) for row in rows], pa.schema(columns))


def _summary(measured: Mapping[str, list[_Measured]], metrics: Sequence[str]) -> pa.Table:
    rows = (
        (group, metric, histogram.total, total / histogram.total, *histogram.quantile(list(QUANTILES.values())))
        for group, columns in measured.items()
        for metric, (histogram, total) in zip(metrics, columns, strict=False)
    )
    numbers = dict.fromkeys(["mean", *QUANTILES], pa.float64())
    return _table(rows, group=pa.string(), metric=pa.string(), documents=pa.int64(), **numbers)


def _histograms(measured: Mapping[str, list[_Measured]], metrics: Sequence[str]) -> pa.Table:
    histograms = [column.histogram for columns in measured.values() for column in columns[: len(metrics)]]
    which = (
        np.repeat(np.arange(len(histograms)), [len(each.bins) for each in histograms]) if histograms else np.arange(0)
    )
    bins = np.concatenate([each.bins for each in (Histogram(), *histograms)])
    return pa.table(
        {
            "group": pa.array(measured, pa.string()).take(which // len(metrics)),
            "metric": pa.array(metrics).take(which % len(metrics)),
            "low": LOWS[bins],
            "high": HIGHS[bins],
            "documents": np.concatenate([each.counts for each in (Histogram(), *histograms)]),
        }
    )


def _phrase_table(measured: Mapping[str, list[_Measured]], counting: Counting) -> pa.Table:
    rows = []
    for group, columns in measured.items():
        words = max(columns[counting.metrics.index(_WORDS)].total, 1)
        for phrase, (histogram, total) in zip(counting.phrases, columns[len(counting.metrics) :], strict=True):
            having = histogram.total - int(histogram.count_below(1))
            rows.append((group, phrase, round(total), having, 1e6 * total / words))
    counts = dict.fromkeys(["occurrences", "documents"], pa.int64())
    return _table(rows, group=pa.string(), phrase=pa.string(), **counts, per_million_words=pa.float64())


def _domain_table(totals: Totals, measured: Mapping[str, list[_Measured]], *, in_sequence: bool) -> pa.Table:
    """Each group's top domains. `in_sequence` adds those of the group before, and the change of share since then."""
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for group, domain, documents in zip(*totals.domains.to_pydict().values(), strict=True):
        counts[group][domain] = documents
    rows, top_before = [], list[str]()
    before: dict[str, float] | None = None
    for group, columns in measured.items():
        shares = {domain: count / columns[0].histogram.total for domain, count in counts[group].items()}
        top = sorted(shares, key=lambda domain: -shares[domain])[:TOP_DOMAINS]
        if not in_sequence or group == OTHERS:
            before, top_before = None, []
        for domain in dict.fromkeys(top + top_before):
            change = None if before is None else shares.get(domain, 0) - before.get(domain, 0)
            rank = top.index(domain) + 1 if domain in top else None
            rows.append((group, domain, rank, counts[group].get(domain, 0), shares.get(domain, 0), change))
        before, top_before = shares, top
    names, numbers = dict.fromkeys(["group", "domain"], pa.string()), dict.fromkeys(["share", "change"], pa.float64())
    return _table(rows, **names, rank=pa.int64(), documents=pa.int64(), **numbers)

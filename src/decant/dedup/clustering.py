"""From keys to a verdict on each document that has a copy.

1. `link`: documents that share a key get an edge to the one that leads that key.
2. `components`: edges become clusters.
3. `gather`: each member of a cluster is sent there with its id and rank.
4. `elect`: each cluster chooses its survivor, and sends every member a verdict.

The parts of old indexes are further tasks, numbered after the input's. A *tier* says whose copies win outright:
0 is the old indexes, then come the dumps from the newest, if their order matters.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from decant.dedup.digests import name_hashes
from decant.dedup.inbox import Inbox, deliver_to_tasks
from decant.dedup.index import Part, write_part
from decant.dedup.keys import NO_KEY, key_matrix
from decant.dedup.ranks import dumps_newest_first
from decant.dedup.roster import Census, grouped, read_roster, write_roster
from decant.dedup.shuffle import RunTasks, Shuffle
from decant.formats.piles import STEP_BYTES, gathered, in_steps

VERDICT = pa.schema(
    {
        "item": pa.uint64(),
        "fingerprint": pa.uint64(),
        "survives": pa.bool_(),
        "survivor": pa.large_string(),  # its id
        "size": pa.int64(),
        "similarity": pa.float32(),  # NaN unless it was checked
    }
)
_LABEL = pa.schema({"item": pa.uint64(), "key": pa.uint64()})
_INDEXED = ("keys", "check", "sketch")
_SPREAD = np.uint64(0x9E3779B97F4A7C15)  # odd, so that multiplying by it loses nothing
_TASK = np.uint64(32)


@dataclass(frozen=True, kw_only=True)
class Clustering:
    folder: Path
    tasks: int
    scope: str
    prefers_newest: bool
    min_similarity: float | None
    saves_index: bool
    has_old: bool
    dumps: tuple[str, ...] = ()  # newest first; known once every task has emitted

    @contextmanager
    def emit(self, task: int) -> Iterator[Callable[[pa.Table], None]]:
        """Takes tables of id, dump, fingerprint, rank, a list of `keys`, and perhaps `check` and `sketch`."""
        first = task << 32

        def add(documents: pa.Table) -> None:
            nonlocal first
            send(self._key_records(documents, first))
            enrol(documents if self.saves_index or self.min_similarity else documents.drop_columns("keys"))
            first += len(documents)

        with self._keys.writer(task) as send, write_roster(self._roster(task)) as enrol:
            yield add

    def census(self, tasks: range) -> Census:
        return Census.take(map(self._roster, tasks))

    def decide(self, census: Census, old: Sequence[Part], run: RunTasks) -> None:
        if old:
            run("load index", len(old), partial(self._load, old))
        counts = census.counts + self.census(range(self.tasks, self.tasks + len(old))).counts
        ordered = self.scope == "iterative" or (self.prefers_newest and self.scope == "global")
        plan = replace(self, dumps=tuple(dumps_newest_first(census.dumps)) if ordered else ())

        partitions = self._keys.deliver_hashed(len(counts), run)
        run("link", partitions, plan._link)

        spans = grouped(counts, census.fresh_starts if self.scope == "dump" else ())
        self._edges.deliver(partitions, [span.start << 32 for span in spans], run)
        run("components", len(spans), partial(plan._find_components, spans, counts))

        groups = grouped(counts, range(len(counts)))
        deliver_to_tasks(self._labels, len(spans), counts, run)
        run("gather", len(groups), partial(plan._gather, groups))

        partitions = self._members.deliver_hashed(len(groups), run)
        run("elect", partitions, plan._elect)
        deliver_to_tasks(self._verdicts, partitions, census.counts, run)

    def save_index(self, census: Census, folder: Path, run: RunTasks) -> list[Any]:
        """Write the parts of an index, and return their entries."""
        groups = grouped(census.counts, range(self.tasks))
        return run("save index", len(groups), partial(self._save_part, folder, groups))

    def verdicts(self, task: int) -> Inbox:
        return Inbox(self._verdicts, task, VERDICT)

    def _key_records(self, documents: pa.Table, first: int) -> pa.Table:
        keys = key_matrix(documents)
        columns = {"key": keys, "item": np.arange(first, first + len(keys), dtype=np.uint64)[:, None]}
        if "check" in documents.column_names:
            columns["check"] = np.asarray(documents["check"])[:, None]
        if self.scope == "dump":
            columns["key"] = keys ^ name_hashes(documents["dump"])[:, None]
        elif self.scope == "iterative" or self.has_old:
            # The order of the dumps is not known yet, so a dump stands for its tier.
            is_old = first >> 32 >= self.tasks
            columns["tier"] = np.where(is_old, np.uint64(0), self._tier_marks(documents["dump"]))[:, None]
        valid = keys != NO_KEY
        return pa.table({name: np.broadcast_to(values, keys.shape)[valid] for name, values in columns.items()})

    def _tier_marks(self, dumps: pa.Array | pa.ChunkedArray) -> np.ndarray:
        return name_hashes(dumps) if self.scope == "iterative" else np.ones(len(dumps), np.uint64)

    def _tiers(self, marks: np.ndarray) -> np.ndarray:
        """The tiers for hashes of dumps' names, in which 0 stands for an old index."""
        known = np.concatenate([np.zeros(1, np.uint64), name_hashes(pa.array(self.dumps, pa.string()))])
        order = np.argsort(known)
        return order[known.searchsorted(marks, sorter=order)].astype(np.uint64)

    def _load(self, parts: Sequence[Part], number: int) -> None:
        with self.emit(self.tasks + number) as add:
            for rows in parts[number].read():
                zeros = np.zeros(len(rows), np.uint64)
                described = {"id": rows["id"].cast(pa.large_string()), "dump": pa.repeat("", len(rows))}
                features = {name: rows[name] for name in _INDEXED if name in rows.column_names}
                add(pa.table(described | {"fingerprint": zeros, "rank": zeros} | features))

    def _link(self, partition: int) -> None:
        from decant.dedup.leaders import with_leaders

        def read() -> Iterator[pa.Table]:
            for records in self._keys.read(partition):
                if self.scope == "iterative":
                    tiers = self._tiers(np.asarray(records["tier"]))
                    records = records.drop_columns("tier").append_column("tier", pa.array(tiers))
                yield records

        with self._edges.writer(partition) as send:
            for led in with_leaders(read):
                rows, leaders = led.followers()
                edges = pa.table({"item": np.asarray(led.records["item"])[rows], "leader": leaders})
                if self._attaches:
                    tiers = np.asarray(led.records["tier"])[rows]
                    across = tiers != np.asarray(led.leaders["tier"])[led.rows[rows]]
                    edges = edges.append_column("across", pa.array(across)).filter(tiers != 0)
                send(edges)

    @property
    def _attaches(self) -> bool:
        """Whether a copy of a better tier's document goes without joining that document's cluster to any other.

        Where each removal is checked, large clusters do no harm, and a document must meet all its candidates.
        """
        return (self.scope == "iterative" or self.has_old) and not self.min_similarity

    def _find_components(self, spans: Sequence[range], counts: Sequence[int], number: int) -> None:
        from decant.dedup.components import Forest

        span = spans[number]
        before = np.cumsum([0, *counts[span.start : span.stop]])

        def nodes(edges: pa.Table) -> Iterator[np.ndarray]:
            for items in (np.asarray(edges[name]).view(np.int64) for name in ("item", "leader")):
                yield before[(items >> 32) - span.start] + (items & 0xFFFFFFFF)

        pa.default_memory_pool().release_unused()  # the forest is NumPy's, and cannot reuse it
        forest = Forest(int(before[-1]), self.folder)
        for edges in gathered(self._edges.read(number), STEP_BYTES):
            forest.join(*nodes(edges.filter(~np.asarray(edges["across"])) if self._attaches else edges))
        for edges in gathered(self._edges.read(number), STEP_BYTES) if self._attaches else ():
            forest.attach(*nodes(edges.filter(edges["across"])))
        with self._labels.writer(number) as send:
            for members, roots in forest.members():
                tasks = before.searchsorted(members, "right") - 1
                items = (tasks + span.start) << 32 | members - before[tasks]
                clusters = (roots + sum(counts[: span.start])).view(np.uint64) * _SPREAD
                send(pa.table([items.view(np.uint64), clusters], schema=_LABEL))

    def _gather(self, groups: Sequence[range], number: int) -> None:
        with self._members.writer(number) as send:
            for task in groups[number]:
                labels = Inbox(self._labels, task, _LABEL)
                for documents in self._documents(task):
                    rows, labelled = labels.take(len(documents))
                    if len(rows):
                        send(self._as_members(documents.take(rows), labelled, is_old=task >= self.tasks))

    def _as_members(self, documents: pa.Table, labels: pa.Table, is_old: bool) -> pa.Table:
        tiers = np.full(len(documents), not is_old, np.uint64)
        if self.dumps and not is_old:
            tiers = self._tiers(name_hashes(documents["dump"]))
        carried = ["id", "fingerprint", "rank", *(["keys", "sketch"] if self.min_similarity else [])]
        columns = {name: documents[name] for name in carried}
        return pa.table(columns | {"tier": tiers, "item": labels["item"], "key": labels["key"]})

    def _elect(self, partition: int) -> None:
        from decant.dedup.leaders import with_leaders

        read = partial(self._members.read, partition)
        if self.min_similarity:
            from decant.dedup.verify import checked_leaders

            elections = checked_leaders(read, self.min_similarity, self.folder)
        else:
            elections = with_leaders(read)
        with self._verdicts.writer(partition) as send:
            for led in elections:
                items = np.asarray(led.records["item"])
                verdicts = [
                    items,
                    led.records["fingerprint"],
                    np.asarray(led.leaders["item"])[led.rows] == items,
                    led.leaders["id"].take(led.rows),
                    led.sizes[led.rows],
                    np.full(len(items), np.nan, np.float32) if led.similarity is None else led.similarity,
                ]
                send(pa.table(verdicts, schema=VERDICT).filter(items >> _TASK < self.tasks))

    def _save_part(self, folder: Path, groups: Sequence[range], number: int) -> Any:
        tables = (table for task in groups[number] for table in self._indexed(task))
        return write_part(folder, number, gathered(tables, STEP_BYTES))

    def _indexed(self, task: int) -> Iterator[pa.Table]:
        """A removed document stands in the index under its survivor's id, unless removals are checked."""
        inbox = self.verdicts(task)
        for documents in self._documents(task):
            rows, verdicts = inbox.take(len(documents))
            source, keep = np.arange(len(documents)), np.ones(len(documents), bool)
            source[rows] = len(documents) + np.arange(len(rows))
            if self.min_similarity:
                keep[rows] = np.asarray(verdicts["survives"])
            ids = pa.chunked_array(documents["id"].chunks + verdicts["survivor"].chunks).take(source)
            features = {name: documents[name] for name in _INDEXED if name in documents.column_names}
            yield pa.table({"id": ids} | features).filter(keep)

    def _documents(self, task: int) -> Iterator[pa.Table]:
        return chain.from_iterable(map(in_steps, read_roster(self._roster(task))))

    def _roster(self, task: int) -> Path:
        return self.folder / "rosters" / str(task)

    @property
    def _keys(self) -> Shuffle:
        return Shuffle(self.folder / "keys", "key")

    @property
    def _edges(self) -> Shuffle:
        return Shuffle(self.folder / "edges", "item")

    @property
    def _labels(self) -> Shuffle:
        return Shuffle(self.folder / "labels", "item")

    @property
    def _members(self) -> Shuffle:
        return Shuffle(self.folder / "members", "key")

    @property
    def _verdicts(self) -> Shuffle:
        return Shuffle(self.folder / "verdicts", "item")

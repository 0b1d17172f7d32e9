"""DCLM's removal of repeated paragraphs and documents (Li et al. 2024, arXiv:2406.11794; BFF's mode old-both)."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from decant.dedup.bloom import Shard, plan_shards
from decant.dedup.digests import fingerprints
from decant.dedup.inbox import stale_decisions
from decant.formats.blocks import BlockReader, write_blocks
from decant.formats.columns import with_text
from decant.steps.base import GlobalStep, Job, Outcome, Phase, RunPhase, reasons

_REASONS = ("duplicate_ngrams",)


class Bloom(GlobalStep):
    """Remove the paragraphs, and the documents, most of whose n-grams came earlier in the same shard."""

    ngram: int = Field(13, ge=1, le=100)
    """Tokens in an n-gram. A paragraph with fewer always stays."""
    threshold: float = Field(0.8, ge=0, lt=1)
    """Remove a paragraph or a document if a larger share of its n-grams came earlier."""
    false_positives: float = Field(0.01, ge=1e-9, le=0.2)
    """How often a full filter may take a new n-gram for an old one."""
    max_filter_bytes: int = Field(1 << 30, ge=1 << 10, le=1 << 38)
    """The most that a worker's filter takes. A shard is as much of the input as this holds."""

    @contextmanager
    def emit(self, job: Job, task: int) -> Iterator[Callable[[pa.Table], None]]:
        from decant.dedup.bloom_kernels import paragraph_keys

        total = most = 0

        def add(batch: pa.Table) -> None:
            nonlocal total, most
            keys = paragraph_keys(batch["text"], self.ngram)
            for chunk in keys.chunks:
                counts = np.diff(np.asarray(chunk.values.offsets)[np.asarray(chunk.offsets)])
                total, most = total + counts.sum(), counts.max(initial=most)
            file.write(pa.table({"fingerprint": fingerprints(batch), "keys": keys}))

        with write_blocks(_file(job, "keys", task)) as file:
            yield add
        with write_blocks(_file(job, "counts", task)) as file:
            file.write(pa.table({"total": [total], "most": [most]}))

    def decide(self, job: Job, documents: Mapping[str, int], run: RunPhase) -> None:
        counts = [_read_counts(job, task) for task in range(job.tasks)]
        most = max((each["most"] for each in counts), default=0)
        shards = plan_shards([each["total"] for each in counts], most, self.false_positives, self.max_filter_bytes)
        run(Phase(name="sift", tasks=len(shards), run=partial(_sift, job, shards, self.threshold)))

    def apply(self, job: Job, task: int, batches: Iterator[pa.Table]) -> Iterator[Outcome]:
        with BlockReader(_file(job, "verdicts", task)) as file:
            for batch, verdicts in zip_longest(batches, file):
                if (
                    batch is None
                    or verdicts is None
                    or not np.array_equal(fingerprints(batch), verdicts["fingerprint"])
                ):
                    raise stale_decisions()
                yield self._outcome(batch, verdicts)

    def _outcome(self, batch: pa.Table, verdicts: pa.Table) -> Outcome:
        from decant.dedup.bloom_kernels import without_paragraphs

        share, repeated = np.asarray(verdicts["share"]), verdicts["repeated"].combine_chunks()
        stays = share <= self.threshold
        counts = {"paragraphs removed": repeated.filter(stays).flatten().true_count}
        return Outcome(
            batch=with_text(batch, without_paragraphs(batch["text"], repeated)),
            reason=reasons(_REASONS, np.where(stays, -1, 0)),
            value=share,
            limit=np.full(len(batch), self.threshold),
            counts=counts | {"shards": pc.sum(verdicts["first"]).as_py()},
        )


def _sift(job: Job, shards: list[Shard], threshold: float, number: int) -> None:
    from decant.dedup.bloom_kernels import BloomFilter

    shard = shards[number]
    seen = BloomFilter(shard.blocks, shard.capacity)
    for task in shard.tasks:
        with BlockReader(_file(job, "keys", task)) as tables, write_blocks(_file(job, "verdicts", task)) as file:
            for table in tables:
                keys = table["keys"].combine_chunks()
                verdicts = seen.sift(keys, threshold)
                repeated = pa.LargeListArray.from_arrays(keys.offsets, verdicts.repeated)
                file.write(pa.table(verdicts._asdict() | {"repeated": repeated, "fingerprint": table["fingerprint"]}))


def _read_counts(job: Job, task: int) -> dict[str, int]:
    with BlockReader(_file(job, "counts", task)) as file:
        return file[0].to_pylist()[0]


def _file(job: Job, kind: str, task: int) -> Path:
    return job.scratch / kind / f"{task}.blocks"

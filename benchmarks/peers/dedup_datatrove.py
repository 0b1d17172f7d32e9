"""datatrove's four MinHash stages, Parquet to Parquet on one core: `dedup_datatrove.py OUT INPUT`."""

import sys

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline import dedup
from datatrove.pipeline.readers import ParquetReader
from datatrove.pipeline.writers import ParquetWriter


def deduplicate(out: str, source: str) -> None:
    config = dedup.MinhashConfig(num_buckets=14, hashes_per_bucket=8, n_grams=5)
    signatures, buckets, removals = (f"{out}/{name}" for name in ("signatures", "buckets", "removals"))
    jobs = [
        (1, [ParquetReader(source), dedup.MinhashDedupSignature(signatures, config=config)]),
        (config.num_buckets, [dedup.MinhashDedupBuckets(signatures, buckets, config=config)]),
        (1, [dedup.MinhashDedupCluster(buckets, removals, config=config)]),
        (1, [ParquetReader(source), dedup.MinhashDedupFilter(removals), ParquetWriter(f"{out}/data")]),
    ]
    for number, (tasks, pipeline) in enumerate(jobs):
        LocalPipelineExecutor(pipeline, tasks=tasks, workers=1, logging_dir=f"{out}/logs/{number}").run()


if __name__ == "__main__":
    deduplicate(*sys.argv[1:])

"""datatrove's four MinHash stages, Parquet to Parquet on one core: `dedup_datatrove.py INPUT OUT`."""

import json
import sys
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline import dedup
from datatrove.pipeline.readers import ParquetReader
from datatrove.pipeline.writers import ParquetWriter
from harness import cpu_seconds


def deduplicate(source: str, out: str, limit: int = -1) -> None:
    config = dedup.MinhashConfig(num_buckets=14, hashes_per_bucket=8, n_grams=5)
    signatures, buckets, removals = (f"{out}/{name}" for name in ("signatures", "buckets", "removals"))
    jobs = [
        (1, [ParquetReader(source, limit=limit), dedup.MinhashDedupSignature(signatures, config=config)]),
        (config.num_buckets, [dedup.MinhashDedupBuckets(signatures, buckets, config=config)]),
        (1, [dedup.MinhashDedupCluster(buckets, removals, config=config)]),
        (1, [ParquetReader(source, limit=limit), dedup.MinhashDedupFilter(removals), ParquetWriter(f"{out}/data")]),
    ]
    for number, (tasks, pipeline) in enumerate(jobs):
        LocalPipelineExecutor(pipeline, tasks=tasks, workers=1, logging_dir=f"{out}/logs/{number}").run()


if __name__ == "__main__":
    source, out = sys.argv[1:]
    deduplicate(source, f"{out}/warm", limit=10)
    seconds = cpu_seconds(partial(deduplicate, source, out))
    kept = sum(pq.read_metadata(path).num_rows for path in Path(out, "data").glob("*.parquet"))
    print(json.dumps({"seconds": seconds, "kept": kept}))

"""FineWeb in datatrove, on one core: `datatrove_fineweb.py CRAWL OUT LANGUAGE_MODEL`.

With no arguments it prints where datatrove keeps its block list.
"""

import json
import sys
from pathlib import Path

import pyarrow.parquet as pq
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline import dedup, filters
from datatrove.pipeline.extractors import Trafilatura
from datatrove.pipeline.formatters import PIIFormatter
from datatrove.pipeline.readers import JsonlReader, WarcReader
from datatrove.pipeline.tokens import TokensCounter
from datatrove.pipeline.writers import JsonlWriter, ParquetWriter
from datatrove.utils._import_utils import ASSETS_PATH
from fasttext.FastText import _FastText
from tldextract import TLDExtract


def run_fineweb(crawl: str, out: str, language_model: str) -> int:
    # Both would otherwise go to the network.
    url = filters.URLFilter()
    url.tldextractor = TLDExtract(suffix_list_urls=())
    language = filters.LanguageFilter(languages=["en"])
    language.model._model = _FastText(language_model)

    # The faster of datatrove's choices: xxhash in place of FineWeb's SHA-1, and no compression between jobs.
    config = dedup.MinhashConfig(num_buckets=14, hashes_per_bucket=8, n_grams=5)
    filtered, signatures, buckets, removals = (f"{out}/{name}" for name in ("filtered", "sigs", "buckets", "removals"))
    filtering = [
        WarcReader(crawl, glob_pattern="**/*-*.warc*"),
        url,
        Trafilatura(favour_precision=True),
        language,
        filters.GopherRepetitionFilter(),
        filters.GopherQualityFilter(),
        filters.C4QualityFilter(filter_no_terminal_punct=False),
        filters.FineWebQualityFilter(),
        JsonlWriter(filtered, compression=None),
    ]
    finishing = [dedup.MinhashDedupFilter(removals), PIIFormatter(), TokensCounter("openai-community/gpt2")]
    jobs = [
        (1, filtering),
        (1, [JsonlReader(filtered), dedup.MinhashDedupSignature(signatures, config=config)]),
        (config.num_buckets, [dedup.MinhashDedupBuckets(signatures, buckets, config=config)]),
        (1, [dedup.MinhashDedupCluster(buckets, removals, config=config)]),
        (1, [JsonlReader(filtered), *finishing, ParquetWriter(f"{out}/data")]),
    ]
    for number, (tasks, pipeline) in enumerate(jobs):
        job = LocalPipelineExecutor([], tasks=tasks, workers=1, logging_dir=f"{out}/logs/{number}")
        # Between tasks the executor copies its pipeline, which a loaded fastText model does not survive.
        job.pipeline = pipeline
        for rank in range(tasks):
            job._run_for_rank(rank)
    return sum(pq.read_metadata(path).num_rows for path in Path(out, "data").glob("*.parquet"))


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(json.dumps(str(next(Path(ASSETS_PATH).glob("url_filter*.tar.gz")))))
    else:
        print(json.dumps(run_fineweb(*sys.argv[1:])))

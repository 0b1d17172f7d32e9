"""datatrove's statistics blocks that need no model, on texts in Parquet: `datatrove_stats.py TEXTS PHRASE...`."""

import json
import sys
import tempfile
import time

import pyarrow.parquet as pq
from datatrove.data import Document
from datatrove.pipeline import stats


def seconds_of(block: stats.DocStats, texts: list[str]) -> float:
    block.extract_stats(Document(text="This sentence loads the word splitter.", id=""))
    documents = [Document(text=text, id=str(row)) for row, text in enumerate(texts)]
    start = time.process_time()
    for _ in block.run(iter(documents)):
        pass
    return time.process_time() - start


if __name__ == "__main__":
    texts = pq.read_table(sys.argv[1])["text"].to_pylist()
    with tempfile.TemporaryDirectory() as folder:
        options = {"output_folder": folder, "groups_to_compute": ["summary", "histogram"]}
        kinds = (stats.DocStats, stats.LineStats, stats.ParagraphStats, stats.SentenceStats, stats.WordStats)
        blocks = [*(kind(**options) for kind in kinds), stats.WordsContaminationStats(words=sys.argv[2:], **options)]
        metrics = sum(len(block.extract_stats(Document(text="One sentence.", id=""))) for block in blocks)
        print(json.dumps({"metrics": metrics, "seconds": sum(seconds_of(block, texts) for block in blocks)}))

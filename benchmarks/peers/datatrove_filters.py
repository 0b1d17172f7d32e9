"""datatrove's four FineWeb filters on a Parquet file of texts: `datatrove_filters.py TEXTS RESULTS`."""

import json
import sys
import time

import pyarrow as pa
import pyarrow.parquet as pq
from datatrove.data import Document
from datatrove.pipeline import filters

STEPS = {
    "gopher_repetition": filters.GopherRepetitionFilter(),
    "gopher_quality": filters.GopherQualityFilter(),
    "c4": filters.C4QualityFilter(filter_no_terminal_punct=False),
    "fineweb_quality": filters.FineWebQualityFilter(),
}


def judge(text: str) -> dict[str, str | None]:
    document = Document(text=text, id="")
    for name, step in STEPS.items():
        if (answer := step.filter(document)) is not True:
            return {"reason": f"{name}/{answer[1]}", "text": None}
    return {"reason": None, "text": document.text}


if __name__ == "__main__":
    texts = pq.read_table(sys.argv[1])["text"].to_pylist()
    for step in STEPS.values():
        step.filter(Document(text="This sentence loads the word splitter.", id=""))
    start = time.process_time()
    results = [judge(text) for text in texts]
    seconds = time.process_time() - start
    pq.write_table(pa.Table.from_pylist(results), sys.argv[2])
    print(json.dumps(seconds))

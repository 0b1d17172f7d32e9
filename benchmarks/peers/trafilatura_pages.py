"""trafilatura without comments, on the labelled pages in the given folder: their texts."""

import json
import sys

import pyarrow.parquet as pq
import trafilatura

pages = pq.read_table(sys.argv[1], columns=["html"])["html"].to_pylist()
texts = [trafilatura.extract(html, include_comments=False) or "" for html in pages]
print(json.dumps(texts))

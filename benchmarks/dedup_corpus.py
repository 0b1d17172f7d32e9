"""Seeded corpora for the deduplication benchmarks, recombined from real sentences."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq


@cache
def web_texts(data: Path) -> pa.Array:
    return pq.read_table(data / "text" / "web.parquet", columns=["text"])["text"].combine_chunks()


@cache
def sentences(data: Path, shortest: int, longest: int) -> pa.Array:
    found = (sentence for text in web_texts(data).to_pylist() for sentence in re.split(r"(?<=[.!?])\s+|\n", text))
    return pa.array(sorted({sentence for sentence in found if shortest <= len(sentence) <= longest}))


def joined(pool: pa.Array, choices: np.ndarray) -> pa.Array:
    """A text for each row of `choices`."""
    ends = pa.array(np.arange(0, choices.size + 1, choices.shape[1], dtype=np.int32))
    return pc.binary_join(pa.ListArray.from_arrays(ends, pool.take(choices.ravel())), " ")


def write_texts(texts: pa.Array, folder: Path, number: int, first_id: int) -> None:
    """With ids as long as Common Crawl's."""
    digits = pc.utf8_lpad(pa.array(np.arange(first_id, first_id + len(texts))).cast(pa.string()), 36, "0")
    table = pa.table({"text": texts, "id": pc.binary_join_element_wise("<urn:uuid:", digits, ">", "")})
    folder.mkdir(parents=True, exist_ok=True)
    rows = max(1, len(texts) * (8 << 20) // texts.nbytes)
    pq.write_table(
        table, folder / f"{number:05d}.parquet", compression="zstd", use_dictionary=False, row_group_size=rows
    )

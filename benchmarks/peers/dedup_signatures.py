"""CPU seconds for the signatures of a Parquet file's texts: `dedup_signatures.py TEXTS word|char`."""

import json
import sys
from functools import partial

import daft
import pyarrow.parquet as pq
from daft.functions import minhash, normalize
from harness import cpu_seconds
from rensa import RMinHash

CHARACTERS = 25
BATCH = 64


def daft_words(table) -> None:
    text = normalize(daft.col("text"), remove_punct=True, lowercase=True, nfd_unicode=True, white_space=True)
    daft.from_arrow(table).select(minhash(text, num_hashes=112, ngram_size=5, hash_function="xxhash")).collect()


def daft_characters(table) -> None:
    """Daft's shingles are of words, so each character is made one."""
    spaced = [" ".join(text.replace(" ", "_")) for text in table["text"].to_pylist()]
    signature = minhash(daft.col("text"), num_hashes=128, ngram_size=CHARACTERS, hash_function="xxhash")
    daft.from_pydict({"text": spaced}).select(signature).collect()


def rensa_characters(table) -> None:
    for batch in table.to_batches(BATCH):
        texts = batch["text"].to_pylist()
        shingles = [[text[at : at + CHARACTERS] for at in range(len(text) - CHARACTERS + 1)] for text in texts]
        RMinHash.digest_matrix_from_token_sets(shingles, 128, 1)


def main(path: str, kind: str) -> dict[str, float]:
    daft.set_runner_native(num_threads=1)
    table = pq.read_table(path, columns=["text"])
    ways = {"word": {"Daft": daft_words}, "char": {"Daft": daft_characters, "rensa": rensa_characters}}[kind]
    for way in ways.values():
        way(table.slice(0, 10))
    return {name: cpu_seconds(partial(way, table), repeats=3) for name, way in ways.items()}


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))

"""MinHash signatures of real web text on one core, against Daft and rensa.

The peer's environment needs: pip install daft rensa numpy pyarrow
"""

from functools import partial

import pyarrow as pa
from dedup_corpus import web_texts
from harness import arguments, ask_peer, cpu_seconds, print_table

from decant.steps.minhash import MinHash

STEPS = {
    "word": MinHash(),
    "char": MinHash(shingle="char", ngram=25, normalise=(), bands=8, rows=16),
}


def main() -> None:
    options = arguments(__doc__).parse_args()
    batch = pa.table({"text": web_texts(options.data)})
    megabytes = batch.nbytes / 1e6
    rows = []
    for kind, step in STEPS.items():
        step.features(batch.slice(0, 1))
        own = cpu_seconds(partial(step.features, batch), repeats=3)
        peers = ask_peer(options.peer_python, "dedup_signatures.py", options.data / "text" / "web.parquet", kind)
        for name, seconds in ({"Decant": own} | peers).items():
            rows.append((kind, name, f"{megabytes / seconds:.0f}", f"{seconds / own:.1f}"))
    print_table(("Shingles", "Tool", "MB/s", "Time, Decant = 1"), rows)


if __name__ == "__main__":
    main()

"""Connected components alone, on an array far larger than the processor's caches and mapped from disk.

As in DCLM, a cluster has 4.8 documents from anywhere in the corpus, and each copy has an edge for each of 8 bands.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from harness import arguments, cpu_seconds, print_table

from decant.dedup.components import Forest

BANDS = 8
COPIES = 2949.3 / 615.2
EDGES_AT_ONCE = 2_000_000
SPREAD = 2_654_435_761


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--documents", type=int, default=100_000_000)
    documents = parser.parse_args().documents
    clusters, rng = round(documents / COPIES), np.random.default_rng(0)
    rounds, seconds = BANDS * (documents - clusters) // EDGES_AT_ONCE, 0.0
    with tempfile.TemporaryDirectory() as folder:
        Forest(1, Path(folder)).join(*np.zeros((2, 1), np.int64))
        forest = Forest(documents, Path(folder))
        for _ in range(rounds):
            copies = np.sort(rng.integers(clusters, documents, EDGES_AT_ONCE))
            leaders = copies * SPREAD % clusters
            start = time.process_time()
            forest.join(copies, leaders)
            seconds += time.process_time() - start
        listing = cpu_seconds(lambda: sum(1 for _ in forest.members()))
    edges = rounds * EDGES_AT_ONCE
    row = (f"{documents:,}", f"{edges:,}", f"{1e9 * seconds / edges:.0f}", f"{1e9 * listing / documents:.0f}")
    print_table(("Documents", "Edges", "Joining, ns/edge", "Listing, ns/document"), [row])


if __name__ == "__main__":
    main()

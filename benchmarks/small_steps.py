"""CPU time of the url, pii and token_count steps on web.parquet, and the cost of compiling a block list.

python benchmarks/small_steps.py --blocklist adult.tar.gz
"""

import os
import resource
import tempfile

import pyarrow.parquet as pq
from harness import arguments, cpu_seconds, print_table

from decant.steps.pii import Pii
from decant.steps.token_count import TokenCount
from decant.steps.url import Url

BATCH_ROWS = 128


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def measure(name, step, documents):
    step.prepare()
    first = cpu_seconds(lambda: step.apply(documents[:1]))
    batches = [documents[row : row + BATCH_ROWS] for row in range(0, len(documents), BATCH_ROWS)]
    seconds = cpu_seconds(lambda: list(map(step.apply, batches)))
    rate = f"{documents['text'].nbytes / 1e6 / seconds:.0f}" if step.needs_text else ""
    return [name, f"{first * 1e3:.0f}", f"{seconds / len(documents) * 1e6:.0f}", rate]


def main():
    parser = arguments(__doc__)
    parser.add_argument("--blocklist", required=True, help="a list of UT1's size")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as os.environ["DECANT_CACHE"]:
        url, before = Url(blocklist=options.blocklist), peak_megabytes()
        print(f"The list compiles in {cpu_seconds(url.prepare):.1f} s and {peak_megabytes() - before} MB.")
        documents = pq.read_table(options.data / "text" / "web.parquet").combine_chunks()
        steps = {"url": url, "pii": Pii(), "token_count": TokenCount()}
        rows = [measure(name, step, documents) for name, step in steps.items()]
    print_table(["Step", "First document, ms", "µs a document", "MB/s"], rows)


if __name__ == "__main__":
    main()

"""`decant.extract` against resiliparse's main-content mode, from bytes to text. Needs the resiliparse extra."""

from functools import partial

import pyarrow.parquet as pq
from harness import arguments, cpu_seconds, print_table
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree

import decant

ROUNDS = 3


def resiliparse(html: bytes) -> str:
    """Told that every page is UTF-8, so it spends nothing on detection."""
    return extract_plain_text(HTMLTree.parse_from_bytes(html, "utf-8"), main_content=True)


def main() -> None:
    pages = pq.read_table(arguments(__doc__).parse_args().data / "pages", columns=["html"])["html"].to_pylist()
    engines = {
        "resiliparse": resiliparse,
        "Decant": decant.extract,
        "Decant, Markdown": partial(decant.extract, format="markdown"),
        "Decant, all visible text": partial(decant.extract, threshold=0),
    }
    decant.extract(pages[0])
    rounds = [[cpu_seconds(lambda f=f: list(map(f, pages))) for f in engines.values()] for _ in range(ROUNDS)]
    best, megabytes = [min(times) for times in zip(*rounds, strict=True)], sum(map(len, pages)) / 1e6
    rows = [
        (name, f"{seconds / len(pages) * 1000:.2f}", f"{megabytes / seconds:.0f}", f"{best[0] / seconds:.1f}")
        for name, seconds in zip(engines, best, strict=True)
    ]
    print_table(["Extractor", "ms a page", "MB/s", "Times resiliparse"], rows)


if __name__ == "__main__":
    main()

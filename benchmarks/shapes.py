"""Each local step's speed on ordinary, very short, very long and non-Latin documents, through `decant.step`.

All shapes but Chinese hold the same web text: as it is, cut into sentences or into runs of four words, joined, and in
Cyrillic letters.
"""

import html
import string
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from dedup_corpus import sentences, web_texts
from harness import arguments, print_table

import decant

LONG_BYTES = 2 << 20
SHORT_CHARACTERS = 40, 160
TINY_WORDS = 4
CYRILLIC = "абцдефгхийклмнопщрстувшжыз"
ROUNDS = 3
LEAST_URLS = 1000


def shapes(data: Path, size: int) -> dict[str, list[str]]:
    ordinary = web_texts(data).to_pylist()
    chinese = pq.read_table(list((data / "pages").glob("magic-html-*")), columns=["main_text"])["main_text"].to_pylist()
    whole = "\n".join(ordinary)
    words = whole[: ROUNDS * size].split()
    letters = str.maketrans(string.ascii_letters, CYRILLIC + CYRILLIC.upper())
    return {
        "ordinary": ordinary,
        "short": sorted(sentences(data, *SHORT_CHARACTERS).to_pylist(), key=lambda sentence: sentence[::-1]),
        "tiny": [" ".join(words[start : start + TINY_WORDS]) for start in range(0, len(words), TINY_WORDS)],
        "long": [whole[start : start + LONG_BYTES] for start in range(0, len(whole), LONG_BYTES)],
        "Cyrillic": [text.translate(letters) for text in ordinary],
        "Chinese": chinese * (ROUNDS * size // len("".join(chinese).encode()) + 1),
    }


def rounds(texts: list[str], size: int) -> list[list[str]]:
    """Other texts for each round, so that a step's caches are no warmer than in a run."""
    parts, room = [[]], size
    for text in texts:
        if room <= 0:
            if len(parts) == ROUNDS:
                break
            parts.append([])
            room = size
        parts[-1].append(text)
        room -= len(text.encode())
    return parts


def as_page(text: str) -> bytes:
    """With a menu, since a page of one block is spared the model."""
    menu = '<nav><a href="/">Home</a></nav>'
    body = "".join(f"<p>{html.escape(line)}</p>" for line in text.splitlines())
    return f'<html><head><meta charset="utf-8"></head><body>{menu}<article>{body}</article></body></html>'.encode()


def table_for(step: str, texts: list[str]) -> tuple[pa.Table, int]:
    """The table, and the size of what the step reads."""
    if step == "extract":
        table = pa.table({"html": [as_page(text) for text in texts]})
    elif step == "url":
        paths = ["-".join(text[: len(text) // 20].split())[:2000] for text in texts]
        paths *= -(-LEAST_URLS // len(paths))
        urls = [f"https://www.site-{number}.example.org/{path}" for number, path in enumerate(paths)]
        table = pa.table({"url": urls, "text": [""] * len(urls)})
    else:
        table = pa.table({"text": texts})
    return table, table.column(0).nbytes


def steps(data: Path, model: Path | None) -> dict[str, tuple[str, dict[str, object]]]:
    plain = (
        *("url", "extract", "gopher_repetition", "gopher_quality", "c4", "fineweb_quality", "bad_words", "dclm_clean"),
        *("dclm_quality", "dclm_repetition", "dclm_lines", "repair", "pii", "token_count", "edu"),
    )
    german = {"languages": "de", "settings": str(data / "fineweb-2-configs")}
    return {name: (name, {}) for name in plain} | {
        "language, py3langid": ("language", {}),
        **({"language, fastText": ("language", {"model": str(model)})} if model else {}),
        "language_rules": ("language_rules", german | {"top_2_gram": "top_2gram_chars > own"}),
        "decontaminate": ("decontaminate", {"benchmarks": str(data / "benchmarks")}),
        "where": ("where", {"condition": "mentions(text, ['river', 'case law'])"}),
    }


def megabytes_a_second(name: str, options: dict[str, object], parts: list[list[str]]) -> float:
    step, speeds = decant.step(name, embedded=True, **options), []
    step(table_for(name, parts[0][:1])[0])
    for texts in parts:
        table, size = table_for(name, texts)
        start = time.process_time()
        step(table)
        speeds.append(size / 1e6 / (time.process_time() - start))
    return max(speeds)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", type=Path, help="lid.176.ftz")
    parser.add_argument("--megabytes", type=int, default=4, help="of each shape in each round")
    parser.add_argument("--steps", nargs="+", help="only those whose names start so")
    options = parser.parse_args()
    size = options.megabytes << 20
    texts = {shape: rounds(all_texts, size) for shape, all_texts in shapes(options.data, size).items()}
    rows = []
    for label, (name, settings) in steps(options.data, options.model).items():
        if not options.steps or label.startswith(tuple(options.steps)):
            speeds = [megabytes_a_second(name, settings, parts) for parts in texts.values()]
            rows.append([label, *(f"{speed:,.0f}" for speed in speeds), f"{speeds[0] / min(speeds):.1f}"])
    print_table(["MB/s", *texts, "ordinary / slowest"], rows)


if __name__ == "__main__":
    main()

"""Recipe dclm beside recipe fineweb, step by step, on the page crawl with --embedded and one worker.

The classifier is trained first, on question-and-answer texts against web text.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import arguments, print_table
from main_job import measure

DECANT = [sys.executable, "-m", "decant"]
REPEATS = 4


def step_costs(recipe: str, crawl: Path, out: Path, *settings: str) -> dict[str, float]:
    """Milliseconds of CPU for each page of the crawl: the least of several runs, of which the first compiles."""
    runs = []
    for _ in range(REPEATS):
        measure([*DECANT, "run", recipe, crawl, "-o", out, "--embedded", "--workers", 1, *settings], out)
        counts = json.loads((out / "run.json").read_text())["counts"]
        runs.append({name: 1000 * step["cpu_seconds"] / counts["documents"] for name, step in counts["steps"].items()})
    print(f"{recipe} keeps {counts['kept']:,} of {counts['documents']:,} pages.")
    costs = {name: min(run[name] for run in runs) for name in runs[0]}
    return costs | {"all": sum(costs.values())}


def main() -> None:
    data = arguments(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as temporary:
        crawl, model, out = (Path(temporary, name) for name in ("crawl", "model", "out"))
        subprocess.run([sys.executable, data.parent / "tools" / "make_crawl.py", crawl], check=True)
        sets = ["--positive", data / "text" / "instructions.parquet", "--negative", data / "text" / "web.parquet"]
        measure([*DECANT, "classifier", "train", "--kind", "fasttext", *sets, "-o", model], model)
        costs = [
            step_costs("dclm", crawl, out, "--set", f"classifier.model={model}"),
            step_costs("fineweb", crawl, out),
        ]
    steps = sorted(costs[0] | costs[1], key="all".__eq__)
    rows = [[step, *(f"{side[step]:.3f}" if step in side else "" for side in costs)] for step in steps]
    print_table(["ms a page", "dclm", "fineweb"], rows)


if __name__ == "__main__":
    main()

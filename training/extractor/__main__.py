"""Rebuild the extractor's weights from the labelled pages: python -m training.extractor

With --held-out DIR, train instead one model for each fold of sites, on the other folds, for benchmarks/extraction*.py.
"""

import argparse
from pathlib import Path

from decant.extraction.model import WEIGHTS_FILE
from training.extractor.examples import make_examples
from training.extractor.labels import label_blocks
from training.extractor.pages import OUTER_FOLDS, held_out_file, outer_fold, read_pages
from training.extractor.recipe import train


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[3] / "shared" / "data")
    parser.add_argument("--held-out", type=Path, metavar="DIR")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    pages = [page for page in read_pages(options.data / "pages") if page.scan()[1]]
    examples = [example for page in pages for example in make_examples(page, label_blocks(page), options.seed)]
    if options.held_out:
        options.held_out.mkdir(parents=True, exist_ok=True)
        files = {held_out_file(options.held_out, fold): fold for fold in range(OUTER_FOLDS)}
    else:
        files = {WEIGHTS_FILE: None}
    for path, fold in files.items():
        train([example for example in examples if outer_fold(example.site) != fold], options.seed).save(path)
        print(f"Wrote {path} ({path.stat().st_size:,} bytes)", flush=True)


if __name__ == "__main__":
    main()

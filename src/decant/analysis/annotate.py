"""From an input to a table of texts with an LLM's scores, which `decant classifier train` takes as it is."""

import json
import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from decant.analysis.annotation_sample import LONGEST_TEXT, Strata, draw_sample, strata_by
from decant.classifiers.annotation import Juror, Tally, open_requests, send, verdicts
from decant.classifiers.annotation_client import DEFAULT_KEY_VARIABLE, Annotator, key_from
from decant.classifiers.annotation_journal import FORMAT_VERSION, Journal, open_journal
from decant.classifiers.annotation_rubric import Rubric
from decant.engine.plan import choose_files
from decant.engine.progress import Progress
from decant.engine.run import refuse_overlap
from decant.errors import UsageError
from decant.formats.atomic import committed
from decant.formats.storage import Inputs, expanded, file_hash, listed, local_output, refuse_file_as_folder
from decant.recipes.loader import as_list, load_recipe
from decant.recipes.where import with_input

MAX_SAMPLES = 5_000_000
MAX_CONCURRENCY = 1000

OneOrMore = str | Iterable[str]

_ROW_GROUP_ROWS = 2048


@dataclass(frozen=True, kw_only=True)
class Annotated:
    """What `annotate` did; or, in a dry run, would do."""

    path: Path
    journal: Path  # of the answers
    sampled: int
    strata: dict[int, int]  # the sampled documents of each
    requests: int  # that were not answered in an earlier run
    prompt_characters: int  # in those requests
    first_prompt: str
    models: dict[str, Tally]
    damage: list[str]  # what could not be read of the input
    labels: dict[int, int]  # how many rows have each label, rounded


def annotate(
    inputs: Inputs,
    out: str | Path,
    *,
    model: OneOrMore,
    base_url: OneOrMore | None = None,
    api_key_env: OneOrMore | None = None,
    prompt: str | Path | None = None,
    score_label: str | None = None,
    samples: int = 1000,
    seed: int = 0,
    files: int | None = None,
    stratify: str | None = None,
    strata: Sequence[float] | None = None,
    where: OneOrMore | None = None,
    max_chars: int = 2000,
    request: Mapping[str, Any] | None = None,
    concurrency: int = 8,
    retries: int = 6,
    timeout: float = 300,
    settings: Mapping[str, Any] | None = None,
    embedded: bool = False,
    dry_run: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Annotated:
    """Have LLMs score a sample of the input, or resume that. The arguments are those of `decant annotate`."""
    _check_range("--samples", samples, 1, MAX_SAMPLES)
    _check_range("--seed", seed, 0, 2**63)
    _check_range("--max-chars", max_chars, 1, LONGEST_TEXT)
    _check_range("--concurrency", concurrency, 1, MAX_CONCURRENCY)
    if strata and not (stratify and all(map(math.isfinite, strata))):
        raise UsageError("--strata are numbers that part the score that --stratify names.")
    rubric, path, progress = _rubric(prompt, score_label), _table_path(out), progress or Progress()
    sources = listed(inputs)
    with ExitStack() as stack:
        annotators = [
            stack.enter_context(closing(Annotator(*server, request or {}, retries=retries, timeout=timeout)))
            for server in _servers(as_list(model), as_list(base_url), as_list(api_key_env))
        ]
        eligible = {"input": {"files": files, "seed": seed}, "steps": ["url", "extract"]}
        recipe, found = with_input(load_recipe(eligible, settings=settings, embedded=embedded), sources, where)
        found = choose_files(found, recipe.input)
        refuse_overlap(path, [*sources, *(file.path for file in found)])
        journal_path = path.with_name(f".{path.name}.answers")
        journal = Journal(journal_path) if dry_run else stack.enter_context(open_journal(journal_path))
        if path.exists() and not overwrite and file_hash(path) not in journal.tables:
            raise UsageError(f"{path} exists, and is not as `decant annotate` left it. Add --overwrite to replace it.")
        recipe.prepare()
        ranges = strata_by(stratify, strata) if stratify else Strata()
        sample, damage = draw_sample(found, recipe, samples, seed, ranges, progress)
        if not len(sample):
            raise UsageError(
                "There is nothing to annotate: no document has text and passes --where and the URL filter."
            )
        jury = [Juror(annotator, rubric, journal) for annotator in annotators]
        extracts = pc.utf8_slice_codeunits(sample["text"], 0, max_chars).combine_chunks()
        requests = open_requests(jury, extracts)
        planned = Annotated(
            path=path,
            journal=journal_path,
            sampled=len(sample),
            strata=_counted(sample["stratum"].to_pylist()),
            requests=len(requests),
            prompt_characters=sum(len(rubric.prompt(extracts[row].as_py())) for _, row in requests),
            first_prompt=rubric.prompt(extracts[0].as_py()),
            models={juror.annotator.model: juror.tally for juror in jury},
            damage=damage,
            labels={},
        )
        if dry_run:
            return planned
        progress.start("annotate", len(requests), 0, "tasks")
        send(requests, extracts, concurrency, progress.advance)
        table = _labelled(sample if stratify else sample.drop_columns("stratum"), jury, extracts)
        about = {"prompt": rubric.template, "models": list(planned.models), "seed": seed, "max_chars": max_chars}
        _save(table, about, path, journal)
        return replace(planned, labels=_counted(map(round, table["label"].to_pylist())))


def _labelled(sample: pa.Table, jury: Sequence[Juror], extracts: pa.Array) -> pa.Table:
    labels, answers = verdicts(jury, extracts)
    if labels.null_count == len(labels):
        raise jury[0].no_scores()
    return sample.add_column(1, "label", labels).append_column("answers", answers).filter(labels.is_valid())


def _save(table: pa.Table, about: Mapping[str, Any], path: Path, journal: Journal) -> None:
    with committed(path) as partial:
        if path.suffix.lower() == ".jsonl":
            with partial.open("w", encoding="utf-8") as file:
                for batch in table.to_batches(_ROW_GROUP_ROWS):
                    file.writelines(json.dumps(row) + "\n" for row in batch.to_pylist())
        else:
            metadata = {"decant": json.dumps({"format_version": FORMAT_VERSION, **about})}
            pq.write_table(table.replace_schema_metadata(metadata), partial, _ROW_GROUP_ROWS, compression="zstd")
        journal.add_table(file_hash(partial))


def _servers(models: list[str], addresses: list[str], key_variables: list[str]) -> list[tuple[str, str, str]]:
    """Each model with its address and its key."""
    addresses = addresses or as_list(os.environ.get("OPENAI_BASE_URL") or None)
    if not addresses:
        raise UsageError("Name the server with --base-url, as in http://localhost:8000/v1. There is no default.")
    if not models or not all(models) or len(set(models)) < len(models):
        raise UsageError("Name each model once, with --model.")
    keys = [key_from(variable, required=True) for variable in key_variables]
    one_server = len(set(addresses)) == 1
    if len(keys) == 1 and not one_server:
        raise UsageError("With several servers, give --api-key-env once for each model, or '' where none is needed.")
    keys = keys or [key_from(DEFAULT_KEY_VARIABLE, required=False) if one_server else ""]
    if not {len(addresses), len(keys)} <= {1, len(models)}:
        raise UsageError("Give --base-url and --api-key-env either once, or once for each --model.")
    return [(model, addresses[index % len(addresses)], keys[index % len(keys)]) for index, model in enumerate(models)]


def _rubric(prompt: str | Path | None, score_label: str | None) -> Rubric:
    if prompt is None and score_label is not None:
        raise UsageError("--score-label goes with a --prompt of your own.")
    return Rubric() if prompt is None else Rubric.from_file(expanded(prompt), score_label or "Score")


def _table_path(out: str | Path) -> Path:
    path = local_output(out)
    path = path / "labels.parquet" if path.is_dir() or not (path.suffix or path.exists()) else path
    if path.suffix.lower() not in (".parquet", ".jsonl"):
        raise UsageError("Labels go to a .parquet file, a .jsonl file or a folder.")
    refuse_file_as_folder(path.parent)
    return path


def _check_range(option: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise UsageError(f"{option} is from {least} to {most:,}, not {value}.")


def _counted(values: Iterable[int]) -> dict[int, int]:
    return dict(sorted(Counter(values).items()))

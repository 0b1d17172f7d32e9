"""`decant.tokenize`. Heavy imports wait until the first worker is starting beside them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from decant.engine.executors import open_executor
from decant.engine.progress import Progress
from decant.formats.storage import Inputs


@dataclass(frozen=True, kw_only=True)
class TokenFiles:
    """What `tokenize` wrote. Counts of tokens include the end tokens."""

    out: Path
    tokens: int  # for training
    documents: int
    validation_tokens: int
    validation_documents: int
    files: list[Path]  # those for training first
    dtype: str  # as NumPy names it
    vocabulary_size: int
    end_token: int
    damage: list[str]  # what could not be read of the input; the command then exits with 3
    manifest: dict[str, Any] = field(repr=False)  # the content of tokens.json


def tokenize(
    inputs: Inputs,
    out: str | Path,
    *,
    format: str = "nanogpt",
    tokenizer: str | Path = "openai-community/gpt2",
    end_token: str | int | None = None,
    tokens: int | float | str | None = None,
    validation: int | float | str | None = None,
    weights: str | Sequence[float] | None = None,
    seed: int = 0,
    shard_tokens: int | str | None = None,
    where: str | Iterable[str] | None = None,
    files: int | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    executor: str = "local",
    slurm: Mapping[str, Any] | None = None,
    work_dir: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> TokenFiles:
    """Write shuffled documents as a trainer's token files, or resume that. The arguments are `decant tokenize`'s."""
    with open_executor(executor, workers, slurm or {}) as running:
        from decant.engine.runner import Runner
        from decant.recipes.loader import with_input_options
        from decant.tokenizing import start
        from decant.tokenizing.amounts import Amounts
        from decant.tokenizing.encoding import Encoding
        from decant.tokenizing.folder import TokenFolder
        from decant.tokenizing.job import TRAIN, VALIDATION, Job

        folder, layout = TokenFolder.named(out, work_dir), start.find_format(format)
        seeded = {} if files is None else {"input.seed": seed}
        job = Job(
            amounts=Amounts.parse(tokens, validation),
            shard_tokens=start.shard_size(shard_tokens, layout),
            mix=start.open_mix(inputs, weights, seeded | with_input_options(settings, files=files), where, folder),
            seed=seed,
            encoding=Encoding.prepare(str(tokenizer), end_token, layout),
            layout=layout,
            folder=folder,
            runner=Runner(folder.work, running, progress or Progress()),
        )
        manifest = start.run_job(job, overwrite)
    counts = manifest["counts"]
    return TokenFiles(
        out=folder.path,
        **counts[TRAIN],
        validation_tokens=counts[VALIDATION]["tokens"],
        validation_documents=counts[VALIDATION]["documents"],
        files=[folder.path / name for name in manifest["files"]],
        dtype=manifest["dtype"],
        vocabulary_size=job.encoding.vocabulary_size,
        end_token=job.encoding.end_token,
        damage=counts["damage"],
        manifest=manifest,
    )

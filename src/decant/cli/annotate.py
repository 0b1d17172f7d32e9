"""`decant annotate`."""

import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from decant.cli.options import OUT, SAMPLE, Files, Inputs, Where, option, parse_settings, set_option
from decant.cli.printing import DAMAGED_INPUT_STATUS, damage_lines, interruptible
from decant.errors import DecantError, UsageError
from decant.text.printable import printable

if TYPE_CHECKING:
    from decant.analysis import annotate as labelling

_SERVER, _PROMPT = "Server", "Prompt"


def annotate(
    inputs: Inputs,
    out: Annotated[str, typer.Option(*OUT, metavar="LABELS", help="A .parquet or .jsonl file, or a folder.")],
    model: Annotated[
        list[str], option(_SERVER, "The server's name for the model. Repeat it for a jury.", metavar="NAME")
    ],
    base_url: Annotated[
        list[str] | None,
        option(
            _SERVER,
            "As in http://localhost:8000/v1; once, or once for each model. Default: $OPENAI_BASE_URL.",
            metavar="URL",
        ),
    ] = None,
    api_key_env: Annotated[
        list[str] | None, option(_SERVER, "The variable that holds the key. Default: OPENAI_API_KEY.", metavar="NAME")
    ] = None,
    request: Annotated[
        list[str] | None,
        option(_SERVER, "A field of each request, as in max_tokens=4096; null leaves one out.", metavar="NAME=JSON"),
    ] = None,
    concurrency: Annotated[int, option(_SERVER, "Requests at a time.")] = 8,
    retries: Annotated[int, option(_SERVER, "Of each request, with rising pauses.", min=0)] = 6,
    timeout: Annotated[float, option(_SERVER, "Seconds to wait for an answer.", min=0.001)] = 300,
    samples: Annotated[int, option(SAMPLE, "Documents to annotate.", "--samples", "--sample", "-n")] = 1000,
    seed: Annotated[int, option(SAMPLE, "Another seed draws another sample.")] = 0,
    files: Files = None,
    where: Where = None,
    stratify: Annotated[
        str | None, option(SAMPLE, "Take equally many of each score, by a column or a classifier.", metavar="SCORES")
    ] = None,
    strata: Annotated[
        str | None, option(SAMPLE, "Where strata meet. Default: 0.5,1.5,2.5,3.5,4.5.", metavar="EDGE,...")
    ] = None,
    settings: Annotated[list[str] | None, set_option(None, "Change an option of url, extract or input.")] = None,
    embedded: Annotated[bool, option(None, "Filter URLs by words alone, with no download.", "--embedded")] = False,
    prompt: Annotated[
        str | None, option(_PROMPT, "Your own rubric, with {text} where the document goes.", metavar="FILE")
    ] = None,
    score_label: Annotated[
        str | None, option(_PROMPT, "What precedes the score under it. Default: Score.", metavar="TEXT")
    ] = None,
    max_chars: Annotated[int, option(_PROMPT, "How much of each document the model sees.")] = 2000,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show a prompt and count the requests; send none.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace LABELS even if it was edited.")] = False,
) -> None:
    """Have an LLM score a sample from 0 to 5, as labels to train on.

    The same command resumes, and sends again any request that failed.
    """
    from decant.analysis import annotate as labelling

    with interruptible(resumes=True) as progress:
        result = labelling.annotate(
            inputs,
            out,
            model=model,
            base_url=base_url,
            api_key_env=api_key_env,
            request=dict(map(_request_field, request or ())),
            concurrency=concurrency,
            retries=retries,
            timeout=timeout,
            samples=samples,
            seed=seed,
            files=files,
            where=where,
            stratify=stratify,
            strata=_edges(strata),
            settings=parse_settings(settings),
            embedded=embedded,
            prompt=prompt,
            score_label=score_label,
            max_chars=max_chars,
            dry_run=dry_run,
            overwrite=overwrite,
            progress=progress,
        )
    lines = [*(_plan(result) if dry_run else _summary(result)), *damage_lines(result.damage)]
    # Pages and answers are other people's text, and must not steer the terminal.
    print(*map(printable, "\n".join(lines).split("\n")), sep="\n")
    if failed := sum(tally.failed for tally in result.models.values()):
        raise DecantError(f"{failed:,} requests failed. The same command sends only those again.")
    if result.damage:
        raise typer.Exit(DAMAGED_INPUT_STATUS)


def _request_field(given: str) -> tuple[str, Any]:
    name, equals, value = given.partition("=")
    if not equals:
        raise UsageError(f"--request takes name=value, as in temperature=0.6; got '{given}'.")
    try:
        return name.strip(), json.loads(value)
    except ValueError:
        return name.strip(), value


def _edges(given: str | None) -> list[float] | None:
    try:
        return [float(edge) for edge in given.split(",")] if given else None
    except ValueError:
        raise UsageError(f"--strata takes numbers with commas between, as in 0.02,0.1,0.5; got '{given}'.") from None


def _plan(result: "labelling.Annotated") -> Iterator[str]:
    yield f"{result.first_prompt}\n"
    yield _sampled(result)
    yield f"Would send {result.requests:,} requests like the one above, {result.prompt_characters:,} characters in all."


def _summary(result: "labelling.Annotated") -> Iterator[str]:
    yield _sampled(result)
    for model, tally in result.models.items():
        yield (
            f"{model}: {tally.scored:,} answers with a score, {tally.unscored:,} with no score, "
            f"{tally.refused:,} refused, {tally.failed:,} failed; {tally.reused:,} answers were from an earlier run."
        )
        if tally.unscored:
            yield f"  An answer with no score ends: {tally.unscored_example[-120:]!r}"
        if tally.cut:
            yield f"  {tally.cut:,} were cut short. To ask for those again, add --request max_tokens=4096."
        if tally.last_error:
            yield f"  {tally.last_error}"
    yield f"Labels {_shares(result.labels)}."
    yield f"Labelled {sum(result.labels.values()):,} of {result.sampled:,} documents: {result.path}"


def _sampled(result: "labelling.Annotated") -> str:
    strata = f"; by stratum {_shares(result.strata)}" if list(result.strata) != [0] else ""
    return f"Sampled {result.sampled:,} documents{strata}."


def _shares(counts: Mapping[int, int]) -> str:
    return ", ".join(f"{value}: {count:,}" for value, count in counts.items())

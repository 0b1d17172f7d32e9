"""`decant ablate`."""

from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from decant.cli.options import OUT, Embedded, Only, Overwrite, Settings, Skip, Until, Workers, option, parse_settings
from decant.cli.printing import finish, interruptible, print_table
from decant.errors import UsageError

if TYPE_CHECKING:
    from decant.ablation.verdict import Verdict


def ablate(
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="INPUT", help="Data sets, each as PATH or NAME=PATH. The first is the baseline."),
    ] = None,
    out: Annotated[str | None, typer.Option(*OUT, metavar="DIR", help="The output folder.")] = None,
    removed: Annotated[
        list[str] | None,
        option("Arms", "What a run kept, against what each of these steps removed.", metavar="STEP,..."),
    ] = None,
    recipe: Annotated[str | None, option("Arms", "Run this recipe on the input first.")] = None,
    variant: Annotated[
        list[str] | None,
        option("Arms", "The recipe against a change: extract.engine=all, skip=c4. May be repeated.", metavar="CHANGE"),
    ] = None,
    by_dump: Annotated[bool, option("Arms", "Each dump against the first.", "--by-dump")] = False,
    only: Only = None,
    skip: Skip = None,
    until: Until = None,
    settings: Settings = None,
    embedded: Embedded = False,
    preset: Annotated[str, option("Training", "The model.", metavar="tiny|150m|fineweb")] = "tiny",
    tokens: Annotated[
        str | None, option("Training", "For each model, 20 steps or more. Default: the preset's.", metavar="1B")
    ] = None,
    seeds: Annotated[int, option("Training", "Models for each arm.")] = 2,
    tokenizer: Annotated[
        str, option("Training", "A name on the hub, a tokenizer.json, or a folder that holds one.", metavar="NAME")
    ] = "openai-community/gpt2",
    end_token: Annotated[
        str | None,
        option("Training", "What ends a document, by spelling or id, if that is not clear.", metavar="TOKEN"),
    ] = None,
    devices: Annotated[
        int | None, option("Training", "GPUs, or processes on a CPU. Default: every GPU.", metavar="N")
    ] = None,
    micro_batch: Annotated[
        int | None, option("Training", "Sequences at once. Fewer need less memory.", metavar="N")
    ] = None,
    throughput: Annotated[bool, option("Training", "Only measure the speed of training.", "--throughput")] = False,
    peak_tflops: Annotated[
        float | None, option("Training", "One device's peak, for --throughput.", min=0.001, metavar="N")
    ] = None,
    benchmarks: Annotated[str | None, option("Evaluation", "Read them here, not from the hub.", metavar="DIR")] = None,
    items: Annotated[int | None, option("Evaluation", "Of each benchmark. Default: the preset's.", metavar="N")] = None,
    measure: Annotated[
        str | None, option("Evaluation", "What decides. Default: the preset's.", metavar="bits_per_byte|accuracy")
    ] = None,
    workers: Workers = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a small model on each data set, and say which is better."""
    if throughput:
        if inputs or out:
            raise UsageError("--throughput trains on random tokens, so it takes no data set and no -o.")
        _print_throughput(preset, tokens, devices, micro_batch, peak_tflops)
        return
    if not inputs or out is None:
        raise UsageError("Name the data sets and an output folder: decant ablate A B -o OUT")
    from decant.ablation import experiment

    with interruptible(resumes=True, overwrite=overwrite) as progress:
        verdict = experiment.ablate(
            inputs,
            out,
            removed=removed,
            variants=variant or (),
            by_dump=by_dump,
            recipe=recipe,
            only=only,
            skip=skip,
            until=until,
            settings=parse_settings(settings),
            embedded=embedded,
            preset=preset,
            tokens=tokens,
            seeds=seeds,
            measure=measure,
            benchmarks=benchmarks,
            items=items,
            tokenizer=tokenizer,
            end_token=end_token,
            devices=devices,
            micro_batch=micro_batch,
            workers=workers,
            overwrite=overwrite,
            progress=progress,
        )
    print_verdict(verdict)


def print_verdict(verdict: "Verdict") -> None:
    from decant.ablation.verdict import COLUMNS, MEAN, MEASURES, PAGE

    for name, measure in MEASURES.items():
        rows = [(arm, *score.cells(measure)) for arm, score in verdict.scores[name][MEAN].items()]
        print_table(("Arm", *COLUMNS), rows, f"{measure.title} ({measure.better} is better)")
    finish(verdict.damage, *verdict.sentences(), *verdict.notes(), f"Curves and each benchmark: {verdict.out / PAGE}")


def _print_throughput(
    name: str, tokens: str | None, devices: int | None, micro_batch: int | None, peak: float | None
) -> None:
    from decant.ablation.experiment import choose_preset

    preset = choose_preset(name, tokens=tokens, micro_batch=micro_batch)

    from decant.ablation.devices import choose_devices
    from decant.ablation.throughput import measure_throughput

    devices = choose_devices(devices, preset)
    found = measure_throughput(preset, devices)
    peak = peak or found.peak_tflops
    share = (
        f"{found.tflops / peak:.1%} of the peak of {peak:g}" if peak else "--peak-tflops gives the share of the peak"
    )
    duration = timedelta(seconds=round(preset.tokens / found.tokens_per_second))
    print(f"{name} on {devices} x {found.device}: {found.tokens_per_second:,.0f} tokens a second.")
    print(f"{found.tflops:.3g} TFLOPS for each device; {share}.")
    print(f"One model of {preset.tokens:,} tokens takes {duration}.")

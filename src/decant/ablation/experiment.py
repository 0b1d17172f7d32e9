"""`decant.ablate`. It checks the call before it imports PyTorch, and the arms before it trains."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from decant.ablation.arms import Variant, plan_arms
from decant.ablation.folder import AblationFolder
from decant.ablation.items import FEWEST_ITEMS, capped, digest_of, load_items
from decant.ablation.presets import FEWEST_STEPS, Preset, find_preset
from decant.ablation.verdict import MEASURES, Verdict
from decant.engine.lock import locked
from decant.engine.progress import Progress
from decant.engine.run import disk_may_fill, refuse_overlap
from decant.errors import UsageError, missing_extra, unknown_name
from decant.formats.storage import Inputs, local_output
from decant.formats.tokenizer import GPT2
from decant.recipes.loader import Names, RecipeSource
from decant.tokenizing.amounts import token_count


def ablate(
    inputs: Inputs | Mapping[str, Inputs],
    out: str | Path,
    *,
    removed: Names = None,
    variants: Variant | Sequence[Variant] = (),
    by_dump: bool = False,
    recipe: RecipeSource | None = None,
    only: Names = None,
    skip: Names = None,
    until: str | None = None,
    settings: Mapping[str, Any] | None = None,
    embedded: bool = False,
    preset: str | Preset = "tiny",
    tokens: int | float | str | None = None,
    seeds: int = 2,
    measure: str | None = None,
    benchmarks: str | Path | None = None,
    items: int | None = None,
    tokenizer: str | Path = GPT2,
    end_token: str | int | None = None,
    devices: int | None = None,
    micro_batch: int | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Verdict:
    """Train the same model on each arm and compare each with the first, or resume that. See `decant ablate`."""
    chosen = choose_preset(preset, tokens=tokens, measure=measure, items=items, micro_batch=micro_batch)
    if seeds < 2:
        raise UsageError("--seeds must be at least 2: one model for each arm cannot tell a difference from chance.")
    variants = [variants] if isinstance(variants, str | Mapping) else variants
    run = {"recipe": recipe, "only": only, "skip": skip, "until": until, "settings": settings, "embedded": embedded}
    arms = plan_arms(inputs, {name: value for name, value in run.items() if value}, removed, variants, by_dump)
    folder = AblationFolder(local_output(out))
    refuse_overlap(folder.path, [source for arm in arms for source in arm.inputs])
    digests = [[arm.name, arm.digest()] for arm in arms]
    every_item = load_items(benchmarks)

    from decant.ablation.devices import choose_devices
    from decant.ablation.trials import Trials
    from decant.ablation.vocabulary import Vocabulary

    devices = choose_devices(devices, chosen)
    vocabulary = Vocabulary.load(str(tokenizer), end_token, chosen.vocabulary)
    kept = capped(every_item, chosen.items, lambda text: vocabulary.count(text) <= chosen.length)
    identity = {
        "arms": digests,
        "preset": {name: value for name, value in asdict(chosen).items() if name != "micro_batch"},
        "seeds": seeds,
        "tokenizer": {"sha256": vocabulary.sha256, "end_token": vocabulary.end_token},
        "benchmarks": digest_of(kept),
    }
    with disk_may_fill(), locked(folder.path):
        if not (verdict := folder.begin(identity, overwrite)):
            trials = Trials(folder, chosen, seeds, vocabulary, kept, devices, workers, progress or Progress())
            verdict = trials.run(arms, by_dump)
        folder.end(verdict)
    return verdict


def choose_preset(preset: str | Preset, *, tokens: int | float | str | None = None, **changes: Any) -> Preset:
    """With the changes that are not None. It is an error here if what trains it is not installed."""
    changes["tokens"] = None if tokens is None else token_count(tokens, "--tokens")
    chosen = find_preset(preset) if isinstance(preset, str) else preset
    chosen = replace(chosen, **{name: value for name, value in changes.items() if value is not None})
    if chosen.measure not in MEASURES:
        raise unknown_name("measure", chosen.measure, MEASURES)
    least = {"tokens": FEWEST_STEPS * chosen.step_tokens, "items": FEWEST_ITEMS, "micro_batch": 1}
    for name, value in least.items():
        if getattr(chosen, name) < value:
            raise UsageError(f"--{name.replace('_', '-')} must be at least {value:,} for this preset.")
    if not all(map(find_spec, ("accelerate", "lm_eval", "torch", "transformers"))):
        raise missing_extra("decant ablate", "ablation")
    return chosen

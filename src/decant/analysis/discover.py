"""Finding filters as FineWeb's authors did: compare a good and a bad corpus, and cut where the bad one is denser."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from decant.analysis.contrast import Demands, Proposal, Ranked, contrast
from decant.analysis.corpus import metric_names, work_folder
from decant.analysis.discover_sample import Sampling
from decant.analysis.findings import SIGNATURE, refuse_to_replace, write_table
from decant.analysis.pages import discovery_page
from decant.engine.corpus import Corpus
from decant.engine.executors import open_executor
from decant.engine.progress import Progress
from decant.engine.run import refuse_overlap
from decant.errors import UsageError
from decant.formats.atomic import write_text
from decant.formats.storage import Inputs, local_output
from decant.recipes import yaml_text
from decant.recipes.loader import as_list, with_input_options
from decant.recipes.recipe import Recipe

MOST_SAMPLED = 1_000_000
FEWEST_GOOD = 100


@dataclass(frozen=True, kw_only=True)
class Discovery:
    rules: list[Proposal]  # in the order of the recipe, each with what it removes after those before it
    ranking: list[Ranked] = field(repr=False)
    recipe: Path  # for `decant run`
    page: Path
    documents: tuple[int, int]  # good, bad
    sampled: tuple[int, int]
    damage: list[str]


def discover(
    good: Inputs,
    bad: Inputs,
    out: str | Path = "decant-discover",
    *,
    metrics: str | Iterable[str] | None = None,
    max_loss: float = Demands.max_loss,
    min_effect: float = Demands.min_effect,
    max_rules: int = Demands.max_rules,
    sample: int = 50_000,
    where: str | Iterable[str] | None = None,
    files: int | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Discovery:
    """Propose rules that remove much of `bad` and little of `good`. The arguments are `decant discover`'s."""
    if not (0 <= max_loss <= 1 and 0 <= min_effect <= 1):
        raise UsageError("--max-loss and --min-effect are shares from 0 to 1, such as 0.05.")
    if max_rules < 1 or not 1 <= sample <= MOST_SAMPLED:
        raise UsageError(f"--max-rules must be 1 or more, and --sample from 1 to {MOST_SAMPLED:,}.")
    names, paths = metric_names(metrics), _output_paths(local_output(out))
    recipe, page, table = paths
    refuse_to_replace(paths, overwrite)
    settings, where = with_input_options(settings, files=files), as_list(where)
    with open_executor("local", workers, {}) as executor, work_folder(recipe) as work:
        corpora = {"good": Corpus.open(good, settings, where), "bad": Corpus.open(bad, settings, where)}
        for path in paths:
            refuse_overlap(path, [source for corpus in corpora.values() for source in corpus.sources])
        scans, samples = [], []
        for side, corpus in corpora.items():
            sampling = Sampling(names, sample, corpus.recipe.input.seed)
            scans.append(corpus.scan(f"sample {side}", sampling, work / side, executor, progress or Progress()))
            if not scans[-1].documents:
                raise UsageError(" ".join([f"The {side} corpus has no documents with text.", *scans[-1].damage[:1]]))
            samples.append(sampling.gather(scans[-1]))
    ranking, rules = contrast(samples[0].values, samples[1].values, Demands(max_loss, min_effect, max_rules))
    if rules and len(samples[0]) < FEWEST_GOOD:
        raise UsageError(
            f"The corpora differ, but rules that spare these {len(samples[0])} good documents may remove most others. "
            f"Give at least {FEWEST_GOOD}, and better thousands."
        )
    result = Discovery(
        rules=rules,
        ranking=ranking,
        recipe=recipe,
        page=page,
        documents=(scans[0].documents, scans[1].documents),
        sampled=(len(samples[0]), len(samples[1])),
        damage=scans[0].damage + scans[1].damage,
    )
    write_table(_ranking_table(ranking), table)
    write_text(page, discovery_page(result, *samples))
    write_text(recipe, _recipe_text(rules, corpora["bad"].recipe))
    return result


def _output_paths(out: Path) -> tuple[Path, Path, Path]:
    """The recipe, the page and the ranking: in a folder, or beside the YAML file that is named."""
    if out.suffix.lower() in (".yaml", ".yml"):
        return out, out.with_suffix(".html"), out.with_suffix(".ranking.parquet")
    return out / "rules.yaml", out / "discover.html", out / "ranking.parquet"


def _ranking_table(ranking: list[Ranked]) -> pa.Table:
    rows = [
        vars(ranked) | (vars(ranked.proposal) | {"rule": str(ranked.proposal.rule)} if ranked.proposal else {})
        for ranked in ranking
    ]
    numbers = dict.fromkeys(["good_removed", "bad_removed", "p_value"], pa.float64())
    schema = pa.schema({"metric": pa.string(), "distance": pa.float64(), "rule": pa.string()} | numbers)
    return pa.Table.from_pylist(rows, schema)


def _recipe_text(rules: list[Proposal], reading: Recipe) -> str:
    """Text is read and extracted as it was for the sample. Nothing from the corpora goes into it."""
    extract = reading.written["extract"].model_dump(mode="json", exclude_defaults=True)
    column = {"input": {"text_column": reading.input.text_column}} if reading.input.text_column else {}
    document = {"description": "Rules found by decant discover", **column, "steps": {"extract": extract}}
    lines = [f"# {SIGNATURE}. Run it with: decant run THIS_FILE INPUT -o OUT", yaml_text.render(document).rstrip()]
    lines += ["  discovered:", "    use: rules"] if rules else ["# No rule tells the two corpora apart."]
    for number, proposal in enumerate(rules):
        rule, earlier = proposal.rule, [(each.rule.metric, each.rule.comparison) for each in rules[:number]]
        again = f"_{number + 1}" if (rule.metric, rule.comparison) in earlier else ""
        reason = f"{'low' if rule.comparison == '<' else 'high'}_{rule.metric}{again}"
        lines.append(f"    {reason}: {rule}  # {proposal.bad_removed:.1%} of bad, {proposal.good_removed:.1%} of good")
    return "\n".join(lines) + "\n"

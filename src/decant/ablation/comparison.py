"""From each checkpoint's score on each item to the arms' scores, differences and curves."""

from collections.abc import Mapping, Sequence

import numpy as np

from decant.ablation.intervals import Table, margins, run_means
from decant.ablation.items import Items, Scores, answer_bytes
from decant.ablation.presets import LAST_CHECKPOINTS
from decant.ablation.verdict import MEAN, Curve, Score

# By arm, then seed, then the tokens trained on.
Evaluations = Mapping[str, Sequence[Mapping[int, Scores]]]


def compare(evaluations: Evaluations, items: Items, measure: str) -> tuple[dict[str, dict[str, Score]], Curve]:
    arms = list(evaluations)
    points = [tokens for tokens, scores in evaluations[arms[0]][0].items() if measure in scores]

    def tables(at: list[int]) -> dict[str, Table]:
        return {name: _table(evaluations, measure, name, items, at) for name in items}

    final = tables(points[-LAST_CHECKPOINTS:])
    groups = {MEAN: list(final.values())} | {name: [table] for name, table in final.items()}
    lines = np.stack([run_means(list(tables([point]).values())) for point in points], axis=-1)
    curve = Curve(tokens=points, arms=dict(zip(arms, lines.tolist(), strict=True)))
    return {name: _scores(arms, group) for name, group in groups.items()}, curve


def _table(evaluations: Evaluations, measure: str, name: str, items: Items, at: list[int]) -> Table:
    values = [[[run[point][measure][name] for point in at] for run in runs] for runs in evaluations.values()]
    weights = [answer_bytes(item) if measure == "bits_per_byte" else 1 for item in items[name]]
    # Models that agree on every item may disagree on the next: allow for one item that goes the other way.
    least_variance = 1 / len(weights) ** 2 if measure == "accuracy" else 0
    return Table(np.mean(values, axis=2), np.array(weights), least_variance)


def _scores(arms: list[str], tables: list[Table]) -> dict[str, Score]:
    first, *others = run_means(tables)
    scores = {arms[0]: Score(seeds=first.tolist())}
    for arm, seeds, margin in zip(arms[1:], others, margins(tables), strict=True):
        gap = seeds.mean() - first.mean()
        scores[arm] = Score(seeds=seeds.tolist(), difference=gap, interval=(gap - margin, gap + margin))
    return scores

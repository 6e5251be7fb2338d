"""Fit the network of reading times to words' mean measures. That takes seconds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from gazelens.gaze.measures import joined_parts, reading_measures
from gazelens.scanpaths.features import FEATURES, features_of, list_for
from gazelens.scanpaths.times import MEMBERS, TARGETS, TimesNetwork, log_times
from gazelens.study import Study
from gazelens.study.passages import passages
from gazelens.study.schema import MEAN_IF_FIXATED

STEPS, _BATCH, _RATE, _DECAY = 600, 256, 5e-3, 0.3
_LOSS_WEIGHTS = torch.tensor([0.15, 1.0, 0.5, 0.5])
# A mean over this many readers is half signal and half noise.
_HALF_RELIABLE = 12
_READERS_OF_A_MEAN = 30
_SHARE_WITHOUT_FREQUENCIES = 0.1


@dataclass
class WordTable:
    """The words that one corpus has in one language."""

    language: str
    has_scanpaths: bool
    features: Tensor
    """(2, word, feature): with their frequencies, and without."""
    means: Tensor
    """(word, target): over the readers for whom it is known."""
    readers: Tensor
    """(word, target): how many those are."""


def word_tables(study: Study) -> list[WordTable]:
    """One for each language, from the measures that a study gives or that its fixations make."""
    measures = joined_parts(reading_measures(study)).join(
        study.trials["trial", "reader", "item"], on="trial"
    )
    is_mean = study.readers.get_column(
        MEAN_IF_FIXATED, default=pl.repeat(False, study.readers.height, eager=True)
    )
    people = study.readers.select(
        "reader", people=pl.when(is_mean).then(_READERS_OF_A_MEAN).otherwise(1)
    )
    times = pl.col("total_time", "gaze_duration", "first_fixation")
    # Where no word has a time of zero, skips were left out, and nothing is known of them.
    skipped = pl.when((pl.col("total_time") == 0).any()).then(pl.col("total_time") == 0)
    rows = measures.join(people, on="reader").select(
        "item",
        "word",
        "people",
        skipped.cast(pl.Float64).alias("skip"),
        pl.when(times > 0).then(times),
    )
    targets = rows.columns[3:]
    means = rows.group_by("item", "word").agg(
        pl.col(targets).mean(),
        *(
            pl.col("people").filter(pl.col(name).is_not_null()).sum().alias(f"n_{name}")
            for name in targets
        ),
    )
    shown, read, tables = passages(study), set(means["item"].unique()), []
    has_scanpaths = bool(study.fixations.height or study.samples.height)
    for language in study.languages:
        own = {
            item: tuple(p.strings)
            for item, p in shown.items()
            if p.language == language and item in read
        }
        if not own:
            continue
        places = [(item, word) for item, words in own.items() for word in range(len(words))]
        found = pl.DataFrame(places, ["item", "word"], orient="row")
        found = found.join(means, on=["item", "word"], how="left", maintain_order="left")
        texts = list(own.values())
        lists = [list_for(text, language) for text in texts], [None] * len(texts)
        features = np.stack([features_of(texts, names)[:, :FEATURES] for names in lists])
        values = found.drop("item", "word").fill_null(0).cast(pl.Float32).to_torch()
        tables.append(
            WordTable(language, has_scanpaths, torch.from_numpy(features), *values.chunk(2, dim=1))
        )
    return tables


def fit_times(
    network: TimesNetwork, tables: Sequence[WordTable], seed: int, *, fresh: bool
) -> None:
    """Each table has a level of its own. The network takes the mean of those with scanpaths.

    If the network is not `fresh`, it keeps what it knows of a target that no table has.
    """
    features = torch.cat([table.features for table in tables], dim=1)
    means, readers = (
        torch.cat([getattr(t, name) for t in tables]) for name in ("means", "readers")
    )
    owner = torch.repeat_interleave(torch.tensor([len(table.means) for table in tables]))
    weights = readers / (readers + _HALF_RELIABLE)
    if fresh:
        network.centre, network.spread = features[0].mean(dim=0), features[0].std(dim=0) + 0.3
    with torch.no_grad():
        earlier, unknown = torch.stack([network(own) for own in features]), weights.sum(dim=0) == 0

    shifts = torch.zeros(len(tables), len(TARGETS), requires_grad=True)
    decayed = [p for p in network.parameters() if p is not network.level]
    groups: list[dict[str, Any]] = [{"params": decayed}, {"params": [shifts], "weight_decay": 0.0}]
    optimiser = torch.optim.AdamW(groups, _RATE, weight_decay=_DECAY, fused=True)
    lots, chances = torch.Generator().manual_seed(seed), weights.amax(dim=1)
    draws = torch.multinomial(chances, STEPS * MEMBERS * _BATCH, True, generator=lots)
    for step, rows in enumerate(draws.view(STEPS, MEMBERS, _BATCH)):
        for group, factor in zip(optimiser.param_groups, (1, 4), strict=True):
            group["lr"] = factor * _RATE * (1 - step / STEPS)
        without = (torch.rand(rows.shape, generator=lots) < _SHARE_WITHOUT_FREQUENCIES).long()
        outputs = network.members(features[without, rows])
        losses = (
            _losses(outputs + shifts[owner[rows]], means[rows])
            * weights[rows]
            / chances[rows, None]
        )
        drift = (outputs - earlier[without, rows]).square() * unknown
        optimiser.zero_grad()
        (losses * _LOSS_WEIGHTS + drift).mean().backward()
        optimiser.step()

    network.zero_grad()
    known = torch.zeros_like(shifts).index_add(0, owner, weights)
    if any(table.has_scanpaths for table in tables):
        known *= torch.tensor([table.has_scanpaths for table in tables])[:, None]
    network.level.data += (shifts.detach() * known).sum(dim=0) / known.sum(dim=0).clamp(min=1e-9)


def _losses(outputs: Tensor, means: Tensor) -> Tensor:
    """Cross-entropy for skips. For times the gamma deviance, which is least at their mean."""
    skips = binary_cross_entropy_with_logits(outputs[..., :1], means[..., :1], reduction="none")
    logs = log_times(outputs)
    return torch.cat([skips, 2 * (means[..., 1:] * (-logs).exp() + logs)], dim=-1)

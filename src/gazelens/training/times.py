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
from gazelens.scanpaths.features import N_FEATURES, choose_frequency_list, features_of
from gazelens.scanpaths.times import ENSEMBLE_SIZE, TARGETS, TimesNetwork, log_times
from gazelens.study import Study
from gazelens.study.passages import passages
from gazelens.study.schema import MEAN_IF_FIXATED

STEPS = 600
_BATCH_SIZE = 256
_LEARNING_RATE, _OFFSET_LEARNING_RATE = 5e-3, 2e-2
_WEIGHT_DECAY = 0.3
_LOSS_WEIGHTS = torch.tensor([0.15, 1.0, 0.5, 0.5])  # For each of the `TARGETS`.
# A mean over this many readers is half signal and half noise.
_HALF_RELIABLE_READERS = 12
# A corpus that gives only means is taken to have this many readers.
_READERS_PER_MEAN = 30
# This share of the words is shown without frequencies, for languages that have no list.
_SHARE_WITHOUT_FREQUENCIES = 0.1
# Added to each feature's standard deviation, so that a rare feature is not scaled up too far.
_STD_FLOOR = 0.3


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
    word_means = _word_means(study)
    measured_items = set(word_means["item"].unique())
    passage_of = passages(study)
    has_scanpaths = bool(study.fixations.height or study.samples.height)
    tables = []
    for language in study.languages:
        words_of = {
            item: tuple(passage.strings)
            for item, passage in passage_of.items()
            if passage.language == language and item in measured_items
        }
        if not words_of:
            continue
        texts = list(words_of.values())
        frequency_lists = [choose_frequency_list(text, language) for text in texts]
        with_frequencies = features_of(texts, frequency_lists)[:, :N_FEATURES]
        without_frequencies = features_of(texts, [None] * len(texts))[:, :N_FEATURES]
        features = torch.from_numpy(np.stack([with_frequencies, without_frequencies]))

        keys = [(item, word) for item, words in words_of.items() for word in range(len(words))]
        rows = pl.DataFrame(keys, ["item", "word"], orient="row")
        rows = rows.join(word_means, on=["item", "word"], how="left", maintain_order="left")
        values = rows.drop("item", "word").fill_null(0).cast(pl.Float32).to_torch()
        means, n_readers = values.chunk(2, dim=1)
        tables.append(WordTable(language, has_scanpaths, features, means, n_readers))
    return tables


def _word_means(study: Study) -> pl.DataFrame:
    """For each `item` and `word`: the mean of each target, and then each mean's readers."""
    is_mean = study.readers.get_column(
        MEAN_IF_FIXATED, default=pl.repeat(False, study.readers.height, eager=True)
    )
    readers = study.readers.select(
        "reader", people=pl.when(is_mean).then(_READERS_PER_MEAN).otherwise(1)
    )
    measures = (
        joined_parts(reading_measures(study))
        .join(study.trials["trial", "reader", "item"], on="trial")
        .join(readers, on="reader")
    )
    time_columns = ["total_time", "gaze_duration", "first_fixation"]
    times = pl.col(time_columns)
    is_skip = pl.col("total_time") == 0
    # Where no word has a time of zero, skips were left out, and nothing is known of them.
    skip = pl.when(is_skip.any()).then(is_skip).cast(pl.Float64).alias("skip")
    rows = measures.select("item", "word", "people", skip, pl.when(times > 0).then(times))
    targets = ["skip", *time_columns]
    n_readers = [
        pl.col("people").filter(pl.col(name).is_not_null()).sum().alias(f"n_{name}")
        for name in targets
    ]
    return rows.group_by("item", "word").agg(pl.col(targets).mean(), *n_readers)


def fit_times(
    network: TimesNetwork, tables: Sequence[WordTable], seed: int, *, fresh: bool
) -> None:
    """Each table gets an offset of its own. The network takes the mean of those with scanpaths.

    If the network is not `fresh`, it keeps what it knows of a target that no table has.
    """
    features = torch.cat([table.features for table in tables], dim=1)
    means = torch.cat([table.means for table in tables])
    n_readers = torch.cat([table.readers for table in tables])
    table_of_word = torch.repeat_interleave(torch.tensor([len(table.means) for table in tables]))
    reliability = n_readers / (n_readers + _HALF_RELIABLE_READERS)
    is_unmeasured = reliability.sum(dim=0) == 0
    if fresh:
        network.centre = features[0].mean(dim=0)
        network.spread = features[0].std(dim=0) + _STD_FLOOR
    with torch.no_grad():
        initial_outputs = torch.stack([network(variant) for variant in features])

    offsets = torch.zeros(len(tables), len(TARGETS), requires_grad=True)
    weights = [parameter for parameter in network.parameters() if parameter is not network.level]
    groups: list[dict[str, Any]] = [
        {"params": weights, "initial_lr": _LEARNING_RATE, "weight_decay": _WEIGHT_DECAY},
        {"params": [offsets], "initial_lr": _OFFSET_LEARNING_RATE, "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)

    # Words are drawn by their reliability, and each member of the ensemble gets its own batch.
    rng = torch.Generator().manual_seed(seed)
    sampling_weight = reliability.amax(dim=1)
    n_draws = STEPS * ENSEMBLE_SIZE * _BATCH_SIZE
    draws = torch.multinomial(sampling_weight, n_draws, replacement=True, generator=rng)
    for step, words in enumerate(draws.view(STEPS, ENSEMBLE_SIZE, _BATCH_SIZE)):
        for group in optimiser.param_groups:
            group["lr"] = group["initial_lr"] * (1 - step / STEPS)
        variant = (torch.rand(words.shape, generator=rng) < _SHARE_WITHOUT_FREQUENCIES).long()
        outputs = network.member_outputs(features[variant, words])
        losses = _losses(outputs + offsets[table_of_word[words]], means[words])
        losses = losses * reliability[words] / sampling_weight[words, None]
        forgetting = (outputs - initial_outputs[variant, words]).square() * is_unmeasured
        optimiser.zero_grad()
        (losses * _LOSS_WEIGHTS + forgetting).mean().backward()
        optimiser.step()
    network.zero_grad()

    table_weights = torch.zeros_like(offsets).index_add(0, table_of_word, reliability)
    if any(table.has_scanpaths for table in tables):
        table_weights *= torch.tensor([table.has_scanpaths for table in tables])[:, None]
    weighted_sum = (offsets.detach() * table_weights).sum(dim=0)
    network.level.data += weighted_sum / table_weights.sum(dim=0).clamp(min=1e-9)


def _losses(outputs: Tensor, means: Tensor) -> Tensor:
    """Cross-entropy for skips. For times the gamma deviance, which is least at their mean."""
    skips = binary_cross_entropy_with_logits(outputs[..., :1], means[..., :1], reduction="none")
    log_predicted = log_times(outputs)
    deviance = 2 * (means[..., 1:] * (-log_predicted).exp() + log_predicted)
    return torch.cat([skips, deviance], dim=-1)

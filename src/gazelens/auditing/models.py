"""The model side of an audit: run the models, import explanations, and choose those to compare."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazelens.cluster import Connection
from gazelens.errors import GazelensError, count, some
from gazelens.explaining.options import RunOptions
from gazelens.files import PathLike, listed
from gazelens.formats.explanations import read_explanations
from gazelens.naming import named_models, split_name
from gazelens.options import spell
from gazelens.study import Study
from gazelens.study.scores import FAITHFULNESS, PREDICTIONS, Explanations, WordScores

if TYPE_CHECKING:
    from gazelens.explaining.explainer import ModelLike

Models: TypeAlias = "ModelLike | Sequence[ModelLike] | Mapping[str, ModelLike] | None"
"""One model, a list of them, or a dict by name."""
ScoreTable: TypeAlias = PathLike | pl.DataFrame
"""Explanations that were made elsewhere: a file, or a Polars or pandas frame."""
ScoreTables: TypeAlias = (
    ScoreTable | Sequence[ScoreTable] | Mapping[str, ScoreTable | Sequence[ScoreTable]] | None
)


@dataclass
class ModelRuns:
    """The explanations and predictions of all models. A run is one model with one seed."""

    scores: WordScores
    predictions: pl.DataFrame
    """With `kept`: whether the prediction is good enough for its explanation to be compared."""
    faithfulness: pl.DataFrame
    notes: list[str]

    @property
    def kept_scores(self) -> WordScores:
        kept = set(self.predictions.filter("kept")["item", "run"].iter_rows())
        return {key: values for key, values in self.scores.items() if (key.item, key.run) in kept}

    def on_items(self, items: pl.Series) -> "ModelRuns":
        wanted = set(items)
        return ModelRuns(
            {key: values for key, values in self.scores.items() if key.item in wanted},
            self.predictions.filter(pl.col("item").is_in(wanted)),
            self.faithfulness.filter(pl.col("item").is_in(wanted)),
            self.notes,
        )


def gather_runs(
    study: Study,
    models: Models = None,
    outside: ScoreTables = None,
    options: RunOptions | None = None,
    *,
    whole: Study | None = None,
    min_f1: float = 0,
    faithfulness_of: WordScores | None = None,
    seed: int = 0,
) -> ModelRuns:
    """Read the imported explanations, and then run each model.

    The imported ones come first, so that a faulty file is reported before any model loads.

    Args:
        study: The items to explain.
        models: The models, in any form that `audit` accepts.
        outside: Files and data frames of imported explanations. Rows whose run is the name of a
            model become further methods of that model. Rows without a run form a run of their own
            if they come from a file. From a data frame, they belong to the model if there is only
            one.
        options: How to run the models.
        whole: The study from which the items were selected.
        min_f1: A prediction with a lower F1 is not `kept`, unless the gold answer is explained.
        faithfulness_of: If this is given, faithfulness is measured for every method, and for these
            scores too.
        seed: The seed for the random control of faithfulness.
    """
    options = options or RunOptions()
    by_name = named_models(models)
    names = list(by_name)
    _check_request(names, options, faithfulness_of is not None)
    from_outside = [
        read_explanations(table, study, run) for run, table in _tables_with_runs(outside, names)
    ]
    explains_gold = pl.col("run").is_in(names if options.gold else [])
    kept = (pl.col("f1") >= min_f1).fill_null(True) | explains_gold

    from_models = []
    faithfulness = [FAITHFULNESS.to_frame()]
    with nullcontext() if options.ray is None else Connection(options.ray) as connection:
        for name, model in by_name.items():
            from gazelens.explaining.runs import ExplanationRun  # Only a model needs torch.

            run = ExplanationRun(name, model, study, whole or study, options, connection)
            from_models.append(run.explain())
            if faithfulness_of is not None:
                this_run = _merge(from_models[-1:], from_outside, names, kept)
                scores = _scores_for_faithfulness(this_run, name, len(names) == 1, faithfulness_of)
                faithfulness.append(run.faithfulness(scores, seed))
            del run  # Its model is freed before the next is loaded.

    runs = _merge(from_models, from_outside, names, kept)
    below = runs.predictions.filter(~pl.col("kept")).group_by("run", maintain_order=True)
    runs.notes += [
        f"The comparisons for {name} leave out the items on which its prediction has an F1 below "
        f"{min_f1:g}: {count(len(items), 'item')} ({some(items)})."
        for name, items in below.agg("item").iter_rows()
    ]
    runs.faithfulness = pl.concat(faithfulness)
    without_model = sorted(set(runs.predictions["run"]) - set(names))
    if faithfulness_of is not None and without_model:
        where = (
            f"measured on the model {names[0]}"
            if len(names) == 1
            else "not measured, because no model in this audit has the same name"
        )
        runs.notes.append(f"The faithfulness of {some(without_model)} is {where}.")
    return runs


def _merge(
    from_models: list[Explanations],
    from_outside: list[Explanations],
    model_names: list[str],
    kept: pl.Expr,
) -> ModelRuns:
    parts = [*from_models, *from_outside]
    scores = {key: values for part in from_models for key, values in part.scores.items()}
    notes = [note for part in parts for note in part.notes]
    for part in from_outside:
        notes += _add_outside_scores(scores, part.scores, model_names)
    notes += _fill_unscored(scores)
    predictions = (
        pl.concat([PREDICTIONS.to_frame(), *(part.predictions for part in parts)])
        .group_by("item", "run", maintain_order=True)
        .agg(pl.col("prediction", "f1").drop_nulls().first())
        .with_columns(kept=kept)
    )
    return ModelRuns(scores, predictions, FAITHFULNESS.to_frame(), notes)


def explanation_files(outside: ScoreTables) -> list[Path]:
    """The files among the outside explanations."""
    tables = [table for _, table in _tables_with_runs(outside, [])]
    return [Path(table).resolve() for table in tables if isinstance(table, str | os.PathLike)]


def _check_request(names: list[str], options: RunOptions, faithfulness: bool) -> None:
    if faithfulness and not names:
        raise GazelensError(
            "Faithfulness is measured by running a model, but no model was given. Pass one with "
            f"{spell('model')}."
        )
    defaults = RunOptions()
    changed = [
        field.name
        for field in fields(options)
        if field.name != "device" and getattr(options, field.name) != getattr(defaults, field.name)
    ]
    if changed and not names:
        raise GazelensError(
            f"{spell(changed[0])} sets how to run a model, but no model was given. Pass one with "
            f"{spell('model')}."
        )
    if listed(options.methods):
        from gazelens.explaining.methods import resolve

        resolve(options.methods)  # A misspelt name should not wait for a model to load.


def _scores_for_faithfulness(
    runs: ModelRuns, name: str, is_only_model: bool, further: WordScores
) -> WordScores:
    """The scores of a model's methods on its kept items, and the `further` scores on those items.

    If there is only one model, the imported runs are tested on it too.
    """
    scores = {
        key: values for key, values in runs.kept_scores.items() if is_only_model or key.run == name
    }
    items = {key.item for key in scores if key.run == name}
    return scores | {key: values for key, values in further.items() if key.item in items}


def coverage_notes(runs: ModelRuns) -> list[str]:
    """Name each method that lacks some of its run's items, which the ranking then leaves out."""
    explained = Counter((key.run, key.source) for key in runs.scores)
    items = dict(runs.predictions.group_by("run").len().iter_rows())
    return [
        f"'{source}' covers {size:,} of the {items[run]:,} items of {run}. The methods of {run} "
        "are therefore ranked only on the items that all of them cover."
        for (run, source), size in explained.items()
        if size < items[run]
    ]


def _add_outside_scores(scores: WordScores, outside: WordScores, models: list[str]) -> list[str]:
    """Add imported scores to `scores`, and return notes on how they are ranked.

    An imported method that has the same name as one of the model's own, such as another library's
    `lrp`, gets "(outside)" after its name.
    """
    taken = {(key.source, key.run) for key in scores if key.run in models}
    joined: dict[tuple[str, str | None], None] = {}  # An ordered set.
    for key, values in outside.items():
        if (key.source, key.run) in taken:
            key = key._replace(source=f"{key.source} (outside)")
        if key in scores:
            raise GazelensError(
                f"Two tables of explanations both contain '{key.source}' scores for the item "
                f"'{key.item}' and the run '{key.run}'. Remove one table, or give the two "
                "different names in a column 'run'."
            )
        scores[key] = values
        if key.run in models:
            joined[key.source, key.run] = None
    if len(models) == 1 and not joined:
        runs = some(dict.fromkeys(key.run for key in outside), 3)
        return [
            f"The imported scores of {runs} are ranked on their own. If they explain {models[0]}, "
            "you can rank them with that model's other methods by passing them as "
            f"{spell('explanations', {models[0]: 'FILE'})} instead."
        ]
    return [
        f"The imported scores '{source}' are ranked as a method of {run}." for source, run in joined
    ]


def _fill_unscored(scores: WordScores) -> list[str]:
    """Give 0 to words that no token or span touched, and count them in notes."""
    unscored: dict[tuple[str, str], NDArray[np.bool_]] = {}
    for key, values in scores.items():
        if (missing := np.isnan(values)).any():
            run_and_item = str(key.run), key.item
            unscored[run_and_item] = missing | unscored.get(run_and_item, False)
            scores[key] = np.nan_to_num(values)
    totals: Counter[str] = Counter()
    for (run, _), missing in unscored.items():
        totals[run] += int(missing.sum())
    return [
        f"The explanations of {run} give no score to {count(words, 'word')}. A missing score "
        "counts as 0."
        for run, words in sorted(totals.items())
    ]


def _tables_with_runs(
    outside: ScoreTables, model_names: list[str]
) -> list[tuple[str | None, ScoreTable]]:
    """Pair each file or data frame with the run to assume for its rows that name no run."""
    if isinstance(outside, Mapping):
        return [(str(run), table) for run, tables in outside.items() for table in listed(tables)]
    only_model = model_names[0] if len(model_names) == 1 else None
    tables: list[tuple[str | None, ScoreTable]] = []
    for table in listed(outside):
        default_run = None if isinstance(table, str | os.PathLike) else only_model
        tables.append(split_name(table) or (default_run, table))
    return tables

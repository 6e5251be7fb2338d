"""The model side of an audit: explanations made here or elsewhere, and which of them count."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gazelens.errors import GazelensError, count, some
from gazelens.explain.options import RunOptions
from gazelens.files import listed
from gazelens.formats.explanations import read_explanations
from gazelens.study import Study
from gazelens.study.scores import FAITHFULNESS, PREDICTIONS, Explanations, WordScores


@dataclass
class ModelRuns:
    scores: WordScores
    predictions: pl.DataFrame
    """With `kept`: whether the prediction is good enough for its explanation to be compared."""
    faithfulness: pl.DataFrame
    notes: list[str]

    @property
    def kept_scores(self) -> WordScores:
        kept = set(self.predictions.filter("kept")["item", "run"].iter_rows())
        return {key: values for key, values in self.scores.items() if (key.item, key.run) in kept}


def gather_runs(
    study: Study,
    models: Any = None,
    outside: Any = None,
    options: RunOptions | None = None,
    *,
    whole: Study | None = None,
    min_f1: float = 0,
    faithfulness_of: WordScores | None = None,
    seed: int = 0,
) -> ModelRuns:
    """Read the outside explanations first, since they fail fastest. Then run each model.

    Args:
        study: The items to explain.
        models: As `audit` takes them.
        outside: Files and frames. Rows with a model's run are further methods of that model. A
            file's rows that name no run are a run of their own; a frame's belong to the only model.
        options: How to run the models.
        whole: The study that the items are a part of.
        min_f1: Below this, a prediction is not `kept`. A right answer that was forced always is.
        faithfulness_of: If given, faithfulness is measured: of all methods, and of these scores.
        seed: For its random control.
    """
    options, named = options or RunOptions(), _named(models)
    names = [name for name, _ in named]
    _check_names(names, options, faithfulness_of is not None)
    from_outside = [
        read_explanations(given, study, run) for run, given in _named_outside(outside, names)
    ]
    is_forced = pl.col("run").is_in(names if options.gold else [])
    kept = (pl.col("f1") >= min_f1).fill_null(True) | is_forced

    def gathered(parts: list[Explanations]) -> ModelRuns:
        scores = {key: values for part in parts for key, values in part.scores.items()}
        joined = [note for part in from_outside for note in _join(scores, part.scores, names)]
        notes = [note for part in (*parts, *from_outside) for note in part.notes]
        predictions = (
            pl.concat([PREDICTIONS.to_frame(), *(p.predictions for p in (*parts, *from_outside))])
            .group_by("item", "run", maintain_order=True)
            .agg(pl.col("prediction", "f1").drop_nulls().first())
            .with_columns(kept=kept)
        )
        notes += joined + _fill_unscored(scores)
        return ModelRuns(scores, predictions, FAITHFULNESS.to_frame(), notes)

    parts, measured = [], [FAITHFULNESS.to_frame()]
    for name, model in named:
        from gazelens.explain.runs import ExplanationRun

        run = ExplanationRun(name, model, study, whole or study, options)
        parts.append(run.explain())
        if faithfulness_of is not None:
            chosen = _to_measure(gathered(parts[-1:]), name, len(names) == 1, faithfulness_of)
            measured.append(run.faithfulness(chosen, seed))
        del run

    runs = gathered(parts)
    runs.faithfulness = pl.concat(measured)
    if faithfulness_of is not None and (apart := sorted(set(runs.predictions["run"]) - set(names))):
        where = (
            f"measured on {names[0]}" if len(names) == 1 else "not measured: no model is named so"
        )
        runs.notes.append(f"The faithfulness of {some(apart)} is {where}.")
    return runs


def explanation_files(outside: Any) -> list[Path]:
    """The files among the outside explanations."""
    given = [source for _, source in _named_outside(outside, [])]
    return [Path(path).resolve() for path in given if isinstance(path, str | os.PathLike)]


def _check_names(names: list[str], options: RunOptions, faithfulness: bool) -> None:
    for name in names:
        if names.count(name) > 1:
            raise GazelensError(
                f"Two runs are named '{name}'. Name a model with --model NAME=MODEL (in Python, "
                "with a dict)."
            )
    if faithfulness and not names:
        raise GazelensError("Faithfulness is measured by running a model. Name one with --model.")
    if not names and replace(options, device=None) != RunOptions():
        raise GazelensError(
            "Methods, a target, a prompt, labels, pairs, a dtype and Ray say how to run a model. "
            "Name one with --model."
        )
    if listed(options.methods):
        from gazelens.explain.methods import resolve

        resolve(options.methods)  # A misspelt name should not wait for a model to load.


def _to_measure(runs: ModelRuns, name: str, is_only_model: bool, further: WordScores) -> WordScores:
    """A model's kept methods, and further scores on those items. An only model takes all runs."""
    chosen = {key: v for key, v in runs.kept_scores.items() if is_only_model or key.run == name}
    items = {key.item for key in chosen if key.run == name}
    return chosen | {key: values for key, values in further.items() if key.item in items}


def coverage_notes(runs: ModelRuns) -> list[str]:
    """Name the methods that lack some of their run's items, and so narrow its ranking."""
    explained = Counter((key.run, key.source) for key in runs.scores)
    items = dict(runs.predictions.group_by("run").len().iter_rows())
    return [
        f"'{source}' covers {size:,} of the {items[run]:,} items of {run}. Its methods are ranked "
        "on the items that all of them cover."
        for (run, source), size in explained.items()
        if size < items[run]
    ]


def _join(scores: WordScores, outside: WordScores, models: list[str]) -> list[str]:
    """Add outside scores, and say which became methods of the `models`.

    One that has the name of a model's method, such as another library's `lrp`, is told apart.
    """
    taken = {(key.source, key.run) for key in scores if key.run in models}
    joined: dict[str, None] = {}
    for key, values in outside.items():
        if (key.source, key.run) in taken:
            key = key._replace(source=f"{key.source} (outside)")
        if key in scores:
            raise GazelensError(
                f"Two tables hold '{key.source}' of the run '{key.run}' for '{key.item}'. "
                "Name each table's runs in its column 'run'."
            )
        scores[key] = values
        if key.run in models:
            joined[f"The outside scores '{key.source}' are ranked as a method of {key.run}."] = None
    if len(models) == 1 and not joined:
        apart = some(dict.fromkeys(key.run for key in outside), 3)
        return [
            f"{apart} is ranked on its own. If it explains {models[0]}, rank them together with "
            f"--explanations {models[0]}=FILE."
        ]
    return list(joined)


def _fill_unscored(scores: WordScores) -> list[str]:
    """Give 0 to words that no token or span touched, and count them in notes."""
    unscored: dict[tuple[str, str], Any] = {}
    for key, values in scores.items():
        if (missing := np.isnan(values)).any():
            place = str(key.run), key.item
            unscored[place] = unscored.get(place, False) | missing
            scores[key] = np.nan_to_num(values)
    totals: Counter[str] = Counter()
    for (run, _), missing in unscored.items():
        totals[run] += int(missing.sum())
    return [
        f"{run} has no token or span on {count(words, 'word')}; they score 0."
        for run, words in sorted(totals.items())
    ]


def _named(models: Any) -> list[tuple[str, Any]]:
    if isinstance(models, Mapping):
        return [(str(name), model) for name, model in models.items()]
    listed = models if isinstance(models, list | tuple) else [] if models is None else [models]
    return [_with_name(model) for model in listed]


def _named_outside(outside: Any, models: list[str]) -> list[tuple[str | None, Any]]:
    """Each file or frame, with the run of its rows that name none."""
    if isinstance(outside, Mapping):
        return [(str(run), given) for run, tables in outside.items() for given in listed(tables)]
    only_model = models[0] if len(models) == 1 else None
    named: list[tuple[str | None, Any]] = []
    for given in listed(outside):
        if not isinstance(given, str | os.PathLike):
            named.append((only_model, given))
        elif "=" in (path := os.fspath(given)) and not Path(path).exists():
            run, _, path = path.partition("=")
            named.append((run, path))
        else:
            named.append((None, given))
    return named


def _with_name(model: Any) -> tuple[str, Any]:
    if isinstance(model, str) and "=" in model and not Path(model).exists():
        name, _, model = model.partition("=")
        return name, model
    if isinstance(model, str | os.PathLike):
        return os.fspath(model), model
    own = getattr(model, "name", None) or getattr(model, "name_or_path", None)
    return own or type(model).__name__, model

"""A comparison of arms on a user's texts: its arms, its folds and its table."""

import os
from pathlib import Path

import numpy as np

from gazelens.datasets.labelled import to_learn_from
from gazelens.datasets.texts import Texts
from gazelens.errors import GazelensError, count
from gazelens.experiments import data
from gazelens.experiments.arms import (
    ARMS,
    CONTROLS,
    ArmScores,
    FoldScores,
    bounds_of,
    classifier_run,
    rows_of,
    scores_of,
    uses_generator,
)
from gazelens.experiments.options import ComparisonDesign
from gazelens.experiments.scales import Scale
from gazelens.experiments.store import Run, RunStore
from gazelens.experiments.verdict import verdict
from gazelens.files import listed
from gazelens.formats.labels import targets_of
from gazelens.gaze.sequences import recorded_scanpaths
from gazelens.report.tables import ExperimentTable
from gazelens.scanpaths.options import LabelledTexts
from gazelens.scanpaths.provenance import BUNDLED

FEWEST_IN_A_FOLD = 4
MOST_SCREENED = 3000
SCREENED_ARMS = (*CONTROLS, "joint", "frozen", "real")


class Comparison:
    """What the full comparison and the screen share, and the full comparison's runs.

    Attributes:
        sample: The indices of the dataset's examples that are used. The next three are of those.
        pool: Their rows.
        targets: Their classes or values.
        copies: For each, a number that it shares with the copies of its text.
    """

    def __init__(self, dataset: Texts, design: ComparisonDesign, reading: LabelledTexts) -> None:
        if design.seed < 0:
            raise GazelensError(f"The seed must be 0 or more, not {design.seed}.")
        dataset, self.classes = to_learn_from(dataset, reading.regression, reading.keep_minus_one)
        self.dataset, self.design, self.reading = dataset, design, reading
        self.title = f"Does gaze help on {dataset.name}?"
        self.notes = list(dataset.notes)
        self.measure = "macro_f1" if self.classes else "spearman"
        self.arms = self._choose_arms()

        self.pool = data.ExamplePool.of(dataset)
        self.sample = np.arange(len(self.pool))
        if design.screen and len(self.pool) > MOST_SCREENED:
            order = np.random.default_rng(design.seed).permutation(self.sample)
            self.sample = np.sort(order[:MOST_SCREENED])
            self.notes.append(f"Of {len(order):,} texts, {MOST_SCREENED:,} were drawn at random.")
            self.pool = data.ExamplePool(self.pool.rows[self.sample])
        self.targets = np.array(targets_of(dataset.examples, self.classes))[self.sample]
        examples = [dataset.examples[index] for index in self.sample]
        spelling = {example.wording: repr(example.parts) for example in examples}
        parts = [spelling[example.wording] for example in examples]
        different, self.copies = np.unique(parts, return_inverse=True)
        self._has_respelt_copies = len(different) < len({example.parts for example in examples})
        if not 2 <= design.folds <= min(len(self.pool) / FEWEST_IN_A_FOLD, len(different)):
            raise GazelensError(
                f"There must be at least 2 folds, of {FEWEST_IN_A_FOLD} texts or more. "
                f"{dataset.name} has {count(len(different), 'different text')}."
            )

        self._check_rare_classes()

    def _check_rare_classes(self) -> None:
        folds = self.design.folds
        for index, name in enumerate(self.classes):
            size = len(set(self.copies[self.targets == index].tolist()))
            has = f"The class '{name}' has {count(size, 'different text')}"
            if size < 2 and not self.design.screen:
                raise GazelensError(
                    f"{has}, so no fold could both learn and test it. Leave it out, or join it to "
                    "another class."
                )
            if size < folds:
                self.notes.append(
                    f"{has}, so it is missing from some of the {folds} test folds. Macro F1 says "
                    "little of it, and leaves it out where it neither occurs nor is predicted."
                )

    def _choose_arms(self) -> list[str]:
        """The controls and the arms that were named; or by default all that can run."""
        named = listed(self.design.arms)
        available = [arm for arm in ARMS if arm in SCREENED_ARMS or not self.design.screen]
        study = self.dataset.study
        if study is None or study.fixations.is_empty():
            available.remove("real")
        elif not named or "real" in named:
            recorded = {recording.item for recording in recorded_scanpaths(study)}
            if lacking := sum(example.item not in recorded for example in self.dataset.examples):
                why = f"Real scanpaths need a recording of every text, and {lacking:,} have none."
                if named:
                    raise GazelensError(why)
                self.notes.append(f"{why} So that arm is left out.")
                available.remove("real")
        if unknown := [arm for arm in named if arm not in available]:
            raise GazelensError(
                f"There is no arm '{unknown[0]}' here. Choose from {', '.join(available)}."
            )
        if named and set(named) <= set(CONTROLS):
            raise GazelensError("The controls always run. Name an arm with gaze, such as joint.")
        return [arm for arm in available if arm in CONTROLS or arm in named or not named]

    def table(self, scores: ArmScores, notes: list[str]) -> ExperimentTable:
        rows = list(rows_of(scores, "", "Macro F1" if self.classes else "Spearman", {}))
        answer = verdict(scores, len(self.pool))
        return ExperimentTable(rows, notes + self.notes, 1, against="text only", verdict=answer)

    def plan(self, _: Scale, __: RunStore) -> list[Run]:
        """Fold by fold, so that an unfinished comparison has whole pairs."""
        return [self._run(arm, fold) for fold in range(self.design.folds) for arm in self.arms]

    def stored_table(self, _: Scale, store: RunStore) -> ExperimentTable:
        folds = self.design.folds
        scores = {
            arm: scores_of([self._run(arm, fold) for fold in range(folds)], store, self.measure)
            for arm in self.arms
        }
        note = (
            f"Means over {folds} folds, in percent. Intervals and paired tests allow for the "
            "overlap of folds, and not for the number of comparisons."
        )
        return self.table(FoldScores(scores, 1 / (folds - 1), bounds_of(self.measure)), [note])

    def _run(self, arm: str, fold: int) -> Run:
        """Its config makes its key in the store, so a change here loses users' finished runs."""
        design, pool = self.design, self.pool
        config = {name: vars(design)[name] for name in ("n", "seed", "epochs", "learning_rate")}
        config |= {"encoder": os.fspath(design.encoder), "generator": None}
        config |= {"truncate": self.reading.truncate, "regression": not self.classes}
        split = {"data": "own", "folds": design.folds, "data_seed": design.seed}
        config["split"] = split | {"fold": fold}
        if self._has_respelt_copies:  # Earlier releases put those into different folds.
            config["split"]["copies"] = "any case and spacing"
        if self.reading.language:
            config["language"] = self.reading.language
        places: dict[str, object] = {"pool": pool}
        if uses_generator(arm):
            given = design.generator or "default"
            name = os.fspath(given) if isinstance(given, str | os.PathLike) else given._model.name
            # The bundled generator goes by its content, since a release may bring another.
            is_default = name == "default" and not Path(name).is_dir()
            config["generator"] = data.model_name(str(BUNDLED[name]) if is_default else name)
            places["generator"] = data.located(name) if design.generator else None
        words = pool.words * len(pool) * (1 - 1 / design.folds)
        where = f"{self.dataset.name} fold={fold + 1}"
        return classifier_run(where, arm, config, pool.digest, words, places=places)

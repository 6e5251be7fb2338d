"""A comparison of arms on a user's texts: its arms, its folds and its table."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain, product

import numpy as np

from gazelens.datasets.labelled import to_learn_from
from gazelens.datasets.texts import Texts
from gazelens.errors import GazelensError, count
from gazelens.experiments import data
from gazelens.experiments.arms import (
    ALL_ARMS,
    FOLDS_OVERLAP,
    ArmScores,
    FoldScores,
    bounds_of,
    classifier_run,
    is_control,
    scores_of,
    uses_generator,
)
from gazelens.experiments.choice import ArmChoice
from gazelens.experiments.options import ComparisonDesign
from gazelens.experiments.scales import MOST_SCREENED, Scale
from gazelens.experiments.splits import Fold, grouped_folds
from gazelens.experiments.store import Run, RunStore
from gazelens.experiments.verdict import compared_rows, curve_verdict, verdict
from gazelens.formats.labels import targets_of
from gazelens.options import spell
from gazelens.report.methods.shared import on_study
from gazelens.report.stored import about_study
from gazelens.report.tables import ExperimentTable
from gazelens.report.wording import listing
from gazelens.scanpaths.arms import SURFACE
from gazelens.scanpaths.options import LabelledTexts
from gazelens.training.splitting import MIN_TRAINING_TEXTS, sampling_order, split_examples

FEWEST_IN_A_FOLD = 4


class Comparison:
    """What the full comparison and the screen share, and the full comparison's runs.

    Attributes:
        sample: The indices of the dataset's examples that are used. The next three are of those.
        pool: Their rows.
        targets: Their classes or values.
        copies: For each, a number that it shares with the copies of its text.
        sizes: The numbers of texts to train on. None stands for all that a fold has.
    """

    def __init__(self, dataset: Texts, design: ComparisonDesign, reading: LabelledTexts) -> None:
        if design.seed < 0:
            raise GazelensError(f"The seed must be 0 or more, not {design.seed}.")
        dataset, self.classes = to_learn_from(dataset, reading.regression, reading.keep_minus_one)
        self.dataset, self.design, self.reading = dataset, design, reading
        self.title = f"Does gaze help on {dataset.name}?"
        self.notes = list(dataset.notes)
        self.measure = "macro_f1" if self.classes else "spearman"
        self._choice = ArmChoice(dataset, design)
        self.arms = self._choice.arms
        self.notes += self._choice.notes
        if dataset.study and dataset.study.simulated:
            self.notes.append(f"The gaze of {dataset.name} is simulated.")

        self.pool = data.ExamplePool.of(dataset)
        self.sample = np.arange(len(self.pool))
        sizes = design.training_sizes()
        most = MOST_SCREENED
        if sizes and design.folds > 1:  # A text to spare in each fold, since they may be unequal.
            most = max(most, design.folds * math.ceil(sizes[-1] / (design.folds - 1) + 1))
        if design.screen and len(self.pool) > most:
            order = np.random.default_rng(design.seed).permutation(self.sample)
            self.sample = np.sort(order[:most])
            self.notes.append(f"Of {len(order):,} texts, {most:,} were drawn at random.")
            self.pool = data.ExamplePool(self.pool.rows[self.sample])
        self.targets = np.array(targets_of(dataset.examples, self.classes))[self.sample]
        examples = [dataset.examples[index] for index in self.sample]
        spelling = {example.wording: repr(example.parts) for example in examples}
        parts = [spelling[example.wording] for example in examples]
        different, self.copies = np.unique(parts, return_inverse=True)
        self._has_respelt_copies = len(different) < len({example.parts for example in examples})
        if not 2 <= design.folds <= min(len(self.pool) / FEWEST_IN_A_FOLD, len(different)):
            raise GazelensError(
                f"Cross-validation needs at least 2 folds, each with {FEWEST_IN_A_FOLD} texts or "
                f"more. You asked for {count(design.folds, 'fold')}, and {dataset.name} has "
                f"{count(len(different), 'different text')}."
            )

        self._check_rare_classes()
        self.sizes = self._choose_sizes(sizes) if sizes else [None]

    @cached_property
    def folds(self) -> list[Fold]:
        """The screen's, or else those that the stored runs make of their configs."""
        design, folds = self.design, []
        for repeat in range(design.repeats if design.screen else 1):
            seed = design.seed
            if design.screen:
                seed = (design.seed * design.repeats + repeat) * design.folds
            fold_of_text = grouped_folds(self.pool, design.folds, seed, not self.classes)
            for fold in range(design.folds):
                others = np.flatnonzero(fold_of_text != fold)
                training = others[self._training_order(others, seed + fold)]
                tested = np.flatnonzero(fold_of_text == fold)
                folds.append(Fold(repeat, seed + fold, training, tested))
        return folds

    def _training_order(self, indices: np.ndarray, screen_seed: int) -> list[int]:
        """Of these texts. Fine-tuning keeps some back to decide when to stop, at every size."""
        examples = [self.dataset.examples[index] for index in self.sample[indices]]
        classes = self.targets[indices].tolist() if self.classes else None
        if self.design.screen:
            return list(chain.from_iterable(sampling_order(examples, classes, screen_seed)))
        texts = replace(self.dataset, examples=examples)
        return split_examples([texts], classes, None, self.design.seed).training

    @property
    def _most_trained(self) -> int:
        return min(len(fold.training) for fold in self.folds)

    def _choose_sizes(self, sizes: list[int]) -> list[int | None]:
        fewest = max(MIN_TRAINING_TEXTS, len(self.classes))
        if sizes[0] < fewest:
            raise GazelensError(
                f"With these labels, each number in {spell('sizes')} must be {fewest} or more, not "
                f"{sizes[0]}."
            )
        self.notes.append(
            "Every size is tested on the same held-out texts, and a larger sample of training "
            "texts contains every text of a smaller one."
        )
        most = self._most_trained
        if sizes[-1] <= most:
            return [*sizes]
        too_large = [f"{size:,}" for size in sizes if size > most]
        self.notes.append(
            f"A fold has only about {most:,} texts to train on, so all of those are used in place "
            f"of {listing(too_large)}."
        )
        return [*(size for size in sizes if size < most), None]

    def _check_rare_classes(self) -> None:
        folds = self.design.folds
        for index, name in enumerate(self.classes):
            size = len(set(self.copies[self.targets == index].tolist()))
            has = f"The class '{name}' has {count(size, 'different text')}"
            if size < 2 and not self.design.screen:
                raise GazelensError(
                    f"{has}, so it cannot be among both the training and the test texts. Leave it "
                    "out, or merge it with another class."
                )
            if size < folds:
                self.notes.append(
                    f"{has}, so it is missing from some of the {folds} test folds. Macro F1 "
                    "therefore says little about this class, and leaves it out of any fold in "
                    "which it neither occurs nor is predicted."
                )

    def table(self, scores: Mapping[int | None, ArmScores], notes: list[str]) -> ExperimentTable:
        """From the scores at each of the `sizes`."""
        measure = "Macro F1" if self.classes else "Spearman"
        table = ExperimentTable([], notes + self.notes, 1, against="text only")
        table.notes.append(f"All arms are tested on the same {count(len(self.pool), 'text')}.")
        table.simulated = bool(self.dataset.study and self.dataset.study.simulated)
        table.method = self._method(measure)
        if not self.design.training_sizes():
            table.controls = [ALL_ARMS[arm].label for arm in self.arms if is_control(arm)]
            table.rows += compared_rows(scores[None], "", measure)
            table.finding = verdict(scores[None], table.rows, len(self.pool))
            table.notes.insert(0, table.finding.scale)
            return table
        by_size = {}
        for asked, at_size in scores.items():
            size = asked or self._most_trained
            setting = f"{size:,} training texts"
            rows = [row | {"size": size} for row in compared_rows(at_size, setting, measure)]
            table.rows += rows
            by_size[size] = at_size, rows
        table.finding = curve_verdict(by_size, len(self.pool))
        table.notes.insert(0, table.finding.scale)
        table.learning_curves = [ALL_ARMS[arm].label for arm in self.arms if not is_control(arm)]
        return table

    def _method(self, measure: str) -> list[str]:
        """The start of the methods paragraph. The runs say how they were trained."""
        study, n_classes = self.dataset.study, len(self.classes)
        about = about_study(study) if study else {"citation": "", "simulated": False}
        texts = count(len(self.pool), "text") + f" in {n_classes} classes" * bool(n_classes)
        if len(self.pool) < len(self.dataset.examples):
            texts += f", drawn at random from {len(self.dataset.examples):,}"
        arms = "; ".join(ALL_ARMS[arm].label.lower() for arm in self.arms)
        return [
            *on_study(about | {"name": self.dataset.name}, [texts]),
            f"We compared these arms on the same folds, by the measure {measure}: {arms}.",
        ]

    @property
    def generator(self) -> str:
        """Its folder, its Hugging Face id, or the name of a bundled one."""
        given = self.design.generator or "default"
        return os.fspath(given) if isinstance(given, str | os.PathLike) else given._model.name

    def run_name(self, size: int | None, rest: str) -> str:
        return f"{self.dataset.name} size={size} {rest}" if size else f"{self.dataset.name} {rest}"

    def plan(self, _: Scale, __: RunStore) -> list[Run]:
        """Fold by fold, so that an unfinished comparison has whole pairs."""
        runs = product(self.sizes, range(self.design.folds), self.arms)
        return [self._run(arm, fold, size) for size, fold, arm in runs]

    def stored_table(self, _: Scale, store: RunStore) -> ExperimentTable:
        folds = self.design.folds
        scores = {}
        for size in self.sizes:
            runs = {arm: [self._run(arm, fold, size) for fold in range(folds)] for arm in self.arms}
            by_arm = {arm: scores_of(runs[arm], store, self.measure) for arm in self.arms}
            scores[size] = FoldScores(by_arm, 1 / (folds - 1), bounds_of(self.measure))
        note = f"Scores are means over {folds} folds. {FOLDS_OVERLAP}"
        return self.table(scores, [note])

    def _run(self, arm: str, fold: int, size: int | None) -> Run:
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
        if size:
            config["examples"] = size
        places: dict[str, object] = {"pool": pool}
        if uses_generator(arm):
            config["generator"] = data.generator_name(self.generator)
            places["generator"] = data.located(self.generator) if design.generator else None
        words = pool.words * (size or len(pool) * (1 - 1 / design.folds))
        where = self.run_name(size, f"fold={fold + 1}")
        times = ALL_ARMS[arm].times
        digest = self._times_digests.get(times.source, pool.digest) if times else pool.digest
        uses_frequencies = uses_generator(arm) or (times and times.control == SURFACE)
        if uses_frequencies and self.dataset.study:
            digest = data.with_languages_digest(digest, self.dataset.study)
        return classifier_run(where, arm, config, digest, words, places=places)

    @cached_property
    def _times_digests(self) -> dict[str, str]:
        by_source = self._choice.times.items()
        return {source: data.with_times_digest(self.pool.digest, own) for source, own in by_source}

"""Whether gaze helps, quickly: small classifiers on a frozen encoder, in repeated folds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.metrics import Floats
from gazelens.analysis.repeats import resampled_scores, with_interval
from gazelens.analysis.tables import Row
from gazelens.datasets.texts import open_texts
from gazelens.errors import GazelensError, count
from gazelens.experiments.arms import (
    ARMS,
    BASELINE,
    CONTROLS,
    SHUFFLED,
    bounds_of,
    describe_gaps,
    uses_generator,
)
from gazelens.experiments.data import ExamplePool
from gazelens.experiments.splits import grouped_folds
from gazelens.formats.examples import Columns
from gazelens.formats.labels import choose_classes, targets_of
from gazelens.progress import track
from gazelens.report.tables import ExperimentTable
from gazelens.scanpaths.provenance import text_digest

if TYPE_CHECKING:
    from gazelens.training.frozen import FrozenTask

WITH_GAZE = ("joint", "frozen", "real")
MOST_TEXTS, FEWEST_IN_A_FOLD = 3000, 4
_DRAWS = 6
"""A frozen generator's scanpaths are drawn once: this many times as many as a step reads."""
FEWEST_TO_BOUND = 100
"""With fewer texts, arms may agree on all by luck, and their interval then has no width."""
USEFUL_POINTS = 5.0
"""If a gain this large can be neither shown nor ruled out, there are too few examples."""
MOST_PROCESSES = 8
"""Each holds torch and a copy of the encoder's states."""


class Split(NamedTuple):
    repeat: int
    tested: np.ndarray
    """For each text, whether this fold holds it out."""
    seed: int


@dataclass
class ScreeningComparison:
    texts: str
    columns: Columns
    encoder: str
    arms: Sequence[str] = ()
    folds: int = 5
    repeats: int = 5
    generator: str | None = None
    n: int = 3
    regression: bool | None = None
    truncate: bool = False
    language: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        self._dataset = open_texts(self.texts, self.columns, training=True)
        self._classes, self._notes = choose_classes(self._dataset.examples, self.regression)
        self._targets = np.array(targets_of(self._dataset.examples, self._classes))
        size = len(self._targets)
        study = self._dataset.study
        self._sample = np.sort(np.random.default_rng(abs(self.seed)).permutation(size)[:MOST_TEXTS])
        if size > MOST_TEXTS:
            self._notes.append(f"Of {size:,} texts, {MOST_TEXTS:,} were drawn at random.")
        available = [*CONTROLS, "joint", "frozen"]
        if study and study.fixations.height:
            available.append("real")
        if unknown := [arm for arm in self.arms if arm not in available]:
            raise GazelensError(
                f"The screen has no arm '{unknown[0]}' here. Choose from {', '.join(available)}."
            )
        self._requested_arms = set(self.arms)
        wanted = {*CONTROLS, *(self.arms or available)}
        self.arms = [arm for arm in ARMS if arm in wanted]
        if not wanted & set(WITH_GAZE):
            raise GazelensError("The controls always run. Name an arm with gaze, such as joint.")
        if not 2 <= self.folds <= size / FEWEST_IN_A_FOLD or self.repeats < 2 or self.seed < 0:
            raise GazelensError(
                f"The screen needs 2 repeats or more, a seed from 0, and at least 2 folds of "
                f"{FEWEST_IN_A_FOLD} texts or more. {self.texts} has {size:,}."
            )

    @property
    def title(self) -> str:
        return f"Does gaze help on {self._dataset.name}?"

    @property
    def runs(self) -> int:
        return len(self.arms) * self.folds * self.repeats

    def run(self, device: str | None) -> ExperimentTable:
        targets = self._targets[self._sample]
        parts = [repr(self._dataset.examples[index].parts) for index in self._sample]
        groups = np.unique(parts, return_inverse=True)[1]
        scores = {
            arm: resampled_scores(predictions, targets, groups, len(self._classes))
            for arm, predictions in self._predictions(self._task(device)).items()
        }
        note = (
            f"This is a screen: {self.encoder} is frozen, and only small classifiers on its states "
            f"are trained, in {self.repeats} repeats of {self.folds} folds. Fine-tuning may give "
            "other results, and the full comparison tests that. Scores are in percent. Intervals "
            "resample the examples, paired across arms, and add the variance between repeats."
        )
        answer = verdict(scores, len(targets))
        rows = list(self._rows(scores))
        return ExperimentTable(
            rows, [note, *self._notes], digits=1, against="text only", verdict=answer
        )

    def _task(self, device: str | None) -> "FrozenTask":
        """Encode the texts, once for all arms and folds."""
        import torch

        from gazelens.models.loading import choose_device, load_encoder, token_limit
        from gazelens.scanpaths.generator import check_scanpaths
        from gazelens.scanpaths.generator_model import GeneratorModel
        from gazelens.scanpaths.tokens import tokenise, with_recordings
        from gazelens.training.frozen import FrozenTask, encode

        check_scanpaths(self.n)
        encoder, tokenizer = load_encoder(self.encoder)
        limit = token_limit(encoder, tokenizer)
        texts, truncation_notes = tokenise(
            self._dataset, tokenizer, limit, self.truncate, self.language
        )
        self._notes += self._dataset.notes + truncation_notes
        if "real" in self.arms:
            texts = with_recordings(texts, self._dataset)
            self._check_recordings(sum(not text.recorded for text in texts))
        texts = [texts[index] for index in self._sample]
        data = encode(encoder.to(choose_device(device)), tokenizer.pad_token_id, texts)
        inputs = dict.fromkeys(self.arms, data)
        generator = None
        vectors = []
        if any(map(uses_generator, self.arms)):
            generator = GeneratorModel.load(self.generator, torch.device("cpu"))
            vectors = generator.vectors(
                [text.words for text in texts], [text.language for text in texts]
            )
            # A view would take its whole storage along to another process.
            vectors = [of_text.clone() for of_text in vectors]
            self._note_seen_texts(generator.config.provenance.texts)
        if generator and "frozen" in self.arms:
            drawn = generator.sample(
                [(t.words, t.language) for t in texts], _DRAWS * self.n, self.seed
            )
            pairs = zip(texts, drawn, strict=True)
            with_paths = [
                replace(text, recorded=[path.words for path in paths]) for text, paths in pairs
            ]
            inputs["frozen"] = replace(data, texts=with_paths)

        targets = torch.tensor(self._targets[self._sample]).float()
        if not self._classes:
            targets = (targets - targets.mean()) / targets.std()
        # A copy leaves behind the generator's encoder, whose work is done.
        network_only = generator.copy(torch.device("cpu")) if generator else None
        return FrozenTask(
            inputs, targets, max(1, len(self._classes)), self.n, network_only, vectors
        )

    def _predictions(self, task: "FrozenTask") -> dict[str, Floats]:
        """For each arm, as (repeat, text): the prediction of the fold that did not see it."""
        import torch
        from joblib import Parallel, delayed, parallel_config

        splits = self._splits()

        # These models are too small to keep several threads busy, so each gets a process.
        with parallel_config("loky", inner_max_num_threads=1):
            workers = Parallel(min(torch.get_num_threads(), MOST_PROCESSES), return_as="generator")
        results = workers(
            delayed(task.held_out_logits)(split.tested, split.seed) for split in splits
        )
        predictions = {arm: np.zeros((self.repeats, len(self._sample))) for arm in self.arms}
        for split, by_arm in zip(splits, track(results, "Screening", len(splits)), strict=True):
            for arm, logits in by_arm.items():
                predicted = logits.argmax(axis=1) if self._classes else logits[:, 0]
                predictions[arm][split.repeat, split.tested] = predicted
        return predictions

    def _splits(self) -> list[Split]:
        pool = ExamplePool(ExamplePool.of(self._dataset).rows[self._sample])
        splits = []
        for repeat in range(self.repeats):
            seed = (self.seed * self.repeats + repeat) * self.folds
            fold_of_text = grouped_folds(pool, self.folds, seed, not self._classes)
            if len(set(fold_of_text)) < self.folds:
                raise GazelensError(
                    f"{self.texts} has too few different texts for {self.folds} folds."
                )
            splits += [
                Split(repeat, fold_of_text == fold, seed + fold) for fold in range(self.folds)
            ]
        return splits

    def _check_recordings(self, lacking: int) -> None:
        why = f"Real scanpaths need a recording of every text, and {lacking:,} have none."
        if lacking and "real" in self._requested_arms:
            raise GazelensError(why)
        if lacking:
            self.arms = [arm for arm in self.arms if arm != "real"]
            self._notes.append(f"{why} So that arm is left out.")

    def _note_seen_texts(self, marks: list[str]) -> None:
        seen_marks = set(marks)
        examples = (self._dataset.examples[index] for index in self._sample)
        if seen := sum(
            not seen_marks.isdisjoint(map(text_digest, example.parts)) for example in examples
        ):
            self._notes.append(
                f"The generator learnt from recordings of {count(seen, 'text')} here, though not "
                "from their labels. A gain may be overstated: confirm it with a --generator that "
                "has not seen them."
            )

    def _rows(self, scores: dict[str, Floats]) -> Iterator[Row]:
        measure, label = ("macro_f1", "Macro F1") if self._classes else ("spearman", "Spearman")
        runs = self.folds * self.repeats
        for arm, arm_scores in scores.items():
            row: Row = {"setting": "", "source": ARMS[arm].label, "measure": label}
            row |= {"published": None, "done": runs, "planned": runs}
            row |= with_interval(arm_scores, bounds_of(measure)).columns()
            if arm != BASELINE:
                row |= with_interval(arm_scores - scores[BASELINE]).columns("gap")
            if arm not in (BASELINE, SHUFFLED):
                row |= with_interval(arm_scores - scores[SHUFFLED]).columns("shuffled_gap")
            yield row


def verdict(scores: dict[str, Floats], texts: int) -> str:
    """It rests on one arm. Gaze helps only if that beats every control."""
    arm = next(arm for arm in WITH_GAZE if arm in scores)
    gaps = {control: with_interval(scores[arm] - scores[control]) for control in CONTROLS}
    sentences = [f"In this screen, the arm “{ARMS[arm].label}” scores {describe_gaps(gaps)}."]
    if arm != "real" and "real" in scores:
        real_gaps = [with_interval(scores["real"] - scores[control]) for control in CONTROLS]
        if all(gap.direction > 0 for gap in real_gaps):
            sentences.append("Recorded scanpaths beat every control; --arm real goes by those.")
    return " ".join([*sentences, _headline(list(gaps.values()), texts)])


def _headline(gaps: list[Estimate], texts: int) -> str:
    """The gain from gaze is at most the least of its upper limits against the controls."""
    if all(gap.direction > 0 for gap in gaps):
        return "Gaze helps."
    upper_limits, margins = [], []
    for gap in gaps:
        assert gap.value is not None and gap.interval is not None
        upper_limits.append(gap.interval.high)
        margins.append(gap.interval.high - gap.value)
    if min(upper_limits) < USEFUL_POINTS and texts >= FEWEST_TO_BOUND:
        next_tenth = math.floor(10 * min(upper_limits) + 1) / 10
        return f"Any gain from gaze is below {max(0.1, next_tenth):.1f} points."
    # A margin shrinks with the square root of the number of texts.
    for_useful_margin = texts * (2 * max(margins) / USEFUL_POINTS) ** 2
    needed = max(FEWEST_TO_BOUND, for_useful_margin, 1.5 * texts)
    rounded = float(f"{needed:.2g}")
    return f"There are too few examples to tell. Try about {rounded:,.0f}."

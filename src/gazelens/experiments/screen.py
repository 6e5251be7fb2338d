"""Whether gaze helps, quickly: small classifiers on a frozen encoder, in repeated folds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gazelens.compare.estimates import direction, prefixed
from gazelens.compare.metrics import Floats
from gazelens.compare.repeats import resampled_scores, with_interval
from gazelens.datasets.texts import open_texts
from gazelens.errors import GazelensError, count
from gazelens.experiments.arms import ARMS, BASELINE, SHUFFLED, bounds_of, uses_generator
from gazelens.experiments.data import ExamplePool
from gazelens.experiments.splits import grouped_folds
from gazelens.formats.examples import Columns
from gazelens.formats.labels import choose_classes, targets_of
from gazelens.progress import track
from gazelens.report.results import Row
from gazelens.report.tables import ExperimentTable
from gazelens.report.wording import figure, listing
from gazelens.scanpaths.provenance import text_mark

CONTROLS = (BASELINE, "left-to-right", SHUFFLED)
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
        self._opened = open_texts(self.texts, self.columns, training=True)
        self._classes, self._notes = choose_classes(self._opened.examples, self.regression)
        self._targets = np.array(targets_of(self._opened.examples, self._classes))
        size, study = len(self._targets), self._opened.study
        self._chosen = np.sort(np.random.default_rng(abs(self.seed)).permutation(size)[:MOST_TEXTS])
        if size > MOST_TEXTS:
            self._notes.append(f"Of {size:,} texts, {MOST_TEXTS:,} were drawn at random.")
        known = [
            *CONTROLS,
            "joint",
            "frozen",
            *(["real"] if study and study.fixations.height else []),
        ]
        if unknown := [arm for arm in self.arms if arm not in known]:
            raise GazelensError(
                f"The screen has no arm '{unknown[0]}' here. Choose from {', '.join(known)}."
            )
        self._asked = set(self.arms)
        wanted = {*CONTROLS, *(self.arms or known)}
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
        return f"Does gaze help on {self._opened.name}?"

    @property
    def runs(self) -> int:
        return len(self.arms) * self.folds * self.repeats

    def run(self, device: str | None) -> ExperimentTable:
        targets = self._targets[self._chosen]
        parts = [repr(self._opened.examples[place].parts) for place in self._chosen]
        groups = np.unique(parts, return_inverse=True)[1]
        scores = {
            arm: resampled_scores(own, targets, groups, len(self._classes))
            for arm, own in self._predictions(device).items()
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

    def _predictions(self, device: str | None) -> dict[str, Floats]:
        """For each arm, as (repeat, text): the prediction of the fold that did not see it."""
        import torch
        from joblib import Parallel, delayed, parallel_config

        from gazelens.models.loading import choose_device, load_encoder, token_limit
        from gazelens.scanpaths.generator import check_scanpaths
        from gazelens.scanpaths.generator_model import GeneratorModel
        from gazelens.scanpaths.tokens import tokenise, with_recordings
        from gazelens.training.frozen import FrozenTask, encode

        check_scanpaths(self.n)
        encoder, tokenizer = load_encoder(self.encoder)
        limit = token_limit(encoder, tokenizer)
        texts, cut = tokenise(self._opened, tokenizer, limit, self.truncate, self.language)
        self._notes += self._opened.notes + cut
        if "real" in self.arms:
            texts = with_recordings(texts, self._opened)
            self._check_recordings(sum(not text.recorded for text in texts))
        texts = [texts[place] for place in self._chosen]
        data = encode(encoder.to(choose_device(device)), tokenizer.pad_token_id, texts)
        core, vectors, inputs = None, [], dict.fromkeys(self.arms, data)
        if any(map(uses_generator, self.arms)):
            core = GeneratorModel.load(self.generator, torch.device("cpu"))
            vectors = core.vectors(
                [text.words for text in texts], [text.language for text in texts]
            )
            # A view would take its whole storage along to another process.
            vectors = [of_text.clone() for of_text in vectors]
            self._note_seen_texts(core.config.provenance.texts)
        if core and "frozen" in self.arms:
            drawn = core.sample([(t.words, t.language) for t in texts], _DRAWS * self.n, self.seed)
            pairs = zip(texts, drawn, strict=True)
            read = [replace(text, recorded=[path.words for path in own]) for text, own in pairs]
            inputs["frozen"] = replace(data, texts=read)

        targets = torch.tensor(self._targets[self._chosen]).float()
        if not self._classes:
            targets = (targets - targets.mean()) / targets.std()
        # A copy leaves behind the generator's encoder, whose work is done.
        generator = core.copy(torch.device("cpu")) if core else None
        task = FrozenTask(inputs, targets, max(1, len(self._classes)), self.n, generator, vectors)
        splits = self._splits()

        # These models are too small to keep several threads busy, so each gets a process.
        with parallel_config("loky", inner_max_num_threads=1):
            workers = Parallel(min(torch.get_num_threads(), MOST_PROCESSES), return_as="generator")
        results = workers(
            delayed(task.held_out_logits)(split.tested, split.seed) for split in splits
        )
        predictions = {arm: np.zeros((self.repeats, len(texts))) for arm in self.arms}
        for split, by_arm in zip(splits, track(results, "Screening", len(splits)), strict=True):
            for arm, logits in by_arm.items():
                predicted = logits.argmax(axis=1) if self._classes else logits[:, 0]
                predictions[arm][split.repeat, split.tested] = predicted
        return predictions

    def _splits(self) -> list[Split]:
        pool = ExamplePool(ExamplePool.of(self._opened).rows[self._chosen])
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
        if lacking and "real" in self._asked:
            raise GazelensError(why)
        if lacking:
            self.arms = [arm for arm in self.arms if arm != "real"]
            self._notes.append(f"{why} So that arm is left out.")

    def _note_seen_texts(self, marks: list[str]) -> None:
        known = set(marks)
        examples = (self._opened.examples[place] for place in self._chosen)
        if seen := sum(not known.isdisjoint(map(text_mark, example.parts)) for example in examples):
            self._notes.append(
                f"The generator learnt from recordings of {count(seen, 'text')} here, though not "
                "from their labels. A gain may be overstated: confirm it with a --generator that "
                "has not seen them."
            )

    def _rows(self, scores: dict[str, Floats]) -> Iterator[Row]:
        measure, label = ("macro_f1", "Macro F1") if self._classes else ("spearman", "Spearman")
        runs = self.folds * self.repeats
        for arm, own in scores.items():
            row: Row = {"setting": "", "source": ARMS[arm][0], "measure": label}
            row |= {"published": None, "done": runs, "planned": runs}
            row |= with_interval(own, bounds_of(measure))
            if arm != BASELINE:
                row |= prefixed(with_interval(own - scores[BASELINE]), "gap")
            if arm not in (BASELINE, SHUFFLED):
                row |= prefixed(with_interval(own - scores[SHUFFLED]), "shuffled_gap")
            yield row


def verdict(scores: dict[str, Floats], texts: int) -> str:
    """It rests on one arm. Gaze helps only if that beats every control.

    So its gain is at most the least of its upper limits against them.
    """
    arm = next(arm for arm in WITH_GAZE if arm in scores)
    gaps = {control: with_interval(scores[arm] - scores[control]) for control in CONTROLS}
    most = min(gap["high"] for gap in gaps.values())
    if all(direction(gap) > 0 for gap in gaps.values()):
        headline = "Gaze helps."
    elif most < USEFUL_POINTS and texts >= FEWEST_TO_BOUND:
        headline = (
            f"Any gain from gaze is below {max(0.1, math.floor(10 * most + 1) / 10):.1f} points."
        )
    else:
        reach = max(gap["high"] - gap["estimate"] for gap in gaps.values())
        needed = max(FEWEST_TO_BOUND, texts * (2 * reach / USEFUL_POINTS) ** 2, 1.5 * texts)
        headline = f"There are too few examples to tell. Try about {float(f'{needed:.2g}'):,.0f}."
    against = [
        f"{figure(gap, 1, signed=True)} against {ARMS[control][0].lower()}"
        for control, gap in gaps.items()
    ]
    sentences = [f"In this screen, the arm “{ARMS[arm][0]}” scores {listing(against)}."]
    real = [with_interval(scores["real"] - scores[own]) for own in CONTROLS if "real" in scores]
    if arm != "real" and real and all(direction(gap) > 0 for gap in real):
        sentences.append("Recorded scanpaths beat every control; --arm real goes by those.")
    return " ".join([*sentences, headline])

"""Every source against one annotator, and how many readers' gaze equals one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gazelens.analysis import metrics
from gazelens.analysis.added_value import FEWEST_PARAGRAPHS, FOLDS, slopes_by_fold
from gazelens.analysis.equivalence import CANNOT_TELL, NO_NUMBER, readers_per_annotator
from gazelens.analysis.estimates import SIGNED, UNIT
from gazelens.analysis.marked_item import MEASURES, MarkedItem
from gazelens.analysis.metrics import Floats
from gazelens.analysis.panel import ScorePanel, ScoreSource
from gazelens.analysis.resampling import Resampling
from gazelens.analysis.tables import Row, TableRow
from gazelens.study.schema import INFORMATION_SEEKING
from gazelens.study.scores import (
    ALL_CONTROLS,
    ANNOTATORS,
    GAZE,
    GAZE_AND_CONTROLS,
    OTHER_TEXT,
    RATIONALE,
    AnnotatorScores,
    is_control,
)

_ALL_SIZES_UP_TO = 12


class _Key(NamedTuple):
    source: ScoreSource
    people: int | None = None
    """How many annotators or readers it is the mean of."""


_ONE_ANNOTATOR = _Key(ScoreSource(ANNOTATORS), 1)


def _sizes(available: list[int]) -> list[int]:
    """The group sizes to try, up to the median number available. They include half of that."""
    most = sorted(available)[len(available) // 2]
    doublings = (round(_ALL_SIZES_UP_TO * 2 ** (step / 2)) for step in range(1, 20))
    sizes = {*range(1, _ALL_SIZES_UP_TO + 1), *doublings, most // 2, most - 1, most}
    return sorted(size for size in sizes if 1 <= size <= most)


def against_annotators(panel: ScorePanel, marks: AnnotatorScores) -> Iterator[TableRow]:
    """Rows for `annotator_agreement`, `annotators` and `readers_per_annotator`.

    They are about the items with at least two annotators and, if there is gaze, another reader.
    """
    items = [
        MarkedItem(panel, number, marks[name])
        for number, name in enumerate(panel.items)
        if len(marks.get(name, ())) > 1
    ]
    items = [item for item in items if item.truths.any()]
    if with_readers := [item for item in items if item.readers]:
        items = with_readers
    if items:
        yield from _Comparison(panel, items).rows()


class _Comparison:
    """The measures of one language. Annotators and readers are resampled in the same way."""

    def __init__(self, panel: ScorePanel, items: list[MarkedItem]) -> None:
        self._panel, self._items = panel, items
        self._paragraphs = panel.resampling.paragraph_of[[item.number for item in items]]
        numbers: dict[str, int] = {}
        people = [[numbers.setdefault(name, len(numbers)) for name in i.people] for i in items]
        self._resampling = Resampling(self._paragraphs.astype(str).tolist(), people)
        self._sizes = _sizes([item.readers for item in items])
        self._controls = [
            source
            for source in panel.sources
            if source.model is None and is_control(source.name) and source.name != OTHER_TEXT
        ]

    def rows(self) -> Iterator[TableRow]:
        items, resampling = self._items, self._resampling
        annotators = {name for item in items for name in item.people[: len(item.marks)]}
        sizes = {"annotators": len(annotators), "per_item": np.mean([len(i.marks) for i in items])}
        kappa, f1 = self._stacked([item.agreement() for item in items])
        for name, mean in (
            ("kappa", resampling.mean(kappa, SIGNED)),
            ("f1", resampling.mean(f1, UNIT)),
        ):
            yield "annotator_agreement", {"measure": name} | sizes | mean.columns()

        measures = self._measures()
        for key, both in measures.items():
            for name, measure, one in zip(MEASURES, both, measures[_ONE_ANNOTATOR], strict=True):
                row = {"measure": name, "people": key.people} | key.source.columns()
                row |= resampling.mean(measure, UNIT).columns()
                if key != _ONE_ANNOTATOR:
                    row |= resampling.mean(measure - one, UNIT.of_differences).columns("gap")
                yield "annotators", row
        for row in self._answers({key: both[0] for key, both in measures.items()}):
            yield "readers_per_annotator", row

    def _stacked(self, by_item: list[Floats | None]) -> Floats:
        """Two measures, each with the axes (resample, run, item)."""
        runs = max(values.shape[2] for values in by_item if values is not None)
        both = np.full((2, self._resampling.size, runs, len(by_item)), np.nan)
        for item, values in enumerate(by_item):
            if values is not None:
                both[:, : values.shape[1], :, item] = values
        return both

    def _measures(self) -> dict[_Key, Floats]:
        panel, items, rng = self._panel, self._items, self._panel.random()
        measures = {}
        for size in _sizes([len(item.marks) - 1 for item in items]):
            by_item = [item.score_annotators(size, rng) for item in items]
            measures[_Key(ScoreSource(ANNOTATORS), size)] = self._stacked([*by_item])
        measures |= self._gaze_and_controls()
        for source in panel.sources:
            if source.name in (RATIONALE, GAZE):
                continue
            scores = [panel.scores(source, item.number) for item in items]
            if any(values is not None for values in scores):
                measures[_Key(source)] = self._stacked(
                    [s if s is None else i.score(s[0]) for i, s in zip(items, scores, strict=True)]
                )
        return measures

    def _gaze_and_controls(self) -> dict[_Key, Floats]:
        """Gaze alone; and logistic models of the marks, scored on held-out paragraphs."""
        items, sizes, seed = self._items, self._sizes, self._panel.seed
        paragraphs, paragraph_of = np.unique(self._paragraphs, return_inverse=True)
        can_fit = len(paragraphs) >= FEWEST_PARAGRAPHS
        folds = (paragraph_of % FOLDS).tolist()
        controls = [self._percentiles_of_controls(item) for item in items]
        measures = {}
        if can_fit:
            targets = [item.marks[item.truths].mean(axis=0) for item in items]
            slopes = _fit(controls, targets, folds)
            measures[_Key(ScoreSource(ALL_CONTROLS))] = self._stacked(
                [
                    item.score((inputs @ slopes[fold])[None])
                    for item, inputs, fold in zip(items, controls, folds, strict=True)
                ]
            )
        if not sizes:
            return measures

        slopes_by_size = self._fit_with_gaze(controls, folds) if can_fit else {}
        by_source: dict[str, list[Floats | None]] = {GAZE: [], GAZE_AND_CONTROLS: []}
        for item, inputs, fold in zip(items, controls, folds, strict=True):
            drawn = item.reader_groups(sizes, seed)
            by_source[GAZE].append(item.score_readers(drawn))
            if can_fit:
                weights = slopes_by_size[fold]
                of_controls = (weights[:, :-1] @ inputs.T)[:, None]
                combined = [
                    g._replace(
                        gaze=of_controls + weights[:, -1:, None] * metrics.percentiles(g.gaze)
                    )
                    for g in drawn
                ]
                by_source[GAZE_AND_CONTROLS].append(item.score_readers(combined))
        curves = {name: self._stacked(values) for name, values in by_source.items() if values}
        return {
            _Key(ScoreSource(name), size): curve[:, :, [place]]
            for name, curve in curves.items()
            for place, size in enumerate(sizes)
        } | measures

    def _percentiles_of_controls(self, item: MarkedItem) -> Floats:
        """(word, control), with 0 for a control that the item lacks."""
        inputs = np.zeros((item.marks.shape[1], len(self._controls)))
        for column, source in enumerate(self._controls):
            if (scores := self._panel.scores(source, item.number)) is not None:
                inputs[:, column] = np.nan_to_num(metrics.percentiles(scores[0, 0]))
        return inputs

    def _fit_with_gaze(self, controls: list[Floats], folds: list[int]) -> dict[int, Floats]:
        """For each fold, the slopes as (size, input). Gaze weighs less with fewer readers."""
        gaze, targets = [], []
        for item in self._items:
            drawn = item.reader_groups(self._sizes, self._panel.seed)
            groups = drawn[item.number % len(drawn)]
            gaze.append(metrics.percentiles(groups.gaze[:, 0]))
            targets.append(item.marks[groups.truths].mean(axis=0))
        fits = []
        for place in range(len(self._sizes)):
            inputs = [np.column_stack([c, g[place]]) for c, g in zip(controls, gaze, strict=True)]
            fits.append(_fit(inputs, targets, folds))
        return {fold: np.array([fit[fold] for fit in fits]) for fold in fits[0]}

    def _answers(self, same_count: dict[_Key, Floats]) -> Iterator[Row]:
        one = same_count[_ONE_ANNOTATOR]
        without_readers = {
            GAZE: np.where(np.isnan(one), np.nan, 0.5),
            GAZE_AND_CONTROLS: same_count.get(_Key(ScoreSource(ALL_CONTROLS))),
        }
        is_open = False
        for name, start in without_readers.items():
            if self._sizes and start is not None:
                curve = {size: same_count[_Key(ScoreSource(name), size)] for size in self._sizes}
                answer = readers_per_annotator(self._resampling, one, {0: start} | curve)
                # Beside strong controls, weak gaze makes a flat curve even while it is improving.
                if is_open and answer["outcome"] == NO_NUMBER:
                    answer |= {"outcome": CANNOT_TELL, "reason": "may_rise"}
                is_open = answer["outcome"] != NO_NUMBER
                yield {"source": name} | answer | self._about_readers()

    def _about_readers(self) -> Row:
        """Readers sought evidence if most of them had a question first, or words to mark."""
        is_used = np.isin(self._panel.item_of, [item.number for item in self._items])
        tasks = self._panel.trials["task"].filter(is_used)
        own_marks = sum(int(item.also_read.sum()) for item in self._items)
        sought = 2 * ((tasks == INFORMATION_SEEKING).sum() + own_marks) > len(tasks)
        is_known = sought or tasks.count()
        return {"sought_evidence": sought if is_known else None, "own_marks": own_marks}


def _fit(inputs: list[Floats], targets: list[Floats], folds: list[int]) -> dict[int, Floats]:
    word_folds = np.repeat(folds, [len(words) for words in targets])
    return slopes_by_fold(np.concatenate(inputs), np.concatenate(targets), word_folds)

"""One language's texts, with the mean reading times of their words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from gazelens.aligning.form import WordForm
from gazelens.analysis.metrics import Floats, ratio
from gazelens.analysis.resampling import PARAGRAPHS, Changes, Indices, Statistic
from gazelens.gaze.measures import joined_parts, reading_measures
from gazelens.gaze.unmeasured import unmeasured_words
from gazelens.study import Study
from gazelens.study.passages import Passage, passages
from gazelens.study.schema import FIRST_PASS

MOST_GROUPS = 200
"""Paragraphs are pooled into at most this many groups, which limits the memory for each head."""


@dataclass(frozen=True)
class ReadTexts:
    """Arrays over words hold all texts, one after the other.

    Attributes:
        language: Its code.
        passages: One for each distinct text that was read.
        words: For each text, where its words are.
        group: For each text, the number of its group. Groups are what is held out and resampled.
            The texts of one paragraph are in one group, and the numbers are in random order.
        form: The words' form.
        times: For each reading measure, each word's mean in ms, or NaN if nobody's was measured.
        readings: A row for each `trial` and `word`, with its `person`, the number of its `text`,
            and the measures.
    """

    language: str
    passages: list[Passage]
    words: list[slice]
    group: Indices
    form: WordForm
    times: dict[str, Floats]
    readings: pl.DataFrame

    @property
    def groups(self) -> int:
        return int(self.group.max()) + 1

    def of_words(self, by_text: Indices) -> Indices:
        """Each text's value, repeated for its words."""
        return np.repeat(by_text, [len(passage.words) for passage in self.passages])


def read_texts(
    study: Study, measures: Sequence[str], *, count_skips: bool, seed: int
) -> Iterator[ReadTexts]:
    """For each language that has any of these measures. Items with the same text are one text."""
    readings = _readings(study, measures)
    by_item = passages(study)
    read_items = set(readings["item"])
    for language in study.languages:
        distinct: dict[tuple[str, bytes], tuple[int, Passage]] = {}
        text_of = {}
        for item, passage in by_item.items():
            if passage.language == language and item in read_items:
                key = passage.text, passage.words.tobytes()
                text_of[item] = distinct.setdefault(key, (len(distinct), passage))[0]
        if text_of:
            numbers = pl.DataFrame({"item": list(text_of), "text": list(text_of.values())})
            rows = readings.join(numbers, on="item", maintain_order="left")
            texts = [passage for _, passage in distinct.values()]
            yield _of_language(texts, rows, measures, count_skips, seed)


def _readings(study: Study, measures: Sequence[str]) -> pl.DataFrame:
    """A skipped word has 0, and one that was not measured has null."""
    rows = reading_measures(study)
    if rows.n_unique(["trial", "word"]) < rows.height:
        rows = joined_parts(rows).join(study.trials["trial", "reader", "item"], on="trial")
    unmeasured = unmeasured_words(study).with_columns(unmeasured=True)
    rows = rows.join(unmeasured, on=["trial", "word"], how="left", maintain_order="left")
    # Some tables write a skip by leaving out the word's row, or its cells.
    is_empty = pl.all_horizontal(pl.col("total_time", *FIRST_PASS, "fixations").is_null())
    skipped = pl.col("skipped").fill_null(False) | (pl.col("total_time") == 0)
    skipped |= is_empty & pl.col("unmeasured").is_null()
    return (
        rows.join(study.readers["reader", "person"], on="reader", maintain_order="left")
        .select(
            "trial",
            "person",
            "item",
            "word",
            *(
                pl.when((pl.col(name) > 0).any().over("trial"))
                .then(pl.col(name).fill_null(pl.when(skipped).then(0.0)))
                .alias(name)
                for name in measures
            ),
        )
        .filter(pl.any_horizontal(pl.col(measures).is_not_null()))
    )


def _of_language(
    texts: list[Passage], rows: pl.DataFrame, measures: Sequence[str], count_skips: bool, seed: int
) -> ReadTexts:
    stops = np.cumsum([len(passage.words) for passage in texts])
    starts = np.append(0, stops[:-1])
    place = starts[rows["text"].to_numpy()] + rows["word"].to_numpy()
    times = {}
    for name in measures:
        values = rows[name].to_numpy()
        counted = values >= 0 if count_skips else values > 0
        if counted.any():
            sums = np.bincount(place[counted], values[counted], stops[-1])
            times[name] = ratio(sums, np.bincount(place[counted], minlength=stops[-1]))
    paragraph = np.unique([passage.paragraph for passage in texts], return_inverse=True)[1]
    group = np.random.default_rng(seed).permutation(paragraph.max() + 1)[paragraph] % MOST_GROUPS
    words = list(map(slice, starts.tolist(), stops.tolist()))
    return ReadTexts(texts[0].language, texts, words, group, WordForm(texts), times, rows)


def pooled(sums: Floats, weights: Floats) -> Statistic:
    """The ratio of two totals over groups, with its jackknife. A group without weight is absent."""
    used = weights > 0
    if not (size := int(used.sum())):
        return Statistic.undefined()
    total, weight = sums[used].sum(), weights.sum()
    value = float(total / weight)
    without = np.where(used, ratio(total - sums, weight - weights), value)
    changes = np.sqrt((size - 1) / size) * np.nan_to_num(value - without)
    return Statistic(value, {PARAGRAPHS: Changes(changes, np.empty(0))}, size, size)

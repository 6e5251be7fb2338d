"""Have a generator read any number of texts, a part at a time."""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
import torch

from gazelens.controls.frequency import frequency_list
from gazelens.datasets.texts import TextSource, as_study, open_texts
from gazelens.errors import GazelensError, count, some
from gazelens.formats.examples import Columns
from gazelens.gaze.measures import measures_of
from gazelens.gaze.sequences import synthetic_gaze, with_synthetic_gaze
from gazelens.progress import track
from gazelens.scanpaths.feature_network import FeatureNetwork
from gazelens.scanpaths.features import FEATURES, list_for
from gazelens.scanpaths.generator_model import GeneratorModel, Text
from gazelens.scanpaths.times import TARGETS, as_targets
from gazelens.study import Study
from gazelens.study.languages import UNKNOWN
from gazelens.study.passages import passages

MOST_WORDS = 2000
SCANPATHS_FOR_TIMES = 200
_WORDS_IN_A_PART = 50_000
_FIXATIONS_IN_A_PART = 1_000_000


class TextStream:
    def __init__(
        self, core: GeneratorModel, source: TextSource, columns: Columns, language: str | None
    ) -> None:
        self.core = core
        opened = open_texts(source, columns)
        self.study = as_study(opened, language)
        self._passages = passages(self.study)
        places = [] if opened.study else [example.place for example in opened.examples]
        for row, (item, passage) in enumerate(self._passages.items()):
            check_length(
                len(passage.words), places[row] if places else f"{self.study.name}, item '{item}'"
            )
        self._numbered = not opened.study and opened.id_column is None
        self._unknown: Counter[str | None] = Counter()

    def parts(self, words: int) -> list[list[str]]:
        """The items, in order, in parts of about so many words."""
        parts: list[list[str]] = [[]]
        size = 0
        for item, passage in self._passages.items():
            if size >= words:
                parts.append([])
                size = 0
            parts[-1].append(item)
            size += len(passage.words)
        return parts

    def parts_to_sample(self, n: int) -> list[list[str]]:
        """An encoder is slow, so its parts are smaller."""
        words = min(_WORDS_IN_A_PART, _FIXATIONS_IN_A_PART // n)
        return self.parts(words // 20 if self.core.encoder else words)

    def gaze(self, items: Sequence[str], n: int, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The trials and the fixations of `n` synthetic readers on some items."""
        return synthetic_gaze(items, self.core.sample(self._texts(items), n, seed, shown=False))

    def described(self, trials: pl.DataFrame, fixations: pl.DataFrame | None, seed: int) -> Study:
        note = f"The gaze is synthetic, from the generator '{self.core.name}' with seed {seed}."
        return with_synthetic_gaze(self.study, trials, fixations, note)

    def sample(self, n: int, seed: int) -> Study:
        parts = [self.gaze(items, n, seed) for items in track(self.parts_to_sample(n), "Reading")]
        trials, fixations = (pl.concat(tables) for tables in zip(*parts, strict=True))
        return self.described(trials, fixations, seed)

    def times(self) -> Iterator[pl.DataFrame]:
        """Texts of a table without ids are numbered from 1."""
        exact = isinstance(self.core.network, FeatureNetwork)
        parts = self.parts(_WORDS_IN_A_PART) if exact else self.parts_to_sample(SCANPATHS_FOR_TIMES)
        for items in track(parts, "Predicting times"):
            texts = self._texts(items)
            sizes = np.array([len(words) for words, _ in texts])
            ids = pl.Series(items).gather(np.arange(len(items)).repeat(sizes))
            words = pl.DataFrame(
                {
                    "id": ids,
                    "word": np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes),
                    "string": [word for words, _ in texts for word in words],
                }
            )
            times = predicted_times(self.core, texts) if exact else self._mean_times(items, words)
            total = (1 - pl.col("skip_probability")) * pl.col("total_time_if_fixated").fill_null(0)
            yield words.hstack(times).select(
                pl.col("id").cast(pl.Int64 if self._numbered else pl.String),
                "word",
                "string",
                pl.col("skip_probability").round(4),
                total.round(2).alias("total_time"),
                pl.col(TARGETS[1:]).round(2),
            )

    def _mean_times(self, items: Sequence[str], words: pl.DataFrame) -> pl.DataFrame:
        trials, fixations = self.gaze(items, SCANPATHS_FOR_TIMES, 0)
        means = (
            measures_of(fixations)
            .join(trials.select("trial", id="item"), on="trial")
            .group_by("id", "word")
            .agg(
                pl.mean("gaze_duration", "first_fixation"),
                skip_probability=1 - pl.len() / SCANPATHS_FOR_TIMES,
                total_time_if_fixated=pl.mean("total_time"),
            )
        )
        found = words.join(means, on=["id", "word"], how="left", maintain_order="left")
        return found.select(TARGETS).with_columns(pl.col("skip_probability").fill_null(1))

    def _texts(self, items: Sequence[str]) -> list[Text]:
        texts = [(tuple(self._passages[i].strings), self._passages[i].language) for i in items]
        if self.core.encoder is None:
            self._unknown.update(list_for(*text) for text in texts if text[1] == UNKNOWN)
        return texts

    def notes(self, *, of_times: bool) -> list[str]:
        """What was guessed about the texts that have been read."""
        if self.core.encoder is not None:
            return [
                f"The generator '{self.core.name}' predicts no times of its own. These are means "
                f"of {SCANPATHS_FOR_TIMES} of its scanpaths, and keep some of their noise."
            ] * of_times
        notes = []
        if unknown := self._unknown.total():
            notes.append(
                f"No language is named for {count(unknown, 'text')}: {self._unknown['en']:,} "
                f"taken as English, and {self._unknown[None]:,} read without word frequencies. "
                "Name it with --language, or in a column 'language'."
            )
        unlisted = [
            code for code in self.study.languages if code != UNKNOWN and not frequency_list(code)
        ]
        if unlisted:
            notes.append(
                f"There are no word frequencies for {some(unlisted)}, so length stands in."
            )
        return notes


@torch.no_grad()
def predicted_times(core: GeneratorModel, texts: Sequence[Text]) -> pl.DataFrame:
    """The `TARGETS` of all the texts' words."""
    assert isinstance(core.network, FeatureNetwork)
    words, languages = zip(*texts, strict=True)
    features = torch.cat(core.vectors(words, languages))[:, :FEATURES]
    # In double precision, a word's times do not depend on what else is read with it.
    network = copy.deepcopy(core.network.times).to("cpu", torch.float64)
    outputs = torch.cat([network(part.double()) for part in features.split(2000)])
    return pl.DataFrame(as_targets(outputs).numpy(), list(TARGETS), orient="row")


def check_length(words: int, place: str) -> None:
    if words > MOST_WORDS:
        raise GazelensError(
            f"{place}: the text has {words:,} words, and a generator reads at most "
            f"{MOST_WORDS:,}. Cut it into paragraphs."
        )

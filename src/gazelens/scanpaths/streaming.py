"""Have a generator read any number of texts, a chunk at a time."""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
import torch

from gazelens.controls.frequency import frequency_list
from gazelens.datasets.texts import TextSource, as_study, free_column_names, open_texts
from gazelens.errors import GazelensError, count, some
from gazelens.formats.examples import Columns
from gazelens.gaze.measures import measures_of
from gazelens.gaze.sequences import synthetic_gaze, with_synthetic_gaze
from gazelens.options import spell
from gazelens.progress import track
from gazelens.scanpaths.feature_network import FeatureNetwork
from gazelens.scanpaths.features import N_FEATURES, choose_frequency_list
from gazelens.scanpaths.generator_model import GeneratorModel, Text
from gazelens.scanpaths.times import TARGETS, as_targets
from gazelens.study import Study
from gazelens.study.languages import UNKNOWN
from gazelens.study.passages import passages

MAX_WORDS = 2000
SCANPATHS_FOR_TIMES = 200
_WORDS_PER_CHUNK = 50_000
_FIXATIONS_PER_CHUNK = 1_000_000
# A generator with an encoder is slow, so its chunks are smaller by this factor.
_ENCODER_SLOWDOWN = 20
_WORDS_PER_FORWARD_PASS = 2000


class TextStream:
    """Some texts, as a `study` without gaze, and the generator that is to read them."""

    def __init__(
        self, generator: GeneratorModel, source: TextSource, columns: Columns, language: str | None
    ) -> None:
        self.generator = generator
        texts = open_texts(source, columns)
        self.study = as_study(texts, language)
        self._passages = passages(self.study)
        for row, (item, passage) in enumerate(self._passages.items()):
            place = (
                f"{self.study.name}, item '{item}'" if texts.study else texts.examples[row].place
            )
            check_length(len(passage.words), place)
        self._ids_are_row_numbers = not texts.study and texts.id_column is None
        self._is_from_study = texts.study is not None
        self._further_columns = texts.further_columns()
        # The frequency lists that were guessed, for texts of no named language.
        self._guessed_lists: Counter[str | None] = Counter()

    def sampling_chunks(self, n: int) -> list[list[str]]:
        """The items, in chunks that are small enough for `n` scanpaths each."""
        n_words = min(_WORDS_PER_CHUNK, _FIXATIONS_PER_CHUNK // n)
        return self._chunks(n_words // _ENCODER_SLOWDOWN if self.generator.encoder else n_words)

    def gaze(self, items: Sequence[str], n: int, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The trials and the fixations of `n` synthetic readers on some items."""
        scanpaths = self.generator.sample(self._texts(items), n, seed, show_progress=False)
        return synthetic_gaze(items, scanpaths)

    def study_with(self, trials: pl.DataFrame, fixations: pl.DataFrame | None, seed: int) -> Study:
        name = self.generator.name
        note = f"The gaze is synthetic, from the generator '{name}' with seed {seed}."
        return with_synthetic_gaze(self.study, trials, fixations, note)

    def sample(self, n: int, seed: int) -> Study:
        tracked = track(self.sampling_chunks(n), "Sampling scanpaths")
        chunks = [self.gaze(items, n, seed) for items in tracked]
        trials, fixations = zip(*chunks, strict=True)
        return self.study_with(pl.concat(trials), pl.concat(fixations), seed)

    def times(self) -> Iterator[pl.DataFrame]:
        """Reading times, a table for each chunk. Texts without ids are numbered from 1."""
        predicts_times = isinstance(self.generator.network, FeatureNetwork)
        if predicts_times:
            chunks = self._chunks(_WORDS_PER_CHUNK)
        else:
            chunks = self.sampling_chunks(SCANPATHS_FOR_TIMES)
        fixation_probability = 1 - pl.col("skip_probability")
        total_time = fixation_probability * pl.col("total_time_if_fixated").fill_null(0)
        first_row = 0
        for items in track(chunks, "Predicting times"):
            texts = self._texts(items)
            words = _word_rows(items, texts)
            if predicts_times:
                times = predicted_times(self.generator, texts)
            else:
                times = self._sampled_times(items, words)
            table = words.hstack(times).select(
                pl.col("id").cast(pl.Int64 if self._ids_are_row_numbers else pl.String),
                "word",
                "string",
                pl.col("skip_probability").round(4),
                total_time.round(2).alias("total_time"),
                pl.col(TARGETS[1:]).round(2),
            )
            if self._further_columns.width:
                rows = first_row + np.arange(len(items)).repeat([len(text) for text, _ in texts])
                further = free_column_names(self._further_columns, table.columns, "input_")
                table = table.hstack(further[rows])
            first_row += len(items)
            yield table

    def notes(self, *, for_times: bool) -> list[str]:
        """What was guessed about the texts that have been read, or approximated in their times."""
        if self.generator.encoder is None:
            return self._language_notes()
        if not for_times:
            return []
        return [
            f"The generator '{self.generator.name}' does not predict reading times directly. "
            f"These times are means of {SCANPATHS_FOR_TIMES} of its scanpaths, so they contain "
            "some sampling noise."
        ]

    def _language_notes(self) -> list[str]:
        notes = []
        guessed = self._guessed_lists
        if guessed:
            # For a study, the option selects texts, so it cannot give them a language.
            advice = (
                "Set the language in the column 'language' of the study's table of texts."
                if self._is_from_study
                else f"Set the language with {spell('language')}, or in a column 'language'."
            )
            notes.append(
                f"No language was given for {count(guessed.total(), 'text')}, so gazelens treated "
                f"{guessed['en']:,} as English and read {guessed[None]:,} without word "
                f"frequencies. {advice}"
            )
        unlisted = [
            code for code in self.study.languages if code != UNKNOWN and not frequency_list(code)
        ]
        if unlisted:
            notes.append(
                f"gazelens has no word frequencies for {some(unlisted)}, so it estimates each "
                "word's frequency from its length."
            )
        return notes

    def _chunks(self, n_words: int) -> list[list[str]]:
        """The items, in order, in chunks of about `n_words` words."""
        chunks: list[list[str]] = [[]]
        words_in_chunk = 0
        for item, passage in self._passages.items():
            if words_in_chunk >= n_words:
                chunks.append([])
                words_in_chunk = 0
            chunks[-1].append(item)
            words_in_chunk += len(passage.words)
        return chunks

    def _sampled_times(self, items: Sequence[str], words: pl.DataFrame) -> pl.DataFrame:
        """The `TARGETS` of `words`, as means over many scanpaths."""
        trials, fixations = self.gaze(items, SCANPATHS_FOR_TIMES, seed=0)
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
        times = words.join(means, on=["id", "word"], how="left", maintain_order="left")
        return times.select(TARGETS).with_columns(pl.col("skip_probability").fill_null(1))

    def _texts(self, items: Sequence[str]) -> list[Text]:
        texts = [(tuple(self._passages[i].strings), self._passages[i].language) for i in items]
        if self.generator.encoder is None:
            self._guessed_lists.update(
                choose_frequency_list(words, language)
                for words, language in texts
                if language == UNKNOWN
            )
        return texts


def _word_rows(items: Sequence[str], texts: Sequence[Text]) -> pl.DataFrame:
    n_words = np.array([len(words) for words, _ in texts])
    text_starts = n_words.cumsum() - n_words
    return pl.DataFrame(
        {
            "id": pl.Series(items).gather(np.arange(len(items)).repeat(n_words)),
            "word": np.arange(n_words.sum()) - text_starts.repeat(n_words),
            "string": [word for words, _ in texts for word in words],
        }
    )


@torch.no_grad()
def predicted_times(generator: GeneratorModel, texts: Sequence[Text]) -> pl.DataFrame:
    """The `TARGETS` of all the texts' words."""
    assert isinstance(generator.network, FeatureNetwork)
    words, languages = zip(*texts, strict=True)
    features = torch.cat(generator.vectors(words, languages))[:, :N_FEATURES]
    # In double precision, a word's times do not depend on what else is read with it.
    network = copy.deepcopy(generator.network.times).to("cpu", torch.float64)
    batches = features.split(_WORDS_PER_FORWARD_PASS)
    outputs = torch.cat([network(batch.double()) for batch in batches])
    return pl.DataFrame(as_targets(outputs).numpy(), list(TARGETS), orient="row")


def check_length(n_words: int, place: str) -> None:
    if n_words > MAX_WORDS:
        raise GazelensError(
            f"{place}: the text has {n_words:,} words, but a generator can read at most "
            f"{MAX_WORDS:,}. Split the text into paragraphs."
        )

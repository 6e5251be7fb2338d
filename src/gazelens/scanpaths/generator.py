"""A trained scanpath generator."""

import warnings

import polars as pl
import torch

from gazelens.datasets.texts import TextSource
from gazelens.errors import GazelensError
from gazelens.files import PathLike
from gazelens.formats.examples import Columns
from gazelens.models.loading import choose_device
from gazelens.scanpaths.evaluation import evaluate
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.streaming import TextStream
from gazelens.study import Study

MAX_SCANPATHS = 1000


class ScanpathGenerator:
    """Predicts reading times, and generates scanpaths with durations, for any text.

    Args:
        generator: A folder or a Hugging Face id; `eyettention` for the bundled one with an
            encoder; or, by default, the bundled one that needs no download.
        device: Such as `cpu` or `cuda:1`. By default CUDA if there is one.

    Raises:
        GazelensError: If `generator` is not a generator that gazelens saved.
    """

    def __init__(self, generator: PathLike | None = None, *, device: str | None = None) -> None:
        self._model = GeneratorModel.load(generator, choose_device(device))

    def __repr__(self) -> str:
        return f"<ScanpathGenerator {self._model.name}>"

    def sample(
        self,
        texts: TextSource,
        *,
        n: int = 7,
        seed: int = 0,
        language: str | None = None,
        text_column: str | None = None,
        pair_column: str | None = None,
    ) -> Study:
        """Generate the scanpaths of synthetic readers on some texts.

        Args:
            texts: A list of strings or of pairs, a data frame, the name of a file, or a study. A
                table's `id` and `language` are kept, and so are a study's items.
            n: The number of synthetic readers, up to 1,000. Each reads every text once.
            seed: A text's scanpaths depend on this and on the text, and not on the other texts.
            language: The language of texts that name none, such as `en`. For a study, it selects
                the texts in that language.
            text_column: The column that holds the texts. By default `text`.
            pair_column: The column with a pair's second text. By default `text_pair`, if any.

        Returns:
            A study that is marked as simulated, with a trial for each reader and text. Its
            `fixations` have the fixated `word` and a `duration` in milliseconds.

        Raises:
            GazelensError: If a text is empty, or has more than 2,000 words.
        """
        check_scanpaths(n)
        stream = TextStream(self._model, texts, Columns(text_column, pair_column), language)
        study = stream.sample(n, seed)
        _warn(stream.notes(for_times=False))
        return study

    def reading_times(
        self,
        texts: TextSource,
        *,
        language: str | None = None,
        text_column: str | None = None,
        pair_column: str | None = None,
    ) -> pl.DataFrame:
        """Predict how often each word is skipped, and how long it is read.

        The default generator gives these without the noise of sampling. One with an encoder gives
        means over 200 scanpaths, and warns of that.

        Args:
            texts: As for `sample`.
            language: The language of texts that name none, such as `en`. For a study, it selects
                the texts in that language.
            text_column: The column that holds the texts. By default `text`.
            pair_column: The column with a pair's second text. By default `text_pair`, if any.

        Returns:
            A row for each word, with its text's `id`, `word` (from 0), `string`, `skip_probability`
            (of never being fixated), and in milliseconds `total_time`, `total_time_if_fixated`,
            `gaze_duration` and `first_fixation`. The last three are for readers who fixate it.

        Raises:
            GazelensError: If a text is empty, or has more than 2,000 words.
        """
        stream = TextStream(self._model, texts, Columns(text_column, pair_column), language)
        table = pl.concat(stream.times())
        _warn(stream.notes(for_times=True))
        return table

    def evaluate(self, study: Study | PathLike, *, seed: int = 0) -> pl.DataFrame:
        """Compare the generator with baselines and with people, on what it did not learn from.

        Args:
            study: A study with fixations, or its folder or name.
            seed: For the scanpaths of the generator and of the baselines.

        Returns:
            A row for each `split` (`new_texts`, `new_readers` or `both_new`), `measure` and
            `source` (`humans`, `generator`, `saccade_distribution`, `uniform` or `left_to_right`).
            `estimate`, `low` and `high` are the measure and its 95% interval. `gap`, `gap_low` and
            `gap_high` are the generator's paired difference from that source. `trials`, `texts`
            and `readers` count the split, and `simulated` says whether the study's gaze is.

        Raises:
            GazelensError: If the study has no fixations on words, or the generator learnt from
                all its texts and readers.
        """
        return evaluate(self._model, study, seed)


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)


def load_or_copy_generator(
    generator: ScanpathGenerator | PathLike | None, device: torch.device
) -> GeneratorModel:
    """A generator that is free to be changed: one that was passed in stays as it is."""
    if isinstance(generator, ScanpathGenerator):
        return generator._model.copy(device)
    return GeneratorModel.load(generator, device)


def check_scanpaths(n: int) -> None:
    if not 1 <= n <= MAX_SCANPATHS:
        raise GazelensError(f"The number of scanpaths runs from 1 to {MAX_SCANPATHS:,}, not {n}.")

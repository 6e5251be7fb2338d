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

MOST_SCANPATHS = 1000


class ScanpathGenerator:
    """Predicts reading times, and invents scanpaths with durations, for any text.

    Args:
        generator: A folder or a Hugging Face id; `eyettention` for the bundled one with an
            encoder; or, by default, the bundled one that needs no download.
        device: Such as `cpu` or `cuda:1`. By default CUDA if there is one.
    """

    def __init__(self, generator: PathLike | None = None, *, device: str | None = None) -> None:
        self._core = GeneratorModel.load(generator, choose_device(device))

    def __repr__(self) -> str:
        return f"<ScanpathGenerator {self._core.name}>"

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
        """Let synthetic readers read some texts.

        Args:
            texts: A list of strings or of pairs, a data frame, the name of a file, or a study. A
                table's `id` and `language` are kept, and so are a study's items.
            n: How many readers.
            seed: With the text, it fixes the scanpaths.
            language: Of texts that name none. Of a study, it selects the texts in that language.
            text_column: By default `text`.
            pair_column: The second text of a pair. By default `text_pair`, if there is one.

        Returns:
            A study that is marked as simulated.
        """
        check_scanpaths(n)
        reading = TextStream(self._core, texts, Columns(text_column, pair_column), language)
        study = reading.sample(n, seed)
        _warn(reading.notes(of_times=False))
        return study

    def reading_times(
        self,
        texts: TextSource,
        *,
        language: str | None = None,
        text_column: str | None = None,
        pair_column: str | None = None,
    ) -> pl.DataFrame:
        """Predict how each word is read, without the noise of sampling.

        Args:
            texts: As for `sample`.
            language: Of texts that name none. Of a study, it selects the texts in that language.
            text_column: By default `text`.
            pair_column: The second text of a pair. By default `text_pair`, if there is one.

        Returns:
            A row for each word: its text's `id`, `word` (from 0), `string`, `skip_probability` (of
            never being fixated), and in milliseconds `total_time`, `total_time_if_fixated`,
            `gaze_duration` and `first_fixation`. The last three are for readers who fixate it.
        """
        reading = TextStream(self._core, texts, Columns(text_column, pair_column), language)
        table = pl.concat(reading.times())
        _warn(reading.notes(of_times=True))
        return table

    def evaluate(self, study: Study | PathLike, *, seed: int = 0) -> pl.DataFrame:
        """Compare the generator with baselines and with people, on what it did not learn from.

        Args:
            study: A study with fixations, or its folder or name.
            seed: For the scanpaths.

        Returns:
            The table that `docs/scanpaths.md` describes.
        """
        return evaluate(self._core, study, seed)


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)


def core_of(generator: ScanpathGenerator | PathLike | None, device: torch.device) -> GeneratorModel:
    """A generator that is free to be changed: one that was passed in stays as it is."""
    if isinstance(generator, ScanpathGenerator):
        return generator._core.copy(device)
    return GeneratorModel.load(generator, device)


def check_scanpaths(n: int) -> None:
    if not 1 <= n <= MOST_SCANPATHS:
        raise GazelensError(f"The number of scanpaths runs from 1 to {MOST_SCANPATHS:,}, not {n}.")

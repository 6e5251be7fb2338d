"""A trained scanpath generator."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
import torch

from gazelens.datasets import load
from gazelens.datasets.texts import TextSource
from gazelens.errors import GazelensError, count
from gazelens.files import PathLike
from gazelens.models.loading import choose_device
from gazelens.options import Names, with_options
from gazelens.scanpaths.evaluation import evaluate
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.generator_options import Language, Sampling
from gazelens.scanpaths.options import TextColumns
from gazelens.scanpaths.streaming import TextStream
from gazelens.study import Study
from gazelens.study.notebook import summary_html

MAX_SCANPATHS = 1000


class ScanpathGenerator:
    """A model of reading that predicts reading times and generates scanpaths for any text.

    A scanpath is one reader's sequence of fixated words, with the duration of each fixation.

    Args:
        generator: A generator's folder or Hugging Face id. The default is a bundled generator that
            needs no download. Pass `eyettention` for the bundled Eyettention model, which downloads
            its encoder.
        device: Where the generator runs, such as `cpu` or `cuda:1`. By default it runs on CUDA if
            that is available.

    Raises:
        GazelensError: If `generator` is not a generator that gazelens saved.
    """

    def __init__(self, generator: PathLike | None = None, *, device: str | None = None) -> None:
        self._model = GeneratorModel.load(generator, choose_device(device))

    def __repr__(self) -> str:
        return f"<ScanpathGenerator {self._model.name}>"

    def _repr_html_(self) -> str:
        encoder, learnt = self._model.encoder, self._model.config.provenance
        kind = (
            f"is an Eyettention model on the encoder {encoder}"
            if encoder
            else "uses word features such as length and frequency"
        )
        gaze = "simulated gaze" if learnt.simulated else "gaze"
        sentences = [
            f"It {kind}, and runs on {self._model.network.start.device}.",
            f"It was trained on the {gaze} of {count(len(learnt.people), 'reader')} on "
            f"{count(len(learnt.texts), 'text')}, in these studies:",
        ]
        title = f"Scanpath generator: {self._model.name}"
        return summary_html(title, sentences, notes=learnt.corpora)

    @with_options
    def sample(
        self,
        texts: TextSource,
        *,
        sampling: Sampling,
        language: Language = None,
        columns: TextColumns,
    ) -> Study:
        """Generate the scanpaths of up to 1,000 synthetic readers, who each read every text once.

        A text's scanpaths depend only on the seed and on that text, not on the other texts.

        Args:
            texts: A sentence, a list of strings or of pairs of strings, a data frame, the name of a
                file, or a study. The `id` and `language` columns of a table are kept, and so are
                the items of a study.

        Returns:
            A study that is marked as simulated, with a trial for each reader and text. Each row of
            its `fixations` has the fixated `word` and a `duration` in milliseconds.

        Raises:
            GazelensError: If a text is empty, or has more than 2,000 words.
        """
        check_scanpaths(sampling.n)
        with self._reading(texts, columns, language) as stream:
            return stream.sample(sampling.n, sampling.seed)

    @with_options
    def reading_times(
        self, texts: TextSource, *, language: Language = None, columns: TextColumns
    ) -> pl.DataFrame:
        """Predict how often each word is skipped, and how long it is read.

        The default generator predicts these values directly, so they have no sampling noise. An
        Eyettention generator averages them over 200 sampled scanpaths, and warns you that it did.

        Args:
            texts: The texts, in any of the forms that `sample` accepts.

        Returns:
            A table with a row for each word. `id` identifies the text, `word` is the word's
            position counted from 0, and `string` is the word itself. `skip_probability` is the
            probability that the word is never fixated. `total_time` is the total reading time,
            where a skipped word counts as 0. `total_time_if_fixated`, `gaze_duration` and
            `first_fixation` are means over the readers who fixate the word. All times are in
            milliseconds. Any other columns of your table follow, with the prefix `input_` if their
            name is already taken.

        Raises:
            GazelensError: If a text is empty, or has more than 2,000 words.
        """
        with self._reading(texts, columns, language, for_times=True) as stream:
            return pl.concat(stream.times())

    def evaluate(
        self, study: Study | PathLike, *, tracker: Names = None, seed: int = 0
    ) -> pl.DataFrame:
        """Compare the generator with baselines and people, on texts and readers that are new to it.

        Args:
            study: A study with people's fixations, or its folder or name.
            tracker: The kinds of tracker whose recordings to use, such as `mouse`. By default every
                kind in the study is used. If there are several, the table gets a column `tracker`.
            seed: The random seed for the scanpaths of the generator and of the baselines.

        Returns:
            A table with a row for each `split`, `measure` and `source`. The split says what was new
            to the generator: `new_texts`, `new_readers` or `both_new`. The source is `humans`,
            `generator`, or one of the baselines `saccade_distribution`, `uniform` and
            `left_to_right`. `estimate` is the value of the measure, and `low` and `high` are the
            ends of its 95% interval. `gap` is the generator's value minus the source's, on the same
            trials, with its interval from `gap_low` to `gap_high`. `trials`, `texts` and `readers`
            give the size of the split, and `simulated` says whether the study's gaze is simulated.

        Raises:
            GazelensError: If the study has no fixations on words, or if the generator was trained
                on all of the study's texts and readers.
        """
        return evaluate(self._model, load(study), seed, tracker=tracker)

    @contextmanager
    def _reading(
        self, texts: TextSource, columns: TextColumns, language: Language, for_times: bool = False
    ) -> Iterator[TextStream]:
        """Once the texts have been read, warn of what was guessed or approximated."""
        stream = TextStream(self._model, texts, columns.columns, language)
        yield stream
        for note in stream.notes(for_times=for_times):
            warnings.warn(note, stacklevel=5)  # Past contextlib and `with_options`, to the caller.


def load_or_copy_generator(
    generator: ScanpathGenerator | PathLike | None, device: torch.device
) -> GeneratorModel:
    """A generator that the caller may change. One that is already loaded is copied."""
    if isinstance(generator, ScanpathGenerator):
        return generator._model.copy(device)
    return GeneratorModel.load(generator, device)


def check_scanpaths(n: int) -> None:
    if not 1 <= n <= MAX_SCANPATHS:
        raise GazelensError(
            f"The number of scanpaths for each text must be from 1 to {MAX_SCANPATHS:,}, not {n}."
        )

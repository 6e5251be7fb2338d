"""Sample scanpaths, predict reading times and evaluate a generator, in memory or into a file."""

import logging
from pathlib import Path

import polars as pl

from gazelens.datasets import load
from gazelens.datasets.texts import TextSource
from gazelens.errors import GazelensError, count
from gazelens.files import PathLike
from gazelens.formats.writing import table_file, write_parts, write_table
from gazelens.options import Overwrite, Seed, spell, with_options
from gazelens.saving import check_new
from gazelens.scanpaths.evaluation import evaluate
from gazelens.scanpaths.generator import ScanpathGenerator, check_scanpaths
from gazelens.scanpaths.generator_options import GeneratorChoice, Language, OtherScanpaths, Sampling
from gazelens.scanpaths.given import given_scanpaths
from gazelens.scanpaths.options import TextColumns
from gazelens.scanpaths.saving import save_sample
from gazelens.study import Study
from gazelens.study.trackers import Trackers

_logger = logging.getLogger(__name__)


@with_options
def sample_scanpaths(
    texts: TextSource,
    out: PathLike | None = None,
    *,
    choice: GeneratorChoice,
    sampling: Sampling,
    language: Language = None,
    columns: TextColumns,
) -> Study | None:
    """Generate scanpaths, which are simulated sequences of fixations, for some texts.

    Args:
        texts: A sentence, a list of strings or of pairs of strings, a data frame, the name of a
            file, or a study. The `id` and `language` columns of a table are kept, and so are the
            items of a study.
        out: A new or empty folder in which to save the study. The study is written in parts, so a
            large input needs little memory. If the call is interrupted, repeat it to resume.

    Returns:
        A study that is marked as simulated, as `ScanpathGenerator.sample` describes. If you pass
        `out`, the result is None, and you can open the study with `gazelens.load(out)`.

    Raises:
        GazelensError: If `out` is not empty, or if a text is empty or has more than 2,000 words.
    """
    generator = _chosen(choice)
    if out is None:
        return generator.sample(texts, language=language, **vars(sampling), **vars(columns))
    check_new(Path(out))
    check_scanpaths(sampling.n)
    with generator._reading(texts, columns, language) as stream:
        study, n_fixations = save_sample(stream, sampling.n, sampling.seed, Path(out))
    _logger.info(f"{study}\nSaved the study, with {count(n_fixations, 'fixation')}, to {out}.")
    return None


@with_options
def predict_times(
    texts: TextSource,
    out: PathLike | None = None,
    *,
    choice: GeneratorChoice,
    language: Language = None,
    columns: TextColumns,
    overwrite: Overwrite = False,
) -> pl.DataFrame | None:
    """Predict how often each word is skipped, and how long it is read.

    Args:
        texts: A sentence, a list of strings or of pairs of strings, a data frame, the name of a
            file, or a study.
        out: A CSV, TSV, JSONL or Parquet file in which to save the table. CSV, TSV and JSONL files
            are written in parts, so a large input needs little memory.

    Returns:
        A table with a row for each word, as `ScanpathGenerator.reading_times` describes. If you
        pass `out`, the result is None.

    Raises:
        GazelensError: If `out` exists and may not be replaced, or if a text is empty or has more
            than 2,000 words.
    """
    generator = _chosen(choice)
    if out is None:
        return generator.reading_times(texts, language=language, **vars(columns))
    file = table_file(Path(out), "scanpaths times", overwrite, [texts])
    reading = generator._reading(texts, columns, language, for_times=True)
    with reading as stream, file.writing() as scratch:
        n_words = write_parts(stream.times(), scratch)
    _logger.info(
        f"Saved reading times in ms for {count(n_words, 'word')} of "
        f"{count(stream.study.items.height, 'text')} to {out}. These times are a model's "
        "predictions, not recordings."
    )
    return None


@with_options
def evaluate_generator(
    study: Study | PathLike,
    out: PathLike | None = None,
    *,
    choice: GeneratorChoice,
    scanpaths: OtherScanpaths = None,
    tracker: Trackers = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> pl.DataFrame:
    """Compare a generator with baselines and people, on texts and readers that are new to it.

    If you pass `scanpaths`, they are scored instead of the generator's, on every trial of their
    texts. If you also pass a `generator`, only the trials that are new to that generator are used,
    so that you can compare the result with the generator's own evaluation.

    Args:
        study: A study with people's fixations, or its folder or name.
        out: A CSV, TSV, JSONL or Parquet file in which to save the table as well.

    Returns:
        The table that `ScanpathGenerator.evaluate` describes. If you pass `scanpaths`, they appear
        as the source `generator` and have no measure `bits`. Their `split` is `all`, unless you
        also pass a `generator`.

    Raises:
        GazelensError: If `out` exists and may not be replaced, if the study has no fixations on
            words, if the generator was trained on all of the study's texts and readers, or if
            `scanpaths` covers none of the study's texts.
    """
    file = (
        None if out is None else table_file(Path(out), "scanpaths evaluate", overwrite, [scanpaths])
    )
    generator, study = _chosen(choice), load(study)
    if scanpaths is None:
        evaluation = generator.evaluate(study, tracker=tracker, seed=seed)
    else:
        given, is_named = given_scanpaths(scanpaths, study), choice.generator is not None
        evaluation = evaluate(
            generator._model, study, seed, given, held_out_only=is_named, tracker=tracker
        )
    if file:
        with file.writing() as scratch:
            write_table(evaluation, scratch)
    return evaluation


def _chosen(choice: GeneratorChoice) -> ScanpathGenerator:
    if not isinstance(choice.generator, ScanpathGenerator):
        return ScanpathGenerator(choice.generator, device=choice.device)
    if choice.device is not None:
        raise GazelensError(
            "A ScanpathGenerator that is already loaded cannot be moved to another device. Leave "
            f"out {spell('device')}, or pass the generator's folder instead."
        )
    return choice.generator

"""A study as CSV files."""

import copy
import json
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from gazelens.errors import GazelensError, count
from gazelens.files import PathLike
from gazelens.formats.writing import SUFFIXES, table_file, write_table
from gazelens.gaze.measures import reading_measures
from gazelens.importing.by_word import by_word
from gazelens.importing.internal import has_plain_names
from gazelens.saving import FolderLayout, OutputFile, OutputFolder, write_text
from gazelens.study import Study
from gazelens.study.schema import MEASURES, TABLES
from gazelens.study.study import parts_of

FORMAT_VERSION = 1
DESCRIPTION = "export.json"
"""The study's description and its columns' types, which an import needs to restore the study."""
BY_WORD = "by_word"
GIVEN_MEASURES = "imported_measures"
"""The study's own table `measures`. The file of that name also has those computed from gaze."""
FILES = [
    f"{name}{end}.csv" for name in (BY_WORD, *TABLES, GIVEN_MEASURES) for end in ("", "-simulated")
]
_NO_WORDS = (
    "No gaze lies on a word, so the table with a row for each reader and word cannot be written. "
    "It needs recordings with their texts and word boxes."
)
_LAYOUT = FolderLayout("export", [*FILES, DESCRIPTION])


def export_place(out: Path, overwrite: bool) -> OutputFile | OutputFolder:
    """Where an export goes. Raises if it cannot go there."""
    if out.suffix.lower() in SUFFIXES and not out.is_dir():
        return table_file(out, "export", overwrite)
    folder = OutputFolder(out, _LAYOUT, overwrite)
    folder.check()
    return folder


def export(
    study: Study, out: Path, surprisal: PathLike | None, device: str | None, overwrite: bool
) -> dict[str, pl.DataFrame]:
    """`Study.export`. The place is checked before a language model runs."""
    place = export_place(out, overwrite)
    word_surprisal = None
    if surprisal:
        from gazelens.models.surprisal import surprisal_scores

        word_surprisal = surprisal_scores(study, surprisal, device)
    study = _without_trial_names(study)
    measures = reading_measures(study)
    words = by_word(study, measures, word_surprisal)
    if isinstance(place, OutputFolder):
        files = _write_folder(study, words, measures, place)
    elif words.is_empty():
        raise GazelensError(_NO_WORDS)
    else:
        files = {out.name: words.with_columns(simulated=True) if study.simulated else words}
        with place.writing() as scratch:
            write_table(files[out.name], scratch)
    for note in _notes(study, words, next(iter(files), "")):
        warnings.warn(note, stacklevel=4)
    return files


def _notes(study: Study, words: pl.DataFrame, name: str) -> Iterator[str]:
    """Warnings about what is missing from the table with a row for each reader and word."""
    if words.is_empty():
        yield _NO_WORDS
        return
    rows = count(words.height, "row")
    logging.getLogger(__name__).info(
        f"For a mixed model, use {name}. It has {rows}, one for each word in each trial."
    )
    if unread := study.trials.height - words["trial"].n_unique():
        yield (
            f"{name} leaves out {count(unread, 'trial')}. A trial is left out if its recording was "
            "cut off, or if none of its gaze lies on a word."
        )
    if empty := [column for column in (*MEASURES, "frequency") if not words[column].count()]:
        yield (
            f"This study has no data for {count(len(empty), 'column')} of {name}: "
            f"{', '.join(empty)}."
        )


def _write_folder(
    study: Study, words: pl.DataFrame, measures: pl.DataFrame, out: OutputFolder
) -> dict[str, pl.DataFrame]:
    """Write the study's tables, its reading measures and the table by word, unless empty."""
    description, study_tables = parts_of(study)
    types = {
        name: {column.name: str(column.dtype.base_type()) for column in table}
        for name, table in study_tables.items()
    }
    tables = {BY_WORD: words, **study_tables, "measures": measures}
    tables[GIVEN_MEASURES] = study.measures
    trial_ids = study.trials.select("reader", "trial", "item")
    for name in ("samples", "fixations"):
        tables[name] = trial_ids.join(tables[name], on="trial", maintain_order="left_right")
    suffix = "-simulated.csv" if study.simulated else ".csv"
    files = {name + suffix: table for name, table in tables.items() if table.height}
    with out.writing() as scratch:
        for name, table in files.items():
            write_table(table, scratch / name)
        content = {"format_version": FORMAT_VERSION, **description, "columns": types}
        write_text(scratch / DESCRIPTION, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
    return files


def _without_trial_names(study: Study) -> Study:
    """Earlier releases stored what a file called each trial, which may be a person's name."""
    is_old = has_plain_names(study.trials)
    if not is_old.any():
        return study
    is_only_a_name = (
        is_old
        & (pl.col("stimulus") == pl.col("name"))
        & pl.col("stimulus").ne_missing(pl.col("item"))
    )
    names = study.trials.filter(is_only_a_name)["stimulus"].implode()
    private = copy.copy(study)
    private.trials = study.trials.with_columns(
        name=pl.when(is_old).then(pl.lit("")).otherwise("name"),
        stimulus=pl.when(~is_only_a_name.fill_null(False)).then("stimulus"),
    )
    private.items = study.items.with_columns(
        source_id=pl.when(~pl.col("source_id").is_in(names)).then("source_id")
    )
    return private

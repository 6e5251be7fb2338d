"""A study as CSV files."""

import copy
import json
from pathlib import Path

import polars as pl

from gazelens.formats.writing import write_table
from gazelens.gaze.measures import reading_measures
from gazelens.importing.by_word import by_word
from gazelens.importing.internal import has_plain_names
from gazelens.saving import FolderLayout, OutputFolder, write_text
from gazelens.study import Study
from gazelens.study.schema import TABLES
from gazelens.study.scores import WordScores
from gazelens.study.study import parts_of

FORMAT_VERSION = 1
DESCRIPTION = "export.json"
"""The study's description and its columns' types, with which the export imports as that study."""
BY_WORD = "by_word"
GIVEN_MEASURES = "imported_measures"
"""The study's own table `measures`. The file of that name also has those computed from gaze."""
FILES = [
    f"{name}{end}.csv" for name in (BY_WORD, *TABLES, GIVEN_MEASURES) for end in ("", "-simulated")
]
_LAYOUT = FolderLayout("export", [*FILES, DESCRIPTION])


def export_folder(folder: Path, overwrite: bool) -> OutputFolder:
    """Where an export goes. Raises if it cannot go there."""
    out = OutputFolder(folder, _LAYOUT, overwrite)
    out.check()
    return out


def export_tables(
    study: Study, out: OutputFolder, surprisal: WordScores | None = None
) -> dict[str, pl.DataFrame]:
    """Write the study's tables, its reading measures and the table by word.

    Returns:
        The tables that were written, by their file's name. Empty ones are not.
    """
    study = _without_trial_names(study)
    measures = reading_measures(study)
    description, study_tables = parts_of(study)
    types = {
        name: {column.name: str(column.dtype.base_type()) for column in table}
        for name, table in study_tables.items()
    }
    tables = {BY_WORD: by_word(study, measures, surprisal), **study_tables, "measures": measures}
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

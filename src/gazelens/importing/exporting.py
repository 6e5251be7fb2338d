"""A study as CSV files."""

from pathlib import Path

import polars as pl

from gazelens.formats.writing import write_table
from gazelens.gaze.measures import reading_measures
from gazelens.importing.by_word import by_word
from gazelens.saving import FolderLayout, OutputFolder
from gazelens.study import Study
from gazelens.study.schema import TABLES
from gazelens.study.scores import WordScores
from gazelens.study.study import parts_of

BY_WORD = "by_word"
_LAYOUT = FolderLayout(
    "export", [f"{name}{end}.csv" for name in (BY_WORD, *TABLES) for end in ("", "-simulated")]
)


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
    measures = reading_measures(study)
    _, study_tables = parts_of(study)
    tables = {BY_WORD: by_word(study, measures, surprisal), **study_tables, "measures": measures}
    trial_ids = study.trials.select("reader", "trial", "item")
    for name in ("samples", "fixations"):
        tables[name] = trial_ids.join(tables[name], on="trial", maintain_order="left_right")
    suffix = "-simulated.csv" if study.simulated else ".csv"
    files = {name + suffix: table for name, table in tables.items() if table.height}
    with out.writing() as scratch:
        for name, table in files.items():
            write_table(table, scratch / name)
    return files

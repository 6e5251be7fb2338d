"""The receipt of an import, as its user gets it."""

from dataclasses import dataclass
from html import escape

import polars as pl

from gazelens.study.notebook import summary_html


@dataclass(frozen=True, repr=False, eq=False)
class ImportReceipt:
    """The summary of an import: what it read from each file, and what it guessed or left out.

    You find it in the attribute `receipt` of the study that `gazelens.import_recordings` returns.
    It is not saved with the study, because it lists file names, which may contain participants'
    names.

    Attributes:
        text: The summary as the command line prints it. Printing the receipt shows this text.
        files: A table with a row for each `file` that was read. It has the file's `format`, and its
            numbers of `readers`, `trials`, `samples`, `fixations` and `words`. The other columns
            are lists: `took` says which column was used for each role (such as the reader or the x
            position), `guessed` has the assumptions that were made, `repaired` the problems that
            were corrected, `dropped` what was left out, and `ignored` the columns that were not
            used.
        notes: Warnings about anything that needs your attention.
        failures: An error message for each file or recording that could not be imported.
    """

    text: str
    files: pl.DataFrame
    notes: list[str]
    failures: list[str]

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return "\n".join([self.text, *self.failures, *self.notes])

    def _repr_html_(self) -> str:
        remarks = summary_html("Receipt of the import", [*self.failures, *self.notes])
        return f"{remarks}<pre>{escape(self.text)}</pre>"

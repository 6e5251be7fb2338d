"""The receipt of an import, as its user gets it."""

from dataclasses import dataclass
from html import escape

import polars as pl

from gazelens.study.notebook import summary_html


@dataclass(frozen=True, repr=False, eq=False)
class ImportReceipt:
    """What an import took from each file, and what it guessed, repaired or dropped.

    Printing it gives the text that the command prints. It names files, whose names may be
    people's, so it is not stored with the study.

    Attributes:
        text: That text.
        files: A row for each `file` that was read, with its `format`; the numbers of `readers`,
            `trials`, `samples`, `fixations` and `words` in it; and lists of the columns that it
            `took` for each role, of what was `guessed`, `repaired` or `dropped`, and of the
            `ignored` columns.
        notes: What needs attention, as sentences.
        failures: For each file or recording that was not imported, the reason.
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

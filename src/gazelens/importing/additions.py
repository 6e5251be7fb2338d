"""The rows and cells that recordings add to a study's tables, which are applied all at once."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import polars as pl

from gazelens.formats.recordings.recording import GAZE_TABLES, RecordedTrial, Recording
from gazelens.importing.internal import (
    FIRST_WORD,
    LINK,
    NAME,
    PAGE_TEXT,
    PICTURE,
    QUESTION,
    QUESTION_FIRST,
    SHOWN,
    appended,
    link_of,
    with_cells,
)
from gazelens.importing.layouts import FROM_RECORDING, as_stored
from gazelens.importing.loaded import LoadedRecording
from gazelens.importing.screens import rejoin_trials
from gazelens.study.checks import Tables
from gazelens.study.schema import CUT_OFF

Row = dict[str, Any]

# A shorter id may turn up in a condition by chance.
_SHORTEST_DISTINCTIVE_ID = 3


def shown_as_json(trial: RecordedTrial) -> str | None:
    return json.dumps(trial.shown) if trial.shown else None


class Additions:
    """Stored cells are only filled where they are empty, unless the user said to replace them."""

    def __init__(self, tables: Tables, *, replace: bool) -> None:
        self._tables, self._replace = tables, replace
        self._stored = {
            name: tables[name].rows_by_key(key, named=True, unique=True, include_key=True)
            for name, key in (("readers", "reader"), ("trials", "trial"))
        }
        self._new: dict[str, dict[str, Row]] = {"readers": {}, "trials": {}}
        self._cells: dict[str, dict[str, Row]] = {"readers": {}, "trials": {}}
        self._rows: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._boxes: dict[str, pl.DataFrame] = {}
        self._replaced: dict[str, list[str]] = defaultdict(list)
        self.kept_values: list[str] = []
        """The column of each stored value that was kept although a file has a different one."""

    def add_reader(self, reader: str, person: str) -> None:
        self._new["readers"][reader] = {"reader": reader, "person": person}

    def describe_reader(self, reader: str, values: Row, *, overwrite: bool = False) -> None:
        self._fill("readers", reader, values, overwrite=overwrite)

    def add_trial(
        self, trial_id: str, reader: str, trial: RecordedTrial, loaded: LoadedRecording
    ) -> None:
        row = {"trial": trial_id, "reader": reader, LINK: link_of(None, None)}
        self._new["trials"][trial_id] = row
        self.update_trial(trial_id, trial, loaded, replaced_tables=None)

    def update_trial(
        self,
        trial_id: str,
        trial: RecordedTrial,
        loaded: LoadedRecording,
        replaced_tables: Sequence[str] | None,
    ) -> None:
        """Store a file's values for a trial. If its gaze is replaced, so are its other values."""
        reader = (self._new["trials"].get(trial_id) or self._stored["trials"][trial_id])["reader"]
        values = _values_of(trial, loaded, reader)
        replaces = replaced_tables is not None
        row = self._fill("trials", trial_id, values, overwrite=replaces)
        if replaced_tables is not None:
            # Fixations that came with the old samples, or were detected in them, go with them.
            dependent = ["fixations"] if "samples" in replaced_tables else []
            for name in {*replaced_tables, *dependent}:
                self._replaced[name].append(trial_id)
            row |= {"item": None, LINK: link_of(None, None), SHOWN: values[SHOWN]}
            if CUT_OFF in row or CUT_OFF in self._tables["trials"].columns:
                row[CUT_OFF] = values[CUT_OFF]
        has_layout = self._stored["trials"].get(trial_id, {}).get("layout")
        if trial.boxes is not None and (replaces or not has_layout):
            layout = FROM_RECORDING + trial_id
            self._boxes[layout] = as_stored(trial.boxes).with_columns(layout=pl.lit(layout))

    def _fill(self, table: str, key: str, values: Row, *, overwrite: bool) -> Row:
        """Returns the new row, or the new cells of a stored one."""
        stored = self._stored[table].get(key, {})
        row = self._new[table].get(key) or self._cells[table].setdefault(key, {})
        for column, value in values.items():
            present = row.get(column, stored.get(column))
            if value is None or value == present:
                continue
            is_reported = not column.startswith("import_") and column != "stimulus"
            if present is None or overwrite or self._replace:
                row[column] = value
            elif is_reported and stored.get(column) is not None:
                self.kept_values.append(column)
        return row

    def add_gaze(self, recording: Recording, ids: dict[str, list[str | None]]) -> None:
        """`ids` has for each table the id of each of the recording's trials, or None to skip it."""
        for name in GAZE_TABLES:
            gaze = getattr(recording, name)
            wanted = pl.Series(ids[name], dtype=pl.String)
            if wanted.null_count():
                gaze = gaze.filter(pl.col("trial").is_in(wanted.is_not_null().arg_true().implode()))
            self._rows[name].append(gaze.with_columns(trial=wanted.gather(gaze["trial"])))

    def tables(self) -> Tables:
        replaced = [trial for trials in self._replaced.values() for trial in trials]
        tables = rejoin_trials(self._tables, replaced)
        for name, key in (("readers", "reader"), ("trials", "trial")):
            stored = with_cells(name, tables[name], key, self._cells[name])
            rows = pl.DataFrame(list(self._new[name].values()), infer_schema_length=None)
            tables[name] = appended(name, stored, rows)
        for name in GAZE_TABLES:
            stored = tables[name]
            if gone := self._replaced[name]:
                stored = stored.filter(~pl.col("trial").is_in(gone))
            tables[name] = appended(name, stored, *self._rows[name])
        if self._boxes:
            kept = tables["boxes"].filter(~pl.col("layout").is_in(list(self._boxes)))
            tables["boxes"] = appended("boxes", kept, *self._boxes.values())
        return tables


def _values_of(trial: RecordedTrial, loaded: LoadedRecording, reader: str) -> Row:
    """A trial's cells in the table of trials. Those that the file does not give are None."""
    picture = trial.picture or (None,) * len(PICTURE)
    return {
        "task": trial.task,
        "stimulus": trial.stimulus,
        "correct": trial.correct,
        "duration": trial.duration,
        "estimated_times": trial.estimated_times,
        CUT_OFF: trial.cut_off or None,
        **{name: _without_id(value, loaded, reader) for name, value in trial.conditions.items()},
        NAME: trial.name if trial.is_named else None,
        PAGE_TEXT: trial.page_text,
        SHOWN: shown_as_json(trial),
        QUESTION: trial.question,
        QUESTION_FIRST: trial.question_first,
        FIRST_WORD: loaded.file.profile.first_word,
        **dict(zip(PICTURE, picture, strict=True)),
    }


def _without_id(value: str | None, loaded: LoadedRecording, reader: str) -> str | None:
    """Replace the reader's id with their pseudonym in the value of a condition."""
    identity = loaded.recording.person or ""
    if not value or len(identity) < _SHORTEST_DISTINCTIVE_ID or identity.isdigit():
        return value
    whole_word = rf"(?<![^\W_]){re.escape(identity)}(?![^\W_])"
    return re.sub(whole_word, reader, value, flags=re.IGNORECASE)

"""Add recordings to a study's tables, each only once.

A sitting is one person's recording session. In a study, it is one reader.
"""

import itertools
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from gazelens.formats.recordings.recording import RecordedTrial, Recording
from gazelens.formats.values import plain_name
from gazelens.importing.key import PseudonymKey
from gazelens.importing.layouts import FROM_RECORDING, PICTURE_COLUMNS, TrialRow
from gazelens.importing.loading import LoadedRecording
from gazelens.study.checks import Tables
from gazelens.study.schema import conform
from gazelens.study.study import rows_of_trials

_GAZE_TABLES = ("samples", "fixations", "measures")
_TIME_SPANS = pl.List(pl.Struct({"start": pl.Float64, "end": pl.Float64}))
# A trial with fewer samples, fixations or words cannot be told from another reader's.
_SMALLEST_FINGERPRINT = 3
# A shorter id may turn up in the name of a trial by chance.
_SHORTEST_DISTINCTIVE_ID = 3


class TrialOrigin(NamedTuple):
    """How a message points to a trial in the user's files."""

    recording: str
    name: str


class TrialFingerprint(NamedTuple):
    """How many points of gaze a trial has, and two sums over them. It survives a new format."""

    size: int
    first_sum: float
    second_sum: float


@dataclass
class _Sitting:
    person: str
    fingerprints: set[TrialFingerprint]


class Sittings:
    """A study's sittings, to which recordings are added."""

    def __init__(self, tables: Tables, key: PseudonymKey) -> None:
        self._tables = tables
        self._key = key
        self._added: dict[str, Tables] = {}
        self.origins: dict[str, TrialOrigin] = {}
        """For each new trial."""
        self.repeated = 0
        """How many of the new recordings were in the study already."""
        self._sittings: dict[str, _Sitting] = {
            reader: _Sitting(person, set())
            for reader, person in tables["readers"]["reader", "person"].rows()
        }
        reader_of = dict(tables["trials"]["trial", "reader"].rows())
        for trial, fingerprint in _fingerprints(*(tables[name] for name in _GAZE_TABLES)):
            self._sittings[reader_of[str(trial)]].fingerprints.add(fingerprint)

    def add(self, loaded: LoadedRecording, cohort: str | None) -> list[str]:
        """A recording that is there already is replaced, unless the new copy holds less.

        Returns:
            Notes for the user.
        """
        recording = loaded.recording
        identity = plain_name(recording.person or loaded.fallback_id)
        by_trial = _fingerprints(recording.samples, recording.fixations, recording.measures)
        fingerprints = {fingerprint for _, fingerprint in by_trial}
        notes = []
        if reader := self._find_same_sitting(loaded, identity, fingerprints):
            self.repeated += 1
            person = self._sittings[reader].person
            self._key.people.setdefault(identity, person)
            holds_less = _size(fingerprints) < _size(self._sittings[reader].fingerprints)
            if holds_less and self._key.sources.get(reader) != loaded.source_digest:
                return [f"{recording.place}: a fuller copy is in the study already, as {reader}."]
        else:
            people = [sitting.person for sitting in self._sittings.values()]
            person = self._key.pseudonym(identity, people)
            reader = self._new_reader(person)
            if reader != person:
                notes.append(
                    f"{recording.place}: the id '{identity}' came before, with other gaze. This "
                    f"counts as another sitting of that person, {reader}."
                )
        self._sittings[reader] = _Sitting(person, fingerprints)
        self._key.sources[reader] = loaded.source_digest
        self._added[reader] = self._tables_of(recording, reader, person, cohort)
        return notes

    def _new_reader(self, person: str) -> str:
        """A person's sittings are `r001`, `r001-2`, `r001-3` and so on."""
        if person not in self._sittings:
            return person
        names = (f"{person}-{number}" for number in itertools.count(2))
        return next(name for name in names if name not in self._sittings)

    def _find_same_sitting(
        self, loaded: LoadedRecording, identity: str, fingerprints: set[TrialFingerprint]
    ) -> str | None:
        """The reader who has the same source, or over a third of the same gaze.

        Equal gaze under two stated ids is two readers; under two file names, it is one.
        """
        person = self._key.people.get(identity)
        people_in_key = set(self._key.people.values())
        size = _size(fingerprints)
        for reader, sitting in self._sittings.items():
            is_same_person = sitting.person == person
            if is_same_person and self._key.sources.get(reader) == loaded.source_digest:
                return reader
            both_have_ids = loaded.recording.person and sitting.person in people_in_key
            if both_have_ids and not is_same_person:
                continue
            shared = _size(sitting.fingerprints & fingerprints)
            if shared > min(_size(sitting.fingerprints), size) / 3:
                return reader
        return None

    def _tables_of(
        self, recording: Recording, reader: str, person: str, cohort: str | None
    ) -> Tables:
        """The rows that a recording adds to each of the study's tables."""
        ids = [f"{reader}/{number}" for number in range(1, len(recording.trials) + 1)]
        trial_rows, boxes = [], []
        for trial_id, trial in zip(ids, recording.trials, strict=True):
            self.origins[trial_id] = TrialOrigin(recording.place, trial.name)
            row = _trial_row(trial, trial_id, reader)
            if recording.person:
                _pseudonymise(row, trial, recording.person, person)
            if trial.boxes is not None:
                row["layout"] = FROM_RECORDING + trial_id
                boxes.append(trial.boxes.with_columns(layout=pl.lit(row["layout"])))
            trial_rows.append(row)
        dtypes: dict[str, Any] = dict.fromkeys([*PICTURE_COLUMNS, "duration"], pl.Float64)
        if any(trial.shown for trial in recording.trials):
            dtypes["shown"] = _TIME_SPANS
        trials = pl.DataFrame(trial_rows, schema_overrides=dtypes, infer_schema_length=None)

        tables = {
            "readers": conform("readers", [self._reader_row(recording, reader, person, cohort)]),
            "trials": conform("trials", trials),
            "boxes": conform("boxes", pl.concat(boxes, how="diagonal") if boxes else None),
        }
        trial_ids = pl.Series(ids, dtype=pl.String)
        for name in _GAZE_TABLES:
            gaze = getattr(recording, name)
            tables[name] = gaze.with_columns(trial=trial_ids.gather(gaze["trial"]))
        tables["measures"] = conform("measures", tables["measures"])
        return tables

    def _reader_row(
        self, recording: Recording, reader: str, person: str, cohort: str | None
    ) -> dict[str, Any]:
        """What the study knew of the reader stays, unless the recording says otherwise."""
        stored = self._tables["readers"].filter(reader=reader).to_dicts()
        row = stored[0] if stored else {}
        row |= recording.reader | {"reader": reader, "person": person}
        row["cohort"] = cohort or row.get("cohort")
        return row

    def tables(self) -> Tables:
        """The study's tables, with the added recordings in place of their earlier copies."""
        tables = self._without_replaced_readers()
        for name in ("readers", "trials", "boxes", *_GAZE_TABLES):
            parts = [tables[name], *(added[name] for added in self._added.values())]
            tables[name] = pl.concat(parts, how="diagonal_relaxed")
        for name in ("readers", "trials"):
            tables[name] = tables[name].sort("reader", maintain_order=True)
        if self.repeated:
            trial_ids = tables["trials"]["trial"]
            trial_order = pl.col("trial").replace_strict(trial_ids, range(len(trial_ids)))
            for name in _GAZE_TABLES:
                tables[name] = tables[name].sort(trial_order, maintain_order=True)
        return tables

    def _without_replaced_readers(self) -> Tables:
        kept = dict(self._tables)
        for name in ("readers", "trials"):
            kept[name] = kept[name].filter(~pl.col("reader").is_in(list(self._added)))
        trial_ids = kept["trials"]["trial"]
        if self.repeated:
            for name in (*_GAZE_TABLES, "screens"):
                kept[name] = kept[name].filter(pl.col("trial").is_in(trial_ids.implode()))
        layout = pl.col("layout")
        is_of_kept_trial = layout.is_in((FROM_RECORDING + trial_ids).implode())
        kept["boxes"] = kept["boxes"].filter(
            ~layout.str.starts_with(FROM_RECORDING) | is_of_kept_trial
        )
        return kept


def _trial_row(trial: RecordedTrial, trial_id: str, reader: str) -> TrialRow:
    row: TrialRow = {
        "name": trial.name,
        "stimulus": trial.stimulus,
        "duration": trial.duration,
        "task": trial.task,
        "correct": trial.correct,
        "estimated_times": trial.estimated_times,
    }
    if trial.picture:
        row.update(zip(PICTURE_COLUMNS, trial.picture, strict=True))
    else:
        row.update(dict.fromkeys(PICTURE_COLUMNS))
    row |= trial.extra_columns | {"trial": trial_id, "reader": reader, "layout": None}
    if trial.shown:
        row["shown"] = [{"start": start, "end": end} for start, end in trial.shown]
    return row


def _pseudonymise(row: TrialRow, trial: RecordedTrial, real_id: str, pseudonym: str) -> None:
    """Replace a reader's id where it stands as a word in a trial's names and conditions."""
    if len(real_id) < _SHORTEST_DISTINCTIVE_ID or real_id.isdigit():
        return
    letter_or_digit = r"[^\W_]"
    pattern = f"(?<!{letter_or_digit}){re.escape(real_id)}(?!{letter_or_digit})"
    for name in ("name", "stimulus", *(trial.extra_columns.keys() - {"question"})):
        if isinstance(row[name], str):
            row[name] = re.sub(pattern, pseudonym, row[name], flags=re.IGNORECASE)


def _size(fingerprints: set[TrialFingerprint]) -> int:
    return sum(fingerprint.size for fingerprint in fingerprints)


def _fingerprints(
    samples: pl.DataFrame, fixations: pl.DataFrame, measures: pl.DataFrame
) -> list[tuple[object, TrialFingerprint]]:
    """Each with its trial. A trial has one for each of these tables that holds enough of it."""
    fingerprints = []
    time = pl.coalesce("total_time", "gaze_duration", "first_fixation", "go_past")
    for gaze, aggregates in (
        (samples, (pl.count("x"), pl.sum("x"), pl.sum("y"))),
        (fixations, (pl.len(), pl.sum("x"), pl.sum("duration"))),
        (measures, ((time > 0).sum(), time.sum(), (time * time).sum())),
    ):
        columns = dict(zip(TrialFingerprint._fields, aggregates, strict=True))
        for trial, rows in rows_of_trials(gaze).items():
            size, first_sum, second_sum = gaze[rows].select(**columns).row(0)
            if size >= _SMALLEST_FINGERPRINT:
                fingerprint = TrialFingerprint(size, round(first_sum, 1), round(second_sum, 1))
                fingerprints.append((trial, fingerprint))
    return fingerprints

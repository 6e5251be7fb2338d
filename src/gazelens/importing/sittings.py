"""Add recordings to a study's tables, each only once."""

import itertools
import re
from dataclasses import dataclass
from typing import Any

import polars as pl

from gazelens.formats.recordings.recording import Recording
from gazelens.formats.values import plain_name
from gazelens.importing.key import PseudonymKey
from gazelens.importing.layouts import OWN, PICTURE
from gazelens.study.checks import Tables
from gazelens.study.schema import conform
from gazelens.study.study import rows_of_trials

_GAZE = ("samples", "fixations", "measures")
_SPANS = pl.List(pl.Struct({"start": pl.Float64, "end": pl.Float64}))
TrialFingerprint = tuple[int, float, float]


@dataclass
class _Known:
    person: str
    marks: set[TrialFingerprint]
    """For each trial, the number and the sums of its positions: they survive a change of format."""

    @property
    def size(self) -> int:
        return sum(mark[0] for mark in self.marks)


class Sittings:
    def __init__(self, tables: Tables, key: PseudonymKey) -> None:
        self._tables, self._key = tables, key
        self._added: dict[str, Tables] = {}
        self.places: dict[str, tuple[str, str]] = {}
        """For each new trial, its file and its name there."""
        self.repeated = 0
        self._known: dict[str, _Known] = {
            r: _Known(p, set()) for r, p in tables["readers"]["reader", "person"].rows()
        }
        reader_of = dict(tables["trials"]["trial", "reader"].rows())
        for trial, mark in _marks(*(tables[name] for name in _GAZE)):
            self._known[reader_of[str(trial)]].marks.add(mark)

    def add(self, recording: Recording, file: str, source: str, cohort: str | None) -> list[str]:
        """A recording that is there already is replaced, unless the new copy holds less.

        `file` stands in for a missing id, and `source` is a digest of where the recording lay.
        """
        identity = plain_name(recording.person or file)
        gaze = (getattr(recording, name) for name in _GAZE)
        new = _Known("", {mark for _, mark in _marks(*gaze)})
        reader, notes = self._same_sitting(recording, identity, source, new), []
        if reader:
            self.repeated += 1
            new.person = self._known[reader].person
            self._key.people.setdefault(identity, new.person)
            if new.size < self._known[reader].size and self._key.sources.get(reader) != source:
                return [f"{recording.place}: a fuller copy is in the study already, as {reader}."]
        else:
            new.person = self._key.pseudonym(identity, [k.person for k in self._known.values()])
            names = (new.person + f"-{n}" * (n > 1) for n in itertools.count(1))
            reader = next(name for name in names if name not in self._known)
            if reader != new.person:
                notes.append(
                    f"{recording.place}: the id '{identity}' came before, with other gaze. This "
                    f"counts as another sitting of that person, {reader}."
                )
        self._known[reader], self._key.sources[reader] = new, source
        self._added[reader] = self._rows(recording, reader, new.person, cohort)
        return notes

    def _same_sitting(
        self, recording: Recording, identity: str, source: str, new: _Known
    ) -> str | None:
        """Equal gaze under two stated ids is two readers; under two file names, it is one."""
        person, keyed = self._key.people.get(identity), set(self._key.people.values())
        for reader, known in self._known.items():
            if self._key.sources.get(reader) == source and known.person == person:
                return reader
            may_be = known.person == person or known.person not in keyed or not recording.person
            shared = sum(mark[0] for mark in known.marks & new.marks)
            if may_be and shared > min(known.size, new.size) / 3:
                return reader
        return None

    def _rows(self, recording: Recording, reader: str, person: str, cohort: str | None) -> Tables:
        ids = [f"{reader}/{number}" for number in range(1, len(recording.trials) + 1)]
        trials, boxes = [], []
        for trial, own in zip(ids, recording.trials, strict=True):
            self.places[trial] = (recording.place, own.name)
            nested = ("picture", "boxes", "shown", "about")
            row = {name: value for name, value in vars(own).items() if name not in nested}
            row |= dict(zip(PICTURE, own.picture or [None] * len(PICTURE), strict=True))
            row |= own.about | {"trial": trial, "reader": reader, "layout": None}
            if own.shown:
                row["shown"] = [{"start": start, "end": end} for start, end in own.shown]
            if recording.person and len(recording.person) > 2 and not recording.person.isdigit():
                own_id = rf"(?i)(?<![^\W_]){re.escape(recording.person)}(?![^\W_])"
                for name in ("name", "stimulus", *(own.about.keys() - {"question"})):
                    if isinstance(row[name], str):
                        row[name] = re.sub(own_id, person, row[name])
            if own.boxes is not None:
                row["layout"] = OWN + trial
                boxes.append(own.boxes.with_columns(layout=pl.lit(row["layout"])))
            trials.append(row)
        earlier = self._tables["readers"].filter(reader=reader).to_dicts()
        about = next(iter(earlier), {}) | recording.reader | {"reader": reader, "person": person}
        about["cohort"] = cohort or about.get("cohort")
        kinds: dict[str, Any] = dict.fromkeys([*PICTURE, "duration"], pl.Float64)
        kinds |= {"shown": _SPANS} if any(own.shown for own in recording.trials) else {}
        listed = pl.DataFrame(trials, schema_overrides=kinds, infer_schema_length=None)
        found = {
            "readers": conform("readers", [about]),
            "trials": conform("trials", listed),
            "boxes": conform("boxes", pl.concat(boxes, how="diagonal") if boxes else None),
        }
        for name in _GAZE:
            gaze = getattr(recording, name)
            found[name] = gaze.with_columns(
                trial=pl.Series(ids, dtype=pl.String).gather(gaze["trial"])
            )
        found["measures"] = conform("measures", found["measures"])
        return found

    def tables(self) -> Tables:
        kept = dict(self._tables)
        for name in ("readers", "trials"):
            kept[name] = kept[name].filter(~pl.col("reader").is_in(list(self._added)))
        ids = kept["trials"]["trial"]
        for name in (*_GAZE, "screens") if self.repeated else ():
            kept[name] = kept[name].filter(pl.col("trial").is_in(ids.implode()))
        layout = pl.col("layout")
        kept["boxes"] = kept["boxes"].filter(
            ~layout.str.starts_with(OWN) | layout.is_in((OWN + ids).implode())
        )
        for name in ("readers", "trials", "boxes", *_GAZE):
            parts = [kept[name], *(own[name] for own in self._added.values())]
            kept[name] = pl.concat(parts, how="diagonal_relaxed")
        for name in ("readers", "trials"):
            kept[name] = kept[name].sort("reader", maintain_order=True)
        place = pl.col("trial").replace_strict(kept["trials"]["trial"], range(len(kept["trials"])))
        for name in _GAZE if self.repeated else ():
            kept[name] = kept[name].sort(place, maintain_order=True)
        return kept


def _marks(
    samples: pl.DataFrame, fixations: pl.DataFrame, measures: pl.DataFrame
) -> list[tuple[object, TrialFingerprint]]:
    """Trials too short to be told from another reader's have none."""
    marks = []
    time = pl.coalesce("total_time", "gaze_duration", "first_fixation", "go_past")
    for gaze, parts in (
        (samples, (pl.count("x"), pl.sum("x"), pl.sum("y"))),
        (fixations, (pl.len(), pl.sum("x"), pl.sum("duration"))),
        (measures, ((time > 0).sum(), time.sum(), (time * time).sum())),
    ):
        named = {str(place): part for place, part in enumerate(parts)}
        for trial, rows in rows_of_trials(gaze).items():
            size, first, second = gaze[rows].select(**named).row(0)
            if size > 2:
                marks.append((trial, (size, round(first, 1), round(second, 1))))
    return marks

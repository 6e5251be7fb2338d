"""Merge an exported study into another study, which may be the one that it came from."""

import json
from pathlib import Path

import polars as pl

from gazelens.errors import GazelensError, count, some
from gazelens.formats.recordings.recording import GAZE_TABLES
from gazelens.importing.fingerprints import Digests, digests_in, distinctive
from gazelens.importing.internal import DIGEST, appended, with_internal_columns
from gazelens.importing.key import PseudonymKey, free_session
from gazelens.importing.marks import of_export, people_in, with_marks
from gazelens.importing.privacy import STAND_IN
from gazelens.importing.receipt import Receipt
from gazelens.options import spell
from gazelens.study.checks import Tables

_OF_TRIALS = (*GAZE_TABLES, "screens")


def with_export(
    tables: Tables,
    export: Tables,
    folder: Path,
    key: PseudonymKey,
    receipt: Receipt,
    *,
    replace: bool,
) -> Tables:
    """The study's tables with all that the export has and they lack.

    A reader of the export is one of the study's if they share a trial's gaze. Any other keeps
    their pseudonym if it is free, and otherwise gets the next one.
    """
    export = with_internal_columns(export)
    if all(table.is_empty() for table in tables.values()):
        receipt.lines.append(
            f"{folder} was exported by gazelens, and is read as the study that it came from."
        )
        return export
    _check_same_texts(tables, export, folder)
    stored = digests_in(tables)
    twins = _twins(tables, export, stored)
    people, readers = _new_names(tables, export, twins, key)
    marks = of_export(tables, export, people, key)
    export = _with_free_names(tables, export, twins, people, readers)
    exported = digests_in(export)
    trials = export["trials"]["trial"]
    is_known = trials.is_in(tables["trials"]["trial"].implode())
    known = trials.filter(is_known)
    differing = [
        trial
        for trial in known
        if any(
            stored[trial].get(name, digest) != digest for name, digest in exported[trial].items()
        )
    ]
    if differing and not replace:
        raise GazelensError(
            f"{folder}: this export and the study have different gaze for "
            f"{count(len(differing), 'trial')} ({some(differing)}). Nothing was imported. To use "
            f"the export's gaze, pass {spell('replace', True)}."
        )
    merged = dict(tables)
    for name, column in (
        ("texts", "text"),
        ("words", "text"),
        ("items", "item"),
        ("readers", "reader"),
        ("trials", "trial"),
        ("boxes", "layout"),
    ):
        new = export[name].join(tables[name], on=column, how="anti", maintain_order="left")
        merged[name] = appended(name, tables[name], new)
    merged |= with_marks(merged, marks, str(folder), replace=replace)
    taken = [*differing, *trials.filter(~is_known)]
    for name in _OF_TRIALS:
        new = export[name].filter(pl.col("trial").is_in(taken))
        if new.height:
            kept = tables[name].filter(~pl.col("trial").is_in(new["trial"].unique().implode()))
            merged[name] = appended(name, kept, new)
    receipt.lines.append(
        f"{folder} was exported by gazelens. The study already had {len(known) - len(differing):,} "
        f"of its trials, and the import added or replaced {len(taken):,}."
    )
    return merged


def _check_same_texts(tables: Tables, export: Tables, folder: Path) -> None:
    for table, key, column in (("texts", "text", "string"), ("items", "item", "text")):
        stored = tables[table].select(key, stored=column)
        both = export[table].select(key, column).join(stored, on=key)
        if differing := both.filter(pl.col(column) != pl.col("stored"))[key].to_list():
            raise GazelensError(
                f"{folder}: the {key} '{differing[0]}' has different wording in this export and in "
                "the study, so the two cannot be merged. Import the export into a new study."
            )


def _twins(tables: Tables, export: Tables, stored: dict[str, Digests]) -> dict[str, str]:
    """For readers of the export, the study's reader who has some of their gaze, or once had it."""
    exported = digests_in(export)
    owners = {
        digest: reader
        for reader, digests in _digests_of_readers(tables, stored).items()
        for digest in digests
    }
    twins = {
        reader: owners[min(shared)]
        for reader, digests in _digests_of_readers(export, exported).items()
        if (shared := digests & owners.keys())
    }
    columns = ["trial", "reader", "item"]
    namesakes = export["trials"][columns].join(
        tables["trials"], on=columns, how="semi", nulls_equal=True
    )
    for trial, reader, _ in namesakes.rows():
        # Measures that were computed from the study's gaze, or a trial with hardly any.
        is_other_kind = exported[trial].keys() == {"measures"} and "measures" not in stored[trial]
        if is_other_kind or stored[trial] == exported[trial]:
            twins.setdefault(reader, reader)
    return twins


def _digests_of_readers(tables: Tables, current: dict[str, Digests]) -> dict[str, set[str]]:
    digests = {
        reader: distinctive(*json.loads(imported or "{}").values())
        for reader, imported in tables["readers"]["reader", DIGEST].rows()
    }
    for trial, reader in tables["trials"]["trial", "reader"].rows():
        digests[reader] |= distinctive(current[trial])
    return digests


def _with_free_names(
    tables: Tables,
    export: Tables,
    twins: dict[str, str],
    people: dict[str, str],
    readers: dict[str, str],
) -> Tables:
    """Readers who are in both get the study's names. Anything else gets a name that is free."""
    renamed = export["trials"].filter(pl.col("reader").is_in(list(readers)))
    trials = {
        trial: f"{readers[reader]}/{trial.removeprefix(f'{reader}/')}"
        for trial, reader in renamed["trial", "reader"].rows()
    }
    is_foreign = ~pl.col("reader").is_in(list(twins))
    geometry = ["layout", "x", "y", "width", "height", "word"]
    stored, exported = (
        side["boxes"][geometry].partition_by("layout", as_dict=True) for side in (tables, export)
    )
    layouts: dict[str, str] = {}
    for reader, layout in export["trials"].filter(is_foreign)["reader", "layout"].rows():
        if (layout,) in stored and not stored[layout,].equals(exported[layout,]):
            layouts.setdefault(layout, f"{layout}-{readers.get(reader, reader)}")

    # Placeholders for stimuli belong to another key, and digests go by the old ids.
    has_stand_in = is_foreign & pl.col("stimulus").str.starts_with(STAND_IN)
    stimulus = pl.when(~has_stand_in).then("stimulus")
    digest = pl.when(~pl.col("reader").is_in(list(readers))).then(DIGEST)
    new_trial, new_reader = pl.col("trial").replace(trials), pl.col("reader").replace(readers)
    new_layout, new_person = pl.col("layout").replace(layouts), pl.col("person").replace(people)
    return export | {
        "readers": export["readers"].with_columns(new_reader, new_person, digest),
        "trials": export["trials"].with_columns(new_trial, new_reader, new_layout, stimulus),
        "boxes": export["boxes"].with_columns(new_layout),
        **{name: export[name].with_columns(new_trial) for name in _OF_TRIALS if trials},
    }


def _new_names(
    tables: Tables, export: Tables, twins: dict[str, str], key: PseudonymKey
) -> tuple[dict[str, str], dict[str, str]]:
    """New names for the export's people, and for its readers, where they cannot keep their own."""
    stored, exported = tables["readers"], export["readers"]
    person_of = dict(stored["reader", "person"].rows())
    rows = exported["reader", "person"].rows()
    people = {person: person_of[twins[reader]] for reader, person in rows if reader in twins}
    taken = {*people_in(tables), *stored["reader"], *key.people.values()}
    used = taken | {*people_in(export), *exported["reader"]}
    readers = dict(twins)
    for reader, person in rows:
        if person not in people and (person in taken or reader in taken):
            people[person] = key.free_pseudonym([*used, *people.values()])
        if reader not in twins and person in people:
            busy = {*stored["reader"], *readers.values()}
            readers[reader] = free_session(people[person], busy)
    return people, {old: new for old, new in readers.items() if old != new}

"""Add the study that an export holds to another, which may be the one that it came from."""

import json
from pathlib import Path

import polars as pl

from gazelens.errors import GazelensError, count, some
from gazelens.formats.recordings.recording import GAZE_TABLES
from gazelens.importing.fingerprints import digests_in, distinctive
from gazelens.importing.internal import DIGEST, appended, with_internal_columns
from gazelens.importing.key import PseudonymKey
from gazelens.importing.privacy import STAND_IN
from gazelens.importing.receipt import Receipt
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

    A reader of the export is the study's reader of that name if they share a trial. Any other
    keeps their pseudonym if it is free, and otherwise gets the next one.
    """
    export = with_internal_columns(export)
    if all(table.is_empty() for table in tables.values()):
        receipt.lines.append(
            f"{folder} is an export, and is imported as the study that it came from."
        )
        return export
    _check_same_texts(tables, export, folder)
    stored, exported = digests_in(tables), digests_in(export)
    export = _with_free_names(tables, export, _same_readers(tables, export, stored, exported), key)
    known = export["trials"].join(tables["trials"], on="trial", how="semi", maintain_order="left")[
        "trial"
    ]
    differing = [
        trial
        for trial in known
        if any(
            stored[trial].get(name, digest) != digest for name, digest in exported[trial].items()
        )
    ]
    if differing and not replace:
        raise GazelensError(
            f"{folder}: the gaze of {count(len(differing), 'trial')} differs from the study's "
            f"({some(differing)}). Nothing was imported. To take the export's, pass --replace."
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
    taken = [*differing, *export["trials"].filter(~pl.col("trial").is_in(known.implode()))["trial"]]
    for name in _OF_TRIALS:
        new = export[name].filter(pl.col("trial").is_in(taken))
        if new.height:
            kept = tables[name].filter(~pl.col("trial").is_in(new["trial"].unique().implode()))
            merged[name] = appended(name, kept, new)
    receipt.lines.append(
        f"{folder} is an export. Of its trials, {len(known) - len(differing):,} are in the study "
        f"already, and {len(taken):,} are taken."
    )
    return merged


def _check_same_texts(tables: Tables, export: Tables, folder: Path) -> None:
    for table, key, column in (("texts", "text", "string"), ("items", "item", "text")):
        both = (
            export[table].select(key, column).join(tables[table].select(key, stored=column), on=key)
        )
        if differing := both.filter(pl.col(column) != pl.col("stored"))[key].to_list():
            raise GazelensError(
                f"{folder}: the {key} '{differing[0]}' has another text in the study. Import the "
                "export into a new study."
            )


def _same_readers(
    tables: Tables,
    export: Tables,
    stored: dict[str, dict[str, str]],
    exported: dict[str, dict[str, str]],
) -> set[str]:
    """Those with a trial of the same id and the same gaze, now or when it was imported."""
    shared = (
        export["trials"]
        .select("trial", "reader")
        .join(tables["trials"], on=["trial", "reader"], how="semi")
    )
    same = {
        reader
        for trial, reader in shared.rows()
        if distinctive(stored[trial]) & distinctive(exported[trial])
        # Measures that were computed from the study's gaze, or a trial with hardly any.
        or not stored[trial].keys() & exported[trial].keys()
        or stored[trial] == exported[trial]
    }
    both = (
        export["readers"]
        .select("reader", DIGEST)
        .join(tables["readers"].select("reader", own=DIGEST), on="reader")
    )
    for reader, *digests in both.drop_nulls().rows():
        first, second = map(json.loads, digests)
        if any(second.get(trial) == digest for trial, digest in first.items()):
            same.add(reader)
    return same


def _with_free_names(tables: Tables, export: Tables, same: set[str], key: PseudonymKey) -> Tables:
    """Other people's readers, trials and layouts get names that the study does not use."""
    own = export["readers"].filter(pl.col("reader").is_in(list(same)))["person"]
    others = export["readers"].filter(~pl.col("person").is_in(own.implode()))
    taken = {*tables["readers"]["person"], *tables["readers"]["reader"], *key.people.values()}
    used = taken | {*export["readers"]["person"], *export["readers"]["reader"]}
    people: dict[str, str] = {}
    readers: dict[str, str] = {}
    for reader, person in others["reader", "person"].rows():
        if person in taken or reader in taken:
            people.setdefault(person, key.free_pseudonym([*used, *people.values()]))
            sitting = sum(name.partition("-")[0] == people[person] for name in readers.values())
            readers[reader] = people[person] + (f"-{sitting + 1}" if sitting else "")
    renamed = export["trials"].filter(pl.col("reader").is_in(list(readers)))
    trials = {
        trial: f"{readers[reader]}/{trial.removeprefix(f'{reader}/')}"
        for trial, reader in renamed["trial", "reader"].rows()
    }

    geometry = ("layout", "x", "y", "width", "height", "word")
    stored = tables["boxes"].select(geometry).partition_by("layout", as_dict=True)
    shown = export["trials"].filter(pl.col("reader").is_in(others["reader"].implode()))
    layouts = {
        name: f"{name}-{shown['reader'].replace(readers)[0]}"
        for (name,), boxes in export["boxes"]
        .select(geometry)
        .partition_by("layout", as_dict=True)
        .items()
        if name in shown["layout"] and (name,) in stored and not stored[name,].equals(boxes)
    }
    is_foreign = pl.col("reader").is_in(others["reader"].implode())
    # Their stand-ins belong to another key.
    stimulus = pl.when(~(is_foreign & pl.col("stimulus").str.starts_with(STAND_IN))).then(
        "stimulus"
    )
    trial, reader, layout = (
        pl.col(n).replace(new)
        for n, new in (("trial", trials), ("reader", readers), ("layout", layouts))
    )
    digest = pl.when(~pl.col("reader").is_in(list(readers))).then(DIGEST)
    return export | {
        "readers": export["readers"].with_columns(reader, digest, pl.col("person").replace(people)),
        "trials": export["trials"].with_columns(trial, reader, layout, stimulus),
        "boxes": export["boxes"].with_columns(layout),
        **{name: export[name].with_columns(trial) for name in _OF_TRIALS if trials},
    }

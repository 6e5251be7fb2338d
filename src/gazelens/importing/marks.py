"""Add annotators' marks to a study's. Annotators get their pseudonyms as readers do."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import polars as pl

from gazelens.errors import GazelensError
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.squad import Rows
from gazelens.formats.values import plain_name
from gazelens.importing.internal import with_cells, with_rows
from gazelens.importing.key import PseudonymKey
from gazelens.options import spell
from gazelens.study.checks import Tables
from gazelens.study.marks import agreed_cells
from gazelens.study.study import with_all_words

_Markings = dict[str, dict[str, Any]]
"""For each annotator, their rationale on each item."""


def people_in(tables: Tables) -> set[str]:
    """The pseudonyms of all readers and annotators."""
    return {*tables["readers"]["person"], *tables["marks"]["annotator"].unique()}


def with_pseudonyms(marks: Rows, tables: Tables, key: PseudonymKey, entry: FileReceipt) -> Rows:
    """A file's marks without the annotators' ids, which are entered in the key.

    An annotator who is missing from the key is recognised by having exactly the same marks.
    """
    named = [row for row in marks if not row["anonymous"]]
    given = _markings([row | {"annotator": plain_name(row["annotator"])} for row in named])
    in_key, taken = set(key.people.values()), people_in(tables)
    keyless = {
        name: markings
        for name, markings in _markings(tables["marks"].to_dicts()).items()
        if name not in in_key
    }
    for identity, markings in given.items():
        if identity not in key.people and (twin := _with_same_marks(markings, keyless)):
            key.people[identity] = twin
            del keyless[twin]
        key.pseudonym(identity, taken)
    if both := {key.people[identity] for identity in given} & set(tables["readers"]["person"]):
        entry.found["annotators who have the same id as a reader, and count as that person"] += len(
            both
        )
    return [
        {name: row[name] for name in ("item", "annotator", "rationale", "label")}
        | ({} if row["anonymous"] else {"annotator": key.people[plain_name(row["annotator"])]})
        for row in marks
    ]


def _markings(marks: Rows) -> _Markings:
    by_annotator: _Markings = defaultdict(dict)
    for row in marks:
        by_annotator[row["annotator"]][row["item"]] = row["rationale"]
    return by_annotator


def with_marks(tables: Tables, marks: Rows, source: str, *, replace: bool) -> Tables:
    """The tables `marks` and `items` with these marks. Stored ones change only on `replace`.

    An item's rationale and label are emptied if they are what its annotators agreed on so far, so
    that the study fills them in from all marks.
    """
    by_key = {(row["item"], row["annotator"]): row for row in tables["marks"].to_dicts()}
    changed = []
    for row in marks:
        old = by_key.get((row["item"], row["annotator"]))
        if old and old["rationale"] == row["rationale"] and row["label"] in (None, old["label"]):
            continue
        if old and not replace:
            raise GazelensError(
                f"{source}: the study already has different marks or a different label from one of "
                f"these annotators for the item '{row['item']}'. Nothing was imported. To use the "
                f"new ones, pass {spell('replace', True)}."
            )
        changed.append((old or {}) | row)
    if not changed:
        return {}
    keys = pl.DataFrame(changed, {"item": pl.String, "annotator": pl.String})
    kept = tables["marks"].join(keys, on=["item", "annotator"], how="anti", maintain_order="left")
    earlier = tables["marks"].join(keys, on="item", how="semi")
    words = with_all_words(tables["texts"], tables["words"])
    items = tables["items"].rows_by_key("item", named=True, unique=True)
    emptied = {
        item: {column: None for column, value in cells.items() if value == items[item][column]}
        for item, cells in agreed_cells(tables["items"], words, earlier).items()
    }
    return {
        "marks": with_rows("marks", kept, changed),
        "items": with_cells("items", tables["items"], "item", emptied),
    }


def of_export(tables: Tables, export: Tables, people: Mapping[str, str], key: PseudonymKey) -> Rows:
    """An export's marks, under the pseudonyms that their annotators get in the study.

    One who is also a reader goes by `people`. Another is one of the study's annotators if the two
    have a pseudonym and some marks in common. Otherwise they need a pseudonym that is free.
    """
    marks = export["marks"].to_dicts()
    stored, readers = _markings(tables["marks"].to_dicts()), set(export["readers"]["person"])
    taken = people_in(tables) | set(key.people.values())
    used = taken | people_in(export) | set(people.values())
    names = dict(people)
    for name, markings in _markings(marks).items():
        shared = markings.keys() & stored[name].keys()
        is_same = 2 * sum(markings[item] == stored[name][item] for item in shared) > len(shared)
        if name in taken and not (is_same or name in readers):
            names[name] = _with_same_marks(markings, stored) or key.free_pseudonym(used)
            stored.pop(names[name], None)
            used.add(names[name])
    return [row | {"annotator": names.get(row["annotator"], row["annotator"])} for row in marks]


def _with_same_marks(markings: dict[str, Any], stored: _Markings) -> str | None:
    return next((name for name in stored if stored[name] == markings), None)
